"""What is confined on this machine, for the table in `doctor` and Settings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.conf import settings

from agents.limits import cgroup
from agents.sandbox import confinement_problem, restriction_problem
from tickets.models import Project


class Row(NamedTuple):
    subject: str
    is_confined: bool
    text: str


def table(projects: Sequence[Project]) -> Iterator[Row]:
    has_sandbox = settings.FORGE_SANDBOX != "off" and not confinement_problem()
    files = "Your home and Forge's data are hidden, and the system is read-only."
    yield Row("Files", has_sandbox, files if has_sandbox else "Open, as there is no sandbox.")
    yield _network(projects)
    yield _key(has_sandbox)
    yield _memory(projects)
    uncapped = _names([project for project in projects if not project.max_processes])
    yield Row("Processes", not uncapped, f"No cap in {uncapped}." if uncapped else "Capped by `max_processes`.")
    floor = settings.FORGE_MIN_FREE_GB
    disk = f"A run is stopped if it leaves under {floor:g} GB free." if floor else "No floor: FORGE_MIN_FREE_GB is 0."
    yield Row("Disk", bool(floor), disk)


def _network(projects: Sequence[Project]) -> Row:
    if problem := restriction_problem(settings.FORGE_SANDBOX):
        return Row("Network", False, f"It cannot be restricted here: {problem}")
    if left_open := _names([project for project in projects if not project.is_restricted]):
        return Row("Network", False, f"Open in {left_open}. `network=restricted` works here, and is recommended.")
    return Row("Network", True, "Restricted in every project." if projects else "It can be restricted here.")


def _key(has_sandbox: bool) -> Row:
    if settings.FORGE_GATEWAY == "off":
        return Row("Paying key", False, "Agents hold it, as FORGE_GATEWAY is off.")
    if not has_sandbox:
        return Row("Paying key", False, "Agents get a stand-in, but can find the real one without a sandbox.")
    return Row("Paying key", True, "Agents get a stand-in. Only Codex on a ChatGPT login holds a real token.")


def _memory(projects: Sequence[Project]) -> Row:
    how = "the kernel enforces" if cgroup.parent() else "Forge enforces by watching each run"
    caps = ", ".join(f"{project.memory_mb} MB in {project}" for project in projects if project.memory_mb)
    capped = f"Caps, which {how}: {caps}." if caps else f"`memory_mb` sets a cap, which {how}."
    return Row("Memory", True, f"The largest run is stopped before the machine runs out. {capped}")


def _names(projects: Sequence[Project]) -> str:
    return ", ".join(project.name for project in projects)
