"""Applies the lifecycle to rows. Call these inside `locked()`, with a ticket read there; each one saves it."""

import logging
from datetime import timedelta

from django.utils import timezone

from agents.secrets.redaction import redact
from tickets.core.lifecycle import (
    ACTIVE,
    CAUSE_WHEN_SPENT,
    CAUSE_WITHOUT_AN_AGENT,
    FINISHED,
    MAY_HOLD_WORKTREE,
    ON_OWN_BRANCH,
    Budget,
    Cause,
    Kind,
    Repair,
    Stage,
    Status,
    budget_for,
    check_move,
)
from tickets.core.steps import FAILURES_THAT_ALERT, Step, backoff_seconds
from tickets.core.text import shorten, visible
from tickets.hosts.base import PullState
from tickets.models import Event, HostWrite, Installation, Pause, Project, PullRequest, StepRequest, Ticket
from tickets.state import outbox, pauses, sprint_progress

log = logging.getLogger(__name__)

FORGE = "forge"
BLOCKS_THAT_PAUSE = 3
OWN_TRIAGE_PASSES = 3
LONGEST_REASON = 20_000  # an agent's question is one
NEXT_UPDATE_SECONDS = 2.5  # the next pull request's push goes ahead of this one's clean-up
REPAIR_CAUSES = {
    Repair.CI: "CI is red",
    Repair.REVIEW: "The review asks for changes",
    Repair.CONFLICT: "It conflicts with its base",
}


def move(
    ticket: Ticket,
    status: Status,
    reason: str,
    actor: str = FORGE,
    cause: Cause | None = None,
    kind: Event.Kind = Event.Kind.MOVED,
) -> None:
    """The one place where a status changes."""
    old, reason = Status(ticket.status), shorten(visible(redact(reason)), LONGEST_REASON)
    check_move(old, status)
    ticket.status, ticket.reason, ticket.cause, ticket.changed_at = status, reason, cause or "", timezone.now()
    ticket.options = ticket.error = ticket.triage_trigger = ticket.dead_end = ""
    ticket.not_before = ticket.triage_at = ticket.waits_for = None
    ticket.failures = ticket.faults = 0
    if status not in MAY_HOLD_WORKTREE:
        ticket.slot = None  # the planner now finds a folder without a holder, and parks it
    if status is not Status.IN_PROGRESS:
        ticket.mode, ticket.session, ticket.taken_over = "", "", False
    ticket.save()
    fields = {"old_status": old, "new_status": status, "cause": ticket.cause, "actor": actor, "text": reason}
    ticket.events.create(project=ticket.project, kind=kind, **fields)
    outbox.mirror_labels(ticket)
    sprint_progress.after_move(ticket)
    log.info("%s: %s. %s", ticket, status, reason.partition("\n")[0])
    if status in (Status.AWAITING_APPROVAL, Status.MERGED) or cause is Cause.QUESTION:
        Project.objects.filter(pk=ticket.project_id).update(blocks_in_a_row=0)
    if status in FINISHED:
        for waiter in ticket.waiters.all():
            ask_for_triage(waiter, f"The ticket it waited for, #{ticket.number}, is now {status}.", always=True)


def record(ticket: Ticket, text: str, actor: str = FORGE, kind: Event.Kind = Event.Kind.NOTED) -> None:
    """An event that changes no status."""
    text = shorten(visible(redact(text)), 4000)
    ticket.events.create(project=ticket.project, kind=kind, actor=actor, text=text)
    log.info("%s: %s", ticket, text.partition("\n")[0])


def back_off(ticket: Ticket, step: str, message: str) -> None:
    """A step has failed. It spends no budget, and the owner is told once if it lasts."""
    if ticket.failed_step != step:
        ticket.failed_step, ticket.failures, ticket.faults = step, 0, 0
    ticket.failures += 1
    ticket.error = f"Will try again. {message}"
    ticket.not_before = timezone.now() + timedelta(seconds=backoff_seconds(ticket.failures))
    ticket.save()
    if ticket.failures == FAILURES_THAT_ALERT and not ticket.project.problem:
        record(ticket, f"The {step} step keeps failing. {message}", kind=Event.Kind.TROUBLE)


