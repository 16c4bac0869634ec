"""A reviewer's criteria, with each file and line that they cite as a link."""

from collections.abc import Collection

from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.safestring import SafeString, mark_safe

from forgeweb.display.markdown import sentence
from tickets.core.citations import citations
from tickets.models import Criterion, PullRequest, Review

OPEN, CLOSE = "\ue000", "\ue001"  # stand for a link while the text is rendered


def with_links(review: Review, pull: PullRequest) -> list[tuple[Criterion, SafeString]]:
    """Each with its evidence. A review of an earlier version gets no links, as its lines may have moved."""
    paths: set[str] = set()
    if review.content == pull.content:
        paths = {*pull.files.values_list("path", flat=True), *review.cited_files.values_list("path", flat=True)}
    page = reverse("file", args=[pull.project.name, pull.ticket.key])
    return [(each, _linked(each.evidence, paths, page, pull.content)) for each in review.criteria.all()]


def _linked(text: str, paths: Collection[str], page: str, content: str) -> SafeString:
    text = text.replace(OPEN, "").replace(CLOSE, "")
    found = list(citations(text, paths))
    for cited in reversed(found):
        end = cited.start + len(text[cited.start : cited.end].partition("`")[0])  # a link may not cross a code span
        text = f"{text[: cited.start]}{OPEN}{text[cited.start : end]}{CLOSE}{text[end:]}"
    html = str(sentence(text)).replace(CLOSE, "</a>")
    for cited in found:
        lines = {"cited": f"{cited.first}-{cited.last}"} if cited.first else {}
        address = f"{page}?{urlencode({'content': content, 'path': cited.path, **lines})}{'#cited' * bool(lines)}"
        html = html.replace(OPEN, format_html('<a href="{}">', address), 1)
    return mark_safe(html)
