"""The client for one project in GitLab's REST API. Every write passes here, so none can run a quick action."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from tickets.core.text import BREAK
from tickets.hosts.address import Address
from tickets.hosts.base import BadToken, HostError, NotFound, Unavailable
from tickets.hosts.http import Api, Reply, segment
from tickets.hosts.pacing import RequestMeter

PAGE = {"per_page": 100}
TEXT_FIELDS = ("title", "description", "body")
# A quick action is a line such as /close. Any word counts, since GitLab keeps adding them; /usr/bin does not.
QUICK_ACTION = re.compile(r"^([^\S\n]*)(?=/[^\s/]+(?:\s|$))", re.MULTILINE)


def without_quick_actions(text: str) -> str:
    """Disarms quick actions even in code blocks, since GitLab and Markdown disagree on where a block ends."""
    return QUICK_ACTION.sub(rf"\1{BREAK}", re.sub(r"\r\n?", "\n", text.replace("\0", "")))


def author_of(item: Any, field: str = "author") -> str:
    login = str((item.get(field) or {}).get("username", ""))
    # GitLab can credit an imported item to whoever ran the import. The item must not count as that person's.
    return f"{login} (imported)" if item.get("imported") else login


class Client:
    def __init__(self, address: Address, token: str, meter: RequestMeter | None = None) -> None:
        self.address, self._token, self._meter = address, token, meter
        self._trigger_job_lists = ["trigger_jobs", "bridges"]  # its name since 19.2, and before

    @property
    def api(self) -> Api:
        return self._location[0]

    @property
    def project(self) -> str:
        """The project's path in the API."""
        return self._location[1]

    def details(self) -> dict[str, Any]:
        return self._details(*self._location)

    def items(self, path: str, **params: str | int) -> list[Any]:
        return self.api.items(self.project + path, {**params, **PAGE})

    def paid_items(self, path: str) -> list[Any]:
        """A list that only paid tiers have. Empty if the tier or the token's role lacks it, which can be a 401."""
        try:
            return self.api.optional_items(self.project + path, PAGE) or []
        except BadToken:
            self.details()
            return []

    def trigger_jobs(self, pipeline: str) -> list[Any]:
        """Raises if GitLab has the list under no name, since child pipelines must not pass unseen."""
        for name in self._trigger_job_lists:
            with suppress(NotFound):
                found = self.api.items(f"{pipeline}/{name}", PAGE)
                self._trigger_job_lists.sort(key=name.__ne__)
                return found
        raise HostError(f"GitLab does not list the trigger jobs of {pipeline}, so Forge cannot read CI. Upgrade Forge.")

    def by_number(self, kind: str, number: int) -> Any:
        try:
            return self.api.get(f"{self.project}/{kind}/{number}")
        except NotFound:
            self.details()  # lost access is a 404 too, and must not pass for a deletion
            raise

    def write(self, method: str, path: str, fields: Mapping[str, Any], allow: Collection[int] = ()) -> Reply:
        safe = {name: without_quick_actions(value) if name in TEXT_FIELDS else value for name, value in fields.items()}
        reply = self.api.request(method, self.project + path, safe, allow=[409, *allow])
        if reply.status == 409 and 409 not in allow:
            raise Unavailable(f"GitLab is busy with another change to it ({reply.message}).")
        return reply

    @cached_property
    def _location(self) -> tuple[Api, str]:
        """Finds the API and the project by asking: in HOST/a/b/c, `a` is a group or the path that serves GitLab."""
        origin, path = self.address.origin, self.address.path
        candidates = [
            (
                Api("GitLab", "/".join([origin, *path[:depth], "api/v4"]), self._token, meter=self._meter),
                f"/projects/{segment('/'.join(path[depth:]))}",
            )
            for depth in range(len(path) - 1)
        ]
        if len(candidates) == 1 or origin == "https://gitlab.com":
            return candidates[0]
        failures = []
        for candidate in candidates:
            try:
                self._details(*candidate)
            except HostError as error:
                if isinstance(error, BadToken) or (isinstance(error, Unavailable) and error.retry_after):
                    raise
                failures.append(error)
            else:
                return candidate
        raise failures[0]

    def _details(self, api: Api, project: str) -> dict[str, Any]:
        reply = api.request("GET", project, allow=[404])
        if not isinstance(reply.data, dict) or "path_with_namespace" not in reply.data:
            raise HostError(f"GitLab has no project at {self.address.url}. Check the address and the token's access.")
        return reply.data
