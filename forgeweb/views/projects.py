"""Adding a project, changing it and removing it. Only these forms' POSTs call a host."""

from collections.abc import Collection

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from agents.git.runner import GitError
from forgeweb.demo import samples
from forgeweb.display.remedies import reword_for_web
from forgeweb.forms.held_secrets import HeldSecrets
from forgeweb.forms.projects import SECRETS, ConnectionForm, FirstSettingsForm, SettingsForm, server_of
from forgeweb.models import Finding
from forgeweb.views.common import flashing_outcome, ignore_double_submit, redirect_back
from tickets.errors import Refused, check_seen
from tickets.hosts.base import BadToken
from tickets.hosts.registry import HOSTS
from tickets.models import Project
from tickets.owner import overrides, projects, recipe_checks
from tickets.owner.advice import OPEN_NETWORK, Advice
from tickets.owner.doubts import doubts_about


@ignore_double_submit
def add(request: HttpRequest) -> HttpResponse:
    """Two steps: the connection is checked, and then the owner confirms what Forge proposes."""
    held = HeldSecrets(request, {"token": server_of(request.POST.get("source", ""))})
    form = ConnectionForm(held.data or None)

    def connect_page() -> HttpResponse:
        return render(request, "settings/project_connect.html", {"form": form, "held": held.receipt(form)})

    if not server_of(request.POST.get("source", "")):
        held.lost.clear()  # a folder needs no token
    if not held.check(form):
        return connect_page()
    name, source, host, token = (form.cleaned_data[field] for field in ("name", "source", "host", "token"))
    connection = (name, source, host, token if HOSTS[host].has_ci else "")
    context: dict[str, object] = {"connection": form.cleaned_data | {"token": ""}}

    if "confirmed" not in request.POST:
        try:
            with projects.checked_project(*connection, {}) as (project, advice):
                first = FirstSettingsForm(host, initial=vars(project), advice=advice)
        except Refused as refusal:
            form.add_error("token" if isinstance(refusal.__cause__, BadToken) else None, reword_for_web(str(refusal)))
            return connect_page()
        context |= {"project": project, "advice": [entry.text for entry in advice if not _is_in_the_form(entry)]}
    elif (first := FirstSettingsForm(host, request.POST)).is_valid():
        try:
            project, _ = projects.add(*connection, first.given)
        except Refused as refusal:
            first.add_error(None, reword_for_web(str(refusal)))
        else:
            messages.success(request, f"Added {project}.")
            _warn(request, project, first.given)
            recipe_checks.ask(project, request.user.get_username(), learns=project.is_restricted)
            return redirect("recipe", project.name)
    return render(request, "settings/project_confirm.html", context | {"form": first, "held": held.receipt(form)})


def _is_in_the_form(advice: Advice) -> bool:
    is_a_field = advice.text.startswith(("Gates proposed", OPEN_NETWORK))
    return is_a_field or advice.setting.startswith(FirstSettingsForm.ONLY_IF_PROPOSED)


def _warn(request: HttpRequest, project: Project, changed: Collection[str]) -> bool:
    for doubt in (doubts := list(doubts_about(project, changed))):
        messages.warning(request, doubt)
    return bool(doubts)


@require_POST
@ignore_double_submit
def add_samples(request: HttpRequest) -> HttpResponse:
    try:
        samples.add_all(request.user.get_username())
    except (Refused, GitError) as refusal:
        messages.error(request, reword_for_web(str(refusal)))
    return redirect("home")


def edit(request: HttpRequest, name: str) -> HttpResponse:
    scopes = {f"new_{secret}": "" for secret in SECRETS} | {"token": server_of(request.POST.get("source", ""))}
    held = HeldSecrets(request, scopes)
    form = SettingsForm(held.data or None, instance=get_object_or_404(Project, name=name))
    if held.check(form):
        try:
            if (values := form.changes()) or any(form.connection_changes().values()):
                projects.change(form.instance, values, request.user.get_username(), **form.connection_changes())
        except Refused as refusal:
            form.add_refusal(refusal)
        else:
            messages.success(request, f"Saved {name}.")
            has_doubts = _warn(request, Project.objects.get(name=name), values)
            return redirect("project", name) if has_doubts else redirect("settings")
    context = {"form": form, "project": Project.objects.get(name=name), "held": held.receipt(form)}
    return render(request, "settings/project.html", context)


@require_POST
@ignore_double_submit
def remove(request: HttpRequest, name: str) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    try:
        check_seen(request.POST.get("seen"), project.pk, project)
        overrides.remove_project(project, request.user.get_username())
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("project", name)
    about_it = rf"(^|[^\w-]){name}($|[^\w-])"
    Finding.objects.filter(Q(subject__regex=about_it) | Q(text__regex=about_it)).delete()
    messages.success(request, f"Removed {name}.")
    return redirect("settings")


@require_POST
@ignore_double_submit
def allow_hosts(request: HttpRequest, name: str) -> HttpResponse:
    project, hosts = get_object_or_404(Project, name=name), request.POST.get("hosts", "").split()
    with flashing_outcome(request, f"Allowed {' at '.join(hosts)} for {project}, from its next run."):
        projects.allow_hosts(project, hosts, request.user.get_username())
    return redirect_back(request)


@require_POST
@ignore_double_submit
def answer_train_offer(request: HttpRequest, name: str) -> HttpResponse:
    project, accepts = get_object_or_404(Project, name=name), "accept" in request.POST
    done = f"{project} now uses merge trains." if accepts else "You can turn them on later, with merge_train."
    with flashing_outcome(request, done):
        projects.answer_train_offer(project, request.user.get_username(), accepts=accepts)
    return redirect_back(request)
