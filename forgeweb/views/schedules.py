"""A project's schedules."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from forgeweb.display.remedies import reword_for_web
from forgeweb.forms.schedules import ScheduleForm
from forgeweb.views.common import ignore_double_submit
from tickets.errors import Refused
from tickets.models import Project
from tickets.owner import schedules


@ignore_double_submit
def page(request: HttpRequest, name: str) -> HttpResponse:
    project, form = get_object_or_404(Project, name=name), ScheduleForm(request.POST or None)
    if form.is_valid():
        text, actor = (form.cleaned_data["title"], form.cleaned_data["body"]), request.user.get_username()
        try:
            named = form.name_given([schedule.name.lower() for schedule in project.schedules.all()])
            added = schedules.add(project, named, form.expression(), *text, actor, form.label_names())
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"Added. {added.in_words}.")
            return redirect("schedules", name)
    zone = timezone.get_current_timezone()
    shown = [(schedule, schedule.next_in(zone)) for schedule in project.schedules.all()]
    return render(
        request, "settings/schedules.html", {"project": project, "schedules": shown, "form": form, "zone": zone}
    )


@require_POST
@ignore_double_submit
def act(request: HttpRequest, name: str, schedule_id: int) -> HttpResponse:
    actor = request.user.get_username()
    try:
        if not (schedule := get_object_or_404(Project, name=name).schedules.filter(pk=schedule_id).first()):
            raise Refused("That schedule has been removed.")
        if "remove" in request.POST:
            schedules.remove(schedule, actor)
            messages.success(request, f"Removed {schedule}.")
        else:
            messages.success(request, f"Filed {schedules.run(schedule, actor)}.")
    except Refused as refusal:
        messages.error(request, reword_for_web(str(refusal)))
    return redirect("schedules", name)
