"""Checks what unattended work depends on. Each problem comes with its remedy."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.timesince import timesince

from agents.git.runner import GitError, git_problem, printable
from agents.preview.session import chromium_problem, find_chromium
from agents.registry import make_agent
from agents.sandbox import confinement_problem, restriction_problem
from agents.secrets.redaction import redact
from tickets.changes import push_rules
from tickets.core.steps import Step
from tickets.hosts.base import Host, HostError
from tickets.hosts.registry import host_of
from tickets.models import HostWrite, Pause, Preflight, Project, RecipeTrial, StepRequest, Ticket, Worker
from tickets.models.scheduling import MAIN
from tickets.owner import projects, recipe_checks
from tickets.owner.advice import OPEN_NETWORK, why_pulls_get_no_ci
from tickets.owner.doubts import doubts_about
from tickets.runtime import paths, workers
from tickets.runtime.agent_runs import agents_of

MAX_CLOCK_SKEW_SECONDS = 2  # seconds
REPEATED_FAILURES = 2
NOTABLE_PACING = 60  # seconds


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    text: str


def _finding(subject: str, problem: str, ok_text: str, level: Level = Level.ERROR) -> Finding:
    return Finding(level, subject, redact(problem)) if problem else Finding(Level.OK, subject, ok_text)


def examine() -> Iterator[Finding]:
    yield _finding("git", git_problem(), "Recent enough.")
    yield from _agents()
    yield _finding("sandbox", sandbox_problem(), "Agents and gates run under bubblewrap.", _sandbox_level())
    yield _chromium()
    yield _disk()
    yield _database()
    yield from _workers()
    yield from _failing_steps()
    yield from _worktrees()
    for pause in Pause.objects.all():
        reason, _, output = pause.reason.partition("\n")
        yield Finding(Level.WARNING, "pause", f"{reason} `forgeweb resume` lifts it.\n{output}".strip())
    for project in _projects_of_this_worker():
        try:
            yield from _project(project, host_of(project))
        except (HostError, GitError) as error:
            yield Finding(Level.ERROR, project.name, redact(str(error)))


def sandbox_problem() -> str:
    if settings.FORGE_SANDBOX == "off":
        return "Agents are not confined, as FORGE_SANDBOX is off. Unset it to confine them."
    return confinement_problem() and f"Agents are not confined. {confinement_problem()}"


def start_up_warnings(worker: Worker) -> list[str]:
    missing = {agent.missing() for project in _projects_of_this_worker() for agent in agents_of(project).values()}
    return [warning for warning in (worker.sandbox_problem, *missing) if warning]


def _projects_of_this_worker() -> list[Project]:
    return [p for p in Project.objects.all() if settings.FORGE_WORKER == MAIN or not workers.is_main_only(p)]


def _sandbox_level() -> Level:
    return Level.ERROR if settings.FORGE_SANDBOX == "on" else Level.WARNING


def _agents() -> Iterator[Finding]:
    in_use = {name: agent for project in _projects_of_this_worker() for name, agent in agents_of(project).items()}
    default = {"claude": make_agent("claude", claude_bin=settings.FORGE_CLAUDE_BIN, command="")}
    for name, agent in (in_use or default).items():
        health = agent.health()
        yield _finding(name, health.problem, f"Version {health.version}." if health.version else "Found.")
        if health.payer:
            yield Finding(Level.OK, f"{name} is paid by", health.payer)


def _chromium() -> Finding:
    """It is optional, so its lack matters only to a project with previews."""
    setting, is_needed = settings.FORGE_CHROMIUM_BIN, any(p.preview_command for p in _projects_of_this_worker())
    if problem := chromium_problem(setting):
        return Finding(Level.WARNING if is_needed else Level.OK, "chromium", f"Previews need it. {problem}")
    return Finding(Level.OK, "chromium", f"Previews use {find_chromium(setting)}.")


def _disk() -> Finding:
    free, floor = shutil.disk_usage(settings.FORGE_HOME).free / 1e9, settings.FORGE_MIN_FREE_GB
    problem = f"Only {free:.1f} GB is free, so no worktree opens. Free some, or lower FORGE_MIN_FREE_GB ({floor:g})."
    return _finding("disk", problem if free < floor else "", f"{free:.0f} GB free in {settings.FORGE_HOME}.")


def _database() -> Finding:
    problem = ""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            if (result := cursor.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                problem = f"It is damaged ({result}). Restore a backup."
    return _finding("database", problem, f"{connection.display_name}, migrated.")


def _workers() -> Iterator[Finding]:
    Worker.here()
    for worker in (worker for worker in Worker.objects.all() if not worker.is_retired):
        command = "serve" if worker.is_main else f"worker --name {worker}"
        problem = "" if worker.is_ticking else f"{worker} is not running. Start it with `forgeweb {command}`."
        yield _finding("workers", problem, f"{worker} is ticking, with {worker.slots} worktrees.", Level.WARNING)
    for tried in Preflight.objects.exclude(problem=""):
        yield Finding(Level.WARNING, f"{tried.project} preflight", tried.problem)
    database_time = Worker.objects.annotate(now=Now()).values_list("now", flat=True)[0]
    if (
        connection.vendor != "sqlite"
        and (skew := abs(timezone.now() - database_time).total_seconds()) > MAX_CLOCK_SKEW_SECONDS
    ):
        yield Finding(
            Level.WARNING, "clock", f"It is {skew:.0f} s off the database's, which delays steps. Turn on NTP."
        )


def _failing_steps() -> Iterator[Finding]:
    for ticket in Ticket.objects.filter(failures__gte=REPEATED_FAILURES).select_related("project", "worker"):
        text = f"Its {ticket.failed_step} step has failed {ticket.failures} times in a row. {ticket.error}".strip()
        if ticket.failed_step == Step.FREE_WORKTREE:
            where = paths.worktree_address(ticket)
            if ticket.worker and ticket.worker.is_here and not Path(where).exists():
                continue
            text += f" Its worktree takes up a slot. Move {where} away yourself."
        yield Finding(Level.WARNING, str(ticket), redact(text))
    for step_request in StepRequest.objects.filter(failures__gte=REPEATED_FAILURES):
        text = f"It has failed {step_request.failures} times in a row. {step_request.error}"
        yield Finding(Level.WARNING, f"{step_request.project} {step_request.step}", redact(text))


def _worktrees() -> Iterator[Finding]:
    """Reports worktrees that belong to no ticket, since no ticket records a failure to remove them."""
    for name in paths.worktree_names():
        if not ((ticket := paths.ticket_of(name)) and ticket.worker and ticket.worker.is_here):
            text = f"{paths.folder('worktrees', name)} takes up a slot for no ticket. If it stays, move it away."
            yield Finding(Level.WARNING, "worktrees", printable(text))
    found = paths.folder("rescued").glob("*/*")
    if rescued := sorted(f"{path.parent.name}/{path.name}" for path in found if path.parent.suffix != ".git"):
        text = f"Work was moved aside to {paths.folder('rescued')}: {printable(', '.join(rescued[:5]))}."
        yield Finding(Level.WARNING, "rescued", f"{text} Take what you need, and delete the rest.")


def _project(project: Project, host: Host) -> Iterator[Finding]:
    repository = host.repository()
    clone = paths.clone_of(project)
    (tip,) = clone.fetch(project.base)
    problem = tip and projects.token_problem(project, tip)
    problem = problem if repository.can_push else "It may not push. Give it write access."
    tried = ", and may push and write issues" if tip else ""
    yield _finding(f"{project} token", problem, f"Accepted as {repository.login or 'its user'}{tried}.")
    cannot_see_rights = not (repository.can_read_rights or project.trusted_users)
    problem = "The token cannot see who has write access. Make its user an admin, or set trusted_users."
    yield _finding(
        f"{project} rights", problem if cannot_see_rights else "", "Forge can tell who is trusted.", Level.WARNING
    )
    if project.merge_method not in repository.merge_methods:
        allowed = " or ".join(sorted(repository.merge_methods))
        yield Finding(
            Level.ERROR, f"{project} merging", f"{project.merge_method} is not allowed. Set merge_method={allowed}."
        )

    problem = "" if tip else f"There is no branch {project.base}. Set another `base`."
    yield _finding(f"{project} base", problem, f"{project.base} can be fetched.")
    yield _recipe(project)
    yield from _network(project)
    for doubt in doubts_about(project, ("vault", "promote_to", "mcp_servers", "web", "allowed_hosts", "memory_mb")):
        yield Finding(Level.WARNING, str(project), doubt)
    if settings.FORGE_DAILY_USD and (unpriced := " and ".join(project.unpriced_agents)):
        yield Finding(Level.WARNING, str(project), f"FORGE_DAILY_USD cannot count {unpriced}, which reports no cost.")
    if stuck := HostWrite.objects.filter(ticket__project=project).exclude(error="").first():
        yield Finding(Level.WARNING, f"{project} outbox", f"A write to #{stuck.ticket.number} waits: {stuck.error}")
    problem = push_rules.branch_problem(clone, f"{project.branch_prefix}N")
    yield _finding(f"{project} branches", problem, f"A ticket's branch is {project.branch_prefix}N.")
    if tip and ((problem := push_rules.signing_problem(project, host)) or project.signing_key):
        yield _finding(
            f"{project} signatures", problem, f"The commits that Forge pushes are signed with {project.signing_key}."
        )
    if project.paced_until and (seconds := (project.paced_until - timezone.now()).total_seconds()) > NOTABLE_PACING:
        text = f"Little of the host's rate limit is left, so polls wait {seconds:.0f} s. Give Forge a user of its own."
        yield Finding(Level.WARNING, f"{project} requests", text)
    if host.has_ci and tip:
        yield from _hosted(project, host, tip)


def _network(project: Project) -> Iterator[Finding]:
    subject, problem = f"{project} network", restriction_problem(settings.FORGE_SANDBOX)
    if project.is_restricted:
        yield _finding(subject, problem and f"Nothing runs, as {problem} Or set network=open.", "Restricted.")
    elif not problem:
        learn = f"Find the hosts that it needs with `forgeweb project check {project} --learn`."
        yield Finding(Level.WARNING, subject, f"{OPEN_NETWORK} {learn}")


def _recipe(project: Project) -> Finding:
    """What happened when the gates last really ran on the base. The output follows the first line."""
    subject, check = f"{project} gates", f"`forgeweb project check {project}`"
    if not project.gates:
        return Finding(Level.WARNING, subject, f"There are none. Set them: forgeweb project set {project} gates=...")
    trial = project.trials.filter(by_agent=False).exclude(state=RecipeTrial.State.RUNNING).first()
    if not (trial and trial.is_current):
        return Finding(Level.WARNING, subject, f"They have not been run with today's settings. Try them with {check}.")
    result = " ".join([f"{trial.summary} That was {timesince(trial.changed_at, depth=1)} ago.", *trial.note_lines])
    if trial.state == RecipeTrial.State.PASSED:
        return Finding(Level.OK, subject, f"{result}\n\n{trial.output}")
    remedy = f"Mend them, and try again with {check}."
    if (mended := recipe_checks.latest(project, by_agent=True)) and mended.state == RecipeTrial.State.PASSED:
        remedy = f"An agent's recipe passes. Accept it with `forgeweb project check {project} --accept`."
    return Finding(Level.ERROR, subject, f"{result} {remedy}\n\n{trial.output}")


def _hosted(project: Project, host: Host, tip: str) -> Iterator[Finding]:
    missing = project.ready_label.casefold() not in map(str.casefold, host.labels())
    problem = f"There is no label {project.ready_label}. `serve` creates it, or create it yourself."
    yield _finding(f"{project} labels", problem if missing else "", f"{project.ready_label} exists.", Level.WARNING)
    uses_it = project.ci == Project.CISource.HOST
    unseen = why_pulls_get_no_ci(project, tip, host.merged_pulls(project.base)) if uses_it else ""
    problem = unseen and f"{unseen} Each would wait, and then need you. Add CI, or set ci=gates."
    yield _finding(f"{project} CI", problem, f"ci={project.ci}.", Level.WARNING)

    protection = host.protection(project.base)
    if not protection.protected:
        problem = f"{project.base} is not protected. Protect it: require its checks, and an up-to-date branch."
    elif protection.token_can_bypass:
        problem = (
            f"The token could bypass the protection of {project.base}. Apply it to admins too, or use another user."
        )
    elif protection.up_to_date is False:
        problem = f"A push to {project.base} can race a merge. Require an up-to-date branch."
    else:
        problem = ""
    yield _finding(f"{project} protection", problem, f"{project.base} is protected.", Level.WARNING)
