"""What the owner can do. Pages, admin actions and commands all come here, and may pass a stale ticket."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db.models import F
from django.utils import timezone

from tickets.briefing import model_choice
from tickets.core.kinds import POLICIES
from tickets.core.lifecycle import ACTIVE, AWAIT_A_REPLY, UNDER_REVIEW, Budget, Cause, Kind, Repair, Stage, Status
from tickets.core.steps import Step
from tickets.core.text import LONGEST_TITLE, one_line, visible
from tickets.core.wording import status_words
from tickets.errors import Invalid, Refused, check_seen, refusing
from tickets.hosts.base import File, HostError
from tickets.hosts.registry import host_of
from tickets.models import HostWrite, Pause, Project, Sprint, Ticket, locked
from tickets.runtime import task_queue
from tickets.state import attachments, conversation, outbox, pauses, sprint_progress, transitions
from tickets.state.intake import ticket_for

LONGEST_TEXT = 60_000
MOST_PRIORITY = 1000


@contextmanager
def editing(
    stale: Ticket, verb: str, allowed: Collection[Status], *, reverts_too: bool = False, pulls_too: bool = False
) -> Iterator[Ticket]:
    """Gives the ticket as it is now, under the lock, or refuses if the action does not apply to it."""
    with locked():
        ticket = Ticket.objects.select_related("project").get(pk=stale.pk)
        check_seen(stale.seen, ticket.situation, ticket)
        if stale.seen_change and (pull := ticket.shown_pull()):
            check_seen(stale.seen_change, pull.content, ticket)
        if not (POLICIES[Kind(ticket.kind)].has_agent or pulls_too):
            raise Refused(f"You cannot {verb} {ticket}, which has no issue. You can approve, retry or cancel it.")
        if ticket.reverting and not reverts_too:
            raise Refused(f"The merge of {ticket} is being undone. Wait for that, or cancel it.")
        if ticket.status not in allowed:
            statuses = " or ".join(status_words(status) for status in Status if status in allowed)
            raise Refused(f"{ticket} is {status_words(ticket.status)}. You can {verb} a ticket that is {statuses}.")
        yield ticket
        task_queue.ask_for_tick()


def words(text: str, what: str, *, required: bool = True) -> str:
    """Cleans text that the owner typed, or refuses it. `what` names it in the refusal."""
    if len(text) > LONGEST_TEXT:
        raise Invalid(f"The {what} is longer than {LONGEST_TEXT:,} characters. Shorten it.")
    if not (text := visible(text).strip()) and required:
        raise Invalid(f"The {what} is empty. Write something.")
    return text


def ticket_text(title: str, body: str) -> tuple[str, str]:
    title, body = one_line(words(title, "title"), LONGEST_TEXT), words(body, "body", required=False)
    if len(title) > LONGEST_TITLE:
        raise Invalid(f"The title is longer than {LONGEST_TITLE} characters. Move the rest into the body.")
    return title, body


def add_ticket(
    project: Project,
    title: str,
    body: str,
    actor: str,
    labels: Sequence[str] = (),
    files: Sequence[File] = (),
    *,
    backlog: bool = False,
    plan_first: bool = False,
) -> Ticket:
    """Creates the issue on the host, and starts it unless it is for the backlog. The files stay in Forge."""
    attachments.check_room(None, files)
    title, body = ticket_text(title, body)
    with refusing():
        issue = host_of(project).create_issue(title, body)
        if labels:
            host_of(project).change_labels(issue.number, labels, ())
    with locked():
        ticket = ticket_for(project, issue)
        attachments.add_uploads(ticket, files, "the ticket")
        ticket.plan_first = plan_first
        ticket.save()
        if not backlog and ticket.status == Status.BACKLOG:  # a sync may have seen a label first
            start(ticket, actor)
    return Ticket.objects.get(pk=ticket.pk)


def fetch_ticket(project: Project, number: int) -> Ticket:
    """The issue's ticket, also for an issue that no sync has read yet."""
    if ticket := project.issues.filter(number=number).first():
        return ticket
    try:
        issue = host_of(project).issue(number)
    except HostError as error:
        raise Refused(f"{project} has no ticket {number}. {error}") from error
    if not issue.is_open:
        raise Refused(f"Issue {number} is closed. Reopen it first.")
    with locked():
        return ticket_for(project, issue)


