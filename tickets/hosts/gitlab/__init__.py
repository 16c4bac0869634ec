"""GitLab: gitlab.com and self-managed."""

from tickets.hosts.gitlab.host import GitLab

__all__ = ["GitLab"]
