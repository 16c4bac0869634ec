"""Says so when Forge's own update of a pull request has dismissed people's approvals on the host."""

from tickets.models import Event
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import outbox, transitions


def note_before_update(context: StepContext, commit: str) -> None:
    approvals = context.host.approvals(context.pull.number)
    if not (approvals or context.pull.approvers):
        return
    with context.writing():
        _record(context, approvals)
        context.pull.approvers = "\n".join(login for login, stands in approvals.items() if stands)
        context.pull.approvers_for = commit


def follow(context: StepContext) -> None:
    """A host can take half a minute to dismiss an approval, so this is asked at each full look."""
    pull = context.pull
    if pull.dismissed_approvers or (pull.approvers and pull.approvers_for == pull.head):
        approvals = context.host.approvals(pull.number)
        with context.writing():
            _record(context, approvals)


def explanation(context: StepContext) -> str:
    names = " and ".join(lines(context.pull.dismissed_approvers))
    return names and f"Forge's update dismissed the approval of {names}, who must approve again"


def _record(context: StepContext, approvals: dict[str, bool]) -> None:
    pull = context.pull
    dismissed = [login for login, stands in approvals.items() if not stands]
    new = [login for login in lines(pull.approvers) if login in dismissed and pull.approvers_for == pull.head]
    still = [login for login in lines(pull.dismissed_approvers) if login in dismissed]
    pull.approvers = "\n".join(login for login in lines(pull.approvers) if login not in new)
    pull.dismissed_approvers = "\n".join([*still, *new])
    if new:
        text = f"{explanation(context)} on {context.host.label}."
        transitions.record(context.ticket, text, kind=Event.Kind.TROUBLE)
        outbox.comment_on_pull(pull, text)
