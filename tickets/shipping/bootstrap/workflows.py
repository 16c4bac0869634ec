"""Reads CI files, to tell which checks are sure to report on every pull request."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from tickets.shipping.bootstrap.catalogue import GITLAB_CI

JOBS = ("build", "scan", "title")
FILTERS = {"paths", "paths-ignore", "branches-ignore"}
# A job with one of these keys may be skipped, or report under other names.
CONDITIONAL_ACTIONS_KEYS = {"if", "strategy", "uses", "needs"}
CONDITIONAL_GITLAB_KEYS = {"rules", "only", "except", "when", "extends"}
WHOLE_PIPELINE = "pipeline"


def read(text: str) -> dict[str, Any]:
    """Parses YAML with every value as text, so that `on` stays a word. Empty for a file that is no mapping."""
    try:
        return _mapping(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return {}


def checks(host: str, texts: Iterable[str], branch: str) -> list[str]:
    """The checks that report on every pull request into `branch`, by the names that this host gives them."""
    files = [read(text) for text in texts]
    if host == "gitlab":
        return [WHOLE_PIPELINE] if any(map(_has_pipeline_for_merge_requests, files)) else []
    found = [name for file in files if _runs_on_pulls(file, branch) for name in _job_checks(host, file)]
    return list(dict.fromkeys(found))


def may_run_on_pulls(path: str, text: str) -> bool:
    """False for a workflow that only tags, schedules, people or pushes to named branches start."""
    file = read(text)
    if path == GITLAB_CI:
        return bool(file)
    events = _names(file.get("on"))
    push = _mapping(_mapping(file.get("on")).get("push"))
    has_pattern = any("*" in str(name) for name in _names(push.get("branches")))
    on_any_branch = has_pattern or "branches-ignore" in push or not {"branches", "tags", "tags-ignore"} & set(push)
    return "pull_request" in events or "pull_request_target" in events or ("push" in events and on_any_branch)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _runs_on_pulls(workflow: dict[str, Any], branch: str) -> bool:
    if "pull_request" not in _names(workflow.get("on")):
        return False
    trigger = _mapping(_mapping(workflow["on"]).get("pull_request"))
    branches, types = _names(trigger.get("branches", "**")), _names(trigger.get("types"))
    covers = (branch in branches or "**" in branches) and not any(str(name).startswith("!") for name in branches)
    return covers and not FILTERS & set(trigger) and (not types or ("opened" in types and "synchronize" in types))


def _job_checks(host: str, workflow: dict[str, Any]) -> list[str]:
    jobs = _mapping(workflow.get("jobs"))
    unconditional = {
        key: job for key in JOBS if (job := _mapping(jobs.get(key))) and not CONDITIONAL_ACTIONS_KEYS & set(job)
    }
    names = [str(job.get("name", key)) for key, job in unconditional.items()]
    if host == "gitea":
        names = [f"{workflow['name']} / {name} (pull_request)" for name in names if workflow.get("name")]
    return [name for name in names if not re.search(r"[*?\[\]{}\\]", name)]  # an expression, or a pattern to Gitea


def _has_pipeline_for_merge_requests(file: dict[str, Any]) -> bool:
    rules = _mapping(file.get("workflow")).get("rules")
    starts = rules is None or rules[:1] == [{"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}]
    return starts and any((job := _mapping(file.get(key))) and not CONDITIONAL_GITLAB_KEYS & set(job) for key in JOBS)
