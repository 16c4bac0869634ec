"""Decorators that add a route with its scope. They share one router, since django-ninja serves a path from only one."""

from collections.abc import Callable
from functools import partial

from ninja import Router

from forgeweb.api.access import Bearer
from forgeweb.api.schemas import Receipt, Refusal
from forgeweb.models import ApiToken

View = Callable[..., object]

REFUSALS = frozenset({400, 401, 403, 404, 409, 413, 422, 429, 503})
router = Router()


def _route(
    scope: ApiToken.Scope, method: str, path: str, answer: type = Receipt, status: int = 200
) -> Callable[[View], View]:
    answers = {status: answer, REFUSALS: Refusal}
    return router.api_operation([method], path, auth=Bearer(scope), response=answers, tags=[scope.value])


reads = partial(_route, ApiToken.Scope.READ, "GET")
writes = partial(_route, ApiToken.Scope.WRITE, "POST")
approves = partial(_route, ApiToken.Scope.APPROVE, "POST")
