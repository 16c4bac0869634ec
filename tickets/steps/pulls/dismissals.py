"""Says so when Forge's own update of a pull request has dismissed people's approvals on the host."""

from tickets.models import Event, PullRequest
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import outbox, transitions


def note_before_update(context: StepContext, commit: str) -> None:
    approvals = context.host.approvals(context.pull.number)
    if approvals or context.pull.approvers:
        with context.writing():
            standing = [login for login, stands in approvals.items() if stands]
            context.pull.approvers = "\n".join([*standing, *_newly_dismissed(context.pull, approvals)])
            context.pull.approvers_for = commit


def report_dismissals(context: StepContext) -> str:
    """Tells of each dismissal once, and returns a sentence on all that stand.

    Call it when the host waits for a person, since only that shows that the approval is needed.
    """
    if not (context.pull.approvers or context.pull.dismissed_approvers):
        return ""
    approvals = context.host.approvals(context.pull.number)
    with context.writing():
        pull = context.pull
        new = _newly_dismissed(pull, approvals)
        awaited = [login for login in lines(pull.dismissed_approvers) if approvals.get(login) is False]
        awaited = list(dict.fromkeys([*awaited, *new]))
        pull.approvers = "\n".join(login for login in lines(pull.approvers) if login not in new)
        pull.dismissed_approvers = "\n".join(awaited)
        text = f"Forge's update dismissed the approval of {' and '.join(awaited)}, who must approve again."
        if new:
            transitions.record(context.ticket, text, kind=Event.Kind.TROUBLE)
            outbox.comment_on_pull(pull, text)
    return text if awaited else ""


def _newly_dismissed(pull: PullRequest, approvals: dict[str, bool]) -> list[str]:
    """After anybody else's push, a dismissal is that push's doing."""
    approvers = lines(pull.approvers) if pull.approvers_for == pull.head else []
    return [login for login in approvers if approvals.get(login) is False]
