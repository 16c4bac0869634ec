"""Looks at a pull request on the host and records the facts: merged, closed, head moved, CI, people's reviews."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from agents.diffs import FileChange, changed_files
from agents.redaction import redact
from tickets import lifecycle
from tickets.core.checks import CI, Check, combine, describe
from tickets.core.lifecycle import ACTIVE, Cause, Repair, Status
from tickets.core.text import as_seen, one_line, shorten, visible
from tickets.hosts.base import ChangeRequest, HostError, Pull, PullState
from tickets.models import ChangedFile, Project, PullRequest
from tickets.models.fields import lines
from tickets.steps.assignment import Assignment, Blocked
from tickets.steps.trust import Trust

IN_FLIGHT_POLL_SECONDS = 3
MOST_LOGS = 3
LONGEST_KEPT_PATCH = 300_000
UNDER_REVIEW = (Status.IN_REVIEW, Status.AWAITING_APPROVAL)


@dataclass(frozen=True)
class Verdict:
    """CI's, on one head."""

    state: CI
    summary: str
    report: str
    needs_person: bool
    settles: bool  # no check is required, so a late one may still come


def watch(work: Assignment, *, before_merge: bool = False) -> bool:
    """Says whether the pull request is open, and the host agrees with git on its head."""
    seen = work.host.pull(work.pull.number)
    if follow_ending(work, work.pull, seen):
        return False
    if seen.base != work.pull.base and work.ticket.status in UNDER_REVIEW:
        raise Blocked(Cause.MERGE, f"The pull request now targets {seen.base}. Point it back at {work.pull.base}.")
    if seen.head != work.pull.head:  # the host can lag a push, so git has the last word
        follow_head(work, work.fetch(work.pull.branch, base=work.pull.base)[1])
    agreed = seen.head == work.pull.head
    verdict = _read_ci(work, before_merge) if agreed and work.project.ci == Project.CISource.HOST else None
    requests = _read_change_requests(work) if work.ticket.status in UNDER_REVIEW else []

    with work.writing():
        pull, ticket, now = work.pull, work.ticket, timezone.now()
        in_flight = ticket.status == Status.IN_REVIEW and not pull.held_reason
        seconds = min(work.project.poll_seconds, IN_FLIGHT_POLL_SECONDS) if in_flight else work.project.poll_seconds
        pull.seen_at, pull.poll_at = now, now + timedelta(seconds=seconds)
        pull.conflicted = agreed and seen.conflicted
        if pull.enqueued and not seen.enqueued:
            lifecycle.record(ticket, "The host's merge queue dropped the pull request.")
            pull.refusal = "its merge queue dropped it"
        pull.enqueued = seen.enqueued
        if verdict:
            _record_ci(work, verdict)
        if requests and ticket.status in UNDER_REVIEW:
            _answer(work, requests)
    return agreed


def follow_ending(work: Assignment, pull: PullRequest, seen: Pull) -> bool:
    if seen.state is PullState.OPEN:
        return False
    with work.writing(even_if_stopped=True):
        ticket = work.ticket
        pull = ticket.pulls.get(pk=pull.pk)
        if seen.state is PullState.MERGED:
            by_forge = pull.merged_onto or pull.enqueued
            lifecycle.finish(ticket, pull, seen.merge_sha, "Merged." if by_forge else "Merged by hand.")
        elif pull.is_open:
            pull.state = PullState.CLOSED
            pull.save()
            closed_before_this_start = ticket.events.filter(new_status=Status.CLOSED, created_at__gt=pull.opened_at)
            if ticket.status in ACTIVE and (ticket.status in UNDER_REVIEW or not closed_before_this_start.exists()):
                lifecycle.close(ticket, "Its pull request was closed.")
    return True


def follow_head(work: Assignment, tip: str) -> None:
    if not tip or tip == work.pull.head:
        return
    files = read_files(work, tip)
    with work.writing():
        pull, ticket = work.pull, work.ticket
        is_forges_own = tip in (pull.updating_to, ticket.pushing, ticket.known_tip)
        pull.move_head(tip)
        keep_files(pull, files)
        if not is_forges_own:
            lifecycle.record(ticket, f"Somebody pushed {tip[:8]}. It goes through CI and review like any change.")
            _reconsider_block(work, "Somebody pushed to its pull request.")


