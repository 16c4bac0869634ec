"""The client for one repository in GitHub's REST and GraphQL APIs."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from tickets.hosts.address import Address
from tickets.hosts.base import HostError, NotFound, Unavailable
from tickets.hosts.http import LONGEST_MESSAGE, Api
from tickets.hosts.pacing import RequestMeter

PAGE = {"per_page": 100}
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


class GraphQLError(HostError):
    def __init__(self, kind: str, words: str) -> None:
        super().__init__(f"GitHub refused a query ({words}). Check the token's scopes and rights.")
        self.kind, self.words = kind, words


class Answer(NamedTuple):
    data: Any
    asked_at: datetime


def endpoints(origin: str) -> tuple[str, str]:
    """The URLs of REST and of GraphQL."""
    name = origin.partition("://")[2]
    if name == "github.com" or name.endswith(".ghe.com"):
        return f"https://api.{name}", f"https://api.{name}/graphql"
    return f"{origin}/api/v3", f"{origin}/api/graphql"


def login_of(user: Any) -> str:
    """The user's login. An app's always ends in [bot], so that it cannot pass for a person of that name."""
    login = str((user or {}).get("login", ""))
    is_app = login and "Bot" in (user.get("type"), user.get("__typename"))
    return f"{login.removesuffix('[bot]')}[bot]" if is_app else login


class Client(Api):
    def __init__(self, address: Address, token: str, meter: RequestMeter | None = None) -> None:
        rest, self._graphql_url = endpoints(address.origin)
        super().__init__("GitHub", rest, token, headers=HEADERS, etags=True, meter=meter)
        self.address = address
        self.token_is_fine_grained = token.startswith("github_pat_")
        self.owner, self.name = address.path
        self.repo = f"/repos/{self.owner}/{self.name}"

    def details(self) -> dict[str, Any]:
        reply = self.request("GET", self.repo, allow=[404])
        if reply.status == 404:
            raise HostError(
                f"GitHub has no repository at {self.address.url}. Check the address and the token's access."
            )
        return dict(reply.data)

    def user(self) -> tuple[dict[str, Any], set[str] | None]:
        """The token's user, which an app's token lacks, and its scopes, which only a classic token tells."""
        reply = self.request("GET", "/user", allow=[403])
        scopes = reply.headers.get("x-oauth-scopes")
        user = dict(reply.data) if reply.status == 200 else {}
        return user, None if scopes is None or self.token_is_fine_grained else set(re.findall(r"[\w:]+", scopes))

    def by_number(self, kind: str, number: int) -> Any:
        reply = self.request("GET", f"{self.repo}/{kind}/{number}", allow=[404, 410])
        if reply.status == 200:
            return reply.data
        # Lost access is a 404 too, and issues that are turned off a 410. Neither must pass for a deletion.
        if not self.details()["has_issues"]:
            raise self.issues_off()
        raise NotFound(f"{self.owner}/{self.name} has no #{number}.")

    def issues_off(self) -> HostError:
        return HostError(f"{self.owner}/{self.name} has issues or pull requests off. Turn both on in its settings.")

    def graphql(self, query: str, **variables: object) -> Answer:
        """GraphQL reports errors with status 200. An answer with any error raises, even if it has some data."""
        reply = self.request("POST", self._graphql_url, {"query": query, "variables": variables})
        if not (errors := reply.data.get("errors")):
            return Answer(reply.data["data"], reply.asked_at)
        kind, words = errors[0].get("type", ""), " ".join(errors[0]["message"].split())[:LONGEST_MESSAGE]
        if kind.startswith("RATE_LIMIT"):
            raise self.rate_limited(reply)
        if kind in ("INTERNAL", "SERVICE_UNAVAILABLE") or words.startswith("Something went wrong"):
            raise Unavailable(f"GitHub is failing ({words}). Try again once it is back.")
        raise GraphQLError(kind, words)
