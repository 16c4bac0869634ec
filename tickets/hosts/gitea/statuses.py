"""A commit's CI on Gitea: its statuses, which Actions and outside CI both post, and Actions' logs."""

import re
from typing import Any
from urllib.parse import urljoin

from tickets.core.checks import CI, Check
from tickets.hosts import joblog
from tickets.hosts.gitea.client import PAGE, Client

STATES = {"success": CI.GREEN, "skipped": CI.GREEN, "warning": CI.GREEN, "failure": CI.RED, "error": CI.RED}
ACTIONS_JOB = re.compile(r"/actions/runs/(\d+)/jobs/(\d+)$")


def checks(client: Client, sha: str) -> list[Check]:
    # Gitea's combined status covers one page only, so the history is read, in an order that is stable between pages.
    history = client.all_items(f"{client.repo}/commits/{sha}/statuses", {"sort": "highestindex"})
    latest = {status["context"]: status for status in sorted(history, key=lambda status: status["id"])}
    return [_check(client, sha, latest[context]) for context in sorted(latest)]


def log(client: Client, check: Check) -> str:
    if not check.job_id:
        return ""
    sha, run_number, position = check.job_id.split("/")
    run_id = _run_id(client, sha, run_number)
    jobs = client.items(f"{client.repo}/actions/runs/{run_id}/jobs", PAGE, key="jobs") if run_id else []
    # An Actions status is named "WORKFLOW / JOB (EVENT)".
    job = next((job for job in jobs if check.name.rpartition(" (")[0].endswith(f" / {job['name']}")), None)
    # The web page's own download link needs no id, but serves public repositories only.
    public_link = f"{client.address.url}/actions/runs/{run_number}/jobs/{position}/logs"
    path = f"{client.repo}/actions/jobs/{job['id']}/logs" if job else public_link
    return joblog.excerpt(client.download(path))


def _check(client: Client, sha: str, status: Any) -> Check:
    link = status["target_url"] or ""
    job = ACTIONS_JOB.search(link)
    return Check(
        name=status["context"],
        state=STATES.get(status["status"], CI.PENDING),
        description=status["description"] or "",
        url=urljoin(client.address.origin, link) if link.startswith("/") else link,
        job_id=f"{sha}/{job[1]}/{job[2]}" if job else "",
        is_skipped=status["status"] == "skipped",
    )


def _run_id(client: Client, sha: str, run_number: str) -> int | None:
    """A status links to a run's number, but the API wants its id, and only the owner may list runs."""
    listed = client.request("GET", f"{client.repo}/actions/runs", params={"head_sha": sha}, allow=[403, 404])
    if listed.status == 200:
        runs = listed.data["workflow_runs"] or []
    else:
        guessed = client.request("GET", f"{client.repo}/actions/runs/{run_number}", allow=[403, 404])
        runs = [guessed.data] if guessed.status == 200 else []
    matching = (run for run in runs if run["head_sha"] == sha and run["html_url"].endswith(f"/{run_number}"))
    return next((run["id"] for run in matching), None)
