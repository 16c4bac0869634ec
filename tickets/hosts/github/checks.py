"""A commit's CI on GitHub: workflow runs, check runs and commit statuses as one list."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tickets.core.checks import CI, Check
from tickets.hosts import joblog
from tickets.hosts.base import HostError
from tickets.hosts.github.client import PAGE, Client
from tickets.hosts.http import Params

# A cancelled or stale check says nothing about the change, so it stays pending until it is run again.
STATES = {
    **dict.fromkeys(("success", "neutral", "skipped"), CI.GREEN),
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), CI.RED),
}
FOR_A_PERSON = ("action_required", "waiting")
REFUSAL_REMEMBERED_SECONDS = 600


class Checks:
    """A check's `job_id` is "RUN/JOB". Another app's check has no RUN, and a whole workflow run has no JOB."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._ask_for_check_runs_at = 0.0

    def of(self, sha: str) -> list[Check]:
        client = self._client
        query: Params = {"head_sha": sha, "exclude_pull_requests": "true", **PAGE}
        runs = client.optional_items(f"{client.repo}/actions/runs", query, key="workflow_runs")
        check_runs = self._check_runs(sha)
        if runs is None and check_runs is None:
            raise HostError("The token may read neither checks nor Actions. Give it read access to Actions.")
        checks = []
        for run in _latest_runs(runs or []):
            if check_runs is None:
                jobs = client.items(f"{client.repo}/actions/runs/{run['id']}/jobs", PAGE, key="jobs")
            else:
                jobs = [job for job in check_runs if _suite(job) == run["check_suite_id"]]
            checks += _workflow_checks(run, jobs)
        suites = {run["check_suite_id"] for run in runs or []}
        checks += [
            _check(item) for item in _latest_check_runs([c for c in check_runs or [] if _suite(c) not in suites])
        ]
        # The combined state is "pending" for a commit without statuses, so only the entries count.
        statuses = client.items(f"{client.repo}/commits/{sha}/status", PAGE, key="statuses")
        return checks + [_status_check(status) for status in statuses]

    def log(self, check: Check) -> str:
        client, (run, _, job) = self._client, check.job_id.partition("/")
        if not job:
            return ""
        log = client.download(f"{client.repo}/actions/jobs/{job}/logs") if run else ""
        return joblog.excerpt(log or self._output(job))

    def rerun(self, checks: Sequence[Check]) -> bool:
        """GitHub re-runs only Actions, and only a run that has ended."""
        client, runs = self._client, {check.job_id.partition("/")[0] for check in checks}
        if not runs or "" in runs:
            return False
        paths = [f"{client.repo}/actions/runs/{run}/rerun-failed-jobs" for run in sorted(runs)]
        return all(client.request("POST", path, allow=[403, 404, 409, 422]).status == 201 for path in paths)

    def _check_runs(self, sha: str) -> list[Any] | None:
        """The check runs, or None if the token may not read them, as a fine-grained token may not.

        A refusal counts against the rate limit, so it is remembered for a while.
        """
        if time.monotonic() < self._ask_for_check_runs_at:
            return None
        found = self._client.optional_items(f"{self._client.repo}/commits/{sha}/check-runs", PAGE, key="check_runs")
        if found is None and self._client.token_is_fine_grained:
            self._ask_for_check_runs_at = time.monotonic() + REFUSAL_REMEMBERED_SECONDS
        return found

    def _output(self, check_run: str) -> str:
        path = f"{self._client.repo}/check-runs/{check_run}"
        reply = self._client.request("GET", path, allow=[403, 404])
        if reply.status != 200:
            return ""
        output = reply.data["output"]
        notes = self._client.items(f"{path}/annotations", PAGE) if output["annotations_count"] else []
        lines = [f"{note['path']}:{note['start_line']}: {note['message']}" for note in notes]
        return "\n".join(filter(None, [output["summary"], output["text"], *lines]))


def _latest_runs(runs: list[Any]) -> list[Any]:
    """Each workflow's newest run for each trigger. A run that skipped every job hides no earlier result."""
    ordered = sorted(runs, key=lambda run: (run["conclusion"] != "skipped", run["id"]))
    return list({(run["workflow_id"], run["event"], run["head_branch"]): run for run in ordered}.values())


def _latest_check_runs(check_runs: list[Any]) -> list[Any]:
    """The newest run of each check. Workflows share one app and may share a job's name, so the suite counts too."""

    def identity(item: Any) -> tuple[object, ...]:
        app = (item.get("app") or {}).get("slug")
        return app, _suite(item) if app == "github-actions" else None, item["name"]

    return list({identity(item): item for item in sorted(check_runs, key=lambda item: item["id"])}.values())


def _workflow_checks(run: Any, jobs: list[Any]) -> list[Check]:
    checks = []
    for job in _latest_check_runs(jobs):
        check = replace(_check(job), job_id=f"{run['id']}/{job['id']}")
        is_from_an_earlier_attempt = (job["completed_at"] or "") <= run.get("run_started_at", "")
        if check.state is CI.RED and run["status"] != "completed" and is_from_an_earlier_attempt:
            check = replace(check, state=CI.PENDING, description="running again")
        checks.append(check)
    # The run stands in for jobs that do not exist yet, or never will.
    whole = replace(_check(run), job_id=f"{run['id']}/")
    is_covered = any((check.state, check.needs_person) == (whole.state, whole.needs_person) for check in checks)
    return checks if is_covered else [*checks, whole]


def _suite(check_run: Any) -> int | None:
    return (check_run.get("check_suite") or {}).get("id")


def _check(item: Any) -> Check:
    """Converts a check run, a job or a workflow run."""
    outcome = (item["conclusion"] if item["status"] == "completed" else item["status"]) or ""
    return Check(
        name=item["name"] or "a workflow",
        state=STATES.get(outcome, CI.PENDING),
        description=item.get("output", {}).get("title") or outcome.replace("_", " "),
        url=item["html_url"] or "",
        job_id=f"/{item['id']}",
        needs_person=outcome in FOR_A_PERSON,
    )


def _status_check(status: Any) -> Check:
    state = STATES.get(status["state"], CI.PENDING)
    return Check(status["context"], state, status["description"] or "", status["target_url"] or "")
