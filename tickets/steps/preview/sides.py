"""Photographs one side of a preview on a clean checkout. The base's pictures are kept for the next preview."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from agents.gates.runner import Failure
from agents.preview import session
from agents.preview.session import Plan, Take
from agents.preview.shots import VIEWPORTS, Image, Shot
from agents.process import Stopped
from agents.secrets.detection import scrub
from tickets.core.text import one_line
from tickets.models import BaseShot, Picture
from tickets.runtime import paths
from tickets.runtime.context import StepContext
from tickets.steps.gates import commands
from tickets.steps.preview.script import Script

BASE_KEPT_FOR = timedelta(hours=12)


@dataclass(frozen=True)
class Base:
    clock: datetime
    shots: Mapping[str, BaseShot] = field(default_factory=dict)  # by `Shot.key`
    failure: Failure | None = None
    is_reused: bool = False


def of_base(context: StepContext, fork: str, wanted: Sequence[str], script: Script, *, afresh: bool = False) -> Base:
    """Pictures are used again on the day on which they were taken, since a page may show the date."""
    basis, now = _basis(context, fork, script), timezone.now()
    since = max(now - BASE_KEPT_FOR, timezone.localtime(now).replace(hour=0, minute=0, second=0))
    stored = context.project.base_shots.filter(basis=basis)
    kept = [] if afresh else list(stored.filter(taken_at__gt=since).select_related("exact", "picture"))
    clock = kept[0].taken_at if kept else now.replace(microsecond=0)
    widths = Counter(shot.path for shot in kept)
    missing = [path for path in wanted if widths[path] < len(VIEWPORTS)]
    take = photograph(context, fork, missing, script, clock) if missing else Take()
    new = [_base_shot(context, shot, take, basis, clock) for shot in take.shots]
    with context.writing():
        stored.exclude(taken_at=clock).delete()
        for shot in (shot for shot in new if 0 < shot.status < 500):  # a failure may be a passing one
            if not stored.filter(path=shot.path, viewport=shot.viewport).exists():
                Picture.keep(shot.exact, shot.picture)
                shot.save()
    return Base(clock, {str(shot): shot for shot in [*kept, *new]}, take.failure, is_reused=bool(kept))


def photograph(
    context: StepContext,
    commit: str,
    wanted: Sequence[str],
    script: Script,
    clock: datetime,
    earlier: Mapping[str, bytes] | None = None,
) -> Take:
    project, clone = context.project, context.clone
    chromium = session.find_chromium(settings.FORGE_CHROMIUM_BIN)
    if not chromium:
        raise FileNotFoundError(session.chromium_problem(settings.FORGE_CHROMIUM_BIN))
    scripts = [path for path, _ in script.files]
    tree = clone.graft(commit, clone.tip(project.base), scripts) if scripts else ""
    with context.checkout_for_gates(commit, tree) as (sandbox, _):
        if failure := commands.first_failure(context, [project.setup], sandbox):
            return Take(failure=failure)
        with commands.services(context, sandbox) as services:
            if death := services.first_death():
                return Take(failure=death)
            first = int(sandbox.env["FORGE_PORT"])
            port = first + paths.PORTS_PER_SLOT - 1 if first in services.ports() else first
            plan = Plan(
                command=project.preview_command,
                port=port,
                paths=wanted,
                chromium=chromium,
                clock=clock.timestamp(),
                seconds=project.gate_timeout_seconds,
                script=script.command,
                page_script=script.page_source,
                earlier=earlier or {},
            )
            try:
                return session.photograph(plan, sandbox, sandbox.home.with_name("camera"), context.should_stop)
            except Stopped:
                raise context.stopped() from None


def picture_of(image: Image | None, take: Take) -> Picture | None:
    return Picture.of(take.files[image.file]) if image else None


def problems_of(shot: Shot) -> list[str]:
    return [one_line(scrub(problem), 300) for problem in shot.problems]


def _base_shot(context: StepContext, shot: Shot, take: Take, basis: str, clock: datetime) -> BaseShot:
    return BaseShot(
        project=context.project,
        basis=basis,
        path=shot.path,
        viewport=shot.viewport,
        status=shot.status,
        problems="\n".join(problems_of(shot)),
        exact=picture_of(shot.exact, take),
        picture=picture_of(shot.picture, take),
        taken_at=clock,
    )


def _basis(context: StepContext, fork: str, script: Script) -> str:
    """Each machine has its own fonts and its own Chromium."""
    project, chromium = context.project, session.find_chromium(settings.FORGE_CHROMIUM_BIN)
    machine = (settings.FORGE_WORKER, chromium, chromium and chromium.stat().st_mtime)
    facts = (context.clone.tree_of(fork), project.preflight_fingerprint, project.preview_command, script, machine)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
