"""Makes a branch's protection strict. GitLab requires no job by name: it requires the whole pipeline."""

from collections.abc import Sequence
from typing import Any

from tickets.hosts import common
from tickets.hosts.gitlab.client import Client
from tickets.hosts.http import segment

NO_ONE, MAINTAINER = 0, 40


def is_strict(client: Client, branch: str, checks: Sequence[str]) -> bool:
    return _forbids_pushes(_rule(client, branch)) and not _missing_settings(client, checks)


def protect(client: Client, branch: str, checks: Sequence[str]) -> None:
    path, rule = f"/protected_branches/{segment(branch)}", _rule(client, branch)
    if rule and not _forbids_pushes(rule):
        pushers = [{"id": entry["id"], "_destroy": True} for entry in _pushers(rule)]
        nobody = [{"access_level": NO_ONE}] if len(pushers) == len(rule["push_access_levels"]) else []
        rule = client.write("PATCH", path, {"allow_force_push": False, "allowed_to_push": [*pushers, *nobody]}).data
    if not _forbids_pushes(rule):
        # The free tier cannot change who may push. Its rules hold only roles, so the rule is made anew.
        levels = [entry["access_level"] for entry in rule.get("merge_access_levels", ())]
        if rule:
            client.write("DELETE", path, {})
        roles = {"push_access_level": NO_ONE, "merge_access_level": min(levels, default=MAINTAINER)}
        client.write("POST", "/protected_branches", {"name": branch, "allow_force_push": False, **roles})
    if missing := _missing_settings(client, checks):
        client.write("PUT", "", missing)


def push_rule(client: Client) -> dict[str, Any]:
    """The project's push rules. Empty on the free tier, and for a role that may not read them."""
    reply = client.api.request("GET", f"{client.project}/push_rule", allow=[403, 404])
    return dict(reply.data or {}) if reply.status == 200 else {}


def _rule(client: Client, branch: str) -> dict[str, Any]:
    """The protection rule with exactly this branch's name. Empty if there is none."""
    project, user = client.details(), client.api.get("/user")
    member = client.api.request("GET", f"{client.project}/members/all/{user['id']}", allow=[403, 404])
    if not user.get("is_admin") and (member.status != 200 or member.data["access_level"] < MAINTAINER):
        raise common.may_not_protect(branch, "a Maintainer")
    if client.api.request("GET", f"{client.project}/repository/branches/{segment(branch)}", allow=[404]).status == 404:
        raise common.no_branch(project["path_with_namespace"], branch)
    reply = client.api.request("GET", f"{client.project}/protected_branches/{segment(branch)}", allow=[404])
    return dict(reply.data) if reply.status == 200 else {}


def _pushers(rule: dict[str, Any]) -> list[Any]:
    return [entry for entry in rule["push_access_levels"] if entry["access_level"] != NO_ONE]


def _forbids_pushes(rule: dict[str, Any]) -> bool:
    return bool(rule) and not rule["allow_force_push"] and not _pushers(rule)


def _missing_settings(client: Client, checks: Sequence[str]) -> dict[str, Any]:
    """The merge settings that must still be changed. They apply to the whole project, not to one branch."""
    project = client.details()
    missing: dict[str, Any] = {}
    if checks and not project["only_allow_merge_if_pipeline_succeeds"]:
        missing["only_allow_merge_if_pipeline_succeeds"] = True
    if project["merge_method"] == "merge" and not project.get("merge_trains_enabled"):
        missing["merge_method"] = "rebase_merge"  # still merge commits, but only of a branch that is up to date
    return missing
