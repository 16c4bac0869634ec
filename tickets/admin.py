"""Manual overrides. Nothing here saves a row itself: every change goes through an action, and leaves an event."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import escape, format_html_join

from tickets.core.lifecycle import Budget, Status
from tickets.core.text import bare_numbers, one_line
from tickets.errors import Refused
from tickets.models import (
    AgentRun,
    Criterion,
    Event,
    HostWrite,
    Notification,
    Pause,
    Project,
    PullRequest,
    Review,
    Ticket,
    Worker,
)
from tickets.models.project import SETTINGS
from tickets.models.settings.fields import SecretSetting
from tickets.owner import actions, overrides, projects

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
    Inline = admin.StackedInline[Any, Any]
    ModelForm = forms.ModelForm[Ticket]
else:
    ModelAdmin = admin.ModelAdmin
    Inline = admin.StackedInline
    ModelForm = forms.ModelForm

MOST_AT_ONCE = 200

admin.site.site_header = admin.site.site_title = "Forge admin"
admin.site.index_title = "Manual overrides"
admin.site.enable_nav_sidebar = False


class NoteForm(forms.Form):
    note = forms.CharField(required=False, max_length=actions.LONGEST_TEXT, widget=forms.Textarea({"rows": 3}))


class StatusForm(NoteForm):
    status = forms.ChoiceField(
        choices=[("", "Choose one"), *((status.value, status.replace("_", " ")) for status in overrides.FORCEABLE)],
        help_text="The other statuses are earned: by a worktree, a review or a merge.",
    )
    field_order = ("status", "note")


class TokenForm(forms.Form):
    token = forms.CharField(widget=forms.PasswordInput({"autocomplete": "off"}), help_text="It is never shown again.")


class TicketForm(ModelForm):
    class Meta:
        help_texts = dict.fromkeys(("title", "body"), "Only Forge's copy. The issue's next edit replaces it.")

    def clean(self) -> dict[str, Any]:
        try:
            overrides.check_editable(self.instance)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return self.cleaned_data


class Records(ModelAdmin):
    """Can be read and searched, and not changed."""

    list_per_page = 50
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        return super().get_search_results(request, queryset, bare_numbers(search_term))

    def apply(self, request: HttpRequest, rows: QuerySet[Any], action: Callable[[Any, str], None]) -> None:
        """One row's refusal stops no other."""
        if rows.count() > MOST_AT_ONCE:
            self.message_user(request, f"Select at most {MOST_AT_ONCE} at a time.", messages.ERROR)
            return
        done = []
        for row in rows:
            try:
                action(row, request.user.get_username())
                done.append(str(row))
            except Refused as refusal:
                self.message_user(request, str(refusal), messages.ERROR)
        if done:
            self.message_user(request, f"Done: {', '.join(done)}.", messages.SUCCESS)

    def ask_and_apply(
        self, request: HttpRequest, rows: QuerySet[Any], form_class: type[forms.Form], action: Callable[..., None]
    ) -> HttpResponse | None:
        """Shows the form first. The action gets its values as keywords."""
        form = form_class(request.POST if "confirmed" in request.POST else None)
        if form.is_valid() or rows.count() > MOST_AT_ONCE:
            self.apply(request, rows, lambda row, actor: action(row, actor=actor, **form.cleaned_data))
            return None
        name = request.POST["action"]
        context = {"title": getattr(self, name).short_description, "action": name, "rows": rows, "form": form}
        return render(request, "admin/ask.html", self.admin_site.each_context(request) | context)


