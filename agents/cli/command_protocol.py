"""The lines with which a command agent replies, and how they map to the typed replies."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel

from agents.replies import DevelopReply, PlanReply, RecipeReply, RetrospectReply, ReviewReply, TriageReply

Fields = dict[str, object]

KEYWORD = re.compile(
    r"^(COMMIT|PR-BODY|ANSWER|NEEDS-HUMAN|OPTION|PREVIEW-PATH|VERDICT|DECISION):", re.IGNORECASE | re.MULTILINE
)
PLAN_KEYWORD = re.compile(r"^(PLAN|TICKET|GOAL|CRITERION|DONE|DEPENDS):", re.IGNORECASE | re.MULTILINE)
BULLET = re.compile(r"^(?:[-*]|\d+[.)])\s+")
PLACE = re.compile(r"(?P<file>[^\s:]+):(?P<line>\d{1,9}):?\s+(?P<defect>.+)")


@dataclass(frozen=True)
class Role:
    name: str
    keyword: str
    parse: Callable[[str], Fields | None]
    instructions: str  # no line starts with a keyword, so that a program that echoes its prompt has not replied


def _sections(output: str, keyword: str, keywords: re.Pattern[str] = KEYWORD) -> list[str]:
    """What follows each use of a keyword, up to the next keyword."""
    parts = keywords.split(output)
    return [text.strip() for name, text in zip(parts[1::2], parts[2::2], strict=True) if name.upper() == keyword]


def _last(output: str, keyword: str) -> str:
    return ["", *_sections(output, keyword)][-1]


def _develop(output: str) -> Fields | None:
    commit, question, answer = (_last(output, keyword) for keyword in ("COMMIT", "NEEDS-HUMAN", "ANSWER"))
    if not (commit or question or answer):
        return None
    options = [option.splitlines()[0] for option in _sections(output, "OPTION") if option]
    needs_human = {"question": question, "options": options} if question else None
    paths = [path.splitlines()[0] for path in _sections(output, "PREVIEW-PATH") if path]
    texts = {"commit": commit, "pr_body": _last(output, "PR-BODY"), "answer": answer or None}
    return {**texts, "needs_human": needs_human, "preview_paths": paths}


def _review(output: str) -> Fields | None:
    if not (sections := [section.splitlines() for section in _sections(output, "VERDICT") if section]):
        return None
    # Two different verdicts, such as one quoted from the diff, make an invalid reply and never an approval.
    verdict = " or ".join(sorted({re.sub(r"[ _]", "-", lines[0].lower().strip(" .")) for lines in sections}))
    lines = [BULLET.sub("", line.strip()) for line in sections[-1][1:] if line.strip()]
    findings = [place.groupdict() if (place := PLACE.fullmatch(line)) else {"defect": line} for line in lines]
    return {"verdict": verdict, "criteria": [], "findings": [] if verdict == "approve" else findings}


def _triage(output: str) -> Fields | None:
    if not (decided := re.match(r"(\w+)[\s:,.-]*(.*)", _last(output, "DECISION"), re.DOTALL)):
        return None
    decision, reason, ticket = decided[1].lower(), decided[2], None
    if decision in ("wait", "duplicate") and (other := re.match(r"#?(\d{1,9})\b[\s:,.-]*(.*)", reason, re.DOTALL)):
        ticket, reason = other.groups()
    return {"decision": decision, "ticket": ticket, "reason": reason}


def _plan(output: str) -> Fields | None:
    def said(text: str, keyword: str) -> list[str]:
        return _sections(text, keyword, PLAN_KEYWORD)

    tickets = [
        {
            "number": number,
            "title": said(text, "TICKET")[0],
            "goal": "\n".join(said(text, "GOAL")),
            "criteria": said(text, "CRITERION"),
            "done": "\n".join(said(text, "DONE")),
            "depends_on": [
                other for line in said(text, "DEPENDS") for other in re.findall(r"\d+", line.split("\n")[0])
            ],
        }
        for number, text in enumerate(re.split(r"(?im)^(?=TICKET:)", output)[1:], 1)
    ]
    return {"title": " ".join(said(output, "PLAN")), "tickets": tickets} if tickets else None


def _retrospect(output: str) -> Fields | None:
    if not (lessons := re.findall(r"(?im)^LESSON:(.*)", output)):
        return None
    return {"suggestions": [lesson.strip() for lesson in lessons if lesson.strip(" .\r").lower() != "none"]}


def _recipe(output: str) -> Fields | None:
    def said(keyword: str) -> list[str]:
        return [line.strip() for line in re.findall(rf"(?im)^{keyword}:(.*)", output)]

    if not (tests := said("TESTS")):
        return None
    setup, reasoning = "\n".join(said("SETUP")), " ".join(said("WHY"))
    return {"setup": setup, "gates": said("GATE"), "test_command": tests[-1], "reasoning": reasoning}


ROLES: dict[type[BaseModel], Role] = {
    DevelopReply: Role(
        "develop",
        "COMMIT",
        _develop,
        "Reply in plain text, not JSON. End with a line `COMMIT: <commit message>`, then "
        "`PR-BODY: <what changed and why>`, which may go on for several lines. If only the owner can unblock you, "
        "end with `NEEDS-HUMAN: <question>` instead, then a line `OPTION: <short answer>` for each choice. "
        "Put words for a person, such as an answer or a plan, last, after `ANSWER:`. If you changed no file, they "
        "are reply enough. If you are asked for pages to photograph, add a line `PREVIEW-PATH: <path>` for each.",
    ),
    ReviewReply: Role(
        "review",
        "VERDICT",
        _review,
        "Reply in plain text, not JSON. The first line is `VERDICT: approve` or `VERDICT: request-changes`. "
        "Each further line is one blocking finding, worst first, as `<file>:<line>: <defect>`.",
    ),
    TriageReply: Role(
        "triage",
        "DECISION",
        _triage,
        "Reply in plain text, not JSON, with one line: `DECISION: <develop, review or human> <reason>`, or "
        "`DECISION: <wait or duplicate> <the other ticket's number> <reason>`.",
    ),
    PlanReply: Role(
        "plan",
        "TICKET",
        _plan,
        "Reply in plain text, not JSON. Begin with a line `PLAN: <a short name>`. Then for each ticket, the lines "
        "`TICKET: <title>`, `GOAL: <what and why>`, one `CRITERION: <text>` for each criterion, `DONE: <definition of "
        "done>` and, if it needs others, `DEPENDS: <their places in your reply, counted from 1>`.",
    ),
    RetrospectReply: Role(
        "retrospect",
        "LESSON",
        _retrospect,
        "Reply in plain text, not JSON, with a line `LESSON: <suggestion>` for each, or the one line `LESSON: none`.",
    ),
    RecipeReply: Role(
        "mend",
        "TESTS",
        _recipe,
        "Reply in plain text, not JSON: a line `SETUP: <command>` for each line of the setup, a line `GATE: <command>` "
        "for each gate, `TESTS: <the gate that runs the tests>` and `WHY: <what was wrong>`.",
    ),
}