def start(stale: Ticket, actor: str) -> None:
    with editing(stale, "start", [Status.BACKLOG, Status.CLOSED]) as ticket:
        if not ticket.is_issue:
            raise Refused(f"{ticket} is a pull request. Adopt it again.")
        if not ticket.issue_open:
            raise Refused(f"The issue of {ticket} is closed. Reopen it first.")
        if Sprint.objects.filter(issue=ticket).exists():
            raise Refused(sprint_progress.NOT_WORK)
        unfinished = ticket.filings.filter(is_done=False).values("pk")
        if ticket.project.step_requests.filter(step=Step.FILE, subject__in=unfinished).exists():
            raise Refused(
                f"{ticket} is still being filed, and may lack its labels. Wait until the host has taken them."
            )
        transitions.start(ticket, "Started by the owner.", actor)


def stop_waiting(stale: Ticket, actor: str) -> None:
    with editing(stale, "stop the wait of", [Status.READY]) as ticket:
        if not ticket.awaited:
            raise Refused(f"{ticket} waits for no other ticket.")
        ticket.waived = ticket.depends_on
        ticket.save()
        transitions.record(ticket, "It no longer waits for the tickets that it depends on.", actor)


def approve(stale: Ticket, actor: str, content: str = "", card: str = "") -> None:
    """`content` and `card`, a digest of the words around it, name what the owner was looking at."""
    with editing(stale, "approve", set(Status), reverts_too=True, pulls_too=True) as ticket:
        if ticket.cause == Cause.PLAN and not content:
            approve_plan(ticket, actor)
            return
        if ticket.cause == Cause.ANSWER or ticket.policy.only_reviewed:
            remedy = "Adopt it, if Forge is to merge it." if ticket.policy.only_reviewed else "Reply, or close it."
            raise Refused(f"{ticket} has nothing to approve. {remedy}")
        pull = ticket.pulls.first()
        if pull and pull.addressed_at and ticket.status in UNDER_REVIEW:
            raise Refused(f"The developer has yet to reply to a comment on {ticket}. Approve it after that.")
        if pull and content and content != pull.content:
            raise Refused("The change has moved since you saw it. Look at it again.")
        if pull and pull.approved_content == pull.content and ticket.status in (Status.IN_REVIEW, Status.MERGED):
            return  # a double tap
        if not pull or ticket.status != Status.AWAITING_APPROVAL or not pull.is_reviewed:
            now = "under review again" if ticket.status == Status.AWAITING_APPROVAL else status_words(ticket.status)
            raise Refused(f"{ticket} is {now}, and has nothing to approve. Wait until it awaits approval.")
        if card and card != pull.card_digest:
            raise Refused("Somebody has commented, or its text has changed, since you saw it. Look at it again.")
        transitions.approve(ticket, pull, actor)


def approve_plan(stale: Ticket, actor: str) -> None:
    with editing(stale, "approve the plan of", set(Status)) as ticket:
        if ticket.cause != Cause.PLAN:
            raise Refused(f"{ticket} is {status_words(ticket.status)}, and has no plan to approve.")
        ticket.plan, ticket.planning = ticket.reason, False
        conversation.go_on(ticket, "Approved the plan.", actor)


def approve_as_seen(stale: Ticket, actor: str, content: str, card: str = "") -> None:
    """For a page or a program, which may be looking at an old change and so must name it."""
    if not content:
        raise Refused("The approval names no change. Look at the change, and approve it there.")
    approve(stale, actor, content, card)


