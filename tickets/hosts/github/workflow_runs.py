"""The checks of a commit's GitHub Actions runs. A job's conclusion alone can mislead, so its run is read too."""

import base64
import re
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from tickets.core.checks import CI, Check
from tickets.hosts.github import check_runs
from tickets.hosts.github.client import PAGE, Client

# GitHub's own list, from "Troubleshooting required status checks", and its merge queue's event.
EVENTS = {"push", "pull_request", "pull_request_review", "pull_request_target", "deployment", "deployment_status"}
EVENTS |= {"merge_group"}
TWINS = {"push": "pull_request", "pull_request": "push"}
TIMED_OUT = "exceeded the maximum execution time"
DEFAULT_TIMEOUT_MINUTES = 360
# A reusable workflow may have the setting in its own file.
MAY_ALLOW_FAILURES = re.compile(r"continue-on-error|uses:.*\.ya?ml")
NO_RUNNER = "GitHub gave it no runner, as when a payment has failed or a spending limit is reached"
REMEMBERED = 200


class WorkflowRuns:
    def __init__(self, client: Client) -> None:
        self._client = client
        # Neither an ended job nor a commit's file changes.
        self._job = lru_cache(REMEMBERED)(self._read_job)
        self._annotations = lru_cache(REMEMBERED)(self._read_annotations)
        self._workflow = lru_cache(REMEMBERED)(self._read_workflow)

    def checks(self, runs: list[Any], known_jobs: list[Any] | None) -> list[Check]:
        """`known_jobs` are the commit's check runs, if the token may read them."""
        found = []
        for run in _latest(list(filter(_tests_the_commit, runs))):
            if known_jobs is None:
                jobs = self._client.items(f"{self._client.repo}/actions/runs/{run['id']}/jobs", PAGE, key="jobs")
            else:
                jobs = [job for job in known_jobs if check_runs.suite_of(job) == run["check_suite_id"]]
            found.append((run, _with_whole_run(run, [self._check(run, job) for job in check_runs.latest(jobs)])))
        return [check for run, checks in found for check in checks if not _is_left_to_twin(check, run, found)]

    def _check(self, run: Any, job: Any) -> Check:
        check = replace(check_runs.check_of(job), job_id=f"{run['id']}/{job['id']}")
        if check.state is not CI.RED and not check.is_cancelled:
            return check
        is_over = run["status"] == "completed"
        if not is_over and (job["completed_at"] or "") <= run.get("run_started_at", ""):  # from an earlier attempt
            return replace(check, state=CI.PENDING, description="running again", is_cancelled=False)
        if check.is_cancelled:
            if not self._has_timed_out(run, job):
                return check
            check = replace(check, state=CI.RED, description="It hung, and ran into its timeout.", is_cancelled=False)
        if not self._job(job["id"]):
            return check
        if run["conclusion"] == "success":
            return replace(check, state=CI.GREEN, failure_allowed=True)
        if job["conclusion"] == "failure" and self._never_started(job):
            cause = next(iter(self._annotations(job["id"])), NO_RUNNER)
            return replace(check, state=CI.PENDING, description=cause, needs_person=True, could_not_run=True)
        # Only the run's end tells whether the job has `continue-on-error`. One that waits for a person may never end.
        will_end = not is_over and run["status"] not in check_runs.FOR_A_PERSON
        if will_end and MAY_ALLOW_FAILURES.search(self._workflow(run["path"], run["head_sha"])):
            return replace(check, state=CI.PENDING)
        return check

    def _never_started(self, job: Any) -> bool:
        details = self._job(job["id"])
        return bool(details) and not (details.get("steps") or details.get("runner_id") or details.get("runner_name"))

    def _has_timed_out(self, run: Any, job: Any) -> bool:
        """GitHub calls such a job cancelled, and says more only in an annotation."""
        if notes := self._annotations(job["id"]):
            return any(TIMED_OUT in note for note in notes)
        # A fine-grained token cannot read annotations, so the job's time is compared with its workflow's limits.
        ran = datetime.fromisoformat(job["completed_at"]) - datetime.fromisoformat(job["started_at"])
        if not (minutes := int(ran.total_seconds() // 60)) or self._never_started(job):
            return False
        limits = re.findall(r"timeout-minutes: *(\d+)", self._workflow(run["path"], run["head_sha"]))
        return minutes in {DEFAULT_TIMEOUT_MINUTES, *map(int, limits)}

    def _read_job(self, job_id: int) -> dict[str, Any]:
        """Empty for a check run that a job has only posted, as a test reporter does."""
        reply = self._client.request("GET", f"{self._client.repo}/actions/jobs/{job_id}", allow=[404])
        return dict(reply.data) if reply.status == 200 else {}

    def _read_annotations(self, job_id: int) -> list[str]:
        notes = self._client.optional_items(f"{self._client.repo}/check-runs/{job_id}/annotations", PAGE) or []
        return [note["message"] for note in notes if note["message"] and note["annotation_level"] == "failure"]

    def _read_workflow(self, path: str, sha: str) -> str:
        """Empty for a workflow that is no file of the commit."""
        address = f"{self._client.repo}/contents/{quote(path.partition('@')[0])}"
        reply = self._client.request("GET", address, params={"ref": sha}, allow=[404])
        return base64.b64decode(reply.data["content"]).decode(errors="replace") if reply.status == 200 else ""


def _tests_the_commit(run: Any) -> bool:
    """CodeQL's default setup has the event `dynamic`, which it shares with Dependabot, Copilot and Pages."""
    return run["event"] in EVENTS or (run["event"] == "dynamic" and "codeql" in run["path"])


def _latest(runs: list[Any]) -> list[Any]:
    """Each workflow's newest run for each trigger. A run that skipped every job hides no earlier result."""
    ordered = sorted(runs, key=lambda run: (run["conclusion"] != "skipped", run["id"]))
    return list({(run["workflow_id"], run["event"], run["head_branch"]): run for run in ordered}.values())


def _is_left_to_twin(check: Check, run: Any, found: list[tuple[Any, list[Check]]]) -> bool:
    """A workflow's runs for a push and for its pull request can share a concurrency group, where one ends the other.

    A push's run often has fewer jobs, so it stands in only for those that it has.
    """
    if not (check.is_cancelled and run["event"] in TWINS):
        return False
    twin = (run["workflow_id"], TWINS[run["event"]])
    theirs = [c for other, checks in found if (other["workflow_id"], other["event"]) == twin for c in checks]
    names = {other.name for other in theirs if not (other.is_cancelled or other.is_skipped)}
    return bool(names) if run["event"] == "push" else check.name in names


def _with_whole_run(run: Any, jobs: list[Check]) -> list[Check]:
    """The run stands in for jobs that do not exist yet, or never will."""
    whole = replace(check_runs.check_of(run), job_id=f"{run['id']}/")
    if whole.state is CI.RED:
        is_shown = any(job.state is CI.RED or job.could_not_run for job in jobs)
    elif whole.is_cancelled:
        is_shown = any(job.state is CI.RED or job.is_cancelled for job in jobs)
    else:
        is_shown = any((job.state, job.is_running) == (whole.state, whole.is_running) for job in jobs)
    return jobs if is_shown else [*jobs, whole]
