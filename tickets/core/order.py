"""What decides when a ticket starts: the tickets that it depends on, and its priority labels."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import TypeVar

from tickets.core.references import CODE

MOST_DEPENDENCIES = 100
PRIORITIES = {
    **dict.fromkeys(("p0", "critical", "urgent", "highest"), 2),
    **dict.fromkeys(("p1", "high"), 1),
    **dict.fromkeys(("p3", "low"), -1),
    **dict.fromkeys(("p4", "lowest"), -2),
}
_PRIORITY = re.compile(r"(?:prio(?:rity)?\W*p?(\d)|prio(?:rity)?\W+(\w+)|(\w+)\W+prio(?:rity)?|(p\d|urgent|critical))")
_PHRASE = r"(?<!not )(?<!n't )(?<!longer )(?<![a-z])(?:depends?[ \xa0-]+(?:up)?on|blocked[ \xa0-]+by)"
_BULLET = r"[ \t]*(?:[-*+]|\d+[.)])[ \t]"
_LIST = re.compile(rf"[*_: \t]*\n\s*+((?:{_BULLET}.*\n?)+|(?:[\w./-]{{0,200}}[#!]\d|https?://).*)")
_LIST_START = re.compile(rf"[*_: \t]*\n{_BULLET}")
_SENTENCE = re.compile(r"(?:(?:,|\band)[ \t]*\n|(?![.!?]\s).){0,2000}")  # it goes on after a comma that ends a line
_ASIDE = re.compile(
    r"(?i)(?<![\w/.-])(?:see|related|cf|like|unlike|as|but|not|similar|fixes|closes|resolves|blocks)\b(?![/#-])"
)
_NUMBER = re.compile(r"(?i)(?<![\w/&])(?:issue|ticket|pr)?#(\d{1,9})\b")
_ELSEWHERE = re.compile(
    r"(?i)(?<![\w/.:-])(?!(?:issue|ticket|pr)#)"
    r"(?:https?://[^\s<>()]{1,300}?/(?:(?:issues|work_items|pulls?|merge_requests)/|(?:browse|issue)/\w{1,30}-)"
    r"|https?://[^\s<>()]{1,300}?/t/[\w-]+/"  # a ticket's page in Forge
    r"|^(?!(?:AES|CVE|ISO|PEP|RFC|SHA|UTF)-)(?-i:[A-Z]{2,10})-"  # a tracker's key
    r"|\w[\w./-]{1,200}[#!]|!)\d{1,9}\b"
)

Node = TypeVar("Node")


def declared(text: str, issues_url: str = "") -> list[int]:
    """The numbers in the sentence or list after "Depends on" or "Blocked by", links under `issues_url` included."""
    return list(dict.fromkeys(int(n) for clause in _clauses(text, issues_url) for n in _NUMBER.findall(clause)))


def declared_elsewhere(text: str, issues_url: str = "") -> list[str]:
    """Likewise those of other repositories, as they are written: `api#12`, `owner/api#12` or an address."""
    found = (other for clause in _clauses(text, issues_url) for other in _ELSEWHERE.findall(clause.lstrip("*_: \t")))
    return list(dict.fromkeys(found))


def _clauses(text: str, issues_url: str) -> Iterator[str]:
    text = CODE.sub("`", text)
    text = re.sub(r"\[[^][\n]{0,200}\]\((https?://[^\s()]{1,300}/\d{1,9})\)", r" \1", text)  # a link is its address
    if repository := re.fullmatch(r"\w+://[^/]+/(.+?)(?:/-)?/(?:issues|work_items)/", issues_url):
        text = re.sub(rf"(?i)(?:{re.escape(issues_url)}|(?<![\w/.-]){re.escape(repository[1])}#)(?=\d)", " #", text)
    listed_to = 0
    for phrase in islice(re.finditer(_PHRASE, text, re.IGNORECASE), 2 * MOST_DEPENDENCIES):
        if phrase.end() < listed_to and _LIST_START.match(text, phrase.end(), listed_to):
            continue  # its list is the rest of one that has been read
        if listed := _LIST.match(text, phrase.end()):
            clauses, listed_to = listed[1].splitlines(), listed.end()
        else:
            clauses = _SENTENCE.findall(text, phrase.end(), phrase.end() + 2000)[:1]
        for clause in clauses:
            yield _ASIDE.split(re.sub(r"\((?!https?://)[^()#]*\)", "", clause), maxsplit=1)[0]


def cycle_through(start: Node, waits_for: Mapping[Node, Collection[Node]]) -> list[Node]:
    """The shortest way from `start` back to itself, if there is one."""
    paths, seen = [[start]], set()
    for path in paths:
        for number in waits_for.get(path[-1], ()):
            if number == start:
                return [*path, start]
            if number not in seen:
                seen.add(number)
                paths.append([*path, number])
    return []


def priority_of(labels: Iterable[str]) -> int:
    found = (_PRIORITY.fullmatch(label.casefold().strip()) for label in labels)
    names = (f"p{match[1]}" if match[1] else match[2] or match[3] or match[4] for match in found if match)
    return max((PRIORITIES.get(name, 0) for name in names), default=0)
