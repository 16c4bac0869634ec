"""GitHub's check runs. An Actions job is one, and a workflow run has the same fields."""

from typing import Any

from tickets.core.checks import CI, Check

STATES = {
    **dict.fromkeys(("success", "neutral", "skipped"), CI.GREEN),
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), CI.RED),
}
FOR_A_PERSON = ("action_required", "waiting")


def check_of(item: Any) -> Check:
    outcome = (item["conclusion"] if item["status"] == "completed" else item["status"]) or ""
    return Check(
        name=item["name"] or "a workflow",
        state=STATES.get(outcome, CI.PENDING),
        description=item.get("output", {}).get("title") or outcome.replace("_", " "),
        url=item["html_url"] or "",
        job_id=f"/{item['id']}",
        needs_person=outcome in FOR_A_PERSON,
        is_cancelled=outcome == "cancelled",
        is_skipped=outcome == "skipped",
    )


def latest(check_runs: list[Any]) -> list[Any]:
    """The newest run of each check. Workflows share one app and may share a job's name, so the suite counts too."""

    def identity(item: Any) -> tuple[object, ...]:
        app = (item.get("app") or {}).get("slug")
        return app, suite_of(item) if app == "github-actions" else None, item["name"]

    return list({identity(item): item for item in sorted(check_runs, key=lambda item: item["id"])}.values())


def suite_of(check_run: Any) -> int | None:
    return (check_run.get("check_suite") or {}).get("id")
