"""Holds Forge's requests, and the fake's answers, to GitHub's published schemas."""

import json
import re
from functools import cache
from pathlib import Path

import graphql
from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest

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
    template = _template(method.lower(), path)
    operation, query = _rest_schema()["paths"][template][method.lower()], json.loads(query)
    _validator(template).validate_request(MockRequest("https://api.github.com", method, path, args=query, data=body))
    # The schema lets a misspelt name pass, and GitHub ignores it.
    known = {_resolved(parameter)["name"] for parameter in operation.get("parameters", ())}
    assert set(query) <= known, f"{template} takes no {set(query) - known}"
    if body:
        _check_names(json.loads(body), [_json_schema(operation["requestBody"])], f"the body of {template}")
    if status < 300:
        _check_names(json.loads(answer), [_json_schema(operation["responses"][str(status)])], template)


def _check_names(value, schemas, where):
    schemas = [option for schema in schemas for option in _options(schema)]
    if isinstance(value, list):
        for item in value:
            _check_names(item, [schema["items"] for schema in schemas if "items" in schema], where)
    elif isinstance(value, dict):
        for name, item in value.items():
            inner = [schema["properties"][name] for schema in schemas if name in schema.get("properties", ())]
            assert inner, f"{where} has no {name}"
            _check_names(item, inner, f"{where}.{name}")


def _options(schema):
    yield (schema := _resolved(schema))
    for part in [*schema.get("oneOf", ()), *schema.get("anyOf", ()), *schema.get("allOf", ())]:
        yield from _options(part)


def _json_schema(message):
    return _resolved(message)["content"]["application/json"]["schema"]


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return _resolved(_rest_schema()["components"][kind][name])


def _template(method, path):
    fitting = [name for pattern, name, methods in _templates() if method in methods and pattern.fullmatch(path)]
    assert fitting, f"GitHub has no {method} {path}"
    return min(fitting, key=lambda name: name.count("{"))


@cache
def _templates():
    return [
        (re.compile(re.sub(r"\{[^}]+\}", "[^/]+", name)), name, item) for name, item in _rest_schema()["paths"].items()
    ]


@cache
def _validator(template):
    whole = _rest_schema()
    part = {key: whole[key] for key in ("openapi", "info", "servers", "components")}
    return OpenAPI.from_dict(part | {"paths": {template: whole["paths"][template]}}, Config(spec_validator_cls=None))


@cache
def _rest_schema():
    return json.loads((FOLDER / "api.github.com.json").read_bytes())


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