def stop_steps(ticket: Ticket) -> None:
    ticket.jobs.exclude(step=Step.FREE_WORKTREE).update(stop_asked=True)


def start(ticket: Ticket, reason: str, actor: str) -> None:
    """From the backlog, or after it was closed. The text that Forge holds is frozen from here on."""
    if not ticket.started_at:
        for budget in Budget:
            setattr(ticket, budget, getattr(ticket.project, budget))
    ticket.started_at = timezone.now()
    ticket.triage_passes, ticket.triage_granted, ticket.waived = 0, False, ""
    reread_order(ticket)
    ticket.last_labelling = ticket.refused_labelling or ticket.last_labelling
    ticket.renew_budgets()
    ticket.charge(budget_for(ticket.armed_repair))
    send_to_development(ticket, reason, actor)


def reread_order(ticket: Ticket) -> None:
    """It takes no worktree until the next sync has looked up what it depends on."""
    ticket.order_is_read = False
    Project.objects.filter(pk=ticket.project_id, failures=0).exclude(jobs__step=Step.SYNC).update(
        sync_at=timezone.now()
    )


def restart(ticket: Ticket, reason: str, actor: str) -> None:
    """Go on from a block with fresh budgets, where it stopped."""
    ticket.renew_budgets()
    if not ticket.has_work:
        reread_order(ticket)
    Project.objects.filter(pk=ticket.project_id).update(blocks_in_a_row=0)
    if (pull := ticket.open_pull()) and not ticket.stage:
        send_to_review(ticket, pull, reason, actor)
    else:
        ticket.charge(budget_for(ticket.armed_repair))
        send_to_development(ticket, reason, actor)


def send_to_development(ticket: Ticket, reason: str, actor: str = FORGE) -> None:
    ticket.stage, ticket.gate_fixes_used = Stage.PREPARE, 0
    status = Status.IN_PROGRESS if ticket.slot else Status.READY
    if ticket.status == status:
        ticket.save()
        record(ticket, reason, actor)
    else:
        move(ticket, status, reason, actor)


def send_to_review(ticket: Ticket, pull: PullRequest, reason: str, actor: str = FORGE) -> None:
    pull.wait_afresh()
    pull.replayed, pull.verdicts_missed, pull.merge_at, pull.awaits = False, 0, None, ""
    pull.save()
    disarm(ticket)
    move(ticket, Status.IN_REVIEW, reason, actor)


def disarm(ticket: Ticket) -> None:
    """No development is due."""
    ticket.stage = ticket.repair = ticket.feedback = ticket.setback = ""
    ticket.person_asked = False


def arm(ticket: Ticket, repair: Repair, feedback: str, actor: str = FORGE) -> None:
    """Pay for a repair and send the ticket to it, or block it if that budget is spent."""
    what = f"{REPAIR_CAUSES[repair]}: {shorten(feedback.strip().splitlines()[0], 300)}"
    if ticket.reverting:
        abandon_revert(ticket, what)
        return
    if not ticket.is_issue:
        block(ticket, CAUSE_WITHOUT_AN_AGENT[repair], f"{what}\n\nNo agent works on it. Mend it, or close it.")
        return
    ticket.repair, ticket.feedback, ticket.setback = repair, visible(redact(feedback)), ""
    ticket.stage, ticket.person_asked = Stage.PREPARE, actor != FORGE
    if pay_for_another_try(ticket, what):
        send_to_development(ticket, what, actor)


def pay_for_another_try(ticket: Ticket, what_went_wrong: str) -> bool:
    budget = budget_for(ticket.armed_repair)
    if ticket.is_spent(budget):
        block(ticket, CAUSE_WHEN_SPENT[budget], f"{budget} ({ticket.limit(budget):g}) is spent. {what_went_wrong}")
        return False
    ticket.charge(budget)
    ticket.gate_fixes_used = 0
    return True


