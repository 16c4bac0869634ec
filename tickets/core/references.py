"""The issues and pull requests of its own repository that a text mentions."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

PAGES = "issues|work_items|pulls?|merge_requests"
CODE = re.compile(r"^ *(`{3,}|~{3,}).*?(?:^ *\1|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)


class Mention(NamedTuple):
    number: int
    is_pull: bool  # if not, it may still be one where the two share their numbers


def mentions(text: str, source: str, issue_url: str) -> list[Mention]:
    """`#12`, `!12`, `owner/app#12` and addresses. The host may call itself by another address than `source`."""
    homes = {source.removesuffix(".git"), re.sub(rf"(/-)?/({PAGES})/\d+$", "", issue_url)} - {""}
    home, path = "|".join(map(re.escape, sorted(homes))), re.escape(urlsplit(source).path.strip("/"))
    by_address = rf"(?:{home})(?:/-)?/({PAGES})/"
    pattern = rf"(?i)(?:{by_address}|(?<![\w/&.-])(?:{path}|issue|pr)?([#!]))(\d{{1,9}})\b"
    found = re.findall(pattern, CODE.sub("`", text))
    pulls = ("!", "pull", "pulls", "merge_requests")
    return list(dict.fromkeys(Mention(int(number), (page or sign).lower() in pulls) for page, sign, number in found))
