"""Turns the schedules that are due into filings, which a step carries out. Call these inside `locked()`."""

from datetime import datetime

from tickets.core import cron
from tickets.core.lifecycle import Status
from tickets.core.steps import Step
from tickets.models import Event, Filing, Preferences, Schedule, StepRequest
from tickets.models.scheduling import contained
from tickets.state import transitions


def follow_the_clock(now: datetime) -> None:
    """Each tick. However many times were missed, a schedule is due once."""
    if not Schedule.objects.exists():
        return
    zone = Preferences.load().clock_zone
    for schedule in Schedule.objects.exclude(next_at__gt=now, zone=str(zone)).select_related("project"):
        with contained(f"The schedule {schedule}"):
            if schedule.next_at <= now and schedule.obstacle:
                _tell_if_it_waits_for_ever(schedule)
            elif schedule.next_at <= now:
                begin(schedule, f"schedule:{schedule}")
            schedule.next_at, schedule.zone = cron.next_time(schedule.cron, now, zone), str(zone)
            schedule.save()


def begin(schedule: Schedule, actor: str) -> Filing:
    wish = {name: getattr(schedule, name) for name in ("project", "title", "body", "labels")}
    filing = schedule.filings.create(actor=actor, is_scheduled=True, **wish)
    StepRequest.ask(schedule.project, Step.FILE, filing.pk, actor)
    return filing


def _tell_if_it_waits_for_ever(schedule: Schedule) -> None:
    """A ticket in the backlog, as after an undo, asks nothing of the owner by itself."""
    last, text = schedule.last_filing, f"The schedule {schedule} files nothing until you start or cancel this ticket."
    if last and (ticket := last.issue) and ticket.status == Status.BACKLOG and not ticket.events.filter(text=text):
        transitions.record(ticket, text, kind=Event.Kind.TROUBLE)
