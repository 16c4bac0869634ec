"""Decorators that add a route with its scope. They share one router, since django-ninja serves a path from only one."""

from collections.abc import Callable
from functools import partial, wraps
from typing import get_type_hints

from django.http import HttpRequest
from ninja import Router

from forgeweb.api.access import Bearer
from forgeweb.api.schemas import Receipt, Refusal
from forgeweb.models import ApiToken
from tickets.errors import Invalid

View = Callable[..., object]

REFUSALS = frozenset({400, 401, 403, 404, 409, 413, 422, 429, 503})
router = Router()


def _route(
    scope: ApiToken.Scope, method: str, path: str, answer: type = Receipt, status: int = 200
) -> Callable[[View], View]:
    answers = {status: answer, REFUSALS: Refusal}
    add = router.api_operation([method], path, auth=Bearer(scope), response=answers, tags=[scope.value])
    return lambda view: add(_refusing_unknown_parameters(view, path))


def _refusing_unknown_parameters(view: View, path: str) -> View:
    """django-ninja ignores them, and `/pause?projects=app` would pause everything."""
    hints = get_type_hints(view)
    known = list(hints["paging"].model_fields) if "paging" in hints else []
    known += ["project"] * ("project" in hints and "{project}" not in path)

    @wraps(view)
    def checked(request: HttpRequest, **arguments: object) -> object:
        if unknown := [name for name in request.GET if name not in known]:
            raise Invalid(f"There is no parameter {unknown[0][:50]!r}. This route takes {', '.join(known) or 'none'}.")
        return view(request, **arguments)

    return checked


reads = partial(_route, ApiToken.Scope.READ, "GET")
writes = partial(_route, ApiToken.Scope.WRITE, "POST")
approves = partial(_route, ApiToken.Scope.APPROVE, "POST")