def block(ticket: Ticket, cause: Cause, reason: str, options: list[str] | None = None, actor: str = FORGE) -> None:
    if ticket.reverting:
        abandon_revert(ticket, reason)
        return
    move(ticket, Status.BLOCKED, reason, actor, cause)
    if not ticket.is_issue:
        return
    ticket.options = "\n".join(options or [])
    ticket.save()
    outbox.comment(ticket, _block_comment(ticket))
    if ticket.notes.filter(unread=True).exists():
        ask_for_triage(ticket, "A trusted person commented while it was being worked on.", always=True)
    elif cause not in (Cause.QUESTION, Cause.OWNER):
        ask_for_triage(ticket, "It has been blocked for a while.", seconds=ticket.project.triage_delay_seconds)
    # One ticket that blocks again and again says nothing about its project.
    blocks = ticket.project.events.filter(new_status=Status.BLOCKED).values_list("ticket", flat=True)
    if cause not in (Cause.QUESTION, Cause.OWNER) and ticket.pk not in list(blocks[1:BLOCKS_THAT_PAUSE]):
        _count_block(Project.objects.get(pk=ticket.project_id))


def _block_comment(ticket: Ticket) -> str:
    page, name = f"{Installation.public_url()}{ticket.get_absolute_url()}", f"{ticket.project} {ticket.number}"
    if ticket.cause == Cause.QUESTION:
        options = "".join(f"\n- {option}" for option in ticket.offered_answers)
        how = f'To go on, answer in a comment here, at {page} or with `forgeweb ticket answer {name} "..."`.'
        return f"**Forge has a question.** {ticket.reason}\n{options}\n\n{how}"
    how = f"To restart, comment here with guidance, or retry at {page} or with `forgeweb ticket retry {name}`."
    return f"**Forge is blocked.** {ticket.reason}\n\n{how}"


def _count_block(project: Project) -> None:
    project.blocks_in_a_row += 1
    project.save(update_fields=["blocks_in_a_row"])
    if project.blocks_in_a_row >= BLOCKS_THAT_PAUSE:
        reason = f"{project} is paused after {BLOCKS_THAT_PAUSE} blocks in a row. Look at them, then resume it."
        pauses.pause(Pause.Cause.BLOCKS, reason, project)


def ask_for_triage(ticket: Ticket, trigger: str, *, seconds: float = 0, always: bool = False) -> None:
    if ticket.is_issue and ticket.status == Status.BLOCKED and (always or ticket.triage_passes < OWN_TRIAGE_PASSES):
        ticket.triage_at, ticket.triage_trigger = timezone.now() + timedelta(seconds=seconds), trigger
        ticket.save()


def reconsider_block(ticket: Ticket, trigger: str) -> None:
    if ticket.status == Status.BLOCKED and not ticket.is_issue:
        move(ticket, Status.IN_REVIEW, trigger)
    elif ticket.status == Status.BLOCKED:
        if ticket.cause in (Cause.ROUNDS, Cause.CONFLICTS):
            disarm(ticket)  # its feedback was about what is no longer so
        ask_for_triage(ticket, trigger)


def close(ticket: Ticket, reason: str, actor: str = FORGE) -> None:
    """Its branch and its saved work are kept, and a new start goes on from them."""
    if ticket.reverting:
        abandon_revert(ticket, reason, actor)
        return
    stop_steps(ticket)
    if pull := ticket.open_pull():
        # The row stays open until the host says otherwise: a merge may be landing right now.
        outbox.request(HostWrite.Kind.CLOSE_PULL, ticket, pull)
        pull.approved_content = ""
        pull.save()
    move(ticket, Status.CLOSED, reason, actor)
    if ticket.kind == Kind.PROMOTION:
        for catch_up in ticket.project.tickets.filter(kind=Kind.CATCH_UP, status__in=ACTIVE):
            close(catch_up, f"{ticket.name}, which needed it, was closed.", actor)
    elif ticket.kind == Kind.CATCH_UP:
        for promotion in ticket.project.tickets.filter(kind=Kind.PROMOTION, status=Status.IN_REVIEW):
            block(promotion, Cause.OWNER, f"{ticket.name}, which it needs, was closed. Retry to open another.")