def read_files(work: Assignment, head: str) -> list[FileChange]:
    base = work.pull.base if work.job.pull_id else work.project.base
    return changed_files(work.clone, work.clone.tip(base), head)


def keep_files(pull: PullRequest, files: list[FileChange]) -> None:
    pull.files.all().delete()
    ChangedFile.objects.bulk_create(
        ChangedFile(
            pull=pull,
            path=file.path,
            added=file.added,
            removed=file.removed,
            patch=redact(file.patch) if file.patch and len(file.patch) <= LONGEST_KEPT_PATCH else "",
        )
        for file in files
    )


def _read_ci(work: Assignment, before_merge: bool) -> Verdict:
    pull = work.pull
    checks = work.host.checks(pull.head, pull.number)
    would_turn_green = combine(checks, ()) is CI.GREEN and (pull.ci != CI.GREEN or before_merge)
    required = work.host.protection(pull.base).required_checks if would_turn_green else ()
    state = combine(checks, required)
    failed = [check for check in checks if check.state is CI.RED]
    report = pull.ci_report if pull.ci == state else "\n\n".join(_report(work, c) for c in failed[:MOST_LOGS])
    needs_person = state is CI.PENDING and any(check.needs_person for check in checks)
    return Verdict(state, one_line(describe(checks, required), 500), report, needs_person, settles=not required)


def _report(work: Assignment, check: Check) -> str:
    try:
        log = work.host.job_log(check)
    except HostError as error:  # the repair can do without it
        log = f"(Its log could not be read: {error})"
    return visible(redact(f"{check.name} failed. {shorten(check.description, 2000)}\n{check.url}\n\n{log}")).strip()


def _record_ci(work: Assignment, verdict: Verdict) -> None:
    pull, now, was = work.pull, timezone.now(), work.pull.ci
    pull.green_since = (pull.green_since or now) if verdict.state is CI.GREEN else None
    pull.ci, pull.ci_summary, pull.ci_report = verdict.state, verdict.summary, verdict.report
    if pull.green_since and verdict.settles and was != CI.GREEN:
        settled_at = pull.green_since + timedelta(seconds=work.project.ci_settle_seconds)
        if now < settled_at:
            pull.ci, pull.ci_summary = CI.PENDING, "all checks passed, but late ones may still start"
            pull.poll_at, pull.ci_since = min(pull.poll_at, settled_at), now
    if (pull.ci == CI.PENDING and was != CI.PENDING) or pull.ci_needs_person:
        pull.ci_since = now
    pull.ci_needs_person = verdict.needs_person
    if pull.ci != was and pull.ci != CI.PENDING:
        pull.idle_since = None
        if pull.ci == CI.GREEN and work.ticket.repair in ("", Repair.CI):
            _reconsider_block(work, "Its pull request's CI is now green.")
        else:
            lifecycle.ask_for_triage(work.ticket, f"Its pull request's CI is now {pull.ci}.")


def _reconsider_block(work: Assignment, trigger: str) -> None:
    ticket = work.ticket
    if ticket.status == Status.BLOCKED:
        if ticket.cause in (Cause.ROUNDS, Cause.CONFLICTS):
            lifecycle.disarm(ticket)  # its feedback was about what is no longer so
        lifecycle.ask_for_triage(ticket, trigger)


def _read_change_requests(work: Assignment) -> list[ChangeRequest]:
    trust, answered = Trust(work.project, work.host), lines(work.pull.requests_answered)
    return [r for r in work.host.change_requests(work.pull.number) if r.id not in answered and r.author in trust]


def _answer(work: Assignment, requests: list[ChangeRequest]) -> None:
    pull = work.pull
    pull.requests_answered += "".join(f"{request.id}\n" for request in requests)
    pull.reviewed_content = pull.approved_content = ""
    feedback = "\n\n".join(f"{r.author} requests changes: {shorten(as_seen(r.body), 10_000)}" for r in requests)
    work.ticket.renew_budgets()  # a person is steering
    lifecycle.arm(work.ticket, Repair.REVIEW, feedback, requests[0].author)
