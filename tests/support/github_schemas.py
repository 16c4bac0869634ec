"""Holds Forge's requests, and the fake's answers, to GitHub's published schemas."""

import json
import re
from functools import cache
from pathlib import Path

import graphql
from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest

from tests.support.openapi import Description

FOLDER = Path(__file__).parents[2] / ".tools/github-schemas"
ABSENT = "GitHub's schemas are not installed (run .ci/install-github-schemas)"


def are_installed():
    return (FOLDER / "versions").exists()


def check(request, response):
    body = json.loads(response.body or "null") if response.status < 300 else None
    if request.path.endswith("/graphql"):
        check_graphql(request.json["query"], request.json["variables"], body and body["data"])
    else:
        path = request.path.removeprefix("/api/v3")
        check_rest(request.method, path, json.dumps(request.query), request.body, response.status, json.dumps(body))


def check_graphql(query, variables, answer):
    """Running the query on the answer must give the answer: no field is missing, spare or of the wrong type."""
    document = _valid_query(query)
    if answer:
        result = graphql.execute_sync(_graphql_schema(), document, answer, variable_values=variables)
        assert (result.errors, result.data) == (None, answer), result


@cache
def check_rest(method, path, query, body, status=404, answer="null"):
    rest, query = _rest(), json.loads(query)
    # The schema has a file's path as one segment.
    path = re.sub(r"(?<=/contents/).*", lambda found: found[0].replace("/", "%2F"), path)
    template = rest.template(method, path)
    assert template, f"GitHub has no {method} {path}"
    operation = rest.operation(method, template)
    _validator(template).validate_request(MockRequest("https://api.github.com", method, path, args=query, data=body))
    known = {parameter["name"] for parameter in rest.parameters(operation)}
    assert set(query) <= known, f"{template} takes no {set(query) - known}"
    if body:
        _check_names(body, operation["requestBody"], f"the body of {template}")
    if status < 300:
        _check_names(answer, operation["responses"][str(status)], template)


def _check_names(text, message, where):
    schema = _rest().resolved(message)["content"]["application/json"]["schema"]
    unknown = list(_rest().unknown_names(json.loads(text), [schema], where))
    assert not unknown, f"GitHub has no {unknown}"


@cache
def _validator(template):
    whole = _rest().document
    part = {key: whole[key] for key in ("openapi", "info", "servers", "components")}
    return OpenAPI.from_dict(part | {"paths": {template: whole["paths"][template]}}, Config(spec_validator_cls=None))


@cache
def _rest():
    return Description(json.loads((FOLDER / "api.github.com.json").read_bytes()))


@cache
def _valid_query(query):
    document = graphql.parse(query)
    errors = graphql.validate(_graphql_schema(), document)
    assert not errors, errors
    return document


@cache
def _graphql_schema():
    source = (FOLDER / "schema.graphql").read_text()
    return graphql.build_schema(source, assume_valid=True, assume_valid_sdl=True, no_location=True)