def finish(ticket: Ticket, pull: PullRequest, merge_sha: str, reason: str) -> None:
    """Its change has been seen on the base, at `merge_sha`. Only tickets.steps.endings may say so."""
    if pull.state == PullState.MERGED:
        return
    pull.state, pull.merge_sha, pull.merged_at = PullState.MERGED, merge_sha, timezone.now()
    pull.save()
    stop_steps(ticket)
    _withdraw_pull(ticket)
    watch_until = timezone.now() + timedelta(seconds=ticket.project.ci_timeout_seconds)
    Project.objects.filter(pk=ticket.project_id).update(watch_base_until=watch_until)
    disarm(ticket)
    ticket.has_work = ticket.awaits_base = ticket.fixes_base = ticket.reverting = False
    ticket.known_tip = ticket.pushing = ticket.conflicts = ticket.unresolved = ticket.owners_commits = ""
    if pull.is_revert:
        _reopen(ticket, pull)
    else:
        if ticket.is_issue:
            outbox.request(HostWrite.Kind.CLOSE_ISSUE, ticket)
        move(ticket, Status.MERGED, reason)
    if ticket.kind in ON_OWN_BRANCH:
        others_wait = ticket.project.pulls.filter(state=PullState.OPEN, queued_at__isnull=False).exists()
        outbox.request(HostWrite.Kind.DELETE_BRANCH, ticket, pull, seconds=NEXT_UPDATE_SECONDS if others_wait else 0)
    _ask_for_what_follows(ticket, pull)


def _ask_for_what_follows(ticket: Ticket, merged: PullRequest) -> None:
    project = ticket.project
    StepRequest.ask(project, Step.MERGE_NOTE, merged.pk)
    if ticket.kind == Kind.CATCH_UP:  # the promotion takes the front of the queue before anything else can
        project.pulls.filter(ticket__kind=Kind.PROMOTION).update(awaits="", idle_since=None, poll_at=timezone.now())
    elif ticket.kind == Kind.PROMOTION:
        if project.release_when == Project.ReleaseWhen.PROMOTION:
            StepRequest.ask(project, Step.TAG, merged.pk)
    elif project.promote_to and project.promote_when == Project.PromoteWhen.MERGE and merged.base == project.base:
        StepRequest.ask(project, Step.PROMOTE)


def _reopen(ticket: Ticket, revert: PullRequest) -> None:
    reason = f"Its merge was undone. {revert.owner_note}".strip()
    ticket.proof = ticket.proof_detail = ticket.evidence_tree = ""
    ticket.coverage = None
    ticket.notes.create(author="owner", text=f"An earlier change was merged for this ticket. {reason}", unread=False)
    outbox.request(HostWrite.Kind.REOPEN_ISSUE, ticket)
    outbox.comment(ticket, reason)
    if ticket.status != Status.BACKLOG:
        move(ticket, Status.BACKLOG, reason)


def abandon_revert(ticket: Ticket, why: str, actor: str = FORGE) -> None:
    """No agent works on a revert, so whatever would need one ends it, and the merge stands."""
    stop_steps(ticket)
    _withdraw_pull(ticket)
    ticket.reverting = False
    kind = Event.Kind.TROUBLE if actor == FORGE else Event.Kind.NOTED
    move(ticket, Status.MERGED, f"The revert was given up, and the change is still merged. {why}", actor, kind=kind)


def _withdraw_pull(ticket: Ticket) -> None:
    """It never merges now, whatever the ticket does next."""
    if pull := ticket.open_pull():
        pull.withdrawn = True
        pull.save()
        outbox.request(HostWrite.Kind.CLOSE_PULL, ticket, pull)
