"""A ticket's page, and the parts of it that are too long for one page."""

from io import BytesIO

from django.core.paginator import Paginator
from django.db.models.functions import Length
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from forgeweb.display import criteria
from forgeweb.display import tickets as display
from forgeweb.views.common import find_ticket, live_page
from forgeweb.views.way_back import way_back
from tickets.core.lifecycle import ACTIVE, FINISHED, Status
from tickets.models import Brief, ChangedFile, PullRequest
from tickets.owner import history, talk
from tickets.runtime import paths

FILES_PER_PAGE, EVENTS_PER_PAGE, STEPS_PER_PAGE = 50, 30, 200
RUNS_SHOWN, STEPS_SHOWN, MESSAGES_SHOWN = 50, 40, 8
MAX_INLINE_LINES, MAX_INLINE_PATCH_LENGTH = 300, 20_000


def ticket(request: HttpRequest, project: str, key: str) -> HttpResponse:
    ticket = find_ticket(project, key)
    # The pull request is read before its files. If it changes in between, the form names the older change, and the
    # approval is refused.
    pull = display.pulls().filter(ticket=ticket, is_revert=ticket.reverting).first()
    runs = list(ticket.runs.all()[:RUNS_SHOWN])
    said = history.conversation(ticket)
    earlier = 0 if "said" in request.GET else max(len(said) - MESSAGES_SHOWN, 0)
    context: dict[str, object] = {
        "said": said[earlier:],
        "said_earlier": earlier,
        "what_follows": talk.what_follows(ticket),
        "takes_comments": pull and pull.is_open and ticket.policy.has_agent and ticket.status in ACTIVE,
        "ticket": ticket,
        "pull": pull,
        "back": way_back(request, "home" if ticket.status in (Status.AWAITING_APPROVAL, Status.BLOCKED) else "board"),
        "progress": display.progress(ticket, pull),
        "riders": display.riders_of(ticket) if ticket.policy.is_train else [],
        "trains": display.trains_of(ticket) if ticket.status == Status.IN_REVIEW else [],
        "uploads": ticket.attachments.filter(address="").only("name", "ticket"),
        "attachments": ticket.attachments.defer("content"),
        "budgets": display.budgets(ticket),
        "runs": runs,
        "steps": list(runs[0].steps.order_by("-id")[:STEPS_SHOWN])[::-1] if runs else [],
        "events": Paginator(ticket.events.all(), EVENTS_PER_PAGE).get_page(request.GET.get("events")),
        "worktree": paths.worktree_address(ticket) if ticket.taken_over else "",
        "is_stopping": ticket.taken_over and ticket.jobs.exists(),
    }
    if pull:
        context |= _diff_context(pull, request.GET.get("files"))
    return live_page(request, "ticket/page.html", context, seconds=15 if ticket.status in FINISHED else 2)


def _diff_context(pull: PullRequest, page_number: str | None) -> dict[str, object]:
    """The diff and the review. Small files' patches come with the page, and the others load when opened."""
    files = Paginator(pull.files.defer("patch", "text"), FILES_PER_PAGE).get_page(page_number)
    lines_left, small = MAX_INLINE_LINES, []
    for file in files:
        if file.added + file.removed <= lines_left:
            lines_left -= file.added + file.removed
            small.append(file.pk)
    short = ChangedFile.objects.alias(size=Length("patch")).filter(pk__in=small, size__lte=MAX_INLINE_PATCH_LENGTH)
    sent = short.in_bulk()
    review = pull.reviews.prefetch_related("criteria").first()
    return {
        "files": files,
        "diffs": [(sent.get(file.pk, file), file.pk in sent) for file in files],
        "reworked": pull.reworked_files.all() if pull.is_reworked and pull.is_open else (),
        "review": review,
        "criteria": criteria.with_links(review, pull) if review else [],
    }


def attachment(request: HttpRequest, project: str, key: str, file_id: int) -> FileResponse:
    """Only a plain picture is shown. Anything else is a download, so that nothing in it runs on this site."""
    file = get_object_or_404(find_ticket(project, key).attachments, pk=file_id, problem="")
    kind = file.image_type or "application/octet-stream"
    response = FileResponse(
        BytesIO(file.content), as_attachment=not file.image_type, filename=file.name, content_type=kind
    )
    response.headers["Cache-Control"] = "private, max-age=3600"
    return response


def run(request: HttpRequest, project: str, key: str, run_id: int) -> HttpResponse:
    ticket = find_ticket(project, key)
    run = get_object_or_404(ticket.runs, pk=run_id)
    pages = Paginator(run.steps.all(), STEPS_PER_PAGE)
    steps = pages.get_page(request.GET.get("page", 1 if run.finished_at else pages.num_pages))
    context = {"ticket": ticket, "run": run, "steps": steps, "brief": Brief.objects.filter(run=run).first()}
    return live_page(request, "ticket/run.html", context, seconds=30 if run.finished_at else 2)
