"""Notices that this machine's clock was set back, and sets the stored times back with it. Call inside `locked()`."""

import logging
from datetime import datetime, timedelta

from django.apps import apps
from django.db.models import DateTimeField, F, Model, Q

from tickets.core.steps import LONGEST_BACKOFF
from tickets.models import AgentRun, Event, LocalIssue, Note, Project, PullRequest, Review, Schedule, Sprint, Worker
from tickets.state import pauses

log = logging.getLogger(__name__)

NOTICEABLE = timedelta(seconds=10)
SKEW = timedelta(minutes=5)  # allowed for a time that another machine may have written

# Every column of times moves, a new one too, but for these.
HISTORY = (Event, LocalIssue, Note, Review)
BY_THE_CALENDAR = (Schedule,)
ONLY_WHILE: dict[type[Model], Q] = {AgentRun: Q(finished_at=None), Sprint: Q(ended_at=None)}
BY_THE_DATABASES_CLOCK = ("beat_at", "steady_since")  # tickets.runtime.workers keeps these


def notice_setback(worker: Worker, now: datetime, *, starting: bool = False) -> None:
    """A worker's last tick is by its own clock, so the clocks of other machines cannot mislead it."""
    reached = [worker.ticked_at] if worker.ticked_at and worker.ticked_at > now + NOTICEABLE else []
    if starting:
        reached += [moment for moment in _latest_stored_times() if moment > now + SKEW]
    if reached:
        _set_back(max(reached) - now, now, worker)
        worker.refresh_from_db()


def _latest_stored_times() -> list[datetime]:
    """Times that this clock has shown, including those that commands stored while no tick ran."""
    polls = Project.objects.values_list("sync_at", "poll_seconds")
    polled = [due - timedelta(seconds=max(seconds, LONGEST_BACKOFF)) for due, seconds in polls]
    return [*polled, *Event.objects.values_list("created_at", flat=True)[:1]]


def _set_back(step: timedelta, now: datetime, worker: Worker) -> None:
    """Each wait keeps its length. A time that is not in the future may be by the new clock already, and stays.

    The other workers' last ticks move too, so a step that all the clocks take is mended once.
    """
    for model in apps.get_models():
        rows = model._base_manager.filter(ONLY_WHILE.get(model, Q()))
        for column in _columns(model):
            rows.filter(**{f"{column}__gt": now}).update(**{column: F(column) - step})
    # What changed on a host around the step may be in no list of changes, so everything is read again.
    Project.objects.update(sync_at=now, full_sync_at=now, pulls_at=now)
    PullRequest.objects.filter(state="open").update(poll_at=now)
    if step > timedelta(hours=3):  # as in cron. After a smaller step, a time that has just come must not come again
        Schedule.objects.update(zone="")  # the next tick works their times out again
    pauses.check_daily_cap()
    length = timedelta(seconds=round(step.total_seconds()))
    text = f"The clock of the worker {worker} was set back by about {length}. Forge has moved its deadlines to match."
    Event.objects.create(text=text)
    log.warning(text)


def _columns(model: type[Model]) -> list[str]:
    times = [field.name for field in model._meta.concrete_fields if isinstance(field, DateTimeField)]
    return (
        [] if model in (*HISTORY, *BY_THE_CALENDAR) else [name for name in times if name not in BY_THE_DATABASES_CLOCK]
    )
