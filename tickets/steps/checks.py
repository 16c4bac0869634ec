"""Setup and the gates: in a worktree, on the untouched base, and in place of CI."""

from collections.abc import Sequence

from agents.gates import Failure, run_commands
from agents.process import Stopped
from agents.sandbox import Sandbox
from tickets import pauses
from tickets.core.checks import CI
from tickets.core.text import visible
from tickets.models import Pause, Project
from tickets.steps.assignment import Assignment


def first_failure(work: Assignment, commands: Sequence[str], sandbox: Sandbox) -> Failure | None:
    seconds = work.project.gate_timeout_seconds
    try:
        return run_commands(list(filter(None, commands)), sandbox, seconds=seconds, should_stop=work.should_stop)
    except Stopped:
        raise work.stopped() from None


def report(failure: Failure) -> str:
    return visible(f"`{failure.command}` {'timed out' if failure.timed_out else 'failed'}.\n\n{failure.output}")


def _on_clean_checkout(work: Assignment, commit: str) -> Failure | None:
    with work.checkout(commit, writable=True) as sandbox:
        return first_failure(work, [work.project.setup, *work.project.gate_commands], sandbox)


def preflight(work: Assignment) -> None:
    """Gates that fail before any change would spend every ticket's budget."""
    project = work.project
    failure = _on_clean_checkout(work, work.fetch()[0])
    with work.writing():
        if Project.objects.get(pk=project.pk).preflight_fingerprint != project.preflight_fingerprint:
            return  # the settings have changed again
        if failure:
            reason = (
                f"{project} is paused: the preflight failed on the untouched {project.base}. "
                f"Fix the branch and resume, or change the settings. {report(failure)}"
            )
            pauses.pause(Pause.Cause.PREFLIGHT, reason, project)
        else:
            Project.objects.filter(pk=project.pk).update(preflighted=project.preflight_fingerprint)


def check_head(work: Assignment) -> None:
    """With `ci=gates`, this is CI."""
    head = work.pull.head
    failure = _on_clean_checkout(work, head)
    with work.writing():
        if work.pull.head == head:
            work.pull.ci = CI.RED if failure else CI.GREEN
            work.pull.ci_summary = f"{failure.command} failed" if failure else "the gates passed on a clean checkout"
            work.pull.ci_report = report(failure) if failure else ""
