"""Adding a project, changing it and removing it. Only these forms' POSTs call a host."""

import hashlib

from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from agents.git.runner import GitError
from forgeweb.demo import samples
from forgeweb.display.remedies import reword_for_web
from forgeweb.forms.projects import ConnectionForm, FirstSettingsForm, SettingsForm
from forgeweb.views.common import ignore_double_submit
from tickets.errors import Refused
from tickets.models import Project
from tickets.owner import overrides, projects, recipe_checks
from tickets.owner.advice import Advice

TOKEN_HELD_SECONDS = 3600


@ignore_double_submit
def add(request: HttpRequest) -> HttpResponse:
    """Two steps: the connection is checked, and then the owner confirms what Forge proposes."""
    form = ConnectionForm(request.POST or None)
    if not form.is_valid():
        return render(request, "settings/project_connect.html", {"form": form})
    name, source, host = (form.cleaned_data[field] for field in ("name", "source", "host"))
    connection = (name, source, host, _held_token(request, form))
    context: dict[str, object] = {"connection": form.cleaned_data | {"token": ""}}

    if "confirmed" not in request.POST:
        try:
            with projects.checked_project(*connection, {}) as (project, advice):
                first = FirstSettingsForm(host, initial=vars(project), advice=advice)
        except Refused as refusal:
            form.add_error(None, reword_for_web(str(refusal)))
            return render(request, "settings/project_connect.html", {"form": form})
        context |= {"project": project, "advice": [entry.text for entry in advice if not _is_in_the_form(entry)]}
    elif (first := FirstSettingsForm(host, request.POST)).is_valid():
        try:
            project, _ = projects.add(*connection, first.given)
        except Refused as refusal:
            first.add_error(None, reword_for_web(str(refusal)))
        else:
            messages.success(request, f"Added {project}.")
            recipe_checks.ask(project, request.user.get_username())
            return redirect("recipe", project.name)
    return render(request, "settings/project_confirm.html", context | {"form": first})


def _is_in_the_form(advice: Advice) -> bool:
    return advice.text.startswith("Gates proposed") or advice.setting.startswith(FirstSettingsForm.ONLY_IF_PROPOSED)


def _held_token(request: HttpRequest, form: ConnectionForm) -> str:
    """Between the steps a token waits in this process's memory, for its host alone, and never goes back to a page."""
    key = hashlib.sha256(f"token {request.session.session_key} {form.hostname}".encode()).hexdigest()
    if form.cleaned_data["token"]:
        cache.set(key, form.cleaned_data["token"], TOKEN_HELD_SECONDS)
    return str(cache.get(key, "")) if form.hostname else ""


@require_POST
@ignore_double_submit
def add_samples(request: HttpRequest) -> HttpResponse:
    try:
        samples.add_all(request.user.get_username())
    except (Refused, GitError) as refusal:
        messages.error(request, reword_for_web(str(refusal)))
    return redirect("home")


def edit(request: HttpRequest, name: str) -> HttpResponse:
    form = SettingsForm(request.POST or None, instance=get_object_or_404(Project, name=name))
    if form.is_valid():
        try:
            if (values := form.changes()) or form.connection_changes():
                projects.change(form.instance, values, request.user.get_username(), **form.connection_changes())
        except Refused as refusal:
            form.add_error(None, reword_for_web(str(refusal)))
        else:
            messages.success(request, f"Saved {name}.")
            return redirect("settings")
    return render(request, "settings/project.html", {"form": form, "project": Project.objects.get(name=name)})


@require_POST
@ignore_double_submit
def remove(request: HttpRequest, name: str) -> HttpResponse:
    try:
        overrides.remove_project(get_object_or_404(Project, name=name), request.user.get_username())
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("project", name)
    messages.success(request, f"Removed {name}.")
    return redirect("settings")
