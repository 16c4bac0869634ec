"""An approval on the host, by one of the project's `approvers`, is the owner's. Each counts once."""

from tickets.core.lifecycle import UNDER_REVIEW, Status
from tickets.hosts.base import Approval
from tickets.models import PullRequest
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import outbox, transitions


def read(context: StepContext) -> list[Approval] | None:
    """None where they could change nothing. Read the comments afterwards, so that none from before is missed."""
    status = context.ticket.status
    is_watched = context.project.approvers or context.pull.approved_by
    matters = status == Status.AWAITING_APPROVAL or (is_watched and status in UNDER_REVIEW)
    return context.host.standing_approvals(context.pull.number) if matters else None


def follow(context: StepContext, standing: list[Approval]) -> None:
    """Call it inside `writing()`."""
    pull, ticket, is_approver = context.pull, context.ticket, context.project.lists_approver
    if pull.approved_by and pull.approved_by not in [approval.author for approval in standing]:
        if pull.approval_stood:  # if not, Forge's own update has dismissed it
            transitions.record(ticket, "Their approval on the host no longer stands.", pull.approved_by)
            pull.approved_content = ""
        pull.approved_by = ""
    present = [approval for approval in standing if approval.head in (pull.content, pull.head)]
    pull.other_approvers = "\n".join(approval.author for approval in present if not is_approver(approval.author))
    for approval in _new(context, present):
        pull.approvals_used += f"{approval.id}\n"
        if why := _why_it_cannot_count(pull, approval):
            transitions.record(ticket, f"Their approval on the host does not count: {why}.", approval.author)
            outbox.comment_on_pull(pull, f"Forge cannot count {approval.author}'s approval: {why}. Approve it again.")
        elif pull.approved_content != pull.content:
            transitions.approve(ticket, pull, approval.author, where=" on the host")
            pull.approved_by = approval.author
    pull.approval_stood, pull.approvals_are_stale = bool(pull.approved_by), False


def _new(context: StepContext, approvals: list[Approval]) -> list[Approval]:
    used = lines(context.pull.approvals_used)
    return [found for found in approvals if found.id not in used and context.project.lists_approver(found.author)]


def _why_it_cannot_count(pull: PullRequest, approval: Approval) -> str:
    """A host's times are in whole seconds, so a comment of the same second may be the later one."""
    if pull.approvals_are_stale:
        return "the change, its text or its checks may have been different then"
    if pull.addressed_at:
        return "the developer has yet to reply to a comment"
    since = pull.unseen_comments().filter(created_at__gte=approval.at).exclude(host_id="")
    later = since.exclude(host_id=f"pull-{pull.number}-{approval.comment_id}").first()
    return f"{later.author} has commented since" if later else ""
