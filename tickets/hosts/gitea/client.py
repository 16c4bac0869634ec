"""The client for one repository in Gitea's REST API."""

from collections.abc import Sequence
from typing import Any

from tickets.hosts.address import Address
from tickets.hosts.base import HostError, NotFound
from tickets.hosts.http import Api, Params
from tickets.hosts.pacing import RequestMeter

PAGE = {"limit": 50}  # the most that Gitea gives by default


def author_of(item: Any) -> str:
    # Gitea credits a migrated item to whoever ran the migration. The item must not count as that person's.
    if original := item.get("original_author"):
        return f"{original} (migrated)"
    return str((item.get("user") or {}).get("login", ""))


class Client(Api):
    def __init__(self, address: Address, token: str, meter: RequestMeter | None = None) -> None:
        *sub_path, owner, name = address.path
        super().__init__("Gitea", "/".join([address.origin, *sub_path, "api/v1"]), token, meter=meter)
        self.address = address
        self.repo = f"/repos/{owner}/{name}"

    def details(self) -> dict[str, Any]:
        reply = self.request("GET", self.repo, allow=[404])
        if not isinstance(reply.data, dict) or "default_branch" not in reply.data:
            raise HostError(f"Gitea has no repository at {self.address.url}. Check the address and the token's access.")
        return reply.data

    def user(self) -> dict[str, Any]:
        """The token's user. Empty for a token without the read:user scope."""
        reply = self.request("GET", "/user", allow=[403])
        return dict(reply.data) if reply.status == 200 else {}

    def by_number(self, kind: str, number: int) -> Any:
        try:
            return self.get(f"{self.repo}/{kind}/{number}")
        except NotFound:
            # Lost access is a 404 too, and must not pass for a deletion.
            self.details()
            raise

    def all_items(self, path: str, params: Params | None = None, allow: Sequence[int] = ()) -> list[Any]:
        """A whole list from an endpoint that gives a total count but no links to its pages."""
        items: list[Any] = []
        for page in self.numbered_pages(path, {**PAGE, **(params or {})}, allow=allow):
            if page.status != 200 or not page.data:
                break
            items += page.data
            if len(items) >= float(page.headers.get("x-total-count", "inf")):
                break
        return items
