"""A commit's CI on GitLab: its pipelines, their children, outside statuses and external status checks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from tickets.core.checks import CI, Check
from tickets.hosts import joblog
from tickets.hosts.gitlab.client import PAGE, Client

# A cancelled job says nothing about the change, so it stays pending until it is run again.
STATES = {"success": CI.GREEN, "passed": CI.GREEN, "failed": CI.RED}
MAX_DEPTH = 4  # GitLab nests children two deep, but a pipeline in another project may have its own
# Other sources, such as a schedule, a trigger or a scan, run jobs that are not about the commit.
FOR_THE_COMMIT = ("push", "merge_request_event", "external", "external_pull_request_event", "unknown", None)
BY_HAND = ("web", "api")
RUNNING = ("created", "waiting_for_resource", "preparing", "waiting_for_callback", "pending", "running")
NO_RUNNER = "no runner took it"
# The values of `failure_reason` that no change to the code mends.
NOT_RUN = {
    "ci_quota_exceeded": "the compute minutes are used up",
    "builds_disabled": "CI/CD is off",
    "user_blocked": "the user who started it is blocked",
    "ip_restriction_failure": "the runner's IP address is not allowed",
    "protected_environment_failure": "the token's user may not deploy to its environment",
    "insufficient_bridge_permissions": "the token's user may not start its downstream pipeline",
    **dict.fromkeys(("no_matching_runner", "runner_unsupported"), NO_RUNNER),
    **dict.fromkeys(("stuck_pending_no_matching_runners", "stuck_pending_with_matching_runners"), NO_RUNNER),
}
NO_JOBS = "GitLab made no jobs, as when the token's user has not verified its account"


def checks(client: Client, sha: str, number: int | None) -> list[Check]:
    """A check's `job_id` is the path in the API of its job, or of its whole pipeline."""
    merge_request = client.by_number("merge_requests", number) if number else None
    pipelines = _pipelines(client, sha, merge_request)
    statuses = client.items(f"/repository/commits/{sha}/statuses") if pipelines else []
    found = [check for pipeline in pipelines for check in _pipeline_checks(client, pipeline, statuses, "", 0)]
    if merge_request and client.details().get("only_allow_merge_if_all_status_checks_passed"):
        for item in client.paid_items(f"/merge_requests/{number}/status_checks"):
            state = STATES.get(item["status"], CI.PENDING) if merge_request["sha"] == sha else CI.PENDING
            found.append(Check(item["name"], state, "an external status check"))
    return found


def log(client: Client, check: Check) -> str:
    return joblog.excerpt(client.api.download(f"{check.job_id}/trace")) if "/jobs/" in check.job_id else ""


def rerun(client: Client, checks: Sequence[Check]) -> bool:
    """GitLab retries only what has ended. For a pipeline that has not, it does nothing and reports success."""
    paths = sorted({check.job_id for check in checks})
    if not paths or "" in paths:
        return False
    if any(client.api.get(path)["status"] not in ("failed", "canceled") for path in paths):
        return False
    return all(client.api.request("POST", f"{path}/retry", allow=[400, 403, 404]).status < 300 for path in paths)


def is_running(merge_request: Any) -> bool:
    head = merge_request.get("head_pipeline")
    return bool(head and head["status"] in RUNNING)


def _pipelines(client: Client, sha: str, merge_request: Any) -> list[Any]:
    """The newest pipeline for each ref, since a branch and its merge request can both have one."""
    head = merge_request and merge_request.get("head_pipeline")
    heads = [head] if head and _is_pipeline_for(client, head, sha, merge_request["iid"]) else []
    newest: dict[tuple[str, bool], Any] = {}
    for _, pipeline in sorted({found["id"]: found for found in client.items("/pipelines", sha=sha) + heads}.items()):
        source = pipeline.get("source")
        place = (_ref_group(pipeline["ref"]), source == "external")
        if source in FOR_THE_COMMIT or (source in BY_HAND and _repeats(client, pipeline, newest.get(place))):
            newest[place] = pipeline
    # The merge request's pipeline makes the branch's redundant, and GitLab may cancel that.
    if heads and (head := next((p for p in newest.values() if p["id"] == head["id"]), None)):
        return [p for p in newest.values() if p is head or p["status"] not in ("canceled", "skipped")]
    return list(newest.values())


def _repeats(client: Client, by_hand: Any, earlier: Any) -> bool:
    """Whether a pipeline that somebody started has every job of the earlier one. A deployment alone hides nothing."""

    def names(pipeline: Any) -> set[str]:
        path = f"/pipelines/{pipeline['id']}"
        jobs = client.items(f"{path}/jobs") + client.trigger_jobs(client.project + path)
        return {job["name"] for job in jobs if not job["allow_failure"]}

    return not earlier or names(by_hand) >= names(earlier)


def _ref_group(ref: str) -> str:
    """A merge request's pipelines run on its /head, /merge or /train, and each replaces the last."""
    return ref.rpartition("/")[0] if ref.startswith("refs/merge-requests/") else ref


