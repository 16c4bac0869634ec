"""Merging on GitHub, directly or through its merge queue."""

from typing import Any

from tickets.hosts import queues
from tickets.hosts.base import Enqueued, Impossible, Merged, MergeResult, NeedsPerson, NotYet
from tickets.hosts.github.client import PAGE, Client, GraphQLError
from tickets.hosts.github.rules import Rules
from tickets.hosts.http import segment

MERGE_STATUS = """
query Standing($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewDecision isMergeQueueEnabled isInMergeQueue
    reviewThreads(last: 100) { nodes { isResolved } }
    timelineItems(
      last: 100, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT, PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT]
    ) { nodes { __typename ... on RemovedFromMergeQueueEvent { reason } } }
  } }
}"""
ENQUEUE = """
mutation Enqueue($pull: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $pull, expectedHeadOid: $head}) { mergeQueueEntry { state } }
}"""
DEQUEUE = "mutation Dequeue($pull: ID!) { dequeuePullRequest(input: {id: $pull}) { clientMutationId } }"

QUEUE_EVENTS = ("added_to_merge_queue", "removed_from_merge_queue")
# An admin's token merges past protection without being asked, so Forge tries a merge only in these states.
MERGEABLE_STATES = ("clean", "unstable", "has_hooks")
HEAD_MOVED = NotYet("the pull request's head has moved")
CHECKING = NotYet("GitHub is still checking the pull request")
NEEDS_REVIEW = NeedsPerson("GitHub requires an approving review")
CHANGES_REQUESTED = NeedsPerson("a reviewer on GitHub has requested changes")
UNRESOLVED = NeedsPerson("a conversation on the pull request is unresolved")
NO_WORKFLOW_RIGHT = NeedsPerson(
    "it changes a workflow, which GitHub blocks unless the token has the `workflow` scope or may write Workflows; "
    "give the token that right, or merge it by hand"
)
RULES_FOR_A_PERSON = {
    "required_deployments": "the branch requires a deployment first",
    "required_signatures": "the branch requires signed commits; see that signing_key is a signing key of its author",
    "update": "a ruleset restricts who may update the branch",
}
# GitHub tells its refusals apart by their words alone. The first match counts.
REFUSALS: tuple[tuple[str, NotYet | NeedsPerson | Impossible], ...] = (
    ("create or update workflow", NO_WORKFLOW_RIGHT),
    ("base branch was modified", NotYet("the base has moved")),
    ("head branch was modified", HEAD_MOVED),
    ("expected head", HEAD_MOVED),
    ("out of date", NotYet("the branch is behind its base")),
    ("status check", NotYet("a required check has not passed")),
    ("not mergeable", NotYet("GitHub is still checking the pull request, or it has a conflict")),
    ("conflict", NotYet("it conflicts with its base")),
    ("already in progress", NotYet("GitHub is already merging it")),
    ("not authorized", Impossible("the token's user may not merge; let it push to the branch")),
    ("can't be rebased", Impossible("GitHub cannot rebase this branch; set merge_method=squash")),
    ("automatically signed", Impossible("GitHub cannot sign a rebase; set merge_method=squash")),
    ("are not allowed", Impossible("the repository does not allow this merge method; allow it, or set merge_method")),
    ("conversation", UNRESOLVED),
    ("review", NEEDS_REVIEW),
)


def is_enqueued(client: Client, number: int) -> bool:
    """Reads the REST timeline, not GraphQL: this runs at every poll, and an unchanged REST reply costs no quota."""
    timeline = client.items(f"{client.repo}/issues/{number}/timeline", PAGE)
    return [item["event"] for item in timeline if item.get("event") in QUEUE_EVENTS][-1:] == [QUEUE_EVENTS[0]]


def dequeue(client: Client, number: int) -> None:
    if _merge_status(client, number)["isInMergeQueue"]:
        client.graphql(DEQUEUE, pull=client.by_number("pulls", number)["node_id"])


def merge(client: Client, number: int, head: str, method: str, message: str, *, requeue: bool = False) -> MergeResult:
    pull = client.by_number("pulls", number)
    if result := _result_if_closed(pull) or _obstacle(pull, head):
        return result
    base, state = pull["base"]["ref"], pull["mergeable_state"]
    rules = Rules(client, base)
    if state == "blocked" or rules.all or client.get(f"{client.repo}/branches/{segment(base)}")["protected"]:
        status = _merge_status(client, number)
        if status["isInMergeQueue"]:
            return Enqueued()
        if status["isMergeQueueEnabled"] or "merge_queue" in rules:
            if method == "merge" and any(q.get("merge_method", "MERGE") != "MERGE" for q in rules.of("merge_queue")):
                return Impossible(f"the merge queue of {base} makes no merge commits; change its method")
            return _review_missing(status) or _enqueue(client, pull, head, status, requeue)
        if state == "blocked":
            return _review_missing(status) or _why_blocked(client, number, status, rules)
    if state not in MERGEABLE_STATES:
        return NotYet("the branch is behind its base") if state == "behind" else CHECKING
    return _merge_now(client, number, head, method, message)


