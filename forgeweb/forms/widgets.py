from django import forms

# Attributes that keep a phone from correcting addresses, commands and names.
VERBATIM = {"autocapitalize": "none", "autocorrect": "off", "autocomplete": "off", "spellcheck": "false"}


def verbatim(placeholder: str = "", **attrs: str) -> forms.TextInput:
    return forms.TextInput(VERBATIM | {"placeholder": placeholder} | attrs)


def code(placeholder: str = "") -> forms.Textarea:
    return forms.Textarea(VERBATIM | {"placeholder": placeholder, "rows": "2", "class": "code"})


def secret(placeholder: str = "") -> forms.PasswordInput:
    return forms.PasswordInput({"autocomplete": "new-password", "placeholder": placeholder})