def reject(stale: Ticket, note: str, actor: str, files: Sequence[File] = ()) -> None:
    note = words(note, "note")
    if stale.cause == Cause.PLAN:
        raise Refused(f"{stale} has a plan, and no change to send back. Tell it what to do otherwise.")
    with editing(stale, "send back", UNDER_REVIEW) as ticket:
        transitions.stop_steps(ticket)
        attachments.add_uploads(ticket, files, f"the note “{one_line(note, 60)}”")
        arm_send_back(ticket, note)
        ticket.notes.create(author=actor, text=note, unread=False)  # so that the reviewer knows of it too
        ticket.renew_budgets()
        ticket.charge(Budget.ROUNDS)
        transitions.send_to_development(ticket, f"Sent back: {note}", actor)


def arm_send_back(ticket: Ticket, note: str) -> None:
    """The verdict stays: if the agent changes nothing, the same content comes back to the owner."""
    for pull in ticket.pulls.filter(state="open"):
        pull.approved_content, pull.refused_content, pull.reply = "", pull.content, ""
        pull.discussed_by = "" if ticket.status == Status.AWAITING_APPROVAL else pull.discussed_by
        pull.note_owners_look(sent_back_with=note)
        pull.save()
    ticket.repair, ticket.feedback, ticket.setback = Repair.REVIEW, f"The owner sent it back: {note}", ""
    ticket.person_asked = True


def answer(stale: Ticket, text: str, actor: str, files: Sequence[File] = ()) -> None:
    text = words(text, "answer")
    with editing(stale, "answer", [Status.BLOCKED]) as ticket:
        if ticket.cause == Cause.BRANCH:
            raise Refused(f"No agent can settle this. {ticket.reason}")
        ticket.notes.create(author=actor, text=text, unread=False)
        attachments.add_uploads(ticket, files, f"the answer “{one_line(text, 60)}”")
        go_on_from_block(ticket, f"{'Replied' if ticket.cause in AWAIT_A_REPLY else 'Answered'}: {text}", actor)


def go_on_from_block(ticket: Ticket, reason: str, actor: str) -> None:
    """The owner has said something to the developer. Call it inside `editing`."""
    transitions.stop_steps(ticket)
    ticket.pulls.filter(state="open").update(approved_content="")  # it was given before this was said
    if ticket.cause in AWAIT_A_REPLY:
        conversation.go_on(ticket, reason, actor)
        return
    if not ticket.stage and ticket.open_pull():
        ticket.repair = Repair.REVIEW  # if the agent then changes nothing, its reply comes back to the owner
    ticket.stage = ticket.stage or Stage.PREPARE
    ticket.person_asked = ticket.repair == Repair.REVIEW
    transitions.restart(ticket, reason, actor)


def answer_as_seen(stale: Ticket, text: str, actor: str, asked_at: str, files: Sequence[File] = ()) -> None:
    """For a page or a program, which may be looking at an old question. `asked_at` is its `changed_at` in ISO form."""
    with locked():
        ticket = Ticket.objects.get(pk=stale.pk)
        if asked_at != ticket.changed_at.isoformat():
            raise Refused(f"{ticket} has moved on since you saw it. Look at it again.")
        answer(ticket, text, actor, files)


def retry(stale: Ticket, actor: str) -> None:
    with editing(stale, "retry", [Status.BLOCKED], pulls_too=True) as ticket:
        transitions.stop_steps(ticket)
        if ticket.branch_found:  # saved work has none of its commits yet, and is carried over from its fork
            ticket.known_tip = (ticket.has_work and ticket.fork) or ticket.branch_found
        built_on = ticket.branch_found and f"It builds on the commits of {ticket.branch}."
        transitions.restart(ticket, built_on or "Retried with fresh budgets.", actor)


