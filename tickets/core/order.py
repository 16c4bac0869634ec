"""What decides when a ticket starts: the tickets that it depends on, and its priority labels."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice

MOST_DEPENDENCIES = 100
PRIORITIES = {
    **dict.fromkeys(("p0", "critical", "urgent", "highest"), 2),
    **dict.fromkeys(("p1", "high"), 1),
    **dict.fromkeys(("p3", "low"), -1),
    **dict.fromkeys(("p4", "lowest"), -2),
}
_PRIORITY = re.compile(r"(?:prio(?:rity)?\W*p?(\d)|prio(?:rity)?\W+(\w+)|(\w+)\W+prio(?:rity)?|(p\d|urgent|critical))")
_CODE = re.compile(r"^ *(`{3,}|~{3,}).*?(?:^ *\1|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_PHRASE = r"(?<!not )(?<!n't )(?<!longer )(?<![a-z])(?:depends?[ \xa0-]+(?:up)?on|blocked[ \xa0-]+by)"
_BULLET = r"[ \t]*(?:[-*+]|\d+[.)])[ \t]"
_LIST = re.compile(rf"[*_: \t]*\n\s*+((?:{_BULLET}.*\n?)+|#\d.*)")
_LIST_START = re.compile(rf"[*_: \t]*\n{_BULLET}")
_SENTENCE = re.compile(r"(?:(?:,|\band)[ \t]*\n|(?![.!?]\s).){0,2000}")  # it goes on after a comma that ends a line
_ASIDE = re.compile(r"(?i)\b(?:see|related|cf|like|unlike|as|but|not|similar|fixes|closes|resolves|blocks)\b")
_NUMBER = re.compile(r"(?<![\w/&])#(\d{1,9})\b")


def declared(text: str, issues_url: str = "") -> list[int]:
    """The numbers in the sentence or list after "Depends on" or "Blocked by", links under `issues_url` included."""
    text = _CODE.sub("`", text)
    if repository := re.fullmatch(r"\w+://[^/]+/(.+?)(?:/-)?/(?:issues|work_items)/", issues_url):
        text = re.sub(rf"(?i)(?:{re.escape(issues_url)}|(?<![\w/.-]){re.escape(repository[1])}#)(?=\d)", " #", text)
    numbers: list[int] = []
    listed_to = 0
    for phrase in islice(re.finditer(_PHRASE, text, re.IGNORECASE), 2 * MOST_DEPENDENCIES):
        if phrase.end() < listed_to and _LIST_START.match(text, phrase.end(), listed_to):
            continue  # its list is the rest of one that has been read
        if listed := _LIST.match(text, phrase.end()):
            clauses, listed_to = listed[1].splitlines(), listed.end()
        else:
            clauses = _SENTENCE.findall(text, phrase.end(), phrase.end() + 2000)[:1]
        for clause in clauses:
            numbers += map(int, _NUMBER.findall(_ASIDE.split(re.sub(r"\([^()#]*\)", "", clause), maxsplit=1)[0]))
    return list(dict.fromkeys(numbers))


def cycle_through(start: int, waits_for: Mapping[int, Collection[int]]) -> list[int]:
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
