"""Settings for tests: nothing comes from the developer's own Forge, Claude login or data folder.

With FORGE_TEST_DATABASE=postgresql, each test process starts a PostgreSQL of its own.
"""

import atexit
import os
import shutil
import tempfile

from tests.support.postgresql import Postgres

_database = os.environ.get("FORGE_TEST_DATABASE") or "sqlite"
assert _database in ("sqlite", "postgresql"), "FORGE_TEST_DATABASE is sqlite or postgresql"
for name in [name for name in os.environ if name.startswith(("FORGE_", "ANTHROPIC_", "CLAUDE", "DATABASE_URL", "PG"))]:
    del os.environ[name]
os.environ["FORGE_TEST_DATABASE"] = _database  # for xdist's processes
os.environ["FORGE_HOME"] = tempfile.mkdtemp(prefix="forge-tests-")
atexit.register(shutil.rmtree, os.environ["FORGE_HOME"], ignore_errors=True)
if _database == "postgresql":
    _server = Postgres().__enter__()
    atexit.register(_server.__exit__)
    os.environ["DATABASE_URL"] = _server.url()

from forgeweb.settings import *  # noqa: E402, F403
from forgeweb.settings import DATABASES, FORGE_HOME  # noqa: E402

FORGE_CLAUDE_BIN = str(FORGE_HOME / "no-claude")
if os.environ.pop("DATABASE_URL", None):
    del DATABASES["default"]["OPTIONS"]["options"]  # a whole test can run in one transaction
    DATABASES["default"]["TEST"] = {"NAME": "forge_tests"}
else:
    DATABASES["default"]["TEST"] = {"NAME": str(FORGE_HOME / "test.sqlite3")}
