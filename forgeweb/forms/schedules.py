import re
from collections.abc import Collection
from datetime import time
from itertools import chain, count

from django import forms
from django.utils.text import slugify

from forgeweb.forms.tickets import draft_textarea
from forgeweb.forms.widgets import verbatim
from tickets.core.cron import WEEKDAYS
from tickets.core.text import LONGEST_TITLE
from tickets.models.settings.parsers import entries

DAYS = [*((str(day), str(day)) for day in range(1, 29)), ("L", "The last")]  # every month has these


class ScheduleForm(forms.Form):
    """The stylesheet shows only the fields that the chosen repeat uses."""

    title = forms.CharField(
        max_length=LONGEST_TITLE, widget=forms.TextInput({"placeholder": "Remove dead code", "data-draft": True})
    )
    body = forms.CharField(label="Goal", required=False, widget=draft_textarea("What to look for, and what to do"))
    repeat = forms.ChoiceField(
        choices=[("daily", "Daily"), ("weekly", "Weekly"), ("monthly", "Monthly"), ("cron", "By a cron expression")],
        initial="weekly",
    )
    weekday = forms.ChoiceField(label="On", required=False, choices=[(n % 7, WEEKDAYS[n % 7]) for n in range(1, 8)])
    day = forms.ChoiceField(label="On day", required=False, choices=DAYS)
    at = forms.TimeField(required=False, initial=time(9), widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    cron = forms.CharField(label="Expression", required=False, widget=verbatim("0 9 * * 1-5"))
    labels = forms.CharField(required=False, widget=verbatim("chore"))
    name = forms.CharField(required=False, widget=verbatim("From the title"), help_text="For the command line")

    def clean(self) -> None:
        if self.cleaned_data.get("repeat") != "cron" and not self.cleaned_data.get("at") and "at" not in self.errors:
            self.add_error("at", "Give a time of day.")

    def expression(self) -> str:
        given = self.cleaned_data
        if given["repeat"] == "cron":
            return str(given["cron"])
        days = {"daily": "* * *", "weekly": f"* * {given['weekday'] or 1}", "monthly": f"{given['day'] or 1} * *"}
        return f"{given['at'].minute} {given['at'].hour} {days[given['repeat']]}"

    def name_given(self, taken: Collection[str]) -> str:
        """One that is made from the title is never among the `taken`, which are in lower case."""
        slug = slugify(self.cleaned_data["title"])[:45].strip("-_")
        stem = slug if re.search("[a-z]", slug) else "schedule"
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        return self.cleaned_data["name"] or next(name for name in names if name not in taken)

    def label_names(self) -> list[str]:
        return entries(self.cleaned_data["labels"])
