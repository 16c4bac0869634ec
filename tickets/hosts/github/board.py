"""A Projects v2 board, through GraphQL."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any
from urllib.parse import urlsplit

from tickets.hosts import common
from tickets.hosts.base import Board, Card, HostError, Move, NotFound
from tickets.hosts.github.client import Client, GraphQLError, login_of
from tickets.hosts.http import MAX_PAGES

# A GitHub project has at most 50 fields, so these queries read them in one page.
TODO = """
query Todo($owner: String!, $number: Int!, $filter: String!, $after: String) {
  repositoryOwner(login: $owner) { __typename ... on ProjectV2Owner { projectV2(number: $number) {
    id
    fields(first: 50) { nodes { __typename } }
    items(first: 100, after: $after, query: $filter) {
      pageInfo { hasNextPage endCursor }
      nodes {
        fieldValueByName(name: "Status") { __typename ... on ProjectV2ItemFieldSingleSelectValue { name } }
        fieldValues(first: 50) { nodes { __typename ... on ProjectV2ItemFieldIterationValue { startDate duration } } }
        content { __typename ... on Issue {
          number state repository { nameWithOwner }
          timelineItems(last: 20, itemTypes: [PROJECT_V2_ITEM_STATUS_CHANGED_EVENT]) { nodes {
            __typename
            ... on ProjectV2ItemStatusChangedEvent {
              id status createdAt wasAutomated actor { __typename login } project { id }
            }
          } }
        } }
      }
    }
  } } }
}"""
ITEM = """
query Item($boardOwner: String!, $board: Int!, $owner: String!, $name: String!, $number: Int!, $after: String) {
  repositoryOwner(login: $boardOwner) { __typename ... on ProjectV2Owner { projectV2(number: $board) {
    id
    field(name: "Status") { __typename ... on ProjectV2SingleSelectField { id options { id name } } }
  } } }
  repository(owner: $owner, name: $name) { issue(number: $number) {
    projectItems(first: 100, after: $after, includeArchived: false) {
      pageInfo { hasNextPage endCursor }
      nodes {
        id project { id }
        fieldValueByName(name: "Status") { __typename ... on ProjectV2ItemFieldSingleSelectValue { name } }
      }
    }
  } }
}"""
ITERATIONS = """
query Iterations($owner: String!, $number: Int!, $filter: String!, $after: String) {
  repositoryOwner(login: $owner) { __typename ... on ProjectV2Owner { projectV2(number: $number) {
    id
    fields(first: 50) { nodes { __typename ... on ProjectV2IterationField { configuration {
      iterations { id title startDate duration }
      completedIterations { id title startDate duration }
    } } } }
    items(first: 100, after: $after, query: $filter) {
      pageInfo { hasNextPage endCursor }
      nodes {
        fieldValues(first: 50) { nodes { __typename ... on ProjectV2ItemFieldIterationValue { iterationId } } }
        content { __typename ... on Issue { number state repository { nameWithOwner } } }
      }
    }
  } } }
}"""
SET_STATUS = """
mutation SetStatus($project: ID!, $item: ID!, $field: ID!, $option: String!) {
  updateProjectV2ItemFieldValue(
    input: {projectId: $project, itemId: $item, fieldId: $field, value: {singleSelectOptionId: $option}}
  ) { projectV2Item { id } }
}"""

AUTOMATION = "github-project-automation[bot]"
SHORT_FORM = re.compile(r"(?:(?P<owner>[\w-]+)/)?#?(?P<number>[1-9]\d{0,8})", re.ASCII)
PAGE_PATH = re.compile(r"/(?:orgs|users)/(?P<owner>[\w-]+)/projects/(?P<number>[1-9]\d{0,8})(?:/.*)?", re.ASCII)


class ProjectBoard(Board):
    def __init__(self, client: Client, written: str) -> None:
        found = SHORT_FORM.fullmatch(written) or PAGE_PATH.fullmatch(_path_on(client.address.origin, written))
        if not found:
            raise HostError(f"Give the project's number, or its URL: {client.address.origin}/orgs/OWNER/projects/1.")
        self._client, self._owner, self._number = client, found["owner"] or client.owner, int(found["number"])
        self.name = f"{self._owner}/{self._number}"

    def todo(self) -> list[Card]:
        repository = f"{self._client.owner}/{self._client.name}"
        wanted = f"status:Todo is:issue is:open repo:{repository}"
        cards, after = [], None
        for _ in range(MAX_PAGES):
            project, _, today = self._query(TODO, owner=self._owner, number=self._number, filter=wanted, after=after)
            has_iterations = any(f["__typename"] == "ProjectV2IterationField" for f in project["fields"]["nodes"])
            for item in project["items"]["nodes"]:
                if item and _is_todo(_status(item)) and _is_open_issue_of(repository, item["content"]):
                    is_current = not has_iterations or any(
                        _includes_day(v, today) for v in item["fieldValues"]["nodes"]
                    )
                    cards.append(Card(item["content"]["number"], is_current, _last_move(item, project["id"])))
            if not (after := _next_page(project["items"])):
                return cards
        raise HostError(f"The board {self.name} has more items in Todo than Forge reads.")

    def is_in_todo(self, number: int) -> bool:
        _, item = self._item(number)
        return bool(item) and _is_todo(_status(item))

    def move(self, number: int, columns: Sequence[str]) -> None:
        project, item = self._item(number)
        field = project["field"] or {}
        options = {option["name"].casefold(): option["id"] for option in field.get("options", ())}
        column = next((name for name in map(str.casefold, columns) if name in options), None)
        if item and column and column != _status(item).casefold():
            ids = {"project": project["id"], "item": item["id"], "field": field["id"], "option": options[column]}
            self._client.graphql(SET_STATUS, **ids)

    def iteration(self, title: str) -> tuple[str, list[int]]:
        repository = f"{self._client.owner}/{self._client.name}"
        wanted = f"is:issue is:open repo:{repository}"
        numbers, after = set(), None
        for _ in range(MAX_PAGES):
            project, _, today = self._query(
                ITERATIONS, owner=self._owner, number=self._number, filter=wanted, after=after
            )
            iteration = self._iteration_named(title, project["fields"]["nodes"], today)
            for item in filter(None, project["items"]["nodes"]):
                ids = [value.get("iterationId") for value in item["fieldValues"]["nodes"] if value]
                if iteration["id"] in ids and _is_open_issue_of(repository, item["content"]):
                    numbers.add(item["content"]["number"])
            if not (after := _next_page(project["items"])):
                return iteration["title"], sorted(numbers)
        raise HostError(f"The board {self.name} has more open issues than Forge reads.")

    def _iteration_named(self, title: str, fields: list[Any], today: date) -> Any:
        settings = [field["configuration"] for field in fields if field and "configuration" in field]
        known = [iteration for found in settings for iteration in found["iterations"] + found["completedIterations"]]
        if common.normalised_title(title) != "current":
            return common.with_title("iteration", title, known)[0]
        if current := next((iteration for iteration in known if _includes_day(iteration, today)), None):
            return current
        raise NotFound(f"The board {self.name} has no iteration today. Add one, or name another.")

    def _item(self, number: int) -> tuple[Any, Any]:
        """The project, and the issue's item on it, if there is one."""
        names = {"boardOwner": self._owner, "owner": self._client.owner, "name": self._client.name}
        after = None
        for _ in range(MAX_PAGES):
            project, data, _ = self._query(ITEM, board=self._number, number=number, after=after, **names)
            items = data["repository"]["issue"]["projectItems"]
            item = next((item for item in items["nodes"] if item and item["project"]["id"] == project["id"]), None)
            if item or not (after := _next_page(items)):
                break
        return project, item

    def _query(self, query: str, **variables: object) -> tuple[Any, Any, date]:
        """The project, the whole answer, and today by GitHub's clock."""
        remedy = "Check the board setting, and that the token has the project scope."
        try:
            data, asked_at = self._client.graphql(query, **variables)
        except GraphQLError as error:
            raise HostError(f"Forge cannot read the board {self.name} ({error.words}). {remedy}") from None
        if not (project := (data["repositoryOwner"] or {}).get("projectV2")):
            raise HostError(f"GitHub has no board {self.name}. {remedy}")
        return project, data, asked_at.date()


