"""Settings for the API's tokens."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from forgeweb import tokens
from forgeweb.forms.tokens import TokenForm
from forgeweb.models import ApiToken
from tickets.errors import Refused
from tickets.models import Installation


@never_cache
def page(request: HttpRequest) -> HttpResponse:
    """A new token is in the answer to its form, and so in no session and no address."""
    form, secret = TokenForm(request.POST or None), ""
    if form.is_valid():
        try:
            secret, form = tokens.add(**form.cleaned_data, actor=request.user.get_username()), TokenForm()
        except Refused as refusal:
            form.add_error("name", str(refusal))
    listed = ApiToken.objects.select_related("project")
    context = {"form": form, "secret": secret, "tokens": listed, "url": Installation.public_url()}
    return render(request, "settings/tokens.html", context)


@require_POST
def remove(request: HttpRequest, token_id: int) -> HttpResponse:
    for token in ApiToken.objects.filter(pk=token_id):
        tokens.remove(token, request.user.get_username())
    messages.success(request, "The token is removed.")
    return redirect("tokens")
