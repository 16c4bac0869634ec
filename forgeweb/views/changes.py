"""A change from close by: one of its files, one of its pages before and after, and the pictures of both."""

import re

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from forgeweb.display import diffs
from forgeweb.views.common import find_ticket, is_htmx
from tickets.models import ChangedFile, CitedFile, Picture

# An SVG is only ever shown in an <img>, where it runs nothing. Opened by itself, it is a download with no rights.
INERT = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


def changed_file(request: HttpRequest, project: str, key: str) -> HttpResponse:
    """Its patch, the `lines` of a gap in it, or the whole file with the `cited` lines marked."""
    ticket, content, path = find_ticket(project, key), request.GET.get("content", ""), request.GET.get("path", "")
    # The URL names the change's content hash, so that a newer change's file never appears among an older one's.
    changed = ChangedFile.objects.filter(pull__ticket=ticket, pull__content=content, path=path).select_related("pull")
    cited = CitedFile.objects.filter(review__pull__ticket=ticket, review__content=content, path=path)
    file = changed.last() or cited.last()
    pull = file.pull if isinstance(file, ChangedFile) else None
    context = {"ticket": ticket, "file": file, "pull": pull, "content": content}
    if is_htmx(request) and "lines" in request.GET:
        rows = file and file.text and diffs.opened(path, file.text, *_range(request, "lines"))
        return render(request, "ticket/rows.html", context | {"rows": rows})
    if is_htmx(request):
        return render(request, "ticket/patch.html", context)
    rows = diffs.whole_file(path, file.patch, file.text) if file else []
    first, last = _range(request, "cited")
    marked = [row for row in rows if row.kind in ("same", "added") and first <= (row.number or 0) <= last]
    return render(request, "ticket/file.html", context | {"rows": rows, "cited": marked})


def _range(request: HttpRequest, name: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", request.GET.get(name, ""))
    return (int(found[1]), int(found[2])) if found else (0, -1)


def page_pair(request: HttpRequest, project: str, key: str, pair_id: int) -> HttpResponse:
    ticket = find_ticket(project, key)
    pull = ticket.pulls.filter(pairs=pair_id).first()
    pairs = pull.preview.changed if pull else []
    place = next((place for place, pair in enumerate(pairs) if pair.pk == pair_id), None)
    context: dict[str, object] = {"ticket": ticket}
    if place is not None:
        around = {"previous": pairs[place - 1], "next": pairs[(place + 1) % len(pairs)]} if len(pairs) > 1 else {}
        context |= {"pair": pairs[place], "number": place + 1, "count": len(pairs), **around}
    return render(request, "ticket/page_pair.html", context)


def picture(request: HttpRequest, digest: str) -> HttpResponse:
    found = get_object_or_404(Picture, pk=digest)
    headers = {"Cache-Control": "private, max-age=604800, immutable", "Content-Security-Policy": INERT}
    if "svg" in found.media_type:
        headers["Content-Disposition"] = 'attachment; filename="image.svg"'
    return HttpResponse(bytes(found.content), content_type=found.media_type, headers=headers)
