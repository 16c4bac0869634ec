"""What the model says to the real CLI, for each ticket and role.

`model.develop[n]`, `model.review[n]` and `model.triage[n]` are lists with one entry a run, and the last one repeats.
An entry is a list of tests.support.model_api's answers, one a turn, or a function that returns such a list.
`model.plan` and `model.retrospect` are the same, by the id of a plan or a sprint.
Without a script, a ticket is developed and approved.
"""

import re
import threading
import time
from dataclasses import dataclass, field

from tests.support.model_api import ModelApi, Say, bash, reply

ROLE_BY_REPLY_FIELD = {
    "verdict": "review",
    "decision": "triage",
    "commit": "develop",
    "tickets": "plan",
    "suggestions": "retrospect",
}


def feature(n):
    """Shell that implements ticket n in the sample project, with a test that fails without it."""
    return f"echo 'echo {n}' > src/f{n}.sh; echo '[ \"$(sh src/f{n}.sh)\" = {n} ]' > tests/test_f{n}.sh"


def develops(shell, commit="feat: add the feature", pr_body="Adds the feature."):
    return [bash(shell), reply(commit=commit, pr_body=pr_body, needs_human=None)]


def asks(question, *options):
    return [reply(commit="", pr_body="", needs_human={"question": question, "options": options})]


def approves():
    criterion = {"text": "The feature works", "met": True, "evidence": "check.sh:1"}
    return [reply(verdict="approve", criteria=[criterion], findings=[])]


def rejects(defect):
    finding = {"defect": defect, "file": "check.sh", "line": 1, "consequence": "Callers break.", "expected": "Fix it."}
    return [reply(verdict="request-changes", criteria=[], findings=[finding])]


def decides(decision, ticket=None, reason="As things stand."):
    return [reply(decision=decision, ticket=ticket, reason=reason)]


def plans_a_chain(*titles):
    """Each ticket depends on the one before it."""
    parts = {"goal": "It works.", "criteria": ["It is tested"], "done": "The gates pass."}
    tickets = [
        {"number": place + 1, "title": title, "depends_on": [place] if place else [], **parts}
        for place, title in enumerate(titles)
    ]
    return [reply(title="Orders", tickets=tickets)]


def suggests(*suggestions):
    return [reply(suggestions=suggestions)]


@dataclass
class Run:
    role: str
    ticket: int
    model: str
    text: str  # all that the model was shown at the start
    history: int  # assistant messages before its prompt: 0 in a fresh conversation
    answers: list
    started: float = field(default_factory=time.time)


class ScriptedModel(ModelApi):
    def __init__(self):
        super().__init__()
        self.develop, self.review, self.triage, self.plan, self.retrospect = {}, {}, {}, {}, {}
        self._runs, self._lock = [], threading.RLock()

    def runs(self, role=None, ticket=None):
        return [run for run in self._runs if role in (None, run.role) and ticket in (None, run.ticket)]

    def answer_to(self, body):
        schemas = {tool["name"]: tool.get("input_schema", {}) for tool in body.get("tools", [])}
        fields = schemas.get("StructuredOutput", {}).get("properties", {})
        role = next((role for name, role in ROLE_BY_REPLY_FIELD.items() if name in fields), None)
        text = "\n".join(_strings([body.get("system"), body["messages"]]))
        if not role or not (named := re.search(r'<(?:ticket|specification|sprint) number="(\d+)">', text)):
            return Say("OK")
        ticket, said = int(named[1]), sum(message["role"] == "assistant" for message in body["messages"])
        last = [message for message in body["messages"] if message["role"] == "user"][-1]
        with self._lock:
            if any(named[0] in string for string in _strings(last)):
                self._runs.append(Run(role, ticket, body["model"], text, said, self._next_script(role, ticket)))
            run = self.runs(role, ticket)[-1]
        return run.answers[min(said - run.history, len(run.answers) - 1)]

    def _next_script(self, role, ticket):
        usual = {
            "develop": develops(feature(ticket), f"feat: add f{ticket}"),
            "review": approves(),
            "triage": decides("human"),
            "plan": plans_a_chain("Parse", "Store", "Show"),
            "retrospect": suggests(),
        }
        scripts = getattr(self, role).get(ticket, [usual[role]])
        script = scripts[min(len(self.runs(role, ticket)), len(scripts) - 1)]
        return script() if callable(script) else script


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
