from django import forms

from forgeweb.forms.widgets import verbatim
from forgeweb.models import ApiToken
from tickets.models import Project


class TokenForm(forms.Form):
    name = forms.CharField(widget=verbatim("laptop"), help_text="Each event that it causes has this name")
    scopes = forms.MultipleChoiceField(
        label="It may", choices=ApiToken.Scope.choices, initial=["read"], widget=forms.CheckboxSelectMultiple
    )
    project = forms.ModelChoiceField(
        Project.objects.all(), required=False, to_field_name="name", empty_label="All projects"
    )
