"""What guards a branch: classic protection and rulesets together."""

from typing import Any

from tickets.hosts.base import NotFound, Protection
from tickets.hosts.github.client import PAGE, Client
from tickets.hosts.http import segment

MERGE_METHODS = {"rebase": "allow_rebase_merge", "squash": "allow_squash_merge", "merge": "allow_merge_commit"}
# GitHub cannot sign the commits of a rebase.
RULED_OUT_BY = {"merge": "required_linear_history", "rebase": "required_signatures"}


class Rules:
    """The active rules of every ruleset. There are none on a plan without rulesets."""

    def __init__(self, client: Client, branch: str) -> None:
        self.all = client.optional_items(f"{client.repo}/rules/branches/{segment(branch)}", PAGE) or []

    def __contains__(self, kind: str) -> bool:
        return any(rule["type"] == kind for rule in self.all)

    def of(self, kind: str) -> list[dict[str, Any]]:
        return [rule.get("parameters", {}) for rule in self.all if rule["type"] == kind]


def merge_methods(repository: dict[str, Any], rules: Rules) -> frozenset[str]:
    return frozenset(
        method
        for method, setting in MERGE_METHODS.items()
        if repository.get(setting, True)
        and RULED_OUT_BY.get(method, "") not in rules
        and all(method in rule.get("allowed_merge_methods", MERGE_METHODS) for rule in rules.of("pull_request"))
    )


def protection(client: Client, branch: str) -> Protection:
    path = f"{client.repo}/branches/{segment(branch)}"
    reply = client.request("GET", path, allow=[404])
    if reply.status == 404 or reply.data["name"] != branch:  # a renamed branch redirects
        raise NotFound(f"{client.details()['full_name']} has no branch {branch}. Push it, or set another base.")
    summary, rules = reply.data.get("protection", {}), Rules(client, branch)
    is_classic = summary.get("enabled", reply.data["protected"])
    if not (is_classic or rules.all):
        return Protection(up_to_date=False)

    # Only an admin's token reads the rest of classic protection.
    full = client.request("GET", f"{path}/protection", allow=[403, 404]) if is_classic else None
    classic = full.data if full and full.status == 200 else {}
    checks = summary.get("required_status_checks", {})
    required = [] if checks.get("enforcement_level") == "off" else list(checks.get("contexts", ()))
    is_strict = classic.get("required_status_checks", {}).get("strict") or "merge_queue" in rules
    for rule in rules.of("required_status_checks"):
        required += [check["context"] for check in rule["required_status_checks"]]
        is_strict = is_strict or rule["strict_required_status_checks_policy"]
    return Protection(
        protected=True,
        required_checks=tuple(dict.fromkeys(required)),
        up_to_date=True if is_strict else None if is_classic and not classic else False,
        token_can_bypass=bool(classic and not classic["enforce_admins"]["enabled"]) or _can_bypass(client, rules),
    )


def _can_bypass(client: Client, rules: Rules) -> bool:
    for ruleset in sorted({rule["ruleset_id"] for rule in rules.all if "ruleset_id" in rule}):
        reply = client.request("GET", f"{client.repo}/rulesets/{ruleset}", allow=[403, 404])
        if reply.status == 200 and reply.data.get("current_user_can_bypass", "never") != "never":
            return True
    return False
