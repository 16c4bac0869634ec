"""The one check before every landing, for every kind of pull request.

It holds the change that would really land to what was judged: under today's settings, the ticket's present text, and
all that trusted people have said. What it finds is stored on the rows, and the merge policy decides from those.
"""

from tickets.changes import vetting
from tickets.core.lifecycle import Cause, Status
from tickets.core.merge_policy import may_merge
from tickets.runtime.context import Blocked, StepContext
from tickets.state import comments, intake, transitions
from tickets.state.trust import Trust
from tickets.steps.gates import proof
from tickets.steps.pulls import holds


def check(context: StepContext, base: str) -> None:
    """The head is on `base`, the base's tip. Call `is_cleared` next, and then the host at once."""
    examine_change(context, base, context.pull.head)
    read_issue_and_comments(context)


def is_cleared(context: StepContext) -> bool:
    pull = context.ticket.pulls.get(pk=context.pull.pk)  # with the project as it is now
    return context.ticket.status == Status.IN_REVIEW and pull.is_open and not pull.enqueued and may_merge(pull.facts())


def examine_change(context: StepContext, base: str, head: str) -> None:
    change = context.read_change(base, head)
    if not (change.files or context.pull.keeps_history):
        raise Blocked(Cause.MERGE, f"Its pull request no longer changes anything on {context.pull.base}. Close it.")
    lacks_proof = context.pull.policy.has_agent and proof.is_lacking(context)
    with context.writing():
        vetting.vet(context.pull, change)
        if lacks_proof:
            context.pull.reviewed_content = ""  # the review step runs the proof, and arms the repair


def read_issue_and_comments(context: StepContext) -> None:
    """Comments are read last, to leave the least time for one to be missed."""
    trust, seen = Trust(context.project, context.host), context.host.pull(context.pull.number)
    issue = context.host.issue(context.ticket.number) if context.ticket.is_issue else None
    is_edited = issue is not None and intake.text_digest(issue) != context.ticket.text_digest
    author_trusted = issue is not None and is_edited and issue.author in trust
    with context.writing():
        holds.record(context, seen, issue.labels if issue else ())
        if issue and context.pull.policy.has_agent and not issue.is_open:
            transitions.close(context.ticket, "Its issue was closed.")
    if issue and is_edited:
        with context.writing():
            intake.follow_text(context.ticket, issue, author_trusted=author_trusted)
    comments.read(trust, context.ticket, context.pull)
