"""Whose words count."""

from functools import cache

from tickets.hosts.base import Host
from tickets.models import Project
from tickets.models.fields import lines


def refusal_of(stranger: str) -> str:
    return f"Only you can start it: {stranger} has no write access that Forge can see, and is not in trusted_users."


class Trust:
    """Made for one step, so that a right that is withdrawn is not remembered."""

    def __init__(self, project: Project, host: Host) -> None:
        self.host = host
        self.listed = {login.casefold() for login in lines(project.trusted_users)}
        self.can_write = cache(host.can_write)

    def __contains__(self, login: str) -> bool:
        return bool(login) and (login.casefold() in self.listed or self.can_write(login))
