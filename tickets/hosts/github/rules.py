"""Reads and sets a branch's protection on GitHub: classic protection and rulesets together."""

from collections.abc import Sequence
from typing import Any

from tickets.hosts import common
from tickets.hosts.base import HostError, Protection
from tickets.hosts.github.client import PAGE, Client
from tickets.hosts.http import segment

MERGE_METHODS = {"rebase": "allow_rebase_merge", "squash": "allow_squash_merge", "merge": "allow_merge_commit"}
# GitHub cannot sign the commits of a rebase.
RULED_OUT_BY = {"merge": "required_linear_history", "rebase": "required_signatures"}
NO_REVIEWS = {
    "required_approving_review_count": 0,
    "dismiss_stale_reviews_on_push": False,
    "require_code_owner_review": False,
    "require_last_push_approval": False,
    "required_review_thread_resolution": False,
}

# Unlike REST, GraphQL shows classic protection's rule on signatures to a token that is no admin's.
SIGNATURES = """
query Signatures($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) { ref(qualifiedName: $ref) { refUpdateRule { requiresSignatures } } }
}"""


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
        raise common.no_branch(client.details()["full_name"], branch)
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


def requires_signatures(client: Client, branch: str) -> bool:
    if "required_signatures" in Rules(client, branch):
        return True
    answer = client.graphql(SIGNATURES, owner=client.owner, name=client.name, ref=f"refs/heads/{branch}")
    rule = (answer.data["repository"]["ref"] or {}).get("refUpdateRule")
    return bool(rule and rule["requiresSignatures"])


def _can_bypass(client: Client, rules: Rules) -> bool:
    for ruleset in sorted({rule["ruleset_id"] for rule in rules.all if "ruleset_id" in rule}):
        reply = client.request("GET", f"{client.repo}/rulesets/{ruleset}", allow=[403, 404])
        if reply.status == 200 and reply.data.get("current_user_can_bypass", "never") != "never":
            return True
    return False


def is_strict(client: Client, branch: str, checks: Sequence[str]) -> bool:
    if _is_enforced(client, branch, checks):
        return True
    _own_ruleset(client, branch)  # raises if `protect` would
    return False


def protect(client: Client, branch: str, checks: Sequence[str]) -> None:
    """Protects with a ruleset of Forge's own. GitHub applies it on top of the other rules, which stay as they are."""
    if _is_enforced(client, branch, checks):
        return
    own = _own_ruleset(client, branch)
    rules = {rule["type"]: rule for rule in own.get("rules", ())}
    for rule in (
        {"type": "deletion"},
        {"type": "non_fast_forward"},
        {"type": "pull_request", "parameters": NO_REVIEWS},
    ):
        rules.setdefault(rule["type"], rule)
    before = rules.get("required_status_checks", {}).get("parameters", {})
    required = list(before.get("required_status_checks", ()))
    required += [{"context": name} for name in checks if name not in [check["context"] for check in required]]
    if required:  # GitHub keeps a branch up to date only for the sake of a check
        parameters = before | {"required_status_checks": required, "strict_required_status_checks_policy": True}
        rules["required_status_checks"] = {"type": "required_status_checks", "parameters": parameters}
    fields = {"enforcement": "active", "rules": list(rules.values())}
    if own:
        reply = client.request("PUT", f"{client.repo}/rulesets/{own['id']}", fields, allow=[403])
    else:
        scope = {"target": "branch", "conditions": {"ref_name": {"include": [f"refs/heads/{branch}"], "exclude": []}}}
        named = {"name": _ruleset_name(branch), **scope, **fields}
        reply = client.request("POST", f"{client.repo}/rulesets", named, allow=[403])
    if reply.status == 403:
        raise _refusal(branch, reply.message)


def _is_enforced(client: Client, branch: str, checks: Sequence[str]) -> bool:
    rules = Rules(client, branch)
    strict = [rule for rule in rules.of("required_status_checks") if rule["strict_required_status_checks_policy"]]
    required = {check["context"] for rule in strict for check in rule["required_status_checks"]}
    return set(checks) <= required and all(kind in rules for kind in ("deletion", "non_fast_forward", "pull_request"))


def _own_ruleset(client: Client, branch: str) -> dict[str, Any]:
    """Forge's ruleset for the branch. Empty if there is none yet."""
    if not client.details()["permissions"]["admin"]:
        raise _refusal(branch, "")
    path = f"{client.repo}/rulesets"
    if (reply := client.request("GET", path, allow=[403, 404])).status != 200:
        raise _refusal(branch, reply.message)
    listed = client.items(path, {"includes_parents": "false", **PAGE})
    return next((client.get(f"{path}/{item['id']}") for item in listed if item["name"] == _ruleset_name(branch)), {})


def _ruleset_name(branch: str) -> str:
    return f"Forge: {branch}"


def _refusal(branch: str, words: str) -> HostError:
    if "upgrade" in words.lower():
        return HostError(f"GitHub's plan cannot protect {branch}. Upgrade it, or make the repository public.")
    return common.may_not_protect(branch, "an admin of the repository, give it Administration (write)")
