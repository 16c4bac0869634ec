"""Puts the routes together, and turns each refusal into JSON."""

import logging

from django.http import HttpRequest, HttpResponse
from django.urls import path
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from agents.secrets.redaction import redact
from forgeweb.api import PREFIX, acting, reading, refusal  # noqa: F401  the two modules add their routes
from forgeweb.api.routing import router
from forgeweb.display.remedies import reword_for_web
from tickets.errors import Invalid, Refused, TooOften, Unknown
from tickets.hosts.base import NotFound, Unavailable

log = logging.getLogger(__name__)

PLAINLY = {
    "missing": "It is missing",
    "extra_forbidden": "There is no such field",
    "string_pattern_mismatch": "It has a character that is not allowed",
}
api = NinjaAPI(title="Forge", version="1", docs_url=None, urls_namespace="api")
api.add_router("", router)


@api.exception_handler(Refused)
def refused(request: HttpRequest, error: Refused) -> HttpResponse:
    sentence = reword_for_web(redact(str(error)))
    if isinstance(error, TooOften):
        return refusal(429, sentence, **{"Retry-After": str(error.seconds)})
    statuses = {Invalid: 422, Unknown: 404, NotFound: 404, Unavailable: 503}
    kinds = (
        status for kind, status in statuses.items() if isinstance(error, kind) or isinstance(error.__cause__, kind)
    )
    return refusal(next(kinds, 409), sentence)


@api.exception_handler(AuthenticationError)
def unknown_caller(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    sentence = "Send a token as `Authorization: Bearer TOKEN`. `forgeweb token add` or Settings makes one."
    return refusal(401, sentence, **{"WWW-Authenticate": "Bearer"})


@api.exception_handler(HttpError)
def turned_away(request: HttpRequest, error: HttpError) -> HttpResponse:
    if isinstance(error.__cause__, ValueError):
        return refusal(400, f'The body is not JSON: {error.__cause__}. Send one such as {{"text": "Yes"}}.')
    return refusal(error.status_code, str(error))


@api.exception_handler(ValidationError)
def malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    faults = (f"{_place(fault['loc'])}: {PLAINLY.get(fault['type'], fault['msg'])}." for fault in error.errors[:3])
    return refusal(422, f"{' '.join(faults)} /{PREFIX}openapi.json describes the request.")


def _place(location: tuple[object, ...]) -> str:
    """After "body" comes the name of a view's argument, which no caller knows."""
    return ".".join(map(str, location[2:])) or "The JSON body" if location[0] == "body" else str(location[-1])


@api.exception_handler(Exception)
def failed(request: HttpRequest, error: Exception) -> HttpResponse:
    log.error("%s %s failed.", request.method, ascii(request.path), exc_info=error)
    return refusal(500, "Something went wrong in Forge. Its log says what.")


urlpatterns = [path(PREFIX, api.urls)]
