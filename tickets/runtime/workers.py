"""The machines: their heartbeats, and what becomes of the tickets of one that is lost."""

from datetime import datetime, timedelta

from django.db.models import Case, F, Q, When
from django.db.models.functions import Now

from tickets.core.lifecycle import ACTIVE, Stage, Status
from tickets.models import Event, Project, Ticket, Worker
from tickets.models.scheduling import MAIN
from tickets.runtime import jobs
from tickets.state import transitions

LOST_AFTER = timedelta(seconds=20)
GAP = timedelta(seconds=8)  # a few heartbeats
AT_WORK = (Status.READY, Status.IN_PROGRESS, Status.IN_REVIEW)


def beat(worker: Worker) -> None:
    """Stamps the heartbeat by the database's clock, which is the only one that all machines share."""
    is_steady = Q(beat_at__gt=Now() - GAP, beat_at__lt=Now() + GAP, steady_since__lt=Now() + GAP)
    steady_since = Case(When(is_steady, then=F("steady_since")), default=Now())
    Worker.objects.filter(pk=worker.pk, home_id=worker.home_id).update(beat_at=Now(), steady_since=steady_since)


def notice_losses(judge: Worker) -> None:
    """Silence counts only while the judge's own heartbeats arrived, so an outage of the database loses nobody."""
    # After the database's clock was set back, a silence counts from now.
    Worker.objects.filter(beat_at__gt=Now() + GAP).update(beat_at=Now(), steady_since=Now())
    silent = Worker.objects.filter(lost=False, beat_at__lt=Now() - LOST_AFTER).exclude(Q(name=MAIN) | Q(pk=judge.pk))
    steady = Worker.objects.filter(pk=judge.pk, beat_at__gt=Now() - GAP, steady_since__lt=Now() - LOST_AFTER)
    for worker in silent:
        if steady.exists():
            _give_up(worker)


def _give_up(worker: Worker) -> None:
    """A lost worker loses its jobs, and so its right to act, whatever it is still running."""
    Worker.objects.filter(pk=worker.pk).update(lost=True, serving=False)
    jobs.end(worker.jobs.all())
    worker.pauses.all().delete()
    worker.preflights.exclude(problem="").delete()
    what = "is lost: its heartbeat has stopped" if worker.serving else "was stopped, and has not come back"
    has_tickets = worker.tickets.filter(status__in=ACTIVE).exists()
    effect = " Its tickets restart on other machines, from what was pushed." if has_tickets else ""
    kind = Event.Kind.TROUBLE if worker.serving or has_tickets else Event.Kind.NOTED
    Event.objects.create(kind=kind, text=f"The worker {worker} {what}.{effect}")


def is_main_only(project: Project) -> bool:
    """Whether the project's repository is a folder on the machine of `serve`."""
    return project.host == "local"


def holder_id(ticket: Ticket) -> int | None:
    return ticket.worker_id if ticket.slot or ticket.has_work else None


def handle_absent_worker(ticket: Ticket, absent: Worker, now: datetime, *, has_open_pull: bool) -> None:
    """For a ticket whose machine is not running. Parked work stays there until the ticket has to move."""
    if ticket.taken_over:
        return
    is_due = ticket.status in AT_WORK or has_open_pull or (ticket.triage_at and ticket.triage_at <= now)
    waiting = f"Waiting for the worker {absent}, which holds its work and has stopped."
    if absent.lost and is_due:
        detach_from_worker(ticket, f"The worker {absent} is gone. It goes on elsewhere, from what was pushed.")
    elif ticket.status in AT_WORK and ticket.reason != waiting:
        Ticket.objects.filter(pk=ticket.pk).update(reason=waiting)


def detach_from_worker(ticket: Ticket, why: str) -> None:
    """The ticket forgets the files on its machine, which keeps them. That spends none of its budgets."""
    ticket.worker = ticket.slot = None
    ticket.has_work = ticket.awaits_base = False
    ticket.session = ticket.conflicts = ticket.setback = ""
    ticket.stage = ticket.stage and Stage.PREPARE
    jobs.restart_clocks(ticket.pulls.all())
    if ticket.status == Status.IN_PROGRESS:
        transitions.move(ticket, Status.READY, why)
    else:
        ticket.save()
        transitions.record(ticket, why)
