"""Holds a ready ticket until the tickets that it depends on have merged."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tickets.core.lifecycle import Kind, Status
from tickets.core.order import cycle_through
from tickets.core.snapshot import Hold, Reach
from tickets.models import Event, Project, Ticket
from tickets.state import transitions

START_ANYWAY = "Edit the dependency, or start it without waiting."
REMARKS: dict[str | None, str] = {Status.BACKLOG: " (which nobody has started)", Status.BLOCKED: " (which is blocked)"}
WRITTEN = re.compile(r"(?i)(.*?)(?:[#!]|(?:/-)?/(issues|work_items|pulls?|merge_requests)/)(\d+)")


class Place(NamedTuple):
    project: Project
    number: int
    is_pull: bool = False

    def name_in(self, project: Project) -> str:
        return f"{'' if self.project == project else self.project}{'!' if self.is_pull else '#'}{self.number}"


def locate(written: str, home: Project, projects: Sequence[Project] | None = None) -> Place | None:
    """The ticket that a dependency names. None if no project, or more than one, has that name or address."""
    written = re.sub(r"^https?://.*/t/([\w-]+)/(?=\d+$)", r"\1#", written)  # its page in Forge
    if not (found := WRITTEN.fullmatch(written)):
        return Place(home, int(written)) if written.isdecimal() else None
    name, projects = found[1].casefold(), projects or list(Project.objects.all())
    fitting = [project for project in projects if project.name.casefold() == name] or [
        project for project in projects if f"/{project.source.casefold().removesuffix('.git')}".endswith(f"/{name}")
    ]
    fitting = fitting if name else [home]
    is_pull = (found[2] or "").lower().startswith(("pull", "merge")) or f"!{found[3]}" in written
    return Place(fitting[0], int(found[3]), is_pull) if len(fitting) == 1 else None


def holds(tickets: Iterable[Ticket]) -> dict[int, Hold]:
    """The holds by ticket, for one tick. The owner is told once of a wait that will not end by itself."""
    ready = [ticket for ticket in tickets if ticket.status == Status.READY and ticket.is_issue]
    projects = list(Project.objects.only("name", "source")) if any(ticket.awaited for ticket in ready) else []
    places = {t: {written: locate(written, t.project, projects) for written in t.awaited} for t in ready}
    graph = {Place(t.project, t.number): list(filter(None, awaited.values())) for t, awaited in places.items()}
    others = Ticket.objects.filter(
        kind=Kind.ISSUE, number__in={p.number for awaited in graph.values() for p in awaited}
    )
    statuses = {(project, n, False): status for project, n, status in others.values_list("project", "number", "status")}

    reasons = {}
    for ticket in ready:
        own = Place(ticket.project, ticket.number)
        known = {p.name_in(ticket.project): statuses.get((p.project.pk, p.number, p.is_pull)) for p in graph[own]}
        unmet = {name: status for name, status in known.items() if status != Status.MERGED}
        cycle = [place.name_in(ticket.project) for place in cycle_through(own, graph)]
        dead_end = _dead_end(unmet, cycle, [written for written, place in places[ticket].items() if not place])
        _report(ticket, dead_end)
        if unmet or dead_end:
            names = ", ".join(f"{name}{REMARKS.get(status, '')}" for name, status in unmet.items())
            reasons[ticket.pk] = dead_end or f"Waiting for {names} to merge."
        elif not ticket.order_is_read:
            reasons[ticket.pk] = ticket.project.problem or "Looking up what it depends on."
    return {pk: Hold(0, Reach.WORKTREES, reason) for pk, reason in reasons.items()}


def _dead_end(unmet: dict[str, str | None], cycle: list[str], unknown: list[str]) -> str:
    if unknown:
        return f"It depends on {unknown[0]}, which Forge cannot follow: that is not one of its projects. {START_ANYWAY}"
    if cycle:
        return f"Its dependencies form a cycle: {' → '.join(cycle)}. {START_ANYWAY}"
    for name, status in unmet.items():
        if status == Status.CLOSED:
            return f"It depends on {name}, which was closed without a merge by Forge. {START_ANYWAY}"
        if status is None:
            return f"It depends on {name}, which is no issue here. If it is a pull request, its merge ends the wait."
    return ""


def _report(ticket: Ticket, dead_end: str) -> None:
    if dead_end != ticket.dead_end:
        ticket.dead_end = dead_end
        ticket.save(update_fields=["dead_end"])
        if dead_end:
            transitions.record(ticket, dead_end, kind=Event.Kind.TROUBLE)
