from tests.scenarios.conftest import model, world  # noqa: F401
