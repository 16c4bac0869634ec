"""Merging on GitLab, directly or through a merge train."""

import re
from typing import Any

from tickets.hosts import queues
from tickets.hosts.base import Enqueued, Impossible, Merged, MergeResult, NeedsPerson, NotYet
from tickets.hosts.gitlab import notes
from tickets.hosts.gitlab.client import Client

ON_THE_TRAIN = ("idle", "fresh", "stale", "merging")
LEFT_THE_TRAIN = re.compile(r"removed this merge request from the merge train(?: because (?P<reason>.*))?", re.DOTALL)
PUSHED = re.compile(r"added \d+ commit")
HEAD_MOVED = NotYet("the merge request's head has moved")
CHECKING = NotYet("GitLab is still checking the merge request")
MAY_NOT_MERGE = Impossible("the token's user may not merge; add its role to the branch's Allowed to merge")

# Every `detailed_merge_status` but "mergeable".
OBSTACLES: dict[str, NotYet | NeedsPerson] = {
    **dict.fromkeys(("unchecked", "checking", "preparing", "approvals_syncing"), CHECKING),
    "ci_still_running": NotYet("a pipeline is still running"),
    "ci_must_pass": NotYet("the project requires a pipeline that has passed"),
    "security_policy_pipeline_check": NotYet("a security policy requires every pipeline to pass"),
    "need_rebase": NotYet("the branch is behind its base"),
    "conflict": NotYet("it conflicts with its base"),
    "commits_status": NotYet("GitLab sees no commits on the branch"),
    "broken_status": NotYet("GitLab sees no commits on the branch, or a conflict"),
    "not_open": NotYet("GitLab is merging or closing it"),
    # This wait can last days, and must not count as a stall.
    "merge_time": NeedsPerson("somebody has scheduled the merge for later"),
    "draft_status": NeedsPerson("the merge request is a draft"),
    "not_approved": NeedsPerson("GitLab requires an approval"),
    "requested_changes": NeedsPerson("a reviewer on GitLab has requested changes"),
    "discussions_not_resolved": NeedsPerson("a thread on the merge request is unresolved"),
    **dict.fromkeys(
        ("merge_request_blocked", "blocked_status"), NeedsPerson("it depends on another merge request, which is open")
    ),
    **dict.fromkeys(
        ("status_checks_must_pass", "external_status_checks"), NeedsPerson("an external status check has not passed")
    ),
    **dict.fromkeys(("security_policy_violations", "policies_denied"), NeedsPerson("it violates a security policy")),
    "jira_association_missing": NeedsPerson("its title or description must name a Jira issue"),
    "locked_paths": NeedsPerson("it changes a path that somebody has locked"),
    "locked_lfs_files": NeedsPerson("it changes an LFS file that somebody has locked"),
    "title_regex": NeedsPerson("its title does not match the project's pattern"),
}


def methods(project: dict[str, Any]) -> frozenset[str]:
    """The merge methods allowed. The project decides between a merge commit and a fast-forward.

    A merge request can only add squashing.
    """
    plain = "rebase" if project["merge_method"] == "ff" else "merge"
    allowed = {"always": ["squash"], "never": [plain]}.get(project.get("squash_option", ""), [plain, "squash"])
    return frozenset(allowed)


def merge_sha(merge_request: Any) -> str:
    """The base's tip after the merge. A fast-forward has no merge commit, so that is the squash or the head."""
    return str(merge_request["merge_commit_sha"] or merge_request.get("squash_commit_sha") or merge_request["sha"])


def is_enqueued(client: Client, merge_request: Any) -> bool:
    # A train is a kind of auto-merge, so without that flag there is no need to ask.
    if not merge_request.get("merge_when_pipeline_succeeds"):
        return False
    path = f"{client.project}/merge_trains/merge_requests/{merge_request['iid']}"
    reply = client.api.request("GET", path, allow=[403, 404])
    return reply.status == 200 and reply.data["status"] in ON_THE_TRAIN


def dequeue(client: Client, number: int) -> None:
    if is_enqueued(client, client.by_number("merge_requests", number)):
        client.write("POST", f"/merge_requests/{number}/cancel_merge_when_pipeline_succeeds", {}, allow=[406])


