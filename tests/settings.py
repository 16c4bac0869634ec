"""Settings for tests: nothing comes from the developer's own Forge, Claude login or data folder."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("FORGE_", "ANTHROPIC_", "CLAUDE", "DATABASE_URL"))]:
    del os.environ[name]
os.environ["FORGE_HOME"] = tempfile.mkdtemp(prefix="forge-tests-")
atexit.register(shutil.rmtree, os.environ["FORGE_HOME"], ignore_errors=True)

from forgeweb.settings import *  # noqa: E402, F403
from forgeweb.settings import DATABASES, FORGE_HOME  # noqa: E402

FORGE_CLAUDE_BIN = str(FORGE_HOME / "no-claude")
DATABASES["default"]["TEST"] = {"NAME": str(FORGE_HOME / "test.sqlite3")}
