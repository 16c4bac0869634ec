"""Fetches the images and files that a ticket, its trusted comments and its linked issues show. Each is fetched once."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from tickets.briefing.related import Related
from tickets.hosts.base import BadToken, Host, HostError, TooLarge, Unavailable
from tickets.models import Event, Ticket, locked
from tickets.state import attachments, transitions

MOST_NAMED = 200  # those past the limit of files are not fetched, only named
TRIES_IN_AN_OUTAGE = 4  # of the step. Then the agent starts without the file, and the next run asks again


def fetch(host: Host, ticket: Ticket, related: Sequence[Related]) -> None:
    """A file that was left out is asked for again, since a token or a limit may have changed."""
    linked = dict(_linked(host, ticket, related))
    ticket.attachments.exclude(address__in=["", *linked]).delete()  # its link was edited away
    settled = set(ticket.attachments.filter(problem__in=("", attachments.TOO_LARGE)).values_list("address", flat=True))
    for address, origin in list(linked.items())[:MOST_NAMED]:
        if address not in settled:
            _fetch_one(host, ticket, address, origin)


def _linked(host: Host, ticket: Ticket, related: Sequence[Related]) -> Iterator[tuple[str, str]]:
    comments = [(note.text, f"a comment by {note.author}") for note in ticket.notes_by_people()]
    for text, origin in [(ticket.body, "the ticket"), *comments, *((other.text, other.name) for other in related)]:
        yield from ((address, origin) for address in links_in(host, ticket, text))


def links_in(host: Host, ticket: Ticket, text: str) -> Iterator[str]:
    for word in re.findall(r"""[^\s"'<>()\[\]]{20,2000}""", text):
        if host.is_attachment(address := word.rstrip(".,;:!?*"), ticket.url):
            yield address


def _fetch_one(host: Host, ticket: Ticket, address: str, origin: str) -> None:
    file, problem = None, attachments.why_no_room(ticket, [0])
    try:
        file = None if problem else host.attachment(address, attachments.LARGEST_FILE)
    except TooLarge:
        problem = attachments.TOO_LARGE
    except Unavailable as error:
        if ticket.failures < TRIES_IN_AN_OUTAGE:
            raise
        problem = f"its host did not answer ({error})"
    except BadToken:
        raise
    except HostError as error:
        problem = f"its host did not give it ({error})"
    with locked():
        is_news = not ticket.attachments.filter(address=address).delete()[0]
        if file and not (problem := attachments.why_no_room(ticket, [len(file.content)])):
            attachments.keep(ticket, file, origin, address)
            return
        name = attachments.file_name(file.name if file else _label(ticket, address))
        ticket.attachments.create(name=name, address=address, origin=origin, problem=problem)
        if is_news:
            transitions.record(ticket, f"The agent does not get {name}, as {problem}.", kind=Event.Kind.TROUBLE)


def _label(ticket: Ticket, address: str) -> str:
    """Some addresses end in a number, and only the link's text has the name."""
    said = "\n".join([ticket.body, *ticket.notes.values_list("text", flat=True)])
    link = re.search(rf"\[([^][\n]{{1,200}})\]\(<?{re.escape(address)}", said)
    last = unquote(address.rpartition("/")[2])
    return link[1] if link and "." not in last else last
