"""The fake GitHub's GraphQL: the merge queue and one Projects board. It answers by the operation's name."""

import re
from dataclasses import dataclass, field
from datetime import timedelta

from django.utils import timezone

from tests.support.fake_host import now, route
from tests.support.loopback import json_response

PROJECT = {"id": "PVT_1"}


class Unanswerable(Exception):
    pass


@dataclass
class Item:
    status: str = ""
    iteration: int | None = None  # weeks from this one
    moves: list = field(default_factory=list)
    content: dict | None = None  # for what is no issue of this repository


def start_of(week):
    return str(now().date() + timedelta(weeks=week, days=-3))


class GraphQL:
    def __init__(self, *args):
        super().__init__(*args)
        self.columns = ["Todo", "In Progress", "Done"]
        self.has_iterations = True
        self.flags_the_queue = True
        self.items = {}  # by issue number
        self.unindexed = set()  # items that the board's search has not caught up with

    def move_card(self, number, status, login, automated=False):
        item = self.items.setdefault(number, Item(iteration=0))
        actor = {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}
        event = {"__typename": "ProjectV2ItemStatusChangedEvent", "id": f"E_{next(self.ids)}", "status": status}
        event |= {
            "createdAt": timezone.now().isoformat(),
            "wasAutomated": automated,
            "actor": actor,
            "project": PROJECT,
        }
        item.moves.append(event)
        item.status = status
        return item

    @route("POST", "/graphql")
    def post_graphql(self, request):
        name = re.search(r"(?:query|mutation) (\w+)", request.json["query"])[1]
        try:
            return json_response({"data": getattr(self, f"answer_{name.lower()}")(request, request.json["variables"])})
        except Unanswerable as error:
            return json_response({"data": None, "errors": [{"type": error.args[0], "message": error.args[1]}]})

    def answer_signatures(self, request, variables):
        rule = {"requiresSignatures": True} if self.requires_signatures else None
        return {"repository": {"ref": {"refUpdateRule": rule}}}

    # The merge queue

    def answer_standing(self, request, variables):
        pull = self.pull(variables["number"])
        history = [
            {"__typename": "PullRequestCommit"}
            if entry.kind == "pushed"
            else {"__typename": "RemovedFromMergeQueueEvent", "reason": entry.text}
            for entry in pull.entries("pushed", "removed_from_merge_queue")
        ]
        standing = {
            "reviewDecision": self.review_decision(pull),
            "isMergeQueueEnabled": bool(self.parameters("merge_queue", pull.base)) and self.flags_the_queue,
            "isInMergeQueue": bool(pull.enqueued),
            "reviewThreads": {"nodes": [{"isResolved": False} for _ in pull.entries("line")]},
            "timelineItems": {"nodes": history},
        }
        return {"repository": {"pullRequest": standing}}

    def answer_enqueue(self, request, variables):
        pull = self.pull(variables["pull"].removeprefix("PR_"))
        if variables["head"] != pull.head:
            raise Unanswerable("UNPROCESSABLE", "Expected head oid does not match the pull request's head")
        if self.merge_state(pull) == "blocked":
            raise Unanswerable("UNPROCESSABLE", "Pull request Required status check is expected.")
        pull.enqueued = "squash"
        self.note(pull, "added_to_merge_queue", request.user)
        return {"enqueuePullRequest": {"mergeQueueEntry": {"state": "QUEUED"}}}

    def answer_dequeue(self, request, variables):
        self.drop(self.pull(variables["pull"].removeprefix("PR_")), by_hand=True)
        return {"dequeuePullRequest": {"clientMutationId": None}}

    # The board

    def project(self, owner, number, fields):
        if "project" not in self.scopes:
            raise Unanswerable("INSUFFICIENT_SCOPES", "Your token has not been granted the required scopes")
        if (owner.lower(), number) != ("owner", 1):
            raise Unanswerable("NOT_FOUND", f"Could not resolve to a ProjectV2 with the number {number}.")
        return {"repositoryOwner": {"__typename": "User", "projectV2": PROJECT | fields}}

    def answer_todo(self, request, variables):
        items = [(n, item) for n, item in self.items.items() if item.status == "Todo" and n not in self.unindexed]
        page = self.connection(variables, [self.show_item(*pair) for pair in items])
        kinds = ["ProjectV2SingleSelectField", *(["ProjectV2IterationField"] if self.has_iterations else [])]
        fields = {"nodes": [{"__typename": kind} for kind in kinds]}
        return self.project(variables["owner"], variables["number"], {"fields": fields, "items": page})

    def connection(self, variables, nodes):
        start = int(variables["after"] or 0)
        end = start + self.page_size
        return {"pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}, "nodes": nodes[start:end]}

    def answer_iterations(self, request, variables):
        """Last week's is "Sprint 1", this week's "Sprint 2" and next week's "Sprint 3"."""
        past, *rest = [
            {"id": f"I_{week}", "title": f"Sprint {week + 2}", "startDate": start_of(week), "duration": 7}
            for week in (-1, 0, 1)
        ]
        fields = [{"__typename": "ProjectV2SingleSelectField"}]
        if self.has_iterations:
            configuration = {"iterations": rest, "completedIterations": [past]}
            fields.append({"__typename": "ProjectV2IterationField", "configuration": configuration})
        nodes = []
        for number, item in self.items.items():
            content = {key: v for key, v in self.show_item(number, item)["content"].items() if key != "timelineItems"}
            value = {"__typename": "ProjectV2ItemFieldIterationValue", "iterationId": f"I_{item.iteration}"}
            nodes.append({"content": content, "fieldValues": {"nodes": [] if item.iteration is None else [value]}})
        parts = {"fields": {"nodes": fields}, "items": self.connection(variables, nodes)}
        return self.project(variables["owner"], variables["number"], parts)

    def show_item(self, number, item):
        values = [{"__typename": "ProjectV2ItemFieldTextValue"}]
        if self.has_iterations and item.iteration is not None:
            start = start_of(item.iteration)
            values.append({"__typename": "ProjectV2ItemFieldIterationValue", "startDate": start, "duration": 7})
        content = item.content or {
            "__typename": "Issue",
            "number": number,
            "state": self.issues[number].state.upper(),
            "repository": {"nameWithOwner": self.path},
            "timelineItems": {"nodes": item.moves[-20:]},
        }
        return {"fieldValueByName": self.show_status(item), "fieldValues": {"nodes": values}, "content": content}

    def show_status(self, item):
        return {"__typename": "ProjectV2ItemFieldSingleSelectValue", "name": item.status} if item.status else None

    def answer_item(self, request, variables):
        number = variables["number"]
        elsewhere = {"id": "PVTI_0", "project": {"id": "PVT_2"}, "fieldValueByName": self.show_status(Item("Todo"))}
        nodes = [elsewhere]
        if item := self.items.get(number):
            nodes.append({"id": f"PVTI_{number}", "project": PROJECT, "fieldValueByName": self.show_status(item)})
        options = [{"id": str(index), "name": name} for index, name in enumerate(self.columns)]
        status = {"__typename": "ProjectV2SingleSelectField", "id": "F_1", "options": options}
        items = {"pageInfo": {"hasNextPage": False, "endCursor": None}, "nodes": nodes}
        project = self.project(variables["boardOwner"], variables["board"], {"field": status})
        return project | {"repository": {"issue": {"projectItems": items}}}

    def answer_setstatus(self, request, variables):
        number = int(variables["item"].removeprefix("PVTI_"))
        self.move_card(number, self.columns[int(variables["option"])], request.user)
        return {"updateProjectV2ItemFieldValue": {"projectV2Item": {"id": variables["item"]}}}
