"""Holds Forge's requests, and the fake's answers, to GitLab's own OpenAPI file. docs/hosts/gitlab.md says where it is."""

import json
import re
from functools import cache
from pathlib import Path

import yaml

from tests.support.openapi import Description

FILE = Path(__file__).parents[2] / ".tools/gitlab/openapi_v2.yaml"
# GitLab's docs describe these, and the file does not.
UNDESCRIBED_PATHS = re.compile(r"XXX")
UNDESCRIBED_FIELDS = re.compile(r"XXX")


def is_installed():
    return FILE.exists()


def check(request, response):
    is_json = response.status < 300 and "json" in response.headers.get("Content-Type", "")
    path = request.path[request.path.index("/api/v4") :]
    _check(request.method, path, tuple(request.query), request.body, response.status, response.body if is_json else b"")


@cache
def _check(method, path, query, body, status, answer):
    api = _description()
    if not (template := api.template(method, path)):
        open("/tmp/gl-unknown.txt", "a").write(f"PATH {method} {re.sub('[0-9]+', 'N', path)}\n")
        return
    operation = api.operation(method, template)
    parameters = api.parameters(operation)
    unknown = [f"{template}?{name}" for name in query if name not in [parameter["name"] for parameter in parameters]]
    bodies = [parameter["schema"] for parameter in parameters if parameter["in"] == "body"]
    unknown += api.unknown_names(json.loads(body or "{}"), bodies, f"the body of {template}")
    if answer and (schema := operation["responses"].get(str(status), {}).get("schema")):
        unknown += api.unknown_names(json.loads(answer), [schema], template)
    open("/tmp/gl-unknown.txt", "a").write("".join(f"{u}\n" for u in unknown))


@cache
def _description():
    return Description(yaml.load(FILE.read_bytes(), yaml.CSafeLoader))
