"""Keeps a project or a ticket that makes the tick fail from stopping the others. Call these inside `locked()`.

A tick that fails is rolled back, and dry-run with fewer projects and tickets to find those at fault. That needs no
guard at the place of the error, so it holds for all that a tick reads or calls. The culprits sit out a back-off.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet

from agents.secrets.redaction import redact
from tickets.core.lifecycle import ACTIVE, Status
from tickets.core.steps import FAILURES_THAT_ALERT, backoff_seconds
from tickets.core.text import one_line
from tickets.models import Event, Project, PullRequest, Ticket, Worker
from tickets.models.scheduling import contained
from tickets.runtime import workers
from tickets.state import transitions

log = logging.getLogger(__name__)

TICK = "tick"  # as a ticket's `failed_step`
PROJECT_PROBLEM = "Forge cannot schedule this project"
TICKET_PROBLEM = "Forge cannot schedule this ticket"
REMEDY = "It keeps trying, and the others go on. If this lasts, look at its row in the admin, and at the log."
REMIND_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class LeftOut:
    """What a tick leaves out. A project takes its tickets along."""

    projects: frozenset[int] = frozenset()
    tickets: frozenset[int] = frozenset()


def in_play() -> Q:
    return Q(status__in=ACTIVE) | Q(pk__in=PullRequest.objects.filter(state="open").values("ticket"))


def run_without_culprits(
    tick: Callable[[LeftOut], bool], tickets: Callable[[], Q], worker: Worker, now: datetime
) -> bool:
    """Runs the tick without whatever makes it fail. `tickets` gives those that it reads."""
    backing_off, due = _earlier_culprits(worker, now)

    def attempt(left_out: LeftOut) -> bool:
        with transaction.atomic():
            _clear_faults(LeftOut(due.projects - left_out.projects, due.tickets - left_out.tickets))
            return tick(left_out)

    try:
        return attempt(backing_off)
    except Exception:
        search = CulpritSearch(attempt, backing_off, Ticket.objects.filter(tickets()))
    changed = attempt(search.left_out)
    for project_id, error in search.projects.items():
        with contained(f"Recording the fault of project {project_id}"):
            _record_project_fault(project_id, error, now)
    for ticket_id, error in search.tickets.items():
        with contained(f"Recording the fault of ticket {ticket_id}"):
            _record_ticket_fault(ticket_id, error, now)
    return changed


class CulpritSearch:
    """Finds the culprits and their errors. A tick that fails even without any project is nobody's fault, and raises."""

    def __init__(self, tick: Callable[[LeftOut], bool], backing_off: LeftOut, tickets: QuerySet[Ticket]) -> None:
        self.tick = tick
        projects = frozenset(Project.objects.values_list("pk", flat=True))
        ticket_ids = frozenset(tickets.values_list("pk", flat=True))
        if error := self.dry_run(LeftOut(projects, ticket_ids)):
            raise error
        self.projects = self.culprits(
            projects - backing_off.projects, lambda out: LeftOut(backing_off.projects | out, ticket_ids)
        )
        projects_out = backing_off.projects.union(self.projects)
        self.tickets = self.culprits(
            ticket_ids - backing_off.tickets, lambda out: LeftOut(projects_out, backing_off.tickets | out)
        )
        self.left_out = LeftOut(projects_out, backing_off.tickets.union(self.tickets))

    def culprits(self, suspects: frozenset[int], without: Callable[[frozenset[int]], LeftOut]) -> dict[int, Exception]:
        """Lets the suspects back in by groups, and halves each group that the tick fails with."""
        out, groups, found = suspects, [sorted(suspects)], {}
        while groups and (group := groups.pop()):
            if not (error := self.dry_run(without(out.difference(group)))):
                out = out.difference(group)
            elif len(group) == 1:
                found[group[0]] = error
            else:
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
        return found

    def dry_run(self, left_out: LeftOut) -> Exception | None:
        logging.disable(logging.INFO)  # the log would tell of moves that are rolled back
        try:
            with transaction.atomic():
                self.tick(left_out)
                transaction.set_rollback(True)
        except Exception as error:
            return error
        finally:
            logging.disable(logging.NOTSET)
        return None


