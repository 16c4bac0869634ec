"""The one comment on a pull request that has the reviewer's verdict."""

from django.utils.crypto import salted_hmac

from tickets.core.markers import MARKER
from tickets.models import HostWrite, PullRequest, Review
from tickets.state import outbox

MOST_EARLIER = 5
TOO_LARGE = "**Forge's reviewer cannot judge {}.** Its diff is too large to be seen whole."


def announce(pull: PullRequest) -> None:
    outbox.request(HostWrite.Kind.VERDICT, pull.ticket, pull)


def marker_of(pull: PullRequest) -> str:
    """Nobody can write it before Forge has."""
    return f"{MARKER}verdict {salted_hmac('verdict', f'{pull.url} {pull.number}').hexdigest()[:16]} -->"


def text_of(pull: PullRequest) -> str:
    """It is made when it is sent, so that a write that was put off cannot bring back an older verdict."""
    reviews = list(pull.reviews.all())
    if not reviews or (pull.is_reviewed and reviews[0].content != pull.content):
        parts, earlier = [TOO_LARGE.format(pull.content[:8])], reviews
    else:
        parts, earlier = _verdict(reviews[0]), reviews[1:]
    rejections = [review for review in earlier if review.findings][:MOST_EARLIER]
    parts += [f"Earlier, on {review.content[:8]}:\n\n{review.findings}" for review in rejections]
    return outbox.postable("\n\n".join(filter(None, parts)), outbox.LONGEST_ANSWER)


def _verdict(review: Review) -> list[str]:
    heading = "Changes requested" if review.findings else "Approved"
    criteria = (
        f"- {'✓' if criterion.met else '✗'} {criterion.text}{criterion.evidence and f' ({criterion.evidence})'}"
        for criterion in review.criteria.all()
    )
    return [f"**{heading}** by Forge's reviewer, on {review.content[:8]}.", review.findings, "\n".join(criteria)]
