from typing import TYPE_CHECKING

from django import forms
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.validators import RegexValidator
from django.http import QueryDict

from forgeweb.forms.widgets import secret, verbatim
from tickets.models import Preferences

if TYPE_CHECKING:
    ModelForm = forms.ModelForm[Preferences]
else:
    ModelForm = forms.ModelForm

EVENTS = [field.name for field in Preferences._meta.fields if field.name.startswith("notify_")]


class ChannelForm(forms.Form):
    url = forms.CharField(
        label="Apprise URL",
        max_length=4000,
        widget=verbatim("ntfys://ntfy.sh/a-long-random-topic", inputmode="url"),
        help_text="For ntfy, Telegram, Slack, mail and more. It is stored encrypted, and never shown again.",
    )


class HeartbeatForm(ModelForm):
    """Sent without its field, it turns the heartbeat off."""

    class Meta:
        model = Preferences
        fields = ("heartbeat_url",)
        widgets = {"heartbeat_url": verbatim("https://", inputmode="url")}

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        self.fields["heartbeat_url"].required = data is None or "heartbeat_url" in data


class PreferencesForm(ModelForm):
    class Meta:
        model = Preferences
        fields = (*EVENTS, "quiet_hours", "quiet_start", "quiet_end", "time_zone")
        widgets = {
            "quiet_start": forms.TimeInput({"type": "time", "data-draft": True}, "%H:%M"),
            "quiet_end": forms.TimeInput({"type": "time", "data-draft": True}, "%H:%M"),
            "time_zone": verbatim(),
        }

    def __init__(self, data: QueryDict | None, instance: Preferences) -> None:
        super().__init__(data, instance=instance)
        self.fields["time_zone"].help_text += f", which is {settings.TIME_ZONE}"
        for field in self.fields.values():  # so that a stale page writes only what was changed on it
            field.show_hidden_initial = data is None or "initial-time_zone" in data

    def changes(self) -> dict[str, object]:
        return {name: self.cleaned_data[name] for name in self.changed_data}

    def events(self) -> list[forms.BoundField]:
        return [self[name] for name in EVENTS]


class PasswordForm(forms.Form):
    password = forms.CharField(
        label="New password",
        strip=False,
        max_length=200,
        validators=[RegexValidator(r"\S", "It has nothing but spaces."), validate_password],
        widget=secret(),
        help_text="At least 10 characters. Setting it signs other devices out.",
    )
