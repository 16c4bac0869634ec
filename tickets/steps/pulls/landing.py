"""The one check before every landing, for every kind of pull request.

It holds the change that would really land to what was judged: under today's settings, the ticket's present text, and
all that trusted people have said. What it finds is stored on the rows, and the merge policy decides from those.
"""

from tickets.changes import vetting
from tickets.core.lifecycle import Cause, Status
from tickets.core.merge_policy import may_merge
from tickets.runtime.context import Assignment, Blocked
from tickets.state import comments, intake, transitions
from tickets.state.trust import Trust
from tickets.steps.gates import proof
from tickets.steps.pulls import holds


def check(work: Assignment, base: str) -> None:
    """The head is on `base`, the base's tip. Call `is_cleared` next, and then the host at once."""
    _examine_change(work, base)
    _hear_people(work)


def is_cleared(work: Assignment) -> bool:
    pull = work.ticket.pulls.get(pk=work.pull.pk)  # with the project as it is now
    return work.ticket.status == Status.IN_REVIEW and pull.is_open and not pull.enqueued and may_merge(pull.facts())


def _examine_change(work: Assignment, base: str) -> None:
    change = work.read_change(base, work.pull.head)
    if not (change.files or work.pull.keeps_history):
        raise Blocked(Cause.MERGE, f"Its pull request no longer changes anything on {work.pull.base}. Close it.")
    lacks_proof = work.pull.is_developed and proof.is_lacking(work)
    with work.writing():
        vetting.vet(work.pull, change)
        if lacks_proof:
            work.pull.reviewed_content = ""  # the review step runs the proof, and arms the repair


def _hear_people(work: Assignment) -> None:
    """Comments are read last, to leave the least time for one to be missed."""
    trust, seen = Trust(work.project, work.host), work.host.pull(work.pull.number)
    issue = work.host.issue(work.ticket.number) if work.ticket.is_issue else None
    is_edited = issue is not None and intake.text_digest(issue) != work.ticket.text_digest
    author_trusted = issue is not None and is_edited and issue.author in trust
    with work.writing():
        holds.record(work, seen, issue.labels if issue else ())
        if issue and work.pull.is_developed and not issue.is_open:
            transitions.close(work.ticket, "Its issue was closed.")
    if issue and is_edited:
        with work.writing():
            intake.follow_text(work.ticket, issue, author_trusted=author_trusted)
    comments.read(trust, work.ticket, work.pull)
