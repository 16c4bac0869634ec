"""Holding work back, and letting it go again. Call these inside `locked()`."""

import shutil
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from agents.interface import Ending
from agents.secrets.redaction import redact
from tickets.models import AgentRun, Event, Pause, Preferences, Project, Worker

PROBE_EVERY = timedelta(minutes=30)
OUTAGES = (Ending.USAGE_LIMIT, Ending.LOGIN, Ending.CREDIT, Ending.UNKNOWN_MODEL, Ending.CANNOT_START)


def pause(cause: str, reason: str, project: Project | None = None, actor: str = "forge", **timing: object) -> None:
    """One event for each outage, however many runs meet it."""
    worker = Worker.here() if cause in Pause.OF_ONE_MACHINE else None
    reason = redact(f"On {worker}: {reason}" if worker and Worker.objects.count() > 1 else reason)
    values = {"reason": reason, **timing}
    _, is_new = Pause.objects.update_or_create(project=project, worker=worker, cause=cause, defaults=values)
    if is_new:
        Event.objects.create(project=project, kind=Event.Kind.PAUSED, actor=actor, text=reason)


def lift(pauses: QuerySet[Pause], why: str, actor: str = "forge") -> None:
    for lifted in pauses:
        Event.objects.create(project_id=lifted.project_id, kind=Event.Kind.RESUMED, actor=actor, text=why)
        lifted.delete()


def on_this_machine() -> QuerySet[Pause]:
    return Pause.objects.filter(Q(worker=None) | Q(worker__name=settings.FORGE_WORKER))


def affecting(project: Project) -> QuerySet[Pause]:
    return on_this_machine().filter(Q(project=None) | Q(project=project))


def pause_for_outage(run: AgentRun, resets_at: datetime | None) -> None:
    now = timezone.now()
    until = resets_at and (resets_at + timedelta(seconds=1) if resets_at > now else now + timedelta(minutes=1))
    one_model = run.ending == Ending.UNKNOWN_MODEL
    project = run.for_project if one_model or run.ending == Ending.CANNOT_START else None
    model = f"{run.agent}:{run.model}" if one_model else run.agent
    reason = f"Agents are paused. {run.detail}"
    pause(run.ending, reason, project, model=model, until=until, probe_at=now + PROBE_EVERY)


def outage_is_over(run: AgentRun) -> None:
    """The model has answered a run that began after the outage did."""
    met_by = (run.agent, f"{run.agent}:{run.model}")
    ended = affecting(run.for_project).filter(model__in=met_by, created_at__lt=run.started_at)
    lift(ended, "The model answers again.")


def check_daily_cap() -> None:
    midnight = timezone.now().astimezone(Preferences.load().zone).replace(hour=0, minute=0, second=0, microsecond=0)
    cap = settings.FORGE_DAILY_USD
    spent = cap and AgentRun.objects.filter(finished_at__gte=midnight).aggregate(usd=Sum("cost_usd"))["usd"]
    if cap and spent and spent >= cap:
        reason = f"Agents are paused: today's ${spent:.2f} has reached FORGE_DAILY_USD (${cap:g})."
        pause(Pause.Cause.DAILY_CAP, reason, until=midnight + timedelta(days=1))
    else:
        lift(Pause.objects.filter(cause=Pause.Cause.DAILY_CAP), "Spend is under the daily cap.")


def update_pauses(now: datetime) -> None:
    """Each tick: end the pauses whose time has come, and watch the disk."""
    lift(Pause.objects.filter(until__lte=now), "The pause has run out.")
    floor, on_disk = settings.FORGE_MIN_FREE_GB, on_this_machine().filter(cause=Pause.Cause.DISK)
    if shutil.disk_usage(settings.FORGE_HOME).free >= floor * 1e9:
        lift(on_disk, "There is enough free disk space again.")
    elif not on_disk:
        reason = f"No worktree opens: less than {floor:g} GB of disk is free. Free some, or lower FORGE_MIN_FREE_GB."
        pause(Pause.Cause.DISK, reason)