def use_new_branch(stale: Ticket, actor: str) -> None:
    """Leaves alone the branch that has the ticket's name, or is in its way."""
    with editing(stale, "give a new branch to", [Status.BLOCKED]) as ticket:
        if ticket.cause != Cause.BRANCH:
            raise Refused(f"No branch is in the way of {ticket}. Retry it, or answer it.")
        first = f"{ticket.project.branch_prefix}{ticket.number}"
        last = ticket.branch.removeprefix(f"{first}-")
        ticket.own_branch = f"{first}-{int(last) + 1 if last.isdecimal() else 2}"
        ticket.known_tip = ticket.pushing = ""
        transitions.restart(ticket, f"Its branch is now {ticket.branch}.", actor)


def keep_merged(stale: Ticket, actor: str) -> None:
    """After an undo has failed."""
    with editing(stale, "keep", [Status.MERGED]) as ticket:
        if not ticket.undo_failed:
            raise Refused(f"No undo of {ticket} has failed, so there is nothing to decide.")
        transitions.forget_failed_undo(ticket)
        transitions.record(ticket, "It stays merged.", actor)


def cancel(stale: Ticket, actor: str) -> None:
    with editing(stale, "cancel", [*ACTIVE, Status.BACKLOG], reverts_too=True, pulls_too=True) as ticket:
        if ticket.is_answered:
            outbox.request(HostWrite.Kind.CLOSE_ISSUE, ticket)
        transitions.close(ticket, "Closed as answered." if ticket.is_answered else "Cancelled by the owner.", actor)


def set_priority(stale: Ticket, priority: int | str, actor: str) -> None:
    try:
        priority = int(priority)
    except ValueError:
        raise Refused("The priority is a whole number. Higher starts sooner.") from None
    if abs(priority) > MOST_PRIORITY:
        raise Refused(f"The priority is between -{MOST_PRIORITY} and {MOST_PRIORITY}.")
    with editing(stale, "reorder", [*ACTIVE, Status.BACKLOG]) as ticket:
        ticket.priority = priority
        ticket.save()
        transitions.record(ticket, f"Priority set to {priority}.", actor)


def set_model(stale: Ticket, model: str, actor: str) -> None:
    """For its developer's next run. With none, a label or the project decides."""
    if (model := model.strip()) and not re.fullmatch(model_choice.NAME, model):
        raise Refused("That is not a model's name. Give one such as opus.")
    with editing(stale, "choose the model of", set(Status) - {Status.MERGED}) as ticket:
        ticket.model = model
        ticket.save()
        transitions.record(ticket, f"Its model is now {model or 'the usual one'}.", actor)


def remove_upload(stale: Ticket, name: str, actor: str, *, pk: int | None = None) -> None:
    """Without `pk`, every upload of that name. A file from the host goes when its link does."""
    with editing(stale, "remove a file from", set(Status), reverts_too=True) as ticket:
        named = ticket.attachments.filter(address="", name=name)
        if not (named.filter(pk=pk) if pk else named).delete()[0]:
            raise Refused(f"{ticket} has no upload named {name}. Its page lists its files.")
        transitions.record(ticket, f"Removed the file {name}.", actor)


def mark_as_fix(stale: Ticket, actor: str) -> None:
    """The ticket may merge while its base is red, once its own CI is green."""
    with editing(stale, "mark as the fix", [*ACTIVE, Status.BACKLOG], pulls_too=True) as ticket:
        if ticket.policy.is_train:
            raise Refused(f"{ticket} is a merge train. Mark the change in it that is the fix.")
        ticket.fixes_base = True
        ticket.save()
        transitions.record(ticket, "Marked as the fix for the red base.", actor)


def lift_hold(stale: Ticket, actor: str) -> None:
    """Takes `hold_labels` off its issue. A folder's issues have no other place for that."""
    with editing(stale, "lift the hold of", [*ACTIVE, Status.BACKLOG], reverts_too=True) as ticket:
        if not (labels := ticket.hold_labels):
            raise Refused(f"The issue of {ticket} has none of hold_labels. Lift any other hold on its pull request.")
    with refusing():
        host_of(ticket.project).change_labels(ticket.number, (), labels)
    with editing(stale, "lift the hold of", set(Status), reverts_too=True) as ticket:
        ticket.labels = "\n".join(label for label in ticket.label_names if label not in labels)
        ticket.save()
        ticket.pulls.filter(state="open").update(poll_at=timezone.now())
        transitions.record(ticket, f"Took {', '.join(labels)} off its issue.", actor)


