"""What the owner can do with schedules, which file a ticket at set times."""

import re
from collections.abc import Sequence

from django.utils import timezone

from tickets.core import cron
from tickets.core.steps import Step
from tickets.errors import Invalid, NothingToDo, Refused, refusing
from tickets.models import Preferences, Project, Schedule, Ticket, locked
from tickets.owner import actions, filings
from tickets.state import schedules

MOST_SCHEDULES = 50  # of a project


def add(
    project: Project, name: str, expression: str, title: str, body: str, actor: str, labels: Sequence[str] = ()
) -> Schedule:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,49}", name := name.strip(), re.ASCII):
        raise Invalid("A schedule's name has up to 50 of the letters a to z, digits, - and _.")
    try:
        expression = cron.parse(expression)
    except ValueError as error:
        raise Invalid(f"That is no cron expression: {error}. `0 9 * * 1` is each Monday at 9.") from None
    title, body = actions.ticket_text(title, body)
    wish, zone = {"title": title, "body": body, "labels": filings.label_lines(labels)}, Preferences.load().clock_zone
    with locked():
        if project.schedules.filter(name__iexact=name).exists():
            raise Refused(f"{project} has a schedule {name} already. Remove that one, or choose another name.")
        if project.schedules.count() >= MOST_SCHEDULES:
            raise Refused(f"{project} has {MOST_SCHEDULES} schedules, which is the most. Remove one.")
        next_at = cron.next_time(expression, timezone.now(), zone)
        project.events.create(text=f"Added the schedule {name}.", actor=actor)
        schedule = project.schedules.create(name=name, cron=expression, next_at=next_at, zone=str(zone), **wish)
        # A schedule is changed by removing it and adding it again, which must not double its unfinished ticket.
        schedule.filings.add(*project.filings.filter(is_scheduled=True, schedule=None, title=title).exclude(issue=None))
        return schedule


def find(project: Project, name: str) -> Schedule:
    if schedule := project.schedules.filter(name__iexact=name.strip()).first():
        return schedule
    names = ", ".join(project.schedules.values_list("name", flat=True))
    raise Refused(f"{project} has no schedule {name!r}. {f'Use one of: {names}.' if names else 'It has none.'}")


def run(schedule: Schedule, actor: str) -> Ticket:
    """Files its ticket now. Should that fail, or this process end, `serve` goes on with it."""
    with locked():
        if not (filing := schedule.filings.filter(is_done=False).first()):
            if obstacle := schedule.obstacle:
                raise NothingToDo(f"{schedule} files nothing. {obstacle}")
            filing = schedules.begin(schedule, actor)
    with refusing():
        return filings.carry_out(filing)


def remove(schedule: Schedule, actor: str) -> None:
    """Its tickets stay. One whose reply was lost shows up in the backlog."""
    with locked():
        unfiled = schedule.filings.filter(issue=None)
        schedule.project.step_requests.filter(step=Step.FILE, subject__in=unfiled.values("pk")).delete()
        schedule.project.events.create(text=f"Removed the schedule {schedule}.", actor=actor)
        Schedule.objects.filter(pk=schedule.pk).delete()
