"""A commit's CI on GitHub: workflow runs, check runs and commit statuses as one list."""

import time
from collections.abc import Sequence
from typing import Any

from tickets.core.checks import CI, Check
from tickets.hosts import joblog
from tickets.hosts.base import HostError
from tickets.hosts.github.check_runs import STATES, check_of, latest, suite_of
from tickets.hosts.github.client import PAGE, Client
from tickets.hosts.github.workflow_runs import WorkflowRuns
from tickets.hosts.http import Params

REFUSAL_REMEMBERED_SECONDS = 600


class Checks:
    """A check's `job_id` is "RUN/JOB". Another app's check has no RUN, and a whole workflow run has no JOB."""

    def __init__(self, client: Client) -> None:
        self._client, self._workflow_runs = client, WorkflowRuns(client)
        self._ask_for_check_runs_at = 0.0

    def of(self, sha: str) -> list[Check]:
        client = self._client
        query: Params = {"head_sha": sha, "exclude_pull_requests": "true", **PAGE}
        runs = client.optional_items(f"{client.repo}/actions/runs", query, key="workflow_runs")
        check_runs = self._check_runs(sha)
        if runs is None and check_runs is None:
            raise HostError("The token may read neither checks nor Actions. Give it read access to Actions.")
        checks = self._workflow_runs.checks(runs or [], check_runs)
        suites = {run["check_suite_id"] for run in runs or []}
        checks += map(check_of, latest([item for item in check_runs or [] if suite_of(item) not in suites]))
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


def _status_check(status: Any) -> Check:
    state = STATES.get(status["state"], CI.PENDING)
    return Check(status["context"], state, status["description"] or "", status["target_url"] or "")
