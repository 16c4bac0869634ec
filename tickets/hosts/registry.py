"""The hosts that Forge knows."""

from functools import lru_cache

from agents.secrets.redaction import remember_secret
from tickets.hosts.base import Host
from tickets.hosts.gitea import Gitea
from tickets.hosts.github import GitHub
from tickets.hosts.gitlab import GitLab
from tickets.hosts.local import Local
from tickets.models import Project

HOSTS: dict[str, type[Host]] = {"local": Local, "gitea": Gitea, "github": GitHub, "gitlab": GitLab}
WELL_KNOWN = {
    "github.com": "github",
    "ssh.github.com": "github",
    "gitlab.com": "gitlab",
    "altssh.gitlab.com": "gitlab",
    "gitea.com": "gitea",
    "codeberg.org": "gitea",
}


def host_of(project: Project) -> Host:
    return _connect(project.host, project.source, project.token, project.signing_key)


@lru_cache(maxsize=64)
def _connect(kind: str, source: str, token: str, signing_key: str) -> Host:
    """One object for each repository in a process, so that its connections are reused."""
    host = HOSTS[kind](source, token)
    host.signing_key = signing_key
    remember_secret(token)
    remember_secret(host.git_authorization.rpartition(" ")[2])
    return host
