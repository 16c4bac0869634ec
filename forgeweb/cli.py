"""The `forgeweb` command, which is also manage.py."""

import gc
import os
import sys
from contextlib import nullcontext

from forgeweb.demo.scratch import scratch_home


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "forgeweb.settings"
    argv = sys.argv.copy()
    if argv[1:] and not argv[1].startswith("-"):
        argv[1] = argv[1].replace("-", "_")  # `login-link` lives in login_link.py
    with scratch_home() if argv[1:2] == ["demo"] else nullcontext():
        set_up_django()
        from django.core.management import execute_from_command_line

        execute_from_command_line(argv)


def set_up_django() -> None:
    """Sets Django up with the garbage collector off.

    Imports make little garbage, so scanning their objects would only slow down each command's start and exit.
    """
    gc.disable()
    import django
    from django.core.exceptions import ImproperlyConfigured

    try:
        django.setup()  # execute_from_command_line would hide a bad setting behind "Unknown command"
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    gc.freeze()
    gc.enable()
