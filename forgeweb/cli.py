"""The `forgeweb` command, which is also manage.py."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "forgeweb.settings"
    argv = sys.argv.copy()
    if argv[1:] and not argv[1].startswith("-"):
        argv[1] = argv[1].replace("-", "_")  # `login-link` lives in login_link.py
    try:
        import forgeweb.settings  # noqa: F401  Django would hide the error behind "Unknown command".
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    execute_from_command_line(argv)
