"""The issues and pull requests that a ticket links to, and what the tickets that it waited for have changed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from django.db.models import Q

from tickets.core.lifecycle import PullState
from tickets.core.order import declared, declared_elsewhere
from tickets.core.references import Mention, mentions
from tickets.core.text import as_seen, one_line, shorten
from tickets.hosts.base import Issue, NotFound, Pull
from tickets.models import PullRequest, Ticket
from tickets.models.fields import lines
from tickets.state import order
from tickets.state.trust import Trust

MOST_LINKED, MOST_LOOKED_UP, MOST_DEPENDENCIES = 5, 10, 10
LONGEST_TEXT, MOST_FILES = 4000, 30


@dataclass(frozen=True)
class Related:
    name: str
    title: str
    text: str


def linked(trust: Trust, ticket: Ticket) -> list[Related]:
    """What these link to in turn is not followed."""
    said = "\n".join([ticket.body, *(note.text for note in ticket.notes_by_people())])
    wanted = mentions(said, ticket.project.source, ticket.url)
    found = filter(None, (_read(trust, ticket, mention) for mention in wanted[:MOST_LOOKED_UP]))
    return list(islice(found, MOST_LINKED))


def _read(trust: Trust, ticket: Ticket, mention: Mention) -> Related | None:
    host, number = trust.host, mention.number
    item: Issue | Pull | None = None
    if not mention.is_pull and not (ticket.is_issue and number == ticket.number):
        with suppress(NotFound):
            item = host.issue(number)
    # Its own pull request has the developer's account, which the reviewer must not see.
    may_be_a_pull = mention.is_pull or (host.numbers_pulls_as_issues and number != ticket.number)
    if not item and may_be_a_pull and not ticket.pulls.filter(number=number).exists():
        with suppress(NotFound):
            item = host.pull(number)
    if not item or item.author not in trust:
        return None
    name = f"{'pull request' if isinstance(item, Pull) else 'issue'} {number}"
    return Related(name, one_line(item.title), shorten(as_seen(item.body), LONGEST_TEXT))


def merged_dependencies(ticket: Ticket) -> list[Related]:
    return [_what_it_changed(ticket, pull) for pull in islice(_merges(ticket), MOST_DEPENDENCIES)]


def _merges(ticket: Ticket) -> Iterator[PullRequest]:
    in_text = [*declared(ticket.body, ticket.issues_url), *declared_elsewhere(ticket.body, ticket.issues_url)]
    for written in dict.fromkeys([*lines(ticket.depends_on), *map(str, in_text)]):
        if other := order.locate(written, ticket.project):
            of_issue = Q(ticket__kind="issue", ticket__number=other.number)
            merges = other.project.pulls.filter(Q(number=other.number) if other.is_pull else of_issue)
            if (last := merges.filter(state=PullState.MERGED).first()) and not last.is_revert:
                yield last


def _what_it_changed(ticket: Ticket, pull: PullRequest) -> Related:
    files = [f"- {file.path}: +{file.added} -{file.removed}" for file in pull.files.defer("patch")[:MOST_FILES]]
    name = pull.ticket.name if pull.project == ticket.project else f"{pull.project}{pull.ticket.name}"
    parts = [f"Merged as {pull.merge_sha}: {pull.title}", shorten(pull.account, LONGEST_TEXT), "\n".join(files)]
    return Related(name, pull.ticket.title, "\n\n".join(filter(None, parts)))
