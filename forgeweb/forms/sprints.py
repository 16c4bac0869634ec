from typing import Any

from django import forms

from forgeweb.forms.tickets import draft_textarea, project_field
from tickets.core.lifecycle import FINISHED
from tickets.core.text import LONGEST_TITLE
from tickets.errors import Refused
from tickets.models import Draft, Project, Ticket
from tickets.owner.sprints import LONGEST_NAME, check_cap
from tickets.state import sprint_progress

MAX_TICKET_CHOICES = 60  # the form lists the newest tickets; a milestone or the command line can take more


def parse_cap(written: str) -> float | None:
    """Reads a spend cap in dollars, or None if empty. A comma may be the decimal mark, as on some phones' keypads."""
    if not (text := written.strip().removeprefix("$")):
        return None
    whole, comma, cents = text.rpartition(",")
    try:
        usd = float(f"{whole}.{cents}" if comma and len(cents) < 3 else text.replace(",", ""))
    except ValueError:
        raise Refused("A cap is an amount of dollars, such as 25.") from None
    check_cap(usd)
    return usd


class PlanForm(forms.Form):
    project = project_field()
    specification = forms.CharField(
        help_text="An agent reads it beside the code, and drafts small tickets. Nothing starts until you accept them.",
        widget=draft_textarea("Paste or write what should be built", rows=12),
    )


class DraftForm(forms.Form):
    title = forms.CharField(max_length=LONGEST_TITLE, widget=forms.TextInput({"autocomplete": "off"}))
    goal = forms.CharField(widget=forms.Textarea({"rows": 6}))
    criteria = forms.CharField(label="Acceptance criteria", help_text="One a line.", widget=forms.Textarea({"rows": 6}))
    done = forms.CharField(label="Definition of done", widget=forms.Textarea({"rows": 2}))
    depends_on = forms.TypedMultipleChoiceField(coerce=int, required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, draft: Draft, data: Any = None) -> None:
        initial = {part: getattr(draft, part) for part in ("title", "goal", "criteria", "done")}
        super().__init__(data, initial=initial | {"depends_on": [other.number for other in draft.depends_on.all()]})
        others = [(other.number, f"{other.number}. {other.title}") for other in draft.plan.drafts.exclude(pk=draft.pk)]
        _set_choices_or_remove(self, "depends_on", others)
        _keep_drafts(self)


class SprintForm(forms.Form):
    name = forms.CharField(
        max_length=LONGEST_NAME,
        required=False,
        widget=forms.TextInput({"placeholder": "Optional", "autocomplete": "off"}),
    )
    numbers = forms.TypedMultipleChoiceField(
        label="Tickets", coerce=int, required=False, widget=forms.CheckboxSelectMultiple
    )
    milestone = forms.CharField(label="Or a milestone", required=False, help_text="Its title on the host.")
    iteration = forms.CharField(label="Or an iteration", required=False, help_text="Its title, or `current`.")
    cap = forms.CharField(
        label="Spend cap in dollars",
        required=False,
        widget=forms.TextInput({"inputmode": "decimal", "placeholder": "No cap", "autocomplete": "off"}),
    )

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data)
        free = project.issues.filter(issue_open=True, opened_for_sprint=None).exclude(status__in=FINISHED)
        free = free.exclude(sprints__in=sprint_progress.running()).defer("body", "pr_body").order_by("-number")
        _set_choices_or_remove(
            self, "numbers", [(ticket.number, _label(ticket)) for ticket in free[:MAX_TICKET_CHOICES]]
        )
        if project.host == "local":
            del self.fields["milestone"]
        if not project.board:
            del self.fields["iteration"]
        if picks := self.fields.get("numbers"):
            picks.error_messages["invalid_choice"] = (
                "A ticket that you picked has ended, or joined a sprint. Look again."
            )
        _keep_drafts(self)

    def clean_cap(self) -> float | None:
        try:
            return parse_cap(self.cleaned_data["cap"])
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def clean(self) -> dict[str, Any]:
        sources = {"numbers": "pick tickets", "milestone": "name a milestone", "iteration": "name an iteration"}
        offered = {name: words for name, words in sources.items() if name in self.fields}
        given = sum(bool(self.cleaned_data.get(name)) for name in offered)
        if given != 1 and not self.errors:
            either = " or ".join(offered.values()) or "add a ticket first"
            raise forms.ValidationError(f"{'Do only one' if given else 'It is empty'}: {either}.")
        return self.cleaned_data


def _keep_drafts(form: forms.Form) -> None:
    for field in form.fields.values():
        field.widget.attrs["data-draft"] = True


def _label(ticket: Ticket) -> str:
    return f"{ticket.name} {ticket.title}"


def _set_choices_or_remove(form: forms.Form, name: str, choices: list[tuple[int, str]]) -> None:
    field = form.fields[name]
    if choices and isinstance(field, forms.ChoiceField):
        field.choices = choices
    else:
        del form.fields[name]