def _is_pipeline_for(client: Client, pipeline: Any, sha: str, number: int) -> bool:
    """A merged-results pipeline runs on a temporary merge commit. Just after a push, that is of the old head."""
    if pipeline["sha"] == sha:
        return True
    if not pipeline["ref"].endswith(("/merge", "/train")) or not pipeline["ref"].startswith("refs/merge-requests/"):
        return False
    reply = client.api.request("GET", f"{client.project}/repository/commits/{pipeline['sha']}", allow=[404])
    if reply.status == 200 and sha in reply.data["parent_ids"][1:]:
        return True
    return pipeline["ref"].endswith("/train") and _began_after_push(client, pipeline, sha, number)


def _began_after_push(client: Client, pipeline: Any, sha: str, number: int) -> bool:
    """A train that squashes or fast-forwards rewrites the head, so only the time ties its pipeline to one."""
    newest_first = sorted(client.items(f"/merge_requests/{number}/versions"), key=lambda version: -version["id"])
    of_this_head = takewhile(lambda version: version["head_commit_sha"] == sha, newest_first)
    began = datetime.fromisoformat(pipeline["created_at"])
    return any(datetime.fromisoformat(version["created_at"]) < began for version in of_this_head)


def _pipeline_checks(client: Client, pipeline: Any, statuses: list[Any], prefix: str, depth: int) -> list[Check]:
    project = f"/projects/{pipeline['project_id']}"
    path = f"{project}/pipelines/{pipeline['id']}"
    whole = _check({**pipeline, "name": "pipeline"}, prefix, path)
    if (jobs := client.api.optional_items(f"{path}/jobs", PAGE)) is None:
        jobs, triggers = [], []  # another project's jobs may be hidden from the token, and its status speaks for them
    else:
        triggers = client.trigger_jobs(path)
    known = {job["id"] for job in jobs + triggers}
    outside = [s for s in statuses if s.get("pipeline_id") == pipeline["id"] and s["id"] not in known]
    if not (known or outside or prefix) and whole.state is CI.RED:
        return [_without_jobs(whole, client.api.get(path).get("yaml_errors") or "")]

    found = [_check(job, prefix, f"{project}/jobs/{job['id']}") for job in jobs if _counts(job, pipeline)]
    found += [_check(status, prefix, "") for status in outside if _counts(status, pipeline)]
    for trigger in (job for job in triggers if _counts(job, pipeline)):
        child, below = trigger["downstream_pipeline"], []
        if child and depth < MAX_DEPTH:
            below = _pipeline_checks(client, child, [], f"{prefix}{trigger['name']} / ", depth + 1)
        found += _with_summary(below, _check(trigger, prefix, ""))
    # A skipped child had nothing to do. With a skipped parent, nothing was tested.
    if prefix and pipeline["status"] == "skipped":
        return found
    return _with_summary(found, whole) + _left_out(jobs + triggers, pipeline, prefix)


def _counts(job: Any, pipeline: Any) -> bool:
    """Whether a job counts as a check. One that waits on another does not, as that one's state tells why."""
    is_behind_a_manual_job = job["status"] == "created" and pipeline["status"] == "manual"
    return not (job["allow_failure"] or job["status"] == "skipped" or is_behind_a_manual_job)


def _left_out(jobs: list[Any], pipeline: Any, prefix: str) -> list[Check]:
    """The jobs that a failure kept from running. They must not pass for done where the failed one is advisory."""
    skipped = [job for job in jobs if job["status"] == "skipped" and not job["allow_failure"]]
    is_cut_short = pipeline["status"] == "failed"
    return [_not_run(_check(job, prefix, ""), "a job before it failed") for job in skipped if is_cut_short]


def _without_jobs(failed: Check, errors: str) -> Check:
    """A broken CI file can be repaired. Anything else is about the account or the project."""
    is_about_the_file = errors and "verification" not in errors.lower()
    return replace(failed, description=errors) if is_about_the_file else _not_run(failed, errors or NO_JOBS)


def _with_summary(parts: list[Check], whole: Check) -> list[Check]:
    """Adds the pipeline as a check only if no job shows its state, as with a job that is yet to come."""
    is_shown = any(part.state is whole.state or (part.could_not_run and whole.state is CI.RED) for part in parts)
    return parts if is_shown else [*parts, whole]


def _not_run(check: Check, cause: str) -> Check:
    return replace(check, state=CI.PENDING, description=cause, needs_person=True, could_not_run=True)


def _check(item: Any, prefix: str, job_id: str) -> Check:
    description = item.get("description") or item.get("yaml_errors") or item.get("failure_reason") or item["status"]
    check = Check(
        name=prefix + item["name"],
        state=STATES.get(item["status"], CI.PENDING),
        description=description,
        url=item.get("web_url") or item.get("target_url") or "",
        job_id=job_id,
        needs_person=item["status"] == "manual",
        is_cancelled=item["status"] == "canceled",
    )
    reason = item.get("failure_reason") if item["status"] == "failed" else None
    if reason == "stuck_or_timeout_failure" and not item.get("started_at"):  # older versions' word for it
        return _not_run(check, NO_RUNNER)
    return _not_run(check, NOT_RUN[reason]) if reason in NOT_RUN else check
