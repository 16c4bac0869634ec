"""The tick: classify, take a snapshot, plan, and carry the plan out."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property, partial
from typing import assert_never

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from tickets.core import merge_policy as policy
from tickets.core.classify import Mode, classify, name_of
from tickets.core.lifecycle import ACTIVE, Kind, Status
from tickets.core.plan import plan
from tickets.core.snapshot import Folder, Machine, ProjectFacts, Snapshot, Start, TicketFacts, TickPlan
from tickets.core.steps import Step
from tickets.engine import faults
from tickets.models import HostWrite, Job, Pause, Preflight, Project, PullRequest, StepRequest, Ticket, Worker, locked
from tickets.models.scheduling import contained
from tickets.notify import outbox as notifications
from tickets.runtime import clock, jobs, key_exchange, paths, task_queue, workers
from tickets.state import conversation, order, pauses, schedules, sprint_progress, trains, transitions


def tick() -> None:
    again = True
    while again:  # a ticket that one tick moves is classified and planned by the next
        with locked():
            worker, now = Worker.here(), timezone.now()
            if not worker.serving:
                return
            clock.notice_setback(worker, now)
            jobs.recover(worker, now)
            workers.notice_losses(worker)
            pauses.update_pauses(now)
            if worker.is_main:  # the machines may be in different zones
                schedules.follow_the_clock(now)
            again = faults.run_without_culprits(partial(_run, worker, now), _tickets_read, worker, now)


def _run(worker: Worker, now: datetime, left_out: faults.LeftOut) -> bool:
    return Tick(worker, now, left_out).run()


def _tickets_read() -> Q:
    """The tickets in play, and those that a worktree here is named after."""
    read = faults.in_play()
    for name in paths.worktree_names():
        read |= paths.ticket_named(name)
    return read


class Tick:
    def __init__(self, worker: Worker, now: datetime, left_out: faults.LeftOut) -> None:
        self.worker, self.now, self.left_out = worker, now, left_out
        self.workers = Worker.objects.in_bulk()
        self.projects = Project.objects.exclude(pk__in=left_out.projects).in_bulk()
        pulls = PullRequest.objects.filter(state="open").exclude(project__in=left_out.projects)
        self.pulls = pulls.exclude(ticket__in=left_out.tickets).in_bulk()
        self.jobs = list(Job.objects.all())
        in_play = Q(status__in=ACTIVE) | Q(pk__in=[pull.ticket_id for pull in self.pulls.values()])
        is_left_out = Q(pk__in=left_out.tickets) | Q(project__in=left_out.projects)
        self.tickets = Ticket.objects.filter(in_play).exclude(is_left_out).defer("body", "pr_body").in_bulk()
        self.stand_ins = dict(self.stand_ins_for(is_left_out)) if left_out.tickets or left_out.projects else {}
        self.folders = [self.folder(name) for name in paths.worktree_names()]
        for ticket in self.tickets.values():
            ticket.project = self.projects[ticket.project_id]
        for pull in self.pulls.values():
            pull.project, pull.ticket = self.projects[pull.project_id], self.tickets[pull.ticket_id]

    def run(self) -> bool:
        """Says whether a decision changed a ticket."""
        self.serve_other_machines()
        modes = {ticket.pk: self.classify(ticket) for ticket in self.tickets.values()}
        made = plan(self.snapshot(modes), self.now)
        for start in filter(self.may_start, made.starts):
            self.dispatch(start)
        changed = [self.decide(self.pulls[pull], decision) for pull, decision in made.decisions.items()]
        for project in made.departures:
            changed.append(StepRequest.objects.get_or_create(project_id=project, step=Step.TRAIN)[1])
        if not any(changed):
            self.explain(made)
        Worker.objects.filter(pk=self.worker.pk).update(ticked_at=self.now, wake_at=made.wake_at)
        return any(changed)

    def stand_ins_for(self, is_left_out: Q) -> Iterator[tuple[str, TicketFacts]]:
        """Facts for the tickets that are left out, by worktree name. Each keeps its slot, and wants no step."""
        rows = Ticket.objects.filter(is_left_out, _tickets_read(), kind__in=(Kind.ISSUE, Kind.ADOPTED))
        columns = ("pk", "project", "project__name", "kind", "number", "worker", "slot", "failed_step", "not_before")
        for pk, project, name, kind, number, worker, slot, failed_step, not_before in rows.values_list(*columns):
            wait = None if failed_step == faults.TICK else not_before  # delays the freeing of its worktree
            facts = TicketFacts(pk, project, number, Status.BLOCKED, slot=slot, not_before=wait, machine=worker)
            yield f"{name}/{Ticket(kind=kind, number=number).key}", facts

    def may_start(self, start: Start) -> bool:
        """The planner cannot see the turn of a ticket that is left out, but its merge may be under way."""
        merging = (job for job in self.jobs if job.step == Step.MERGE and job.ticket_id in self.left_out.tickets)
        must_queue = start.step is Step.MERGE and any(job.project_id == start.project for job in merging)
        return not must_queue and start.project not in self.left_out.projects

    def serve_other_machines(self) -> None:
        for asking in self.workers.values():
            if self.worker.is_main and asking.public_key:
                with contained(f"Handing the key to the worker {asking}"):
                    key_exchange.answer_requests([asking])
        with_pulls = {pull.ticket_id for pull in self.pulls.values()}
        for ticket in self.tickets.values():
            if (holder := self.workers.get(workers.holder_id(ticket))) and not holder.serving:
                workers.handle_absent_worker(ticket, holder, self.now, has_open_pull=ticket.pk in with_pulls)

    def folder(self, name: str) -> Folder:
        if stand_in := self.stand_ins.get(name):
            is_here = stand_in.machine == self.worker.pk
            return Folder(name, stand_in.id, stand_in.project) if is_here else Folder(name, former_ticket=stand_in.id)
        project, _, number = name.partition("/")
        known = (t for t in self.tickets.values() if (self.projects[t.project_id].name, t.key) == (project, number))
        ticket = next(known, None) or paths.ticket_of(name)
        if not ticket:
            return Folder(name)
        if ticket.worker_id != self.worker.pk:
            return Folder(name, former_ticket=ticket.pk)
        self.tickets[ticket.pk] = ticket
        return Folder(name, ticket.pk, ticket.project_id)

    def classify(self, ticket: Ticket) -> Mode | None:
        mode = classify(ticket.development_facts())
        name = name_of(mode) if mode else ""
        developing = any(job.ticket_id == ticket.pk and job.step == Step.DEVELOP for job in self.jobs)
        if name != ticket.mode and not (developing and mode):  # a running step keeps the mode it started with
            ticket.mode = name
            ticket.save(update_fields=["mode"])
        return mode

    def snapshot(self, modes: dict[int, Mode | None]) -> Snapshot:
        waits = order.holds(self.tickets.values()), sprint_progress.holds(self.tickets.values())
        fingerprints = {project.pk: project.preflight_fingerprint for project in self.projects.values()}
        tries = Preflight.objects.exclude(project__in=self.left_out.projects)
        preflights = [tried for tried in tries if tried.fingerprint == fingerprints[tried.project_id]]
        step_requests = StepRequest.objects.exclude(project__in=self.left_out.projects)
        holds = Pause.objects.exclude(project__in=self.left_out.projects)
        return Snapshot(
            slots=self.worker.slots,
            checkouts=settings.FORGE_CHECKOUTS,
            short_steps=settings.FORGE_SHORT_STEPS,
            projects=tuple(self.project_facts(preflights)),
            tickets=tuple(
                TicketFacts(
                    id=ticket.pk,
                    project=ticket.project_id,
                    number=ticket.number,
                    status=Status(ticket.status),
                    mode=modes[ticket.pk],
                    slot=ticket.slot,
                    taken_over=ticket.taken_over,
                    not_before=ticket.not_before,
                    error=ticket.error,
                    triage_at=ticket.triage_at,
                    fixes_base=ticket.fixes_base,
                    awaits_base=ticket.awaits_base or bool(ticket.base_waits),
                    holds=tuple(held[ticket.pk] for held in waits if ticket.pk in held),
                    machine=workers.holder_id(ticket),
                )
                for ticket in self.tickets.values()
            )
            + tuple(self.stand_ins.values()),
            pulls=tuple(pull.as_open_pull() for pull in self.pulls.values()),
            folders=tuple(self.folders),
            holds=tuple(pause.as_hold() for pause in holds),
            step_requests=tuple((step_request.due_at, step_request.as_start()) for step_request in step_requests),
            running=tuple(job.as_start() for job in self.jobs if job.worker_id == self.worker.pk),
            running_elsewhere=tuple(job.as_start() for job in self.jobs if job.worker_id != self.worker.pk),
            tidy_at=self.worker.tidy_at,
            notify_at=notifications.due_at(),
            here=self.worker.pk,
            is_main=self.worker.is_main,
            machines=tuple(self.machines(preflights)),
        )

    def project_facts(self, preflights: list[Preflight]) -> Iterator[ProjectFacts]:
        # The earliest comes last, and stays. With GROUP BY, SQLite would read every ticket.
        writes = HostWrite.objects.exclude(ticket__project__in=self.left_out.projects)
        deliveries = dict(writes.order_by("-due_at").values_list("ticket__project", "due_at"))
        tried_here = {tried.project_id: tried for tried in preflights if tried.worker_id == self.worker.pk}
        for project in self.projects.values():
            tried = tried_here.get(project.pk)
            yield ProjectFacts(
                id=project.pk,
                sync_at=project.sync_at,
                deliver_at=deliveries.get(project.pk),
                preflight_due=not tried or bool(tried.problem),
                preflight_at=tried.retry_at if tried else None,
                preflight_problem=tried.problem if tried else "",
                problem=project.problem,
                quiet_until=project.quiet_until,
                paced_until=project.paced_until,
                main_only=workers.is_main_only(project),
            )

    def machines(self, preflights: list[Preflight]) -> Iterator[Machine]:
        for worker in self.workers.values():
            if worker == self.worker or worker.is_ticking:
                tried = [preflight for preflight in preflights if preflight.worker_id == worker.pk]
                passed = frozenset(preflight.project_id for preflight in tried if not preflight.problem)
                failing = frozenset(preflight.project_id for preflight in tried if preflight.problem)
                yield Machine(worker.pk, worker.slots, worker.is_main, passed, failing)

    def dispatch(self, start: Start) -> None:
        if start.slot and start.ticket:
            ticket = self.tickets[start.ticket]
            ticket.worker, ticket.slot = self.worker, start.slot
            where = f" on {self.worker}" if len(self.workers) > 1 else ""
            transitions.move(ticket, Status.IN_PROGRESS, f"Took worktree {start.slot}{where}.")
        if start.probes:
            Pause.objects.filter(pk__in=start.probes).update(probe_at=self.now + pauses.PROBE_EVERY)
        subject = {
            "project_id": start.project,
            "ticket_id": start.ticket,
            "pull_id": start.pull,
            "step_request_id": start.step_request,
        }
        lane = f"{start.lane}@{self.worker}" if start.is_per_machine else start.lane
        task_queue.enqueue(self.worker.jobs.create(lane=lane, step=start.step, folder=start.folder, **subject))

    def decide(self, pull: PullRequest, decision: policy.Decision) -> bool:
        ticket, was = pull.ticket, pull.ticket.status
        match decision:
            case policy.Wait() | policy.Run():
                has_parked = self.keep_waiting(pull, decision)
                return has_parked or ticket.status != was
            case policy.Ask(reason):
                if pull.objection and not pull.objection_stands:
                    pull.objection_stands = True
                    pull.save(update_fields=["objection_stands"])
                if was != Status.AWAITING_APPROVAL:
                    transitions.move(ticket, Status.AWAITING_APPROVAL, reason)
            case policy.Arm(repair):
                transitions.arm(ticket, pull, repair, pull.ci_report or pull.ci_summary)
            case policy.Talk():
                conversation.send_to_developer(ticket, pull)
            case policy.Block(cause, reason):
                transitions.block(ticket, cause, reason)
            case policy.Disband():
                transitions.disband(ticket, decision.reason)
            case policy.SetApart():
                trains.blame(pull)
                return True
            case policy.TimeOut():
                pull.ci_waits_used, pull.ci_since, pull.queued_at = pull.ci_waits_used + 1, self.now, self.now
                pull.save()
                transitions.record(
                    ticket, f"CI has not finished in time ({pull.ci_waits_used} of {pull.project.ci_waits})."
                )
                return True
            case _:
                assert_never(decision)
        return ticket.status != was

    def keep_waiting(self, pull: PullRequest, decision: policy.Wait | policy.Run) -> bool:
        """Says whether its ticket gave up a worktree."""
        ticket = pull.ticket
        if ticket.status == Status.AWAITING_APPROVAL:
            transitions.move(ticket, Status.IN_REVIEW, decision.reason)
        self.keep_time(pull, decision)
        if is_parking := decision.park and bool(ticket.slot):
            ticket.slot = None
            ticket.save(update_fields=["slot"])
        return is_parking

    def keep_time(self, pull: PullRequest, decision: policy.Wait | policy.Run) -> None:
        """Both clocks stop during the owner's pause, since Forge still polls the host then."""
        is_running = pull.project_id not in self.paused_by_owner and None not in self.paused_by_owner
        idle = decision.for_nobody and is_running
        in_line = isinstance(decision, policy.Wait) and decision.for_its_turn and is_running and not idle
        if (idle, in_line) != (bool(pull.idle_since), bool(pull.in_line_since)):
            pull.seconds_in_line += (self.now - (pull.in_line_since or self.now)).total_seconds()
            pull.idle_since, pull.in_line_since = (
                (pull.idle_since or self.now) if idle else None,
                self.now if in_line else None,
            )
            pull.save(update_fields=["idle_since", "in_line_since", "seconds_in_line"])

    @cached_property
    def paused_by_owner(self) -> set[int | None]:
        return set(pauses.on_this_machine().filter(cause=Pause.Cause.OWNER).values_list("project", flat=True))

    def explain(self, made: TickPlan) -> None:
        for ticket_id, reason in made.reasons.items():
            if self.tickets[ticket_id].reason != reason:
                Ticket.objects.filter(pk=ticket_id).update(reason=reason)
