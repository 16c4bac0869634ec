import io

import pytest
from django.core.management import call_command

from tests.scenarios.conftest import world  # noqa: F401


@pytest.fixture
def bootstrap(world):  # noqa: F811
    """Runs the command, and returns what it printed."""

    def run(*flags):
        call_command("bootstrap", "app", *flags, stdout=(out := io.StringIO()))
        world.project.refresh_from_db()
        return out.getvalue()

    return run
