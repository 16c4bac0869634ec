"""Finds the ticket that the owner names."""

from tickets.errors import Unknown
from tickets.models import Project, Ticket
from tickets.owner import actions


def find_ticket(project: Project, key: str, *, asks_host: bool = False) -> Ticket:
    """`key` is such as 12 or pr12. With `asks_host`, it may be an issue that no sync has read yet."""
    # On GitHub and Gitea, no issue has a pull request's number, so a bare one names either.
    for wanted in (key, f"pr{key.removeprefix('pr')}") if project.host in ("github", "gitea") else (key,):
        if ticket := project.tickets.filter(Ticket.with_key(wanted)).first():
            return ticket
    if asks_host and key.isdecimal():
        return actions.fetch_ticket(project, int(key))
    raise Unknown(f"{project} has no ticket {key}. `forgeweb status` lists those that `serve` has read.")
