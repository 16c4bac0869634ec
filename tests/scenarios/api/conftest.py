import pytest
from django.core.cache import cache
from django.test import Client

from tests.scenarios.test_recipes import forge


class Caller(Client):
    def __init__(self, token):
        super().__init__(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})

    def read(self, path, **query):
        return self.get(f"/api/v1{path}", query)

    def send(self, path, key="", **body):
        return self.post(f"/api/v1{path}", body or "", "application/json", headers={"Idempotency-Key": key})


@pytest.fixture
def caller(world):
    """Makes a token with the command, and a client that sends it."""
    cache.clear()

    def make(name="script", scopes="read write approve", *more):
        return Caller(
            forge("token", "add", name, *(f"--scope={scope}" for scope in scopes.split()), *more)[0].split()[0]
        )

    return make
