from typing import Any

from django import forms

from tickets.core.text import LONGEST_TITLE, under_headings, without_bullet
from tickets.models import Project


def draft_textarea(placeholder: str, rows: int = 3) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "placeholder": placeholder, "data-draft": True})


def project_field() -> forms.Field:
    widget = forms.Select({"data-draft": True})
    return forms.ModelChoiceField(Project.objects.all(), to_field_name="name", empty_label=None, widget=widget)


class TicketForm(forms.Form):
    project = project_field()
    title = forms.CharField(
        max_length=LONGEST_TITLE,
        widget=forms.TextInput({"placeholder": "Export orders as CSV", "autocomplete": "off", "data-draft": True}),
    )
    goal = forms.CharField(required=False, widget=draft_textarea("What should change, and why", rows=4))
    criteria = forms.CharField(
        label="Acceptance criteria",
        required=False,
        help_text="One a line. The reviewer judges each.",
        widget=draft_textarea("Each order is one row\nDates are in ISO 8601"),
    )
    done = forms.CharField(label="Definition of done", required=False, widget=draft_textarea("Tests cover it", rows=2))
    plan_first = forms.BooleanField(
        required=False, help_text="You approve a plan before any work", widget=forms.CheckboxInput({"data-draft": True})
    )

    def body(self) -> str:
        written: dict[str, Any] = self.cleaned_data
        criteria = [without_bullet(line) for line in written["criteria"].splitlines() if line.strip()]
        sections = {
            "Goal": written["goal"],
            "Acceptance criteria": "\n".join(f"- {criterion}" for criterion in criteria),
            "Definition of done": written["done"],
        }
        return under_headings({heading: text for heading, text in sections.items() if text})


class AdoptForm(forms.Form):
    project = project_field()
    pull = forms.CharField(
        label="Pull request",
        max_length=500,
        help_text="Its number, its address or its branch",
        widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off", "data-draft": True}),
    )
    review_only = forms.BooleanField(
        label="Only review it",
        required=False,
        help_text="One review for each push. Forge repairs and merges nothing",
        widget=forms.CheckboxInput({"data-draft": True}),
    )
