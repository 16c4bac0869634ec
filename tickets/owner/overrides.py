"""The admin's manual overrides. Each goes through the lifecycle, and none can stand in for CI, a review or a merge."""

import time
from collections.abc import Mapping

from tickets.core.lifecycle import ACTIVE, MAY_HOLD_WORKTREE, UNDER_REVIEW, Budget, Cause, Stage, Status
from tickets.core.text import one_line, visible
from tickets.core.wording import status_words
from tickets.errors import Refused
from tickets.models import Event, Project, Ticket, locked
from tickets.models.fields import lines
from tickets.owner import actions, moves
from tickets.owner.actions import editing
from tickets.runtime import paths
from tickets.state import intake, transitions

EDITABLE = ("title", "body", "priority", *(budget.value for budget in Budget))
FORCEABLE = (Status.BACKLOG, Status.READY, Status.IN_REVIEW, Status.BLOCKED, Status.CLOSED)
EARNED = {
    Status.IN_PROGRESS: "Only the planner gives out worktrees. Make it ready.",
    Status.AWAITING_APPROVAL: "Only green CI and a review lead there. Send it to review.",
    Status.MERGED: "Only a merge leads there. Merge its pull request, and Forge will follow.",
}
LOOK_AGAIN = "Check the change against the ticket again, and finish what is missing."


def edit(stale: Ticket, values: Mapping[str, object], actor: str) -> None:
    """Only these fields are written, so a form that was open for an hour undoes nothing that happened since."""
    with editing(stale, "edit", set(Status)) as ticket:
        for name, value in values.items():
            if name not in EDITABLE:
                raise Refused(f"{name} cannot be edited. Use one of the actions.")
            if name not in ("title", "body"):
                setattr(ticket, name, value)
        edited = (budget for budget in Budget if budget in (*lines(ticket.own_budgets), *values))
        ticket.own_budgets = "\n".join(b for b in edited if getattr(ticket, b) != getattr(ticket.project, b))
        title, body = str(values.get("title", ticket.title)), str(values.get("body", ticket.body))
        intake.set_text(ticket, one_line(title, 255), visible(body))
        if "body" in values:
            transitions.reread_order(ticket)
        ticket.save()
        changes = (name if isinstance(value, str) else f"{name} to {value}" for name, value in values.items())
        transitions.record(ticket, f"Changed {', '.join(changes)}.", actor)
        if {"title", "body"} & set(values):
            transitions.ask_for_triage(ticket, "The ticket's text was edited.")


def check_editable(stale: Ticket) -> None:
    with editing(stale, "edit", set(Status)):
        pass


def send_to_development(stale: Ticket, actor: str, note: str = "") -> None:
    allowed = set(Status) - {Status.READY, Status.IN_PROGRESS, Status.MERGED}
    with editing(stale, "send to development", allowed) as ticket:
        if ticket.status in UNDER_REVIEW:
            actions.reject(ticket, note or LOOK_AGAIN, actor)
            return
        _keep_note(ticket, actor, note)
        if ticket.status != Status.BLOCKED:
            actions.start(ticket, actor)
            return
        transitions.stop_steps(ticket)
        if ticket.open_pull() and not ticket.stage:
            actions.arm_send_back(ticket, visible(note) or LOOK_AGAIN)
        ticket.stage = Stage.PREPARE
        transitions.restart(ticket, "Sent to development.", actor)


def send_to_review(stale: Ticket, actor: str) -> None:
    """What was pushed is judged afresh: an earlier verdict or approval no longer counts."""
    with editing(stale, "send to review", ACTIVE - {Status.READY}) as ticket:
        if not (pull := ticket.open_pull()):
            raise Refused(f"{ticket} has no open pull request to review. Send it to development.")
        if ticket.taken_over:
            raise Refused(f"{ticket} is taken over, and its worktree may hold your work. Hand it back first.")
        transitions.stop_steps(ticket)
        ticket.renew_budgets()
        pull.reviewed_content, pull.approved_content, pull.queued_at = "", "", None
        if ticket.status == Status.IN_REVIEW:
            pull.save()
            ticket.save()
            transitions.record(ticket, "Sent to a fresh review.", actor)
        else:
            transitions.send_to_review(ticket, pull, "Sent to a fresh review.", actor)


