"""The whole scheduling policy: a pure function from a snapshot and the time to steps and reasons."""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from typing import assert_never

from tickets.core import polling
from tickets.core.classify import ArmedFix, IdleResume, Mode, New
from tickets.core.lifecycle import UNDER_REVIEW, Stage, Status
from tickets.core.merge_policy import Ask, Run, Wait
from tickets.core.placement import place
from tickets.core.queues import Turns
from tickets.core.snapshot import (
    Hold,
    OpenPull,
    ProjectFacts,
    Reach,
    Snapshot,
    Start,
    TicketFacts,
    TickPlan,
    reach_of_requested,
)
from tickets.core.steps import OFFLINE, POLLS, Pool, Step, pool_of

# Or two trains' worth. More changes would only go stale, and a host checks each open one again after every merge.
MOST_PARKED_IN_LINE = 16
HEAD_START = timedelta(seconds=1)  # of a write to the host, over a sync that shares its lane


def plan(snapshot: Snapshot, now: datetime) -> TickPlan:
    """What comes first here gets the free workers first."""
    planner = Planner(snapshot, now)
    planner.reclaim_worktrees()
    planner.advance_pulls()
    planner.develop()
    planner.make_room()
    planner.retry_preflights()
    planner.triage()
    if snapshot.is_main:
        planner.start_requested_steps()
    planner.talk_to_hosts()
    return planner.plan


def takes_a_slot(mode: Mode) -> bool:
    """The worktree budget, by mode."""
    match mode:
        case ArmedFix() | IdleResume():
            return False
        case New():
            return True
        case _:
            assert_never(mode)


def rank(mode: Mode) -> tuple[int, bool, int]:
    """Lowest goes first."""
    match mode:
        case ArmedFix():
            return 0, False, 0
        case IdleResume():
            return 1, False, 0
        case New(parked, priority):
            return 2, not parked, -priority
        case _:
            assert_never(mode)


def held_by(mode: Mode) -> Reach:
    """The narrowest pause that stops a ticket in this mode."""
    match mode:
        case ArmedFix():
            return Reach.AGENTS
        case IdleResume(stage):
            return Reach.EVERYTHING if stage in (Stage.GATES, Stage.PUBLISH) else Reach.AGENTS
        case New():
            return Reach.WORKTREES
        case _:
            assert_never(mode)


