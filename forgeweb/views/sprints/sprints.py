"""The list of sprints, one sprint, and its lessons."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from forgeweb.display import sprints as display
from forgeweb.display.tickets import listed
from forgeweb.forms.sprints import SprintForm, parse_cap
from forgeweb.views.common import flashing_outcome, ignore_double_submit, live_page, redirect_back
from tickets.core.steps import Step
from tickets.engine import run_inline
from tickets.errors import Refused, check_seen
from tickets.models import Lesson, Plan, Project, Sprint
from tickets.owner import plans, sprints
from tickets.sprints import facts
from tickets.state import sprint_progress

ENDED_PER_PAGE = 20


def index(request: HttpRequest) -> HttpResponse:
    ended = display.with_progress(Sprint.objects.exclude(ended_at=None))
    context = {
        "has_projects": Project.objects.exists(),
        "plans": Plan.objects.filter(state__in=plans.OPEN).select_related("project").defer("specification"),
        "running": display.running(),
        "page": Paginator(ended, ENDED_PER_PAGE).get_page(request.GET.get("page")),
        "lessons": Lesson.objects.filter(state=Lesson.State.ACCEPTED).select_related("sprint__project"),
    }
    return live_page(request, "sprints/index.html", context)


@ignore_double_submit
def new(request: HttpRequest) -> HttpResponse:
    projects = list(Project.objects.all())
    if not projects:
        return redirect("sprints")
    project = next((each for each in projects if each.name == request.GET.get("project")), projects[0])
    form = SprintForm(project, request.POST or None)
    if form.is_valid():
        written = dict(form.cleaned_data)
        try:
            cap = written.pop("cap")
            started = sprints.start(project, actor=request.user.get_username(), cap_usd=cap, **written)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"Started “{started}”.")
            return redirect(started)
    return render(request, "sprints/new.html", {"form": form, "project": project, "projects": projects})


def sprint(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(display.with_progress(Sprint.objects.all()), pk=pk)
    context = {
        "sprint": row,
        "spend": sprint_progress.runs_of(row).spend(),
        "tickets": listed().filter(sprints=row).order_by("number"),
        "left_out": row.left_out.select_related("project").order_by("number"),
        "facts": row.ended_at and (row.facts or facts.report(row)),
        "lessons": row.lessons.exclude(state=Lesson.State.DROPPED),
        "waiting": run_inline.why_waiting(row.project, Step.RETROSPECT, row.pk),
    }
    return live_page(request, "sprints/sprint.html", context)


@require_POST
@ignore_double_submit
def set_cap(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Sprint, pk=pk)
    with flashing_outcome(request, "Changed the cap."):
        check_seen(request.POST.get("seen"), row.cap_usd, "The cap")
        sprints.set_cap(row, parse_cap(request.POST.get("cap", "")), request.user.get_username())
    return redirect_back(request, row.get_absolute_url())


@require_POST
@ignore_double_submit
def end(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Sprint, pk=pk)
    with flashing_outcome(request, f"Ended “{row}”."):
        sprints.end(row, request.user.get_username())
    return redirect(row)


@require_POST
@ignore_double_submit
def decide_lesson(request: HttpRequest, pk: int) -> HttpResponse:
    lesson = get_object_or_404(Lesson, pk=pk)
    accepts = "accept" in request.POST
    with flashing_outcome(request, "Later agents will be told." if accepts else "Dropped the lesson."):
        check_seen(request.POST.get("seen"), lesson.state, "The lesson")
        if accepts:
            sprints.accept_lesson(lesson, request.POST.get("text", ""))
        else:
            sprints.drop_lesson(lesson)
    return redirect_back(request, lesson.sprint.get_absolute_url())