def release_worktree(stale: Ticket, actor: str) -> None:
    """Saves the ticket's work and removes its folder. If development is due, it queues for a fresh worktree."""
    with editing(stale, "release the worktree of", MAY_HOLD_WORKTREE) as ticket:
        if not ticket.slot:
            raise Refused(f"{ticket} holds no worktree, so there is none to release.")
        reason, ticket.slot = f"Worktree {ticket.slot} was released.", None
        if ticket.status == Status.IN_PROGRESS:
            transitions.stop_steps(ticket)
            transitions.send_to_development(ticket, reason, actor)
        else:
            ticket.save()
            transitions.record(ticket, reason, actor)


def force_status(stale: Ticket, status: Status, actor: str, note: str = "") -> None:
    with editing(stale, "force the status of", set(Status) - {Status.MERGED}) as ticket:
        if status in EARNED:
            raise Refused(f"{ticket} cannot be forced to {status}. {EARNED[status]}")
        if ticket.status == status:
            raise Refused(f"{ticket} is {status} already.")
        if status is Status.READY:
            _make_ready(ticket, actor, note)
        elif status is Status.IN_REVIEW:
            send_to_review(ticket, actor)
            _keep_note(ticket, actor, note)
        elif status is Status.BLOCKED:
            _hold(ticket, actor, note)
        elif status is Status.CLOSED:
            transitions.close(ticket, f"Closed by the owner. {note}".strip(), actor)
        else:
            _move_to_backlog(ticket, actor, note)


def _keep_note(ticket: Ticket, actor: str, note: str) -> None:
    """For the agents, and in the timeline."""
    if note:
        ticket.notes.create(author=actor, text=visible(note), unread=False)
        transitions.record(ticket, f"Noted: {note}", actor)


def _make_ready(ticket: Ticket, actor: str, note: str) -> None:
    if ticket.status != Status.IN_PROGRESS:
        send_to_development(ticket, actor, note)
    else:
        _keep_note(ticket, actor, note)
    if Ticket.objects.filter(pk=ticket.pk, status=Status.IN_PROGRESS).exists():
        release_worktree(ticket, actor)


def _hold(stale: Ticket, actor: str, note: str) -> None:
    with editing(stale, "block", ACTIVE - {Status.BLOCKED}) as ticket:
        transitions.stop_steps(ticket)
        transitions.block(ticket, Cause.OWNER, f"Held by the owner. {note}".strip(), actor=actor)


def _move_to_backlog(ticket: Ticket, actor: str, note: str) -> None:
    """Nothing watches a pull request for a ticket in the backlog, so work that has begun is closed on the way."""
    if not ticket.issue_open:
        raise Refused(f"The issue of {ticket} is closed. Reopen it first.")
    if ticket.status != Status.CLOSED and (ticket.status != Status.READY or ticket.open_pull()):
        transitions.close(ticket, "Stopped, to return to the backlog.", actor)
    transitions.move(ticket, Status.BACKLOG, f"Returned to the backlog. {note}".strip(), actor)


def remove_project(project: Project, actor: str) -> None:
    """The repository is untouched. Forge's clone may hold the work of closed tickets, so it is moved aside."""
    with locked():
        if busy := project.tickets.filter(status__in=ACTIVE).first():
            raise Refused(f"{busy} is {status_words(busy.status)}. Let its tickets finish, or close them first.")
        # Any other step ends when it finds its job gone, however long its host makes it wait.
        if any(name.startswith(f"{project.name}/") for name in paths.worktree_names()):
            raise Refused(f"Forge is still at work on {project}. Try again in a moment.")
        if (clone := paths.clone_of(project).path).exists():
            paths.folder("rescued").mkdir(exist_ok=True)
            clone.rename(paths.folder("rescued", f"{project.name}-{time.time_ns()}.git"))
        Event.objects.create(text=f"Removed the project {project}.", actor=actor)
        moves.forget_folder(project.source)
        project.delete()
