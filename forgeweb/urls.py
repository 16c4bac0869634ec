from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import path
from sesame.views import LoginView

from tickets.models import Worker


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    if Worker.here().is_ticking:
        return HttpResponse("ok\n", content_type="text/plain")
    return HttpResponse("ticks have stopped\n", content_type="text/plain", status=503)


urlpatterns = [
    path("healthz", healthz),
    path("sign-in/link/", login_not_required(LoginView.as_view()), name="sign-in-link"),
    path("admin/", admin.site.urls),
]
