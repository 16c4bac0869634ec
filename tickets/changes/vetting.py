"""Says, by rules, why the owner must decide on a change. It runs for each new head, and again before the landing."""

from collections.abc import Iterator
from typing import assert_never

from tickets.changes.reading import Change
from tickets.core import updates
from tickets.core.kinds import Reviewer, Vetting
from tickets.core.review_diff import for_reviewer
from tickets.models import Project, PullRequest
from tickets.models.fields import lines
from tickets.state import outbox

MOST_REASONS = 10


def vet(pull: PullRequest, change: Change) -> None:
    """Call it inside `locked()`, and save the pull request."""
    policy, project = pull.policy, pull.project
    reasons = list(dict.fromkeys(_reasons(pull, change)))
    more = f" And {len(reasons) - MOST_REASONS} more." if len(reasons) > MOST_REASONS else ""
    pull.owner_reason = f"It needs you. {' '.join(reasons[:MOST_REASONS])}{more}" if reasons else ""
    if change.scan == PullRequest.Scan.FOUND != pull.scan:
        pull.approved_content = ""  # whoever approved it did not know of the credential
    pull.scan = change.scan
    if policy.reviewer is Reviewer.RULES:
        pull.reviewed_content = pull.content
    if policy.is_forges_own:
        outbox.describe(pull)
    is_automatic = policy.approved_by_promote_when and project.promote_when == Project.PromoteWhen.MERGE
    if is_automatic and not pull.is_disputed:
        pull.approved_content = pull.content


def _reasons(pull: PullRequest, change: Change) -> Iterator[str]:
    yield from (f"It holds what looks like a credential: {place}." for place in change.leaks)
    for rules in pull.policy.vetting:
        match rules:
            case Vetting.REVIEW_GAPS:
                yield from _doubts_about_review(pull, change)
            case Vetting.FILES:
                yield from change.concerns
            case Vetting.DEPENDENCY_UPDATE:
                yield from _doubts_about_update(pull, change)
            case Vetting.RELEASE_NOTES:
                yield from updates.doubts_about_release(change.files, pull.title)
            case _:
                assert_never(rules)


def _doubts_about_update(pull: PullRequest, change: Change) -> Iterator[str]:
    project, bot = pull.project, pull.ticket.author
    yield from updates.doubts_about_update(change.files, pull.title, pull.description)
    if not project.lists_bot(bot):
        yield f"{bot} is no longer in dependency_bots."
    if pull.base != project.base:
        yield f"It goes into {pull.base}, not {project.base}."


def _doubts_about_review(pull: PullRequest, change: Change) -> Iterator[str]:
    """What the reviewer's verdict does not settle."""
    ticket, least, diff = pull.ticket, pull.project.min_coverage, for_reviewer(change.files)
    if not diff.is_reviewable:
        yield "The diff is too large for the reviewer to see whole, so no model judges it."
    yield from diff.doubts
    for path in lines(ticket.unresolved):
        yield f"Git could not merge {path} with the base as it now is. See that the right side was kept."
    if ticket.coverage is not None and ticket.coverage < least:
        yield f"The tests run {ticket.coverage:.0f}% of the new lines, under min_coverage ({least:g}%)."
