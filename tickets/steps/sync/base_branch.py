"""Notices that the base branch itself is red, so that nothing merges onto it and no ticket pays for it."""

from collections.abc import Collection, Iterable

from django.db.models import Q
from django.utils import timezone

from tickets.changes import host_checks
from tickets.core.checks import CI, FIRST_CHECK_WITHIN, Check, combine
from tickets.core.lifecycle import UNDER_REVIEW, Status
from tickets.core.steps import Step
from tickets.models import Pause, Project, PullRequest
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import pauses


def failed_names(checks: Iterable[Check]) -> set[str]:
    return {check.job_name for check in checks if check.state is CI.RED}


def follow(context: StepContext) -> None:
    """Reads the base's CI at each poll after a merge, and while it is red. An idle project costs no request."""
    project = context.project
    broken = project.pauses.filter(cause=Pause.Cause.BROKEN_BASE)
    if broken.exists() and context.fetch()[0] != project.gates_failed_on:
        with context.writing():
            lift_hold_on_new_work(project, f"{project.base} has moved, so its gates get another try.")
    elif broken.exists():
        with context.writing():  # only a ticket that keeps trying can tell when an outage is over
            waiting = project.tickets.filter(Q(awaits_base=True) | Q(base_waits__gt=0), taken_over=False)
            if not waiting.filter(status__in=(Status.READY, Status.IN_PROGRESS)).exists():
                lift_hold_on_new_work(project, f"No ticket waits for {project.base} any more.")
    if project.ci == Project.CISource.GATES or project.base_failed_gates:
        # Only a pull request's own check runs the gates, so without one the base gets the benefit of the doubt.
        if project.base_failures and (context.fetch()[0] != project.base_checked or not _is_being_retried(project)):
            record(context, "", set())
    elif project.base_failures or (project.watch_base_until and project.watch_base_until > timezone.now()):
        checks = look(context, _last_merge(project) or context.fetch()[0])
        recent = project.pulls.filter(merged_at__gt=timezone.now() - FIRST_CHECK_WITHIN)
        if combine(checks, ()) is not CI.PENDING or not (checks or recent.exists()):
            unchanged = Project.objects.filter(pk=project.pk, watch_base_until=project.watch_base_until)
            unchanged.update(watch_base_until=None)


def _is_being_retried(project: Project) -> bool:
    excused = project.pulls.filter(state="open", ci_excused=True, ticket__status__in=UNDER_REVIEW)
    return project.jobs.filter(step=Step.CHECK).exists() or excused.exists()


def _last_merge(project: Project) -> str:
    """Forge's last merge stands for the tip, to spare a fetch, but anybody's push may mend a red base."""
    merges = project.pulls.filter(state="merged", base=project.base).order_by("-merged_at")
    return "" if project.base_failures else merges.values_list("merge_sha", flat=True).first() or ""


def look(context: StepContext, tip: str) -> list[Check]:
    """While a newer tip is still being built, the base stays as it was."""
    checks = _checks(context, tip, lines(context.project.base_failures))
    # A hold also ends when its checks no longer count, though no other check is there to pass.
    is_waived = not checks and _is_waived(context.project, tip)
    if is_waived or combine(checks, ()) is not CI.PENDING:
        record(context, tip, failed_names(checks))
    return checks


def _checks(context: StepContext, commit: str, failed_before: Collection[str] = ()) -> list[Check]:
    return host_checks.on_branch(context.project, context.host, context.project.base, commit, failed_before)


def _is_waived(project: Project, tip: str) -> bool:
    failed, demands = lines(project.base_failures), host_checks.demands_of_project(project)
    is_advisory = all(demands.is_advisory(Check(name, CI.RED)) for name in failed)
    return bool(failed) and (is_advisory or (tip == project.base_checked and not project.base_failed_gates))


def excuses(context: StepContext, failed: set[str]) -> bool | None:
    """Whether each check also fails on the base, now or when the pull request left it. None until that is known."""
    if context.pull.base != context.project.base:
        return False
    tip, fork = context.fetch(base=context.pull.base)[0], context.pull.fork
    on_tip = look(context, tip)
    on_fork = on_tip if fork == tip or failed <= failed_names(on_tip) else _checks(context, fork)
    unexplained = failed - failed_names([*on_tip, *on_fork])
    running = {check.job_name for check in on_fork if check.is_running}
    return None if unexplained and unexplained <= running else not unexplained


def hold_new_work(context: StepContext, tip: str, gate: str, cause: str = "") -> None:
    """Call it inside `writing()`. `cause` is empty, or sentences with a space before them."""
    Project.objects.filter(pk=context.project.pk).update(gates_failed_on=tip)
    project = context.project
    reason = (
        f"New work in {project} is held: `{gate}` fails on {project.base} at {tip[:8]}.{cause} "
        "If something that it needs is down, Forge goes on by itself. "
        "If not, fix it, undo a merge, or mark a ticket as the fix."
    )
    pauses.pause(Pause.Cause.BROKEN_BASE, reason, project)


def lift_hold_on_new_work(project: Project, why: str) -> None:
    pauses.lift(project.pauses.filter(cause=Pause.Cause.BROKEN_BASE), why)
    project.tickets.filter(Q(awaits_base=True) | Q(base_waits__gt=0)).update(not_before=None)


def record(context: StepContext, tip: str, failed: set[str], *, by_gates: bool = False) -> None:
    with context.writing():
        project = Project.objects.get(pk=context.project.pk)
        is_known = (tip, failed) == (project.base_checked, set(lines(project.base_failures)))
        if is_known or (failed and tip == project.base_overruled):
            return
        project.base_checked, project.base_failures = tip, "\n".join(sorted(failed))
        project.base_failed_gates = by_gates
        project.save(update_fields=["base_checked", "base_failures", "base_failed_gates"])
        if failed:
            pauses.pause(Pause.Cause.RED_BASE, _reason(context, f"Merges in {project} are held", tip, failed), project)
        else:
            pauses.lift(project.pauses.filter(cause=Pause.Cause.RED_BASE), f"{project.base} is no longer red.")


def _reason(context: StepContext, effect: str, tip: str, failed: set[str]) -> str:
    project = context.project
    last = project.pulls.filter(state="merged", base=project.base).order_by("-merged_at").first()
    return (
        f"{effect}: {', '.join(sorted(failed))} fails on {project.base} at {tip[:8]}. "
        f"{_suspect(last, tip)}Fix it, undo a merge, or mark a ticket as the fix."
    )


def _suspect(last: PullRequest | None, tip: str) -> str:
    if not last:
        return ""
    when = "came just before" if last.merge_sha == tip else "was Forge's last; somebody has pushed since"
    return f"The merge of {last.ticket.name} ({last.title}) {when}. "
