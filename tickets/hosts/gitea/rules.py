"""Makes a branch's protection strict. Gitea applies one rule to a branch: the first that matches."""

from collections.abc import Sequence
from typing import Any

from tickets.hosts import common
from tickets.hosts.http import Api, segment

STRICT = {
    "enable_push": False,
    "enable_force_push": False,
    "block_on_outdated_branch": True,
    "block_admin_merge_override": True,
}


def is_strict(api: Api, repo: str, branch: str, checks: Sequence[str]) -> bool:
    return not _missing(_effective_rule(api, repo, branch), checks)


def protect(api: Api, repo: str, branch: str, checks: Sequence[str]) -> None:
    rule = _effective_rule(api, repo, branch)
    if not (missing := _missing(rule, checks)):
        return
    if rule.get("rule_name") == branch:
        api.request("PATCH", f"{repo}/branch_protections/{segment(branch)}", missing)
    else:
        # A pattern's rule covers other branches too, so it is copied. Of equal priorities, a plain name wins.
        api.request("POST", f"{repo}/branch_protections", rule | missing | {"rule_name": branch, "branch_name": branch})


def _effective_rule(api: Api, repo: str, branch: str) -> dict[str, Any]:
    rules = api.request("GET", f"{repo}/branch_protections", allow=[403])
    if rules.status == 403:
        raise common.may_not_protect(branch, "an administrator of the repository")
    found = api.request("GET", f"{repo}/branches/{segment(branch)}", allow=[404])
    if found.status == 404:
        raise common.no_branch(repo.removeprefix("/repos/"), branch)
    name = found.data["effective_branch_protection_name"]
    return next((rule for rule in rules.data if rule["rule_name"] == name), {})


def _missing(rule: dict[str, Any], checks: Sequence[str]) -> dict[str, Any]:
    # An older Gitea lacks some of these settings. Those do not count as missing.
    missing: dict[str, Any] = {
        name: value for name, value in STRICT.items() if not rule or rule.get(name, value) != value
    }
    required = (rule["status_check_contexts"] or []) if rule.get("enable_status_check") else []
    if set(checks) - set(required):
        missing |= {"enable_status_check": True, "status_check_contexts": common.union(required, checks)}
    return missing
