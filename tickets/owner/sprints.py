"""What the owner can do with sprints and their lessons. Pages and commands all come here."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from tickets.core.lifecycle import ACTIVE, Status
from tickets.core.text import one_line
from tickets.errors import Refused, refusing
from tickets.hosts.registry import host_of
from tickets.models import Lesson, Project, Sprint, Ticket, locked
from tickets.owner import actions
from tickets.prompts import LESSONS_IN_ALL
from tickets.runtime import task_queue
from tickets.state import sprint_progress, transitions
from tickets.state.trust import Trust

LONGEST_NAME = 100
LONGEST_LESSON = 400
MOST_TICKETS = 200


def clean_name(written: str) -> str:
    name = one_line(actions.words(written, "sprint's name"), LONGEST_NAME + 1)
    if len(name) > LONGEST_NAME:
        raise Refused(f"The sprint's name is longer than {LONGEST_NAME} characters. Shorten it.")
    return name


def check_cap(usd: float | None) -> None:
    if usd is not None and not (math.isfinite(usd) and usd >= 0.01):
        raise Refused("A cap is an amount of dollars, such as 25, and at least 0.01.")


def find(project: Project, name: str) -> Sprint:
    """The latest sprint of that name. Without a name, the latest of all."""
    wanted = one_line(name).casefold()
    for sprint in project.sprints.all():
        if wanted in ("", sprint.name.casefold()):
            return sprint
    raise Refused(f"{project} has no sprint{f' {name!r}' if name else ''}. `forgeweb sprint list` shows them.")


def is_name_taken(project: Project, name: str) -> bool:
    return any(
        sprint.name.casefold() == name.casefold() for sprint in sprint_progress.running().filter(project=project)
    )


def start(
    project: Project,
    name: str,
    actor: str,
    *,
    numbers: Collection[int] = (),
    milestone: str = "",
    iteration: str = "",
    cap_usd: float | None = None,
) -> Sprint:
    """Starts a sprint from issue numbers, a milestone or an iteration. Issues by untrusted authors are left out."""
    check_cap(cap_usd)
    if sum(map(bool, (numbers, milestone, iteration))) != 1:
        raise Refused("A sprint is made of tickets, or of a milestone, or of an iteration. Give one of the three.")
    with refusing():
        title, found = ("", numbers) if numbers else _ask_host(project, milestone, iteration)
        name = clean_name(name.strip() or title or f"Sprint {project.sprints.count() + 1}")
        if len(found) > MOST_TICKETS:
            raise Refused(f"That is {len(found)} tickets, and a sprint takes {MOST_TICKETS}. Split it.")
        tickets = [actions.fetch_ticket(project, number) for number in sorted(set(found))]
        trust = Trust(project, host_of(project))
        untrusted = [ticket.pk for ticket in tickets if not ticket.started_at and ticket.author not in trust]
    with locked():
        if is_name_taken(project, name):
            raise Refused(f"A sprint named “{name}” is already running. Pick another name, or end that one.")
        tickets = list(Ticket.objects.filter(pk__in=[ticket.pk for ticket in tickets]))
        obstacles = {ticket: obstacle for ticket in tickets if (obstacle := why_cannot_join(ticket))}
        if numbers and obstacles:
            raise Refused(f"{' '.join(obstacles.values())} Choose other tickets.")
        left_out = [ticket for ticket in tickets if ticket.pk in untrusted and ticket not in obstacles]
        if not (members := [ticket for ticket in tickets if ticket not in obstacles and ticket not in left_out]):
            why = why_left_out(left_out) or " ".join(obstacles.values()) or f"“{title}” has no open issue."
            raise Refused(f"There is nothing to start. {why}")
        sprint = begin(project, name, members, cap_usd, actor)
        sprint.left_out.set(left_out)
        task_queue.ask_for_tick()
    return sprint


def _ask_host(project: Project, milestone: str, iteration: str) -> tuple[str, Collection[int]]:
    if milestone:
        return milestone, host_of(project).milestone(milestone)
    if not project.board:
        raise Refused(f"{project} has no board, so it has no iterations. Set `board` to a GitHub project.")
    return host_of(project).board(project.board).iteration(iteration)


def why_cannot_join(ticket: Ticket) -> str:
    """Why the ticket cannot join a sprint. Empty if it can."""
    if ticket.status == Status.MERGED or ticket.reverting:
        return f"{ticket.name} has already merged."
    if not ticket.issue_open:
        return f"{ticket.name} is closed."
    if Sprint.objects.filter(issue=ticket).exists():
        return f"{ticket.name} is a retrospective."
    other = sprint_progress.running().filter(tickets=ticket).first()
    return f"{ticket.name} is in the sprint “{other}”." if other else ""


def why_left_out(tickets: Collection[Ticket]) -> str:
    named = ", ".join(f"{ticket.name} by {ticket.author}" for ticket in tickets)
    return named and f"Left out, because their authors are not trusted: {named}. Read each, and start it yourself."


def begin(project: Project, name: str, tickets: Collection[Ticket], cap_usd: float | None, actor: str) -> Sprint:
    """Creates the sprint and starts its tickets. Call it inside `locked()`, with trusted tickets read there."""
    sprint = project.sprints.create(name=name, cap_usd=cap_usd)
    sprint.tickets.set(tickets)
    sprint_progress.record(sprint, f"The sprint “{sprint}” has started.", actor)
    for ticket in tickets:
        if ticket.status not in ACTIVE:
            transitions.start(ticket, f"Started with the sprint “{sprint}”.", actor)
    sprint_progress.check_again(sprint, sprint_progress.LONGEST_STALL)
    return sprint


@contextmanager
def _editing(stale: Sprint) -> Iterator[Sprint]:
    with locked():
        if not (sprint := sprint_progress.running().filter(pk=stale.pk).first()):
            raise Refused(f"The sprint “{stale}” has already ended. Start another.")
        yield sprint
        task_queue.ask_for_tick()


def set_cap(stale: Sprint, usd: float | None, actor: str) -> None:
    check_cap(usd)
    with _editing(stale) as sprint:
        if usd is not None and usd <= (spent := round(sprint_progress.spend_of(sprint), 6)):
            raise Refused(f"The sprint has already spent ${spent:,.2f}. Give a higher cap, or end the sprint.")
        sprint.cap_usd = usd
        sprint.save()
        sprint_progress.record(
            sprint, f"The sprint “{sprint}” now has {f'a cap of ${usd:,.2f}' if usd else 'no cap'}.", actor
        )
        sprint_progress.check_cap_reached(sprint)


def end(stale: Sprint, actor: str, why: str = "The owner ended it.") -> None:
    """Tickets that have not begun return to the backlog. The others go on under their own budgets."""
    with _editing(stale) as sprint:
        sprint_progress.conclude(sprint, why, actor)
        for ticket in sprint.tickets.filter(status=Status.READY, has_work=False):
            transitions.move(ticket, Status.BACKLOG, f"The sprint “{sprint}” ended before it began.", actor)


def accept_lesson(stale: Lesson, text: str = "") -> None:
    """Adds the lesson to future prompts. `text`, if given, is the owner's own wording of it."""
    text = one_line(actions.words(text or stale.text, "lesson"), LONGEST_LESSON + 1)
    if len(text) > LONGEST_LESSON:
        raise Refused(f"The lesson is longer than {LONGEST_LESSON} characters. Shorten it.")
    with locked():
        others = Lesson.accepted_for(stale.sprint.project).exclude(pk=stale.pk)
        if sum(len(other.text) for other in others) + len(text) > LESSONS_IN_ALL:
            raise Refused(f"A project's lessons can take {LESSONS_IN_ALL:,} characters in all. Drop an older one.")
        Lesson.objects.filter(pk=stale.pk).update(text=text, state=Lesson.State.ACCEPTED)


def drop_lesson(stale: Lesson) -> None:
    Lesson.objects.filter(pk=stale.pk).update(state=Lesson.State.DROPPED)
