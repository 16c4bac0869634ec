"""Applies the lifecycle to rows. Call these inside `locked()`, with a ticket read there; each one saves it."""

import logging
from datetime import timedelta
from typing import assert_never

from django.utils import timezone

from agents.secrets.redaction import redact
from tickets.core import train
from tickets.core.kinds import Reviewer, Trouble, kinds_that_need
from tickets.core.lifecycle import (
    ACTIVE,
    AWAIT_A_REPLY,
    CAUSE_WHEN_SPENT,
    CAUSE_WITHOUT_AN_AGENT,
    FINISHED,
    MAY_HOLD_WORKTREE,
    NO_FAILURES,
    SAID_BY_THE_DEVELOPER,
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
from tickets.core.waiting import ForUpdate
from tickets.models import Event, HostWrite, Pause, Project, PullRequest, Ticket
from tickets.models.fields import reset
from tickets.models.note import FORGE as FORGE  # steps take it from here
from tickets.models.ticket_columns import BlockDetails, DueWork, WorkSoFar
from tickets.state import outbox, pauses, sprint_progress
from tickets.state.block_comments import block_comment

log = logging.getLogger(__name__)

BLOCKS_THAT_PAUSE = 3
OWN_TRIAGE_PASSES = 3  # those that no person's comment asked for
LONGEST_REASON = 60_000  # long, as an agent's whole question, answer or plan is a reason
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
    reset(ticket, BlockDetails)
    ticket.status, ticket.reason, ticket.cause, ticket.changed_at = status, reason, cause or "", timezone.now()
    ticket.error, ticket.not_before, ticket.dead_end = "", None, ""
    ticket.failures, ticket.faults, ticket.undo_failed = 0, 0, False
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
    if status in (Status.AWAITING_APPROVAL, Status.MERGED) or cause in SAID_BY_THE_DEVELOPER:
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
    """Starts a ticket from the backlog, or after it was closed. A stranger's text is frozen from here on."""
    ticket.renew_budgets()
    ticket.started_at = timezone.now()
    ticket.triage_passes, ticket.triage_granted, ticket.waived = 0, False, ""
    reread_order(ticket)
    ticket.last_labelling = ticket.refused_labelling or ticket.last_labelling
    ticket.charge(budget_for(ticket.armed_repair))
    send_to_development(ticket, reason, actor)


def reread_order(ticket: Ticket) -> None:
    """The ticket takes no worktree until the next sync has looked up what it depends on."""
    ticket.order_is_read = not ticket.is_issue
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
    pull.replayed, pull.verdicts_missed, pull.merge_at = False, 0, None
    if isinstance(pull.waiting, ForUpdate):
        pull.waiting = None  # the update is asked for again
    pull.save()
    reset(ticket, DueWork)
    move(ticket, Status.IN_REVIEW, reason, actor)


def approve(ticket: Ticket, pull: PullRequest, actor: str, where: str = "") -> None:
    """The owner's word on the present content, and on all that has been said so far."""
    pull.approved_content, pull.queued_at, pull.objection_stands = pull.content, timezone.now(), False
    pull.discussed_by = pull.approved_by = ""
    pull.note_owners_look()
    if pull.policy.reviewer is Reviewer.RULES:
        pull.refused_content = ""  # no model judges a later version, so only an approval lifts a refusal
    reason = f"Approved {pull.content[:8]}{where}."
    if ticket.status == Status.AWAITING_APPROVAL:
        send_to_review(ticket, pull, reason, actor)
    else:
        pull.save()
        record(ticket, reason, actor)


def arm(ticket: Ticket, pull: PullRequest, repair: Repair, feedback: str, actor: str = FORGE) -> None:
    """Pay for a repair and send the ticket to it, or block it if that budget is spent."""
    what = f"{REPAIR_CAUSES[repair]}: {shorten(feedback.strip().splitlines()[0], 300)}"
    match trouble := ticket.policy.trouble:
        case Trouble.REPAIR:
            note_repair(ticket, pull, what)
            ticket.repair, ticket.feedback, ticket.setback = repair, visible(redact(feedback)), ""
            ticket.stage, ticket.person_asked = Stage.PREPARE, actor != FORGE
            if pay_for_another_try(ticket, what):
                send_to_development(ticket, what, actor)
        case Trouble.BLOCK:
            block(ticket, CAUSE_WITHOUT_AN_AGENT[repair], f"{what}\n\nNo agent works on it. Mend it, or close it.")
        case Trouble.ABANDON_REVERT:
            abandon_revert(ticket, what)
        case Trouble.DISBAND if repair is Repair.CI:
            _suspect_riders(pull)
            disband(ticket, what)
        case Trouble.DISBAND:
            record(ticket, what, actor)  # the refusal brings the train to the owner
        case _:
            assert_never(trouble)


def note_repair(ticket: Ticket, pull: PullRequest, why: str) -> None:
    """An owner who has seen the change is told why it comes back."""
    if pull.owner_saw or ticket.status == Status.AWAITING_APPROVAL:
        if not pull.owner_saw:
            pull.note_owners_look()
        pull.repairs_since += f"{visible(redact(why))}\n"
        pull.save()


def pay_for_another_try(ticket: Ticket, what_went_wrong: str) -> bool:
    budget = budget_for(ticket.armed_repair)
    if ticket.is_spent(budget):
        block(ticket, CAUSE_WHEN_SPENT[budget], f"{budget} ({ticket.limit(budget):g}) is spent. {what_went_wrong}")
        return False
    ticket.charge(budget)
    ticket.gate_fixes_used = 0
    return True


def block(ticket: Ticket, cause: Cause, reason: str, options: list[str] | None = None, actor: str = FORGE) -> None:
    if ticket.policy.trouble is Trouble.ABANDON_REVERT:
        abandon_revert(ticket, reason)
        return
    own_train = ticket.open_pull() if ticket.policy.is_train else None
    if own_train and cause is not Cause.OWNER and not own_train.is_stopped_by_a_person:
        close(ticket, reason, actor)
        record(
            ticket, f"A merge train was given up, and its changes merge one by one. {reason}", kind=Event.Kind.TROUBLE
        )
        return
    move(ticket, Status.BLOCKED, reason, actor, cause)
    if not ticket.policy.has_agent:
        return
    ticket.options = "\n".join(options or [])
    ticket.save()
    outbox.comment(ticket, block_comment(ticket), outbox.LONGEST_ANSWER)
    if ticket.notes.filter(unread=True).exists():
        ask_for_triage(ticket, "A trusted person commented while it was being worked on.", always=True)
    elif cause not in NO_FAILURES:
        ask_for_triage(ticket, "It has been blocked for a while.", seconds=ticket.project.triage_delay_seconds)
    # One ticket that blocks again and again says nothing about its project.
    blocks = ticket.project.events.filter(new_status=Status.BLOCKED).values_list("ticket", flat=True)
    if cause not in NO_FAILURES and ticket.pk not in list(blocks[1:BLOCKS_THAT_PAUSE]):
        _count_block(Project.objects.get(pk=ticket.project_id))


def _count_block(project: Project) -> None:
    project.blocks_in_a_row += 1
    project.save(update_fields=["blocks_in_a_row"])
    if project.blocks_in_a_row >= BLOCKS_THAT_PAUSE:
        reason = f"{project} is paused after {BLOCKS_THAT_PAUSE} blocks in a row. Look at them, then resume it."
        pauses.pause(Pause.Cause.BLOCKS, reason, project)


def ask_for_triage(ticket: Ticket, trigger: str, *, seconds: float = 0, always: bool = False) -> None:
    has_a_pass = always or ticket.triage_passes < OWN_TRIAGE_PASSES
    if ticket.policy.has_agent and ticket.status == Status.BLOCKED and has_a_pass and ticket.cause not in AWAIT_A_REPLY:
        ticket.triage_at, ticket.triage_trigger = timezone.now() + timedelta(seconds=seconds), trigger
        ticket.save()


def reconsider_block(ticket: Ticket, trigger: str) -> None:
    if ticket.status == Status.BLOCKED and not ticket.policy.has_agent:
        move(ticket, Status.IN_REVIEW, trigger)
    elif ticket.cause == Cause.ANSWER or (ticket.status == Status.BLOCKED and ticket.policy.is_a_persons):
        if (pull := ticket.open_pull()) and ticket.cause not in (Cause.QUESTION, Cause.OWNER):
            if ticket.policy.is_a_persons:
                drop_unpushed_work(ticket, pull)
            send_to_review(ticket, pull, trigger)  # a person has mended it
    elif ticket.status == Status.BLOCKED:
        if ticket.cause in (Cause.ROUNDS, Cause.CONFLICTS):
            reset(ticket, DueWork)  # its feedback was about what is no longer so
        ask_for_triage(ticket, trigger)


def drop_unpushed_work(ticket: Ticket, pull: PullRequest) -> None:
    """A repair that never reached a person's branch must not come with the next one."""
    shown = ticket.last_note_shown
    reset(ticket, WorkSoFar)
    ticket.has_work, ticket.known_tip, ticket.last_note_shown = False, pull.head, shown


def close(ticket: Ticket, reason: str, actor: str = FORGE) -> None:
    """The ticket's branch and saved work are kept, and a new start goes on from them."""
    if ticket.policy.trouble is Trouble.ABANDON_REVERT:
        abandon_revert(ticket, reason, actor)
        return
    if ticket.policy.is_train:
        ticket.project.pulls.filter(rides__train__ticket=ticket).update(rides_alone=True)
        disband(ticket, f"{reason} Its changes merge one by one.", actor)
        return
    stop_steps(ticket)
    if pull := ticket.open_pull():
        # The row stays open until the host says otherwise: a merge may be landing right now.
        if not ticket.policy.is_a_persons:
            outbox.request(HostWrite.Kind.CLOSE_PULL, ticket, pull)
        pull.approved_content = ""
        pull.save()
    move(ticket, Status.CLOSED, reason, actor)
    if needed := ticket.policy.needs:
        for helper in ticket.project.tickets.filter(kind=needed, status__in=ACTIVE):
            close(helper, f"{ticket.name}, which needed it, was closed.", actor)
    for waiter in ticket.project.tickets.filter(kind__in=kinds_that_need(Kind(ticket.kind)), status=Status.IN_REVIEW):
        block(waiter, Cause.OWNER, f"{ticket.name}, which it needs, was closed. Retry to open another.")


def abandon_revert(ticket: Ticket, why: str, actor: str = FORGE) -> None:
    """No agent works on a revert, so whatever would need one ends it, and the merge stands."""
    stop_steps(ticket)
    revert, has_failed = ticket.open_pull(), actor == FORGE
    withdraw_pull(ticket)
    if revert and not has_failed:  # after a failure, the owner may want to mend it by hand
        outbox.request(HostWrite.Kind.DELETE_BRANCH, ticket, revert)
    ticket.reverting = False
    kind = Event.Kind.TROUBLE if has_failed else Event.Kind.NOTED
    move(ticket, Status.MERGED, f"The undo has ended, and the change is still merged. {why}", actor, kind=kind)
    merged = ticket.last_own_pull()
    ticket.undo_failed, ticket.changed_at = has_failed, (merged and merged.merged_at) or ticket.changed_at
    ticket.save()


def disband(ticket: Ticket, why: str, actor: str = FORGE) -> None:
    """Ends a merge train. Its riders keep their places in the queue."""
    stop_steps(ticket)
    if pull := ticket.open_pull():
        outbox.comment_on_pull(pull, why)
    withdraw_pull(ticket)
    outbox.request(HostWrite.Kind.DELETE_BRANCH, ticket, ticket.last_own_pull())
    move(ticket, Status.CLOSED, why, actor)


def _suspect_riders(red: PullRequest) -> None:
    pulls = red.project.pulls.filter(state="open")
    before = pulls.filter(suspected=True)
    suspects = train.narrowed(before.values_list("pk", flat=True), tuple(red.seats.values_list("rider", flat=True)))
    for pull in pulls.filter(pk__in=suspects, suspected=False):
        record(pull.ticket, f"Its merge train, {red.ticket.name}, is red. Forge looks for the change that breaks it.")
    before.update(suspected=False)
    pulls.filter(pk__in=suspects).update(suspected=True)


def forget_failed_undo(ticket: Ticket) -> None:
    if ticket.undo_failed:
        ticket.undo_failed = False
        ticket.save()
        outbox.request(HostWrite.Kind.DELETE_BRANCH, ticket, ticket.last_undo())


def withdraw_pull(ticket: Ticket) -> None:
    """The open pull request is closed and never merges, whatever the ticket does next."""
    if pull := ticket.open_pull():
        pull.withdrawn = True
        pull.save()
        outbox.request(HostWrite.Kind.CLOSE_PULL, ticket, pull)