def _earlier_culprits(worker: Worker, now: datetime) -> tuple[LeftOut, LeftOut]:
    """The culprits that still wait, and those that are to be tried again."""
    projects = dict(Project.objects.filter(problem__startswith=PROJECT_PROBLEM).values_list("pk", "sync_at"))
    failing = Ticket.objects.filter(in_play(), failed_step=TICK)
    tickets = list(failing.values_list("pk", "not_before", "worker", "slot"))
    backing_off = LeftOut(_later(projects.items(), now), _later((row[:2] for row in tickets), now))
    # A tick does little for a ticket in another machine's slot, so it says nothing about that one's fault.
    judged_here = frozenset(pk for pk, _, holder, slot in tickets if not slot or holder == worker.pk)
    return backing_off, LeftOut(frozenset(projects) - backing_off.projects, judged_here - backing_off.tickets)


def _later(deadlines: Iterable[tuple[int, datetime | None]], now: datetime) -> frozenset[int]:
    return frozenset(pk for pk, deadline in deadlines if deadline and deadline > now)


def _clear_faults(tried: LeftOut) -> None:
    if tried.projects:
        Project.objects.filter(pk__in=tried.projects).update(problem="", failures=0)
    if tried.tickets:
        Ticket.objects.filter(pk__in=tried.tickets).update(failed_step="", error="", failures=0, not_before=None)


def _record_project_fault(project_id: int, error: Exception, now: datetime) -> None:
    """Neither this nor `_record_ticket_fault` depends on reading the whole row, which may be what fails."""
    row, text = Project.objects.filter(pk=project_id), _reason(PROJECT_PROBLEM, error)
    name, failures = row.values_list("name", "failures").get()
    row.update(problem=text, failures=failures + 1, sync_at=now + timedelta(seconds=backoff_seconds(failures + 1)))
    Ticket.objects.filter(project=project_id, status__in=workers.AT_WORK).update(reason=text)
    _tell_once(f"{name}: {text}", error, now, project_id)


def _record_ticket_fault(ticket_id: int, error: Exception, now: datetime) -> None:
    row, text = Ticket.objects.filter(pk=ticket_id), _reason(TICKET_PROBLEM, error)
    project_id, step, failures, not_before = row.values_list("project", "failed_step", "failures", "not_before").get()
    failures = failures + 1 if step == TICK else 1
    if failures >= FAILURES_THAT_ALERT:
        with contained(f"Parking ticket {ticket_id}"):
            _park(row, text)
    if step == TICK or not (not_before and not_before > now):  # a step's own back-off stands
        retry_at = now + timedelta(seconds=backoff_seconds(failures))
        row.update(failed_step=TICK, failures=failures, error=text, not_before=retry_at)
    row.filter(status__in=workers.AT_WORK).update(reason=text)  # any other status has a reason that must not be lost
    _tell_once(text, error, now, project_id, ticket_id)


def _park(row: QuerySet[Ticket], reason: str) -> None:
    """A ticket whose fault lasts gives up its slot."""
    holder = row.filter(slot__isnull=False, taken_over=False, jobs=None)
    if ticket := holder.filter(status=Status.IN_PROGRESS).first():
        transitions.move(ticket, Status.READY, reason)
    holder.update(slot=None)


def _reason(problem: str, error: Exception) -> str:
    return f"{problem}: {one_line(redact(f'{type(error).__name__}: {error}'), 500).rstrip('.')}. {REMEDY}"


def _tell_once(text: str, error: Exception, now: datetime, project_id: int, ticket_id: int | None = None) -> None:
    subject = {"project_id": project_id, "ticket_id": ticket_id, "kind": Event.Kind.TROUBLE}
    told = Event.objects.filter(**subject, created_at__gt=now - REMIND_AFTER)
    opening, error_type, _ = text.partition(type(error).__name__)  # the rest may hold a time or an address
    if not told.filter(text__startswith=opening + error_type).exists():
        log.error(text, exc_info=error)
        Event.objects.create(**subject, text=text)
