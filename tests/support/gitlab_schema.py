"""Holds Forge's requests, and the fake's answers, to GitLab's OpenAPI file. See docs/hosts/gitlab.md."""

import json
import re
from functools import cache
from pathlib import Path

import yaml

from tests.support.openapi import Description

FILE = Path(__file__).parents[2] / ".tools/gitlab/openapi_v2.yaml"
# GitLab's docs describe these, and the file does not.
UNDESCRIBED_PATHS = re.compile(
    r"/v4/users?(/\d+)?$|/merge_trains/|/(notes|labels|milestones|push_rule|trigger_jobs|resource_label_events)$"
    r"|status_checks$|/notes/\d+$|/discussions$"
)
UNDESCRIBED_NAMES = ("/links?per_page", "/cancel_merge_when_pipeline_succeeds.status")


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
        assert UNDESCRIBED_PATHS.search(path), f"GitLab has no {method} {path}"
        return
    operation = api.operation(method, template)
    parameters = api.parameters(operation)
    unknown = [f"{template}?{name}" for name in query if name not in [parameter["name"] for parameter in parameters]]
    bodies = [parameter["schema"] for parameter in parameters if parameter["in"] == "body"]
    unknown += api.unknown_names(json.loads(body or "{}"), bodies, f"the body of {template}")
    if answer and (schema := operation["responses"].get(str(status), {}).get("schema")):
        unknown += api.unknown_names(json.loads(answer), [schema], template)
    unknown = [name for name in unknown if not name.endswith(UNDESCRIBED_NAMES)]
    assert not unknown, f"GitLab has no {unknown}"


@cache
def _description():
    return Description(yaml.load(FILE.read_bytes(), yaml.CSafeLoader))
