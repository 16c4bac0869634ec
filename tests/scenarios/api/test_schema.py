"""schemathesis sends each route what its OpenAPI file allows, and what it does not."""

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis.specs.openapi import checks

from forgeweb import tokens

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local"), pytest.mark.postgresql]
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_no_request_gets_a_server_error_or_an_answer_that_the_file_does_not_describe(world):
    world.reaches(n := world.start(merge="ask").issue(), "awaiting_approval")
    headers = {"Authorization": f"Bearer {tokens.add('all', ['read', 'write', 'approve'], None, 'owner')}"}
    headers["Accept-Encoding"] = "identity"
    schema, statuses = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application()), set()

    for operation in (found.ok() for found in schema.get_all_operations()):
        cases = strategies.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @settings(max_examples=15, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
        @given(cases, strategies.integers(0, 3))
        def send(case, is_real):
            real = {"project": "app", "number": str(n)} if is_real else {}
            case.path_parameters = {name: real.get(name, value) for name, value in (case.path_parameters or {}).items()}
            statuses.add(case.call_and_validate(headers=headers, checks=CHECKS).status_code)

        send()
    assert {200, 201, 202, 404, 409, 422} <= statuses
