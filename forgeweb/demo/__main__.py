"""Serves the sample projects from a scratch folder. It takes the options of `serve`."""

import os
import sys
import tempfile

import django
from django.core.management import CommandError, call_command

KEPT = ("FORGE_PUBLIC_URL", "FORGE_SANDBOX")


def main() -> None:
    for name in list(os.environ):
        if name.startswith(("FORGE_", "DATABASE_URL")) and name not in KEPT:
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="forge-demo-", ignore_cleanup_errors=True) as scratch:
        os.environ.update(FORGE_HOME=scratch, FORGE_MIN_FREE_GB="0", DJANGO_SETTINGS_MODULE="forgeweb.settings")
        django.setup()
        from forgeweb.demo import samples  # needs the settings above
        from tickets.errors import Refused

        print(f"This is a demo. Its agent is scripted, no model is called, and {scratch} is removed when it stops.")
        try:
            call_command("migrate", verbosity=0, skip_checks=True)
            samples.add_all("owner")
            call_command("serve", *sys.argv[1:])
        except (Refused, CommandError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