def _path_on(origin: str, url: str) -> str:
    """The URL's path, or nothing if the URL is on another host."""
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
    except ValueError:
        return ""
    return parts.path if parts.netloc.lower().removeprefix("www.") == urlsplit(origin).netloc else ""


def _next_page(connection: Any) -> str | None:
    return str(connection["pageInfo"]["endCursor"]) if connection["pageInfo"]["hasNextPage"] else None


def _status(item: Any) -> str:
    return str((item["fieldValueByName"] or {}).get("name") or "")


def _is_todo(status: str) -> bool:
    return status.casefold() == "todo"


def _is_open_issue_of(repository: str, content: Any) -> bool:
    """An item may also be a draft, a pull request, another repository's issue, or hidden from the token."""
    if not content or content["__typename"] != "Issue":
        return False
    return bool(content["state"] == "OPEN" and content["repository"]["nameWithOwner"].lower() == repository.lower())


def _includes_day(value: Any, day: date) -> bool:
    if not value or "startDate" not in value:
        return False
    return bool(0 <= (day - date.fromisoformat(value["startDate"])).days < value["duration"])


def _last_move(item: Any, project_id: str) -> Move | None:
    events = [e for e in item["content"]["timelineItems"]["nodes"] if e and e["project"] == {"id": project_id}]
    if not events or not _is_todo((last := events[-1])["status"]):
        return None
    # GitHub may credit an automated move to whoever triggered the workflow, who did not choose to move the card.
    actor = AUTOMATION if last["wasAutomated"] else login_of(last["actor"])
    return Move(last["id"], actor, datetime.fromisoformat(last["createdAt"]))
