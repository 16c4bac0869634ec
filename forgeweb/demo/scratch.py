"""The demo's FORGE_HOME. It is chosen before the settings load, so nothing here may need them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

INHERITED_VARIABLES = ("FORGE_PUBLIC_URL", "FORGE_SANDBOX")


@contextmanager
def scratch_home() -> Iterator[None]:
    """Points FORGE_HOME at a temporary folder, and unsets the owner's database and notification channels."""
    for name in list(os.environ):
        if name.startswith(("FORGE_", "DATABASE_URL")) and name not in INHERITED_VARIABLES:
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="forge-demo-", ignore_cleanup_errors=True) as folder:
        os.environ.update(FORGE_HOME=folder, FORGE_MIN_FREE_GB="0")
        yield
