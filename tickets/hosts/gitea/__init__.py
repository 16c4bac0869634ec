"""Gitea."""

from tickets.hosts.gitea.host import Gitea

__all__ = ["Gitea"]
