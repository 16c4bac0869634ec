"""What decides when a ticket starts: the tickets that it depends on, and its priority labels."""

import re
from collections.abc import Collection, Iterable, Mapping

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
# One number, with whatever joins it to a list: a comma, "and", a remark in brackets, or a bullet on the next line.
_ITEM = (
    r"(?:[ \t\xa0*_:,&+]|and\b|issues?\b|\([^()\n]{0,200}\))*+(?:\s*\n *(?:[-*+]|\d+\.) (?:\[.\] )?|\s*)#(\d{1,9})\b"
)
_BULLET = r"[^\n]*\n *(?:[-*+]|\d+\.) (?:\[.\] )?#(\d{1,9})\b"


def declared(text: str, issues_url: str = "") -> list[int]:
    """The numbers after "Depends on" or "Blocked by". A link under `issues_url` counts as its number."""
    text = _CODE.sub("`", text)
    if issues_url:
        text = re.sub(rf"(?i)<?{re.escape(issues_url)}(?=\d)", "#", text)
    numbers, item = [], re.compile(f"{_ITEM}|{_BULLET}", re.IGNORECASE)
    for phrase in re.finditer(_PHRASE, text, re.IGNORECASE):
        end, is_list = phrase.end(), False
        while found := item.match(text, end):
            starts_a_line = "\n" in found[0]
            is_list = is_list or (starts_a_line and bool(found[1]) and end == phrase.end())
            if starts_a_line and not is_list:
                break
            numbers.append(int(found[1] or found[2]))
            end = found.end()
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