def why_no_train(client: Client, base: str, number: int) -> str:
    status, rules = _merge_status(client, number), Rules(client, base)
    if status["isMergeQueueEnabled"] or "merge_queue" in rules:
        return queues.OWN_QUEUE
    # Without such a rule, the decision is null or a request for changes.
    is_required = status["reviewDecision"] in ("REVIEW_REQUIRED", "APPROVED") or _requires_reviews(rules)
    return queues.APPROVALS if is_required else ""


def waits_for_person(client: Client, number: int) -> str:
    """Whether conversations must be resolved is hidden from most tokens, so any protection is taken to demand it."""
    status = _merge_status(client, number)
    base = _has_open_thread(status) and client.by_number("pulls", number)["base"]["ref"]
    is_unresolved = base and client.get(f"{client.repo}/branches/{segment(base)}")["protected"]
    refusal = _review_missing(status) or (is_unresolved and UNRESOLVED)
    return f"{refusal.reason}." if refusal else ""


def _requires_reviews(rules: Rules) -> bool:
    reviews = ("required_approving_review_count", "require_code_owner_review", "require_last_push_approval")
    return any(rule.get(review) for rule in rules.of("pull_request") for review in reviews)


def _has_open_thread(status: Any) -> bool:
    return not all(thread["isResolved"] for thread in status["reviewThreads"]["nodes"])


def _result_if_closed(pull: Any) -> MergeResult | None:
    if pull["merged"]:
        return Merged(pull["merge_commit_sha"])
    return NeedsPerson("the pull request is closed") if pull["state"] == "closed" else None


def _obstacle(pull: Any, head: str) -> MergeResult | None:
    if pull["head"]["sha"] != head:
        return HEAD_MOVED
    if pull.get("draft"):
        return NeedsPerson("the pull request is a draft")
    if pull["mergeable"] is None:
        return CHECKING
    return None if pull["mergeable"] else NotYet("it conflicts with its base")


def _merge_status(client: Client, number: int) -> Any:
    answer = client.graphql(MERGE_STATUS, owner=client.owner, name=client.name, number=number)
    return answer.data["repository"]["pullRequest"]


def _review_missing(status: Any) -> NeedsPerson | None:
    return {"REVIEW_REQUIRED": NEEDS_REVIEW, "CHANGES_REQUESTED": CHANGES_REQUESTED}.get(status["reviewDecision"])


def _why_blocked(client: Client, number: int, status: Any, rules: Rules) -> MergeResult:
    if status["reviewDecision"] is None and _requires_reviews(rules):
        return NEEDS_REVIEW
    if _has_open_thread(status):
        return UNRESOLVED
    if reason := next((reason for kind, reason in RULES_FOR_A_PERSON.items() if kind in rules), ""):
        return NeedsPerson(reason)
    if _may_lack_workflow_right(client, number):
        return NO_WORKFLOW_RIGHT
    return NotYet("a required check, or another rule of the branch, blocks it")


def _may_lack_workflow_right(client: Client, number: int) -> bool:
    """`blocked` is about the token that asks. Only a classic one can rule this cause out."""
    if "workflow" in (client.user()[1] or ()):
        return False
    files = client.items(f"{client.repo}/pulls/{number}/files", PAGE)
    return any(file["filename"].startswith(".github/workflows/") for file in files)


def _enqueue(client: Client, pull: Any, head: str, status: Any, requeue: bool) -> MergeResult:
    history = status["timelineItems"]["nodes"]
    reasons = [(item["reason"] or "no reason given").lower() for item in history if "reason" in item]
    taken_out = bool(history) and "reason" in history[-1] and reasons[-1] == "manual"
    drops = [reason.replace("_", " ") for reason in reasons if reason != "manual"]
    if refusal := queues.reason_not_to_requeue("GitHub's merge queue", drops, taken_out and not requeue):
        return refusal
    try:
        client.graphql(ENQUEUE, pull=pull["node_id"], head=head)
    except GraphQLError as error:
        if error.kind != "UNPROCESSABLE":
            return Impossible(f"GitHub's merge queue refuses it ({error.words}); check the token's rights")
        return _known_refusal(error.words) or NotYet(f"GitHub's merge queue does not take it yet ({error.words})")
    return Enqueued()


def _merge_now(client: Client, number: int, head: str, method: str, message: str) -> MergeResult:
    subject, _, body = message.partition("\n")
    fields = {"sha": head, "merge_method": method, "commit_title": subject, "commit_message": body.strip()}
    reply = client.request("PUT", f"{client.repo}/pulls/{number}/merge", fields, allow=[403, 404, 405, 409, 422])
    if reply.status == 200:
        return Merged(reply.data["sha"])
    if result := _result_if_closed(client.by_number("pulls", number)) or _known_refusal(reply.message):
        return result
    if reply.status == 409:
        return HEAD_MOVED
    if reply.status == 405:
        return NeedsPerson(f"GitHub refuses to merge ({reply.message})")
    return Impossible(f"GitHub refuses to merge ({reply.message}); check the token's rights and the branch's rules")


def _known_refusal(refusal: str) -> MergeResult | None:
    return next((result for words, result in REFUSALS if words in refusal.lower()), None)
