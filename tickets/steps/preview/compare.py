"""The preview step. Whatever goes wrong in it is noted, and only a change that breaks the app holds the merge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from django.conf import settings

from agents.git.diffs import changed_paths
from agents.git.runner import GitError
from agents.preview import session
from agents.preview.session import Take
from agents.preview.shots import Shot
from agents.process import CannotStart, Stopped
from agents.sandbox import SandboxError
from agents.secrets.detection import scrub
from tickets.core import previews
from tickets.core.evidence import Paths
from tickets.core.text import one_line
from tickets.models import BaseShot, PagePair, Picture
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import transitions
from tickets.steps.gates import commands
from tickets.steps.preview import script, sides
from tickets.steps.preview.sides import Base

MOST_BREAKS = 3


@dataclass(frozen=True)
class Result:
    note: str = ""  # why there are no pictures, or no pictures of the base. A command's output may follow
    breaks: Sequence[str] | None = None  # None if the two sides were not compared
    pairs: Sequence[PagePair] = field(default_factory=list)


def preview(context: StepContext) -> None:
    pull = context.pull
    content, fingerprint = pull.content, pull.preview_fingerprint
    if not pull.is_preview_due:
        return
    try:
        result = _compare(context, pull.fork, pull.head)
    except (SandboxError, CannotStart, OSError, ValueError, GitError, Stopped) as error:
        if isinstance(error, GitError | Stopped) and not context.ticket.failures:
            raise  # it may pass, so the step gets one more try
        result = Result(f"The preview failed: {one_line(scrub(str(error)), 500)}")
    with context.writing():
        if (pull := context.pull).content != content:
            return
        pull.previewed_with, pull.preview_note = fingerprint, result.note
        if result.breaks is not None:
            pull.preview_breaks = " ".join(list(dict.fromkeys(result.breaks))[:MOST_BREAKS])
        if result.breaks:  # whoever approved it early, on the host, did not know
            pull.approved_content, pull.approvals_are_stale = "", True
        pull.pairs.all().delete()
        for pair in result.pairs:
            Picture.keep(pair.before, pair.after, pair.before_excerpt, pair.after_excerpt)
            pair.pull, pair.content = pull, content
            pair.save()
        transitions.record(context.ticket, result.note or f"The preview is ready. {pull.preview.summary}")


def _compare(context: StepContext, fork: str, head: str) -> Result:
    project, clone = context.project, context.clone
    changed, affecting_pages = changed_paths(clone, fork, head), Paths(lines(project.preview_when))
    if project.preview_when and not any(path in affecting_pages for path in changed):
        return Result("There is no preview, as the change has no file of preview_when.", [])
    if problem := session.chromium_problem(settings.FORGE_CHROMIUM_BIN):
        return Result(f"There is no preview. {problem}")
    wanted = list(dict.fromkeys([*project.pages_to_preview, *lines(context.ticket.preview_paths)]))
    prepare = script.read(project, clone, clone.tip(project.base))
    replaced = [path for path, _ in prepare.files if path in changed]

    def both_sides(*, afresh: bool) -> tuple[Result, Base]:
        base = sides.of_base(context, fork, wanted, prepare, afresh=afresh)
        earlier = {key: bytes(shot.exact.content) for key, shot in base.shots.items() if shot.exact}
        change = sides.photograph(context, head, wanted, prepare, base.clock, earlier)
        for shot in change.shots:
            shot.notes += [f"It was taken with the base's {path}." for path in replaced]
        return _result(base, change), base

    result, base = both_sides(afresh=False)
    # Something that both sides need may have gone down since the base was photographed.
    return both_sides(afresh=True)[0] if result.breaks and base.is_reused else result


def _result(base: Base, change: Take) -> Result:
    if change.failure and base.failure:
        return Result(f"The preview failed, on the base too: {commands.report(change.failure)}")
    if change.failure:
        report = commands.report(change.failure)
        breakage = f"The app works on the base, and not with the change: {report.splitlines()[0]}"
        return Result(f"The preview failed with the change: {report}", [breakage])
    found = sorted(_pairs(base, change), key=lambda each: (not each[1], not each[0].is_changed, -each[0].share))
    pairs, breaks = [pair for pair, _ in found], [breakage for _, breakage in found if breakage]
    if base.failure:
        return Result(f"The base could not be photographed: {commands.report(base.failure)}", breaks or None, pairs)
    return Result("", breaks, pairs)


def _pairs(base: Base, change: Take) -> Iterator[tuple[PagePair, str]]:
    """Each with a sentence if the change breaks its page."""
    for shot in change.shots:
        before = base.shots.get(shot.key)
        breakage = previews.breakage(shot.path, before.status, shot.status) if before else ""
        blank = f"{shot.path} is blank with the change, and not on the base." * shot.has_gone_blank
        yield _pair(before, shot, change), breakage or blank


def _pair(before: BaseShot | None, shot: Shot, take: Take) -> PagePair:
    known, had_picture = lines(before.problems) if before else [], bool(before and before.picture)
    problems = [problem for problem in sides.problems_of(shot) if problem not in known]
    notes = [*shot.notes, *["It does not load on either side."] * (not (shot.picture or had_picture))]
    notes += [f"It answers {shot.status} on both sides."] * bool(before and before.status == shot.status >= 400)
    pair = PagePair(path=shot.path, viewport=shot.viewport, has_loaded=bool(shot.picture), problems="\n".join(problems))
    pair.notes = one_line(scrub(" ".join(notes)), 500)
    if before and before.status == shot.status and shot.is_error_page:
        pair.has_loaded = pair.is_changed = False
        return pair
    pair.is_changed = bool(shot.difference) or bool(shot.picture) != had_picture
    if pair.is_changed:
        pair.before, pair.after = before.picture if before else None, sides.picture_of(shot.picture, take)
        pair.width, pair.height = (shot.picture.width, shot.picture.height) if shot.picture else (0, 0)
    if difference := shot.difference:
        pair.share = difference.share
        pair.before_excerpt, pair.after_excerpt = (
            sides.picture_of(i, take) for i in (difference.before, difference.after)
        )
        pair.marks = "".join(
            f"M{left} {top}h{width}v{height}h-{width}z" for left, top, width, height in difference.boxes
        )
    return pair
