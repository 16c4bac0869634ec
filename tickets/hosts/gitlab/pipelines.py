"""A commit's CI on GitLab: its pipelines, their children, outside statuses and external status checks."""

from collections.abc import Sequence
from typing import Any

from tickets.core.checks import CI, Check
from tickets.hosts import joblog
from tickets.hosts.gitlab.client import PAGE, Client

# A cancelled job says nothing about the change, so it stays pending until it is run again.
STATES = {"success": CI.GREEN, "passed": CI.GREEN, "failed": CI.RED}
MAX_DEPTH = 4  # GitLab nests children two deep, but a pipeline in another project may have its own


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


def _pipelines(client: Client, sha: str, merge_request: Any) -> list[Any]:
    """The newest pipeline for each ref, since a branch and its merge request can both have one."""
    head = merge_request and merge_request.get("head_pipeline")
    heads = [head] if head and _is_pipeline_for(client, head, sha) else []
    ordered = sorted(client.items("/pipelines", sha=sha) + heads, key=lambda pipeline: pipeline["id"])
    newest = {(_ref_group(p["ref"]), p.get("source") == "external"): p for p in ordered}.values()
    # The merge request's pipeline makes the branch's redundant, and GitLab may cancel that.
    return [p for p in newest if not heads or p["id"] == head["id"] or p["status"] not in ("canceled", "skipped")]


def _ref_group(ref: str) -> str:
    """A merge request's pipelines run on its /head, /merge or /train, and each replaces the last."""
    return ref.rpartition("/")[0] if ref.startswith("refs/merge-requests/") else ref


def _is_pipeline_for(client: Client, pipeline: Any, sha: str) -> bool:
    """A merged-results pipeline runs on a temporary merge commit. Just after a push, that is of the old head."""
    if pipeline["sha"] == sha:
        return True
    if not pipeline["ref"].endswith(("/merge", "/train")) or not pipeline["ref"].startswith("refs/merge-requests/"):
        return False
    reply = client.api.request("GET", f"{client.project}/repository/commits/{pipeline['sha']}", allow=[404])
    return reply.status == 200 and sha in reply.data["parent_ids"][1:]


def _pipeline_checks(client: Client, pipeline: Any, statuses: list[Any], prefix: str, depth: int) -> list[Check]:
    project = f"/projects/{pipeline['project_id']}"
    path = f"{project}/pipelines/{pipeline['id']}"
    # Another project's jobs may be hidden from the token. Its pipeline's status then speaks for them.
    jobs = client.api.optional_items(f"{path}/jobs", PAGE) or []
    bridges = client.api.optional_items(f"{path}/bridges", PAGE) or []
    known = {job["id"] for job in jobs + bridges}
    outside = [s for s in statuses if s.get("pipeline_id") == pipeline["id"] and s["id"] not in known]

    found = [_check(job, prefix, f"{project}/jobs/{job['id']}") for job in jobs if _counts(job)]
    found += [_check(status, prefix, "") for status in outside if _counts(status)]
    for bridge in filter(_counts, bridges):
        child, below = bridge["downstream_pipeline"], []
        if child and depth < MAX_DEPTH:
            below = _pipeline_checks(client, child, [], f"{prefix}{bridge['name']} / ", depth + 1)
        found += _with_summary(below, _check(bridge, prefix, ""))
    whole = _check({**pipeline, "name": "pipeline"}, prefix, path)
    # A skipped child had nothing to do. With a skipped parent, nothing was tested.
    return found if prefix and pipeline["status"] == "skipped" else _with_summary(found, whole)


def _counts(job: Any) -> bool:
    """Whether a job counts as a check. A skipped one does not: it waited on another job, whose state tells why."""
    return not job["allow_failure"] and job["status"] != "skipped"


def _with_summary(parts: list[Check], whole: Check) -> list[Check]:
    """Adds the pipeline as a check only if no job shows its state, as with a broken CI file or a job yet to come."""
    return parts if any(part.state is whole.state for part in parts) else [*parts, whole]


def _check(item: Any, prefix: str, job_id: str) -> Check:
    description = item.get("description") or item.get("yaml_errors") or item.get("failure_reason") or item["status"]
    return Check(
        name=prefix + item["name"],
        state=STATES.get(item["status"], CI.PENDING),
        description=description,
        url=item.get("web_url") or item.get("target_url") or "",
        job_id=job_id,
        needs_person=item["status"] == "manual",
    )