@admin.register(Ticket)
class TicketAdmin(Records):
    list_display = ("__str__", "status", "title", "mode", "priority", "changed_at")
    list_filter = ("status", "project", "mode", "cause")
    list_select_related = ("project",)
    search_fields = ("title", "=number", "=project__name", "reason")
    form = TicketForm
    ordering = ("-changed_at",)
    actions = ("retry", "send_to_development", "send_to_review", "force_status", "release_worktree", "cancel")
    readonly_fields = ("status", "mode", "reason", "slot", "spend_usd", "records")
    fieldsets = (
        (None, {"fields": ("title", "body", "priority")}),
        ("Budgets", {"fields": [budget.value for budget in Budget]}),
        ("State", {"fields": readonly_fields, "description": "The actions on the list of tickets change these."}),
    )

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return ModelAdmin.has_change_permission(self, request, obj)

    def get_object(self, *args: Any, **options: Any) -> Ticket | None:
        ticket: Ticket | None = super().get_object(*args, **options)
        if ticket and not ticket.started_at:
            ticket.follow_project_budgets()  # the form shows what it would start with
        return ticket

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> forms.Field | None:
        # The form then knows what it showed, so a field that was left alone is not a change.
        return super().formfield_for_dbfield(db_field, request, show_hidden_initial=True, **kwargs)

    def save_model(self, request: HttpRequest, obj: Ticket, form: forms.ModelForm, change: bool) -> None:  # type: ignore[type-arg]
        if values := {name: form.cleaned_data[name] for name in form.changed_data}:
            overrides.edit(obj, values, request.user.get_username())

    def view_on_site(self, ticket: Ticket) -> str:
        return ticket.get_absolute_url()

    def records(self, ticket: Ticket) -> str:
        lists = {"Events": "event", "Runs": "agentrun", "Pull requests": "pullrequest"}
        links = ((reverse(f"admin:tickets_{model}_changelist"), ticket.pk, name) for name, model in lists.items())
        return format_html_join(" · ", '<a href="{}?ticket__id__exact={}">{}</a>', links)

    @admin.action(description="Retry with fresh budgets", permissions=["change"])
    def retry(self, request: HttpRequest, tickets: QuerySet[Ticket]) -> None:
        self.apply(request, tickets, actions.retry)

    @admin.action(description="Send to development", permissions=["change"])
    def send_to_development(self, request: HttpRequest, tickets: QuerySet[Ticket]) -> None:
        self.apply(request, tickets, overrides.send_to_development)

    @admin.action(description="Send to review", permissions=["change"])
    def send_to_review(self, request: HttpRequest, tickets: QuerySet[Ticket]) -> None:
        self.apply(request, tickets, overrides.send_to_review)

    @admin.action(description="Force a status", permissions=["change"])
    def force_status(self, request: HttpRequest, tickets: QuerySet[Ticket]) -> HttpResponse | None:
        def force(ticket: Ticket, actor: str, status: str, note: str) -> None:
            overrides.force_status(ticket, Status(status), actor, note)

        return self.ask_and_apply(request, tickets, StatusForm, force)

    @admin.action(description="Release the worktree", permissions=["change"])
    def release_worktree(self, request: HttpRequest, tickets: QuerySet[Ticket]) -> None:
        self.apply(request, tickets, overrides.release_worktree)

    @admin.action(description="Cancel", permissions=["change"])
    def cancel(self, request: HttpRequest, tickets: QuerySet[Ticket]) -> None:
        self.apply(request, tickets, actions.cancel)


@admin.register(Project)
class ProjectAdmin(Records):
    """A change is checked against the host, which must not happen inside the transaction of the admin's form."""

    list_display = ("name", "host", "base", "merge", "ci")
    search_fields = ("name", "source")
    fields = (
        *("name", "host", "source", "login", "has_token", "variables"),
        *(name for name, setting in SETTINGS.items() if not isinstance(setting, SecretSetting)),
    )
    actions = ("replace_token",)

    def get_form(self, *args: Any, **options: Any) -> Any:
        """The admin takes help texts for HTML."""
        help_texts = {name: escape(setting.help_text) for name, setting in SETTINGS.items()}
        return super().get_form(*args, help_texts=help_texts, **options)

    @admin.display(boolean=True)
    def has_token(self, project: Project) -> bool:
        return bool(project.token)

    def variables(self, project: Project) -> str:
        return ", ".join(project.environment)

    @admin.action(description="Replace the token")
    def replace_token(self, request: HttpRequest, rows: QuerySet[Project]) -> HttpResponse | None:
        return self.ask_and_apply(request, rows, TokenForm, lambda row, **given: projects.change(row, {}, **given))


@admin.register(PullRequest)
class PullRequestAdmin(Records):
    list_display = ("__str__", "title", "state", "ci", "opened_at")
    list_filter = ("state", "ci", "project")
    list_select_related = ("project",)
    search_fields = ("title", "=number", "=project__name", "^head")


@admin.register(AgentRun)
class AgentRunAdmin(Records):
    list_display = ("__str__", "ticket", "performer", "ending", "cost_usd", "started_at")
    list_filter = ("role", "ending", "ticket__project")
    list_select_related = ("ticket__project",)
    search_fields = ("ticket__title", "=ticket__number", "=ticket__project__name", "detail")


class CriterionInline(Inline):
    model = Criterion

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Review)
class ReviewAdmin(Records):
    list_display = ("__str__", "pull", "created_at")
    list_filter = ("verdict", "pull__project")
    list_select_related = ("pull__project",)
    search_fields = ("pull__title", "findings")
    inlines = (CriterionInline,)


@admin.register(Event)
class EventAdmin(Records):
    list_display = ("summary", "ticket", "actor", "new_status", "created_at")
    list_filter = ("kind", "new_status", "project")
    list_select_related = ("ticket__project",)
    search_fields = ("text", "=actor", "=ticket__number", "=project__name")

    def summary(self, event: Event) -> str:
        return one_line(event.text, 80)


@admin.register(HostWrite)
class HostWriteAdmin(Records):
    list_display = ("__str__", "tries", "error", "due_at")
    list_select_related = ("ticket__project",)


@admin.register(Notification)
class NotificationAdmin(Records):
    list_display = ("title", "tries", "error", "due_at", "created_at")
    list_filter = ("topic",)
    ordering = ("-id",)


@admin.register(Pause)
class PauseAdmin(Records):
    list_display = ("cause", "project", "until", "created_at")
    list_select_related = ("project",)


@admin.register(Worker)
class WorkerAdmin(Records):
    list_display = ("name", "slots", "serving", "ticked_at")
