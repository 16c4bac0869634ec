"""A specification, its drafts, and accepting them."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from forgeweb.display.remedies import reword_for_web
from forgeweb.forms.sprints import DraftForm, PlanForm, parse_cap
from forgeweb.views.common import ignore_double_submit, live_page
from tickets.core.steps import Step
from tickets.engine import run_inline
from tickets.errors import Refused, check_seen
from tickets.models import Draft, Plan, Project, locked
from tickets.owner import plans


@ignore_double_submit
def new(request: HttpRequest) -> HttpResponse:
    form = PlanForm(request.POST or None, initial={"project": request.GET.get("project")})
    if form.is_valid():
        try:
            made = plans.ask(**form.cleaned_data, actor=request.user.get_username())
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, "Sent to the planner.")
            return redirect(made)
    return render(request, "sprints/new_plan.html", {"form": form, "has_projects": Project.objects.exists()})


def plan(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Plan.objects.select_related("project", "sprint"), pk=pk)
    context = {
        "plan": row,
        "drafts": row.drafts.select_related("issue__project").prefetch_related("depends_on"),
        "waiting": run_inline.why_waiting(row.project, Step.PLAN, row.pk),
    }
    return live_page(request, "sprints/plan.html", context)


@require_POST
@ignore_double_submit
def plan_action(request: HttpRequest, pk: int, verb: str) -> HttpResponse:
    row, actor, form = get_object_or_404(Plan, pk=pk), request.user.get_username(), request.POST
    try:
        match verb:
            case "accept":
                cap = parse_cap(form.get("cap", ""))
                with locked():
                    _check_seen(request, row)
                    plans.accept(row, actor, start="start" in form, name=form.get("name", ""), cap_usd=cap)
                messages.success(request, "Accepted.")
            case "start":
                cap = parse_cap(form["cap"]) if "cap" in form else row.cap_usd
                sprint = plans.start_later(row, actor, form.get("name", row.name_for_later).strip(), cap)
                messages.success(request, f"Started “{sprint}”.")
                return redirect(sprint)
            case "retry":
                plans.retry(row, actor)
            case "discard":
                with locked():
                    _check_seen(request, row)
                    plans.discard(row)
                messages.success(request, "Discarded the plan.")
                return redirect("sprints")
            case _:
                raise Http404
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(row)


def _check_seen(request: HttpRequest, row: Plan | Draft) -> None:
    """Call it inside `locked()`, with the action."""
    now = type(row).objects.filter(pk=row.pk).first()
    check_seen(request.POST.get("seen"), now and now.situation, row)


@ignore_double_submit
def draft(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    if not (row := Draft.objects.select_related("plan").filter(plan=pk, number=number).first()):
        messages.error(request, f"Draft {number} has been dropped.")
        return redirect(get_object_or_404(Plan, pk=pk))
    form = DraftForm(row, None if "drop" in request.POST else request.POST or None)
    try:
        if "drop" in request.POST:
            with locked():
                _check_seen(request, row)
                plans.drop(row.plan, number)
            messages.success(request, f"Dropped draft {number}.")
            return redirect(row.plan)
        if form.is_valid():
            with locked():
                _check_seen(request, row)
                plans.edit(row.plan, number, **form.cleaned_data)
            messages.success(request, f"Saved draft {number}.")
            return redirect(f"{row.plan.get_absolute_url()}#draft-{number}")
    except Refused as refusal:
        if not form.is_bound:
            messages.error(request, reword_for_web(str(refusal)))
            return redirect(request.path)
        form.add_error(None, reword_for_web(str(refusal)))
    return render(request, "sprints/draft.html", {"draft": row, "form": form})
