"""Which machine looks after each ticket. Every planner works it out from the same facts, and acts on its share."""

from collections import Counter
from datetime import datetime

from tickets.core.classify import New
from tickets.core.snapshot import Machine, Reach, Snapshot, TicketFacts


def place(snapshot: Snapshot, now: datetime) -> dict[int, int | None]:
    """A machine for each ticket, or None when no machine that could take it is running."""
    machines = snapshot.machines or (Machine(snapshot.here, snapshot.slots, snapshot.is_main),)
    main_only = {project.id for project in snapshot.projects if project.main_only}
    used = Counter(ticket.machine for ticket in snapshot.tickets if ticket.slot)
    load = used.copy()
    machine_of = {ticket.id: ticket.machine for ticket in snapshot.tickets}
    for ticket in sorted((ticket for ticket in snapshot.tickets if ticket.machine is None), key=_turn):
        in_reach = [machine for machine in machines if machine.is_main or ticket.project not in main_only]
        fit = [machine for machine in in_reach if _is_fit(machine, ticket, snapshot, now)]
        if isinstance(ticket.mode, New) and (roomy := [m for m in fit if used[m.id] < m.slots]):
            chosen = min(roomy, key=lambda m: (load[m.id] / m.slots, ticket.project not in m.preflighted, m.is_main))
            machine_of[ticket.id] = chosen.id
            load[chosen.id] += not ticket.holds
        elif in_reach:  # for steps that take no slot, or to say why it waits
            chosen = max(in_reach, key=lambda m: (m.slots > 0, m in fit, ticket.project in m.preflighted, m.is_main))
            machine_of[ticket.id] = chosen.id
    return machine_of


def _turn(ticket: TicketFacts) -> tuple[int, int, int]:
    return -ticket.mode.priority if isinstance(ticket.mode, New) else 0, ticket.number, ticket.project


def _is_fit(machine: Machine, ticket: TicketFacts, snapshot: Snapshot, now: datetime) -> bool:
    """Nothing that is wrong with this machine alone would hold the ticket, unless it is time to try again."""
    reach = Reach.WORKTREES if isinstance(ticket.mode, New) else Reach.AGENTS
    own = [hold for hold in snapshot.holds if hold.machine == machine.id and hold.project in (None, ticket.project)]
    is_held = any(hold.reach >= reach and not (hold.probe_at and hold.probe_at <= now) for hold in own)
    return not is_held and ticket.project not in machine.failing