class Planner:
    def __init__(self, snapshot: Snapshot, now: datetime) -> None:
        self.snapshot, self.now, self.plan = snapshot, now, TickPlan()
        self.projects = {project.id: project for project in snapshot.projects}
        self.tickets = {ticket.id: ticket for ticket in snapshot.tickets}
        self.machine_of = place(snapshot, now)
        self.mine = [ticket for ticket in snapshot.tickets if self.is_mine(ticket)]
        self.holds = [hold for hold in snapshot.holds if hold.machine in (None, snapshot.here)]
        self.running = list(snapshot.running)
        self.elsewhere = [start for start in snapshot.running_elsewhere if not start.is_per_machine]
        self.busy = {start.lane for start in self.running + self.elsewhere}
        self.slots = {ticket.id: ticket.slot for ticket in self.mine if ticket.slot}
        self.leftovers = [folder for folder in snapshot.folders if folder.ticket not in self.slots]
        self.kept_for: list[Mode] = []  # a slot is kept for each of these, from tickets that rank below it
        self.slots_wanted = 0

    def reclaim_worktrees(self) -> None:
        """A folder whose ticket holds no slot is saved and removed. That is parking, clean-up and orphans alike."""
        for folder in self.leftovers:
            self.start(Start(Step.FREE_WORKTREE, folder.project, folder.ticket, folder=folder.name))
        on_disk = {folder.ticket for folder in self.snapshot.folders}
        for ticket in self.mine:
            if ticket.taken_over and ticket.id not in on_disk:
                self.start(Start(Step.RESTORE_WORKTREE, ticket.project, ticket.id))

    def advance_pulls(self) -> None:
        wanted = [pull for pull in self.snapshot.pulls if not pull.facts.withdrawn]
        pulls = [pull for pull in wanted if self.tickets[pull.ticket].status in UNDER_REVIEW]
        blocked = [pull for pull in wanted if pull.riders and self.tickets[pull.ticket].status is Status.BLOCKED]
        merging = {start.pull for start in self.running + self.elsewhere if start.step is Step.MERGE}
        turns = Turns(pulls, blocked, [pull for pull in self.snapshot.pulls if pull.id in merging])
        self.plan.departures = turns.departures if self.snapshot.is_main else []
        held_up = self.hold_riders(turns.landing)
        for pull in pulls:
            ticket = self.tickets[pull.ticket]
            if not self.is_mine(ticket) or self.is_busy(ticket) or pull in held_up:
                continue
            decision = turns.decide(pull)
            self.plan.decisions[pull.id] = decision
            if isinstance(decision, Run):
                self.plan.reasons[ticket.id] = self.run_on_pull(pull, decision.step) or decision.reason
            elif isinstance(decision, Wait):
                self.plan.reasons[ticket.id] = ticket.error or decision.reason
            elif isinstance(decision, Ask):
                self.plan.reasons[ticket.id] = decision.reason

    def hold_riders(self, landing: list[OpenPull]) -> list[OpenPull]:
        """A train's merge looks at each rider, so they start no step. Returns the trains that must wait for one."""
        ticket_of = {pull.id: pull.ticket for pull in self.snapshot.pulls}
        held_up = []
        for train in landing:
            riders = [self.tickets[ticket_of[rider]] for rider, _ in train.riders if rider in ticket_of]
            self.busy |= {Start(Step.WATCH, ticket=ticket.id).lane for ticket in riders}
            held_up += [train] if any(map(self.is_busy, riders)) else []
        return held_up

    def run_on_pull(self, pull: OpenPull, step: Step) -> str:
        if step is Step.MERGE and not self.is_due(pull.merge_at):
            return ""
        # A merge that the host keeps putting off is tried at the pace of a poll, which it would otherwise crowd out.
        paced_until = self.projects[self.tickets[pull.ticket].project].paced_until
        if step is Step.MERGE and pull.facts.waiting and not self.is_due(paced_until):
            return ""
        reach = Reach.AGENTS if step is Step.REVIEW else Reach.EVERYTHING
        return self.start(Start(step, self.tickets[pull.ticket].project, pull.ticket, pull.id), reach)

    def develop(self) -> None:
        due = [(ticket, ticket.mode) for ticket in self.mine if ticket.mode and not self.is_busy(ticket)]
        for ticket, mode in sorted(due, key=lambda pair: (rank(pair[1]), pair[0].number, pair[0].project)):
            self.plan.reasons[ticket.id] = self.start_development(ticket, mode) or "Being developed."

    def make_room(self) -> None:
        """Tickets that only wait their turn give up as many worktrees as others need, unless their line is full."""
        wanted, decisions = self.slots_wanted - len(self.leftovers), self.plan.decisions
        lined_up = [
            (p, d) for p in self.snapshot.pulls if isinstance(d := decisions.get(p.id), Wait) and d.for_its_turn
        ]
        parked = Counter(pull.facts.queues for pull, _ in lined_up if pull.ticket not in self.slots)
        for pull, decision in lined_up:
            has_room = parked[pull.facts.queues] < max(MOST_PARKED_IN_LINE, 2 * pull.facts.rules.train_size)
            if wanted > 0 and pull.ticket in self.slots and has_room:
                decisions[pull.id], wanted = replace(decision, park=True), wanted - 1
                parked[pull.facts.queues] += 1

    def start_development(self, ticket: TicketFacts, mode: Mode) -> str:
        start, reach = Start(Step.DEVELOP, ticket.project, ticket.id), held_by(mode)
        if not takes_a_slot(mode):
            return self.start(start, reach)
        if obstacle := self.obstacle(start, reach):
            return obstacle
        if not self.snapshot.slots:
            return (
                "Waiting for a worktree: no machine that can take it has any. Start a worker, or set FORGE_WORKTREES."
            )
        project = self.projects[ticket.project]
        if project.preflight_due:
            self.preflight(project)
            self.kept_for += [] if project.preflight_problem or project.problem else [mode]
            waiting = "Waiting for the preflight: setup and the gates on the untouched base."
            return project.preflight_problem or project.problem or waiting
        putting_away = any(other.step is Step.FREE_WORKTREE and not other.ticket for other in self.snapshot.running)
        if putting_away or any(folder.former_ticket == ticket.id for folder in self.leftovers):
            return "Waiting for an old worktree to be put away."
        if len(self.slots) + len(self.leftovers) >= self.snapshot.slots:
            self.slots_wanted += 1
            others = [m for m in self.snapshot.machines if m.id != self.snapshot.here and project.id in m.preflighted]
            return f"Waiting for a worktree: all {self.snapshot.slots + sum(m.slots for m in others)} are in use."
        kept = sum(rank(other) < rank(mode) for other in self.kept_for)
        if len(self.slots) + len(self.leftovers) + kept >= self.snapshot.slots:
            return "Waiting for a worktree: one is kept for a ticket that goes first after its preflight."
        self.slots[ticket.id] = min(set(range(1, self.snapshot.slots + 1)) - set(self.slots.values()))
        return self.start(replace(start, slot=self.slots[ticket.id]), reach)

    def preflight(self, project: ProjectFacts) -> None:
        if self.is_due(project.preflight_at):
            self.start(Start(Step.PREFLIGHT, project.id), Reach.EVERYTHING)

    def retry_preflights(self) -> None:
        """A machine whose preflight failed is given no tickets, so it tries again while the others have some."""
        in_development = {ticket.project for ticket in self.snapshot.tickets if ticket.mode}
        for project in self.snapshot.projects:
            is_paused = self.holds_on(Start(Step.PREFLIGHT, project.id), Reach.WORKTREES)
            if project.preflight_problem and project.id in in_development and not is_paused:
                self.preflight(project)

    def triage(self) -> None:
        for ticket in self.mine:
            if ticket.status is Status.BLOCKED and ticket.triage_at and self.is_due(ticket.triage_at):
                self.start(Start(Step.TRIAGE, ticket.project, ticket.id), Reach.AGENTS)

    def start_requested_steps(self) -> None:
        for due_at, start in self.snapshot.step_requests:
            if self.is_due(due_at):
                self.start(start, reach_of_requested(start.step))

    def talk_to_hosts(self) -> None:
        """Starts the longest overdue step first, so that no project or pull request is starved."""
        timed = self.steps_of_main() if self.snapshot.is_main else []
        for pull in self.snapshot.pulls:
            ticket = self.tickets[pull.ticket]
            # A ticket that the plan moves on is watched at the next tick, in its new state.
            if self.is_mine(ticket) and isinstance(self.plan.decisions.get(pull.id), Wait | Run | Ask | None):
                timed.append((pull.poll_at, Start(Step.WATCH, ticket.project, ticket.id, pull.id)))
        if self.snapshot.tidy_at:
            timed.append((self.snapshot.tidy_at, Start(Step.TIDY)))
        for due_at, start in sorted(timed, key=lambda pair: pair[0] - HEAD_START * (pair[1].step is Step.DELIVER)):
            if start.lane not in self.busy and self.is_due(due_at) and self.keeps_pace(start):
                self.start(start)

    def keeps_pace(self, start: Start) -> bool:
        """Only polls wait for the pace. A poll's price is known afterwards, so near the pace they go one by one."""
        if start.step not in POLLS or start.project is None:
            return True
        until = self.projects[start.project].paced_until
        polled = (self.projects.get(other.project or 0) for other in self.running if other.step in POLLS)
        is_sharing = any(project and project.paced_until == until for project in polled)
        return self.is_due(until) and not (is_sharing and polling.is_short_of_credit(until, self.now))

    def steps_of_main(self) -> list[tuple[datetime, Start]]:
        timed = [(project.sync_at, Start(Step.SYNC, project.id)) for project in self.snapshot.projects]
        timed += [(p.deliver_at, Start(Step.DELIVER, p.id)) for p in self.snapshot.projects if p.deliver_at]
        if self.snapshot.notify_at:
            timed.append((self.snapshot.notify_at, Start(Step.NOTIFY)))
        return timed

    def start(self, start: Start, reach: Reach | None = None) -> str:
        """Add a step to the plan, or say why it must wait."""
        if obstacle := self.obstacle(start, reach):
            return obstacle
        start = replace(start, probes=tuple(hold.id for hold in self.holds_on(start, reach)))
        self.plan.starts.append(start)
        self.running.append(start)
        self.busy.add(start.lane)
        return ""

    def obstacle(self, start: Start, reach: Reach | None) -> str:
        if start.lane in self.busy:
            return "Waiting for its last step to end."
        for hold in self.holds_on(start, reach):
            probed = any(hold.id in other.probes for other in self.plan.starts)
            if probed or not hold.probe_at or not self.is_due(hold.probe_at):
                return hold.reason
        ticket = self.tickets.get(start.ticket or 0)
        if ticket and not self.is_due(ticket.not_before):
            return ticket.error or "About to try again."
        project = self.projects.get(start.project or 0)
        if project and start.step not in OFFLINE and not self.is_due(project.quiet_until):
            return project.problem or "The host asked Forge to wait."
        return "" if self.has_room(start) else "Waiting for a free worker."

    def holds_on(self, start: Start, reach: Reach | None) -> list[Hold]:
        ticket = self.tickets.get(start.ticket or 0)
        is_spared = ticket and (ticket.fixes_base or ticket.awaits_base)
        holds = [hold for hold in self.holds if not (is_spared and hold.spares_the_fix)]
        holds += ticket.holds if ticket else ()
        return [hold for hold in holds if reach and hold.reach >= reach and hold.project in (None, start.project)]

    def has_room(self, start: Start) -> bool:
        pool = pool_of(start.step)
        peers = [other for other in self.running if pool_of(other.step) is pool]
        if pool is Pool.WORKTREE:
            return True
        if pool is Pool.CHECKOUT:
            return len(peers) < self.snapshot.checkouts
        if len(peers) >= self.snapshot.short_steps:
            return False
        if start.project is None or start.step in OFFLINE:
            return True
        # A host that hangs must leave workers for the others.
        share = 1 if self.projects[start.project].problem else max(1, self.snapshot.short_steps // 2)
        return sum(other.project == start.project and other.step not in OFFLINE for other in peers) < share

    def is_due(self, moment: datetime | None) -> bool:
        if moment is None or moment <= self.now:
            return True
        self.plan.wake_at = min(moment, self.plan.wake_at or moment)
        return False

    def is_busy(self, ticket: TicketFacts) -> bool:
        """A ticket with a running step gets no reason from the planner, as the step writes one."""
        running = self.running + self.elsewhere
        return any(start.ticket == ticket.id and start.step is not Step.FREE_WORKTREE for start in running)

    def is_mine(self, ticket: TicketFacts) -> bool:
        return self.machine_of[ticket.id] == self.snapshot.here