def take_over(stale: Ticket, actor: str) -> None:
    """Forge stops its step, and leaves the worktree alone until it is handed back."""
    with editing(stale, "take over", ACTIVE) as ticket:
        if ticket.taken_over:
            return
        if not (ticket.has_work and ticket.worker):
            raise Refused(f"{ticket} has no worktree yet. Wait until its agent has started.")
        if ticket.jobs.filter(step=Step.FREE_WORKTREE).exists():
            raise Refused(f"{ticket} is being parked. Try again in a moment.")
        taken = set(ticket.worker.tickets.exclude(pk=ticket.pk).values_list("slot", flat=True).exclude(slot=None))
        ticket.slot = ticket.slot or min(set(range(1, ticket.worker.slots + 1)) - taken, default=None)
        if not ticket.slot:
            raise Refused(f"All {ticket.worker.slots} worktrees are in use. Wait for one, or cancel a ticket.")
        transitions.stop_steps(ticket)
        ticket.taken_over, ticket.mode, ticket.changed_at = True, "", timezone.now()
        ticket.reason = "Taken over by the owner. Forge leaves it alone until it is handed back."
        if ticket.status == Status.IN_PROGRESS:
            ticket.save()
            transitions.record(ticket, ticket.reason, actor)
        else:
            transitions.move(ticket, Status.IN_PROGRESS, ticket.reason, actor)


def hand_back(stale: Ticket, actor: str, note: str = "", *, to_gates: bool = False) -> None:
    """With `to_gates`, the owner has finished the work, and an agent runs only if a gate is red."""
    note = words(note, "note", required=False)
    with editing(stale, "hand back", ACTIVE) as ticket:
        if not ticket.taken_over:
            raise Refused(f"{ticket} has not been taken over, so there is nothing to hand back.")
        ticket.taken_over, ticket.handed_back = False, True
        ticket.reason = "Handed back, to go straight to the gates." if to_gates else "Handed back."
        ticket.renew_budgets()
        ticket.person_asked = ticket.repair == Repair.REVIEW
        if to_gates:
            ticket.stage, ticket.session = Stage.PREPARE if ticket.awaits_base else Stage.GATES, ""
        elif ticket.stage != Stage.PREPARE:
            ticket.stage = Stage.AGENT if ticket.session else Stage.PREPARE
        ticket.save()
        if note:
            ticket.notes.create(author=actor, text=note, unread=False)
        transitions.record(ticket, f"{ticket.reason} {note}".strip(), actor)


def pause(project: Project | None, actor: str) -> None:
    """Runs that are under way finish. No other begins, and nothing is pushed or merged."""
    with locked():
        pauses.pause(Pause.Cause.OWNER, f"{project or 'Forge'} is paused by the owner.", project, actor)
        task_queue.ask_for_tick()


def resume(project: Project | None, actor: str, *, only: Collection[int] | None = None, red_base: str = "") -> None:
    """Lifts the pauses of one project, or of all. A red base is overruled only when nothing else was paused.

    `only` are the pauses that a page showed, and `red_base` is the commit.
    """
    with locked():
        held = project.pauses.all() if project else Pause.objects.all()
        if only is not None and not (held := held.filter(pk__in=only)):
            raise Refused("That pause has ended already.")
        others = held.exclude(cause=Pause.Cause.RED_BASE)
        if not others:
            for red in Project.objects.filter(pauses__in=held):
                check_seen(red_base, red.base_checked, f"The base of {red}")
            Project.objects.filter(pauses__in=held).update(base_overruled=F("base_checked"))
        pauses.lift(others or held, "Resumed by the owner.", actor)
        if project or only is None:
            (Project.objects.filter(pk=project.pk) if project else Project.objects.all()).update(blocks_in_a_row=0)
        task_queue.ask_for_tick()
