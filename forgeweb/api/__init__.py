"""The API under /api/v1. Each route calls one of the owner's actions. django-ninja loads with the first request."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import Resolver404, resolve, set_urlconf
from django.views.decorators.csrf import csrf_exempt

PREFIX, URLS = "api/v1/", "forgeweb.api.urls"
LARGEST_BODY = 1_000_000


@login_not_required
@csrf_exempt  # no cookie is a credential here
def serve(request: HttpRequest) -> HttpResponse:
    """Django would import an `include` for the first page that it renders, so the routes are resolved here."""
    if int(request.headers.get("Content-Length") or 0) > LARGEST_BODY:
        return refusal(413, f"The request is over {LARGEST_BODY:,} bytes. Shorten it.")
    set_urlconf(URLS)
    try:
        match = resolve(request.path_info.removesuffix("/"))
        response: HttpResponse = match.func(request, *match.args, **match.kwargs)
    except Resolver404:
        return refusal(404, f"There is no such route. /{PREFIX}openapi.json lists them.")
    finally:
        set_urlconf(None)
    if response.status_code == 405:
        return refusal(405, f"This route takes {response['Allow']}.", Allow=response["Allow"])
    return response


def refusal(status: int, sentence: str, **headers: str) -> JsonResponse:
    return JsonResponse({"detail": sentence}, status=status, headers=headers)