def merge(client: Client, number: int, head: str, method: str, message: str, *, requeue: bool = False) -> MergeResult:
    before = client.by_number("merge_requests", number)
    if result := _obstacle(client, before, head):
        return result
    project = client.details()
    allowed = methods(project)
    # Forge squashes where a rebase would drop a merge commit. A fast-forward drops nothing, and keeps every commit.
    if method not in allowed and "rebase" not in allowed:
        return Impossible(f"the project does not allow this merge method; allow it, or set merge_method={min(allowed)}")
    squash = method == "squash" and "squash" in allowed
    if not _reset_merge_options(client, before, squash):
        return Impossible("a rule of the target branch requires squashing; allow plain merges, or set merge_method")
    fields = {"sha": head, "squash": squash}
    refusals = [400, 401, 403, 405, 406, 409, 422]
    if project.get("merge_trains_enabled"):
        if refusal := _reason_not_to_requeue(client, number, requeue):
            return refusal
        reply = client.write("POST", f"/merge_trains/merge_requests/{number}", fields, refusals)
        if reply.status < 300:
            return Enqueued()
    else:
        more = {"merge_commit_message": message, "squash_commit_message": message, "should_remove_source_branch": False}
        reply = client.write("PUT", f"/merge_requests/{number}/merge", fields | more, refusals)

    # The status of a refusal says little. A 401 above is about the branch, since a bad token fails this read.
    after = client.by_number("merge_requests", number)
    if result := _obstacle(client, after, head):
        return result
    if reply.status in (401, 403):
        return MAY_NOT_MERGE
    cause = " ".join((after.get("merge_error") or reply.message or "it does not show as merged").split())
    return NotYet(f"GitLab did not merge it ({cause})")


def why_no_train(client: Client, number: int) -> str:
    if client.details().get("merge_trains_enabled"):
        return queues.OWN_QUEUE
    approvals = client.api.get(f"{client.project}/merge_requests/{number}/approvals")
    return queues.APPROVALS if approvals.get("approvals_required") else ""  # the free tier has no such field


def waits_for_person(client: Client, number: int) -> str:
    merge_request = client.by_number("merge_requests", number)
    # The status names one obstacle at most, and none while GitLab is checking.
    is_resolved = merge_request.get("blocking_discussions_resolved", True)
    status = "merge_time" if merge_request.get("merge_after") else merge_request["detailed_merge_status"]
    obstacle = OBSTACLES.get(status if is_resolved else "discussions_not_resolved")
    return f"{obstacle.reason}." if isinstance(obstacle, NeedsPerson) else ""


def _reset_merge_options(client: Client, merge_request: Any, squash: bool) -> bool:
    """Unticks "squash" and "delete the branch", which a merge cannot override. False if GitLab will still squash."""
    will_delete = merge_request.get("force_remove_source_branch") or merge_request.get("should_remove_source_branch")
    if will_delete or (merge_request["squash"] and not squash):
        choices = {"squash": squash, "remove_source_branch": False}
        merge_request = client.write("PUT", f"/merge_requests/{merge_request['iid']}", choices).data
    return squash or not merge_request.get("squash_on_merge")


def _obstacle(client: Client, merge_request: Any, head: str) -> MergeResult | None:
    if merge_request["state"] == "merged":
        return Merged(merge_sha(merge_request))
    if merge_request["state"] == "closed":
        return NeedsPerson("the merge request is closed")
    if merge_request["sha"] != head:
        return HEAD_MOVED
    if is_enqueued(client, merge_request):
        return Enqueued()
    if (status := merge_request["detailed_merge_status"]) != "mergeable":
        return OBSTACLES.get(status) or NeedsPerson(f"GitLab blocks the merge ({status})")
    return None if merge_request.get("user", {}).get("can_merge", True) else MAY_NOT_MERGE


def _reason_not_to_requeue(client: Client, number: int, requeue: bool) -> NeedsPerson | None:
    drops, taken_out = [], False
    for note in notes.read(client, "merge_requests", number):
        if note["system"] and (left := LEFT_THE_TRAIN.fullmatch(note["body"])):
            taken_out = not left["reason"]
            drops += [left["reason"]] if left["reason"] else []
        elif note["system"] and PUSHED.match(note["body"]):
            taken_out = False
    return queues.reason_not_to_requeue("GitLab's merge train", drops, taken_out and not requeue)
