from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, include, path, re_path, register_converter
from django.urls.converters import StringConverter

import tickets.admin  # noqa: F401  registers the models
from forgeweb import api
from forgeweb.metrics import metrics
from forgeweb.signin import LINK_PATH
from forgeweb.views import (
    activity,
    board,
    bootstrap,
    changes,
    devices,
    inbox,
    notifications,
    projects,
    recipes,
    schedules,
    settings,
    shipping,
    signin,
    ticket,
    ticket_actions,
    tokens,
)
from forgeweb.webhooks import webhook
from tickets.models import Worker


class TicketKey(StringConverter):
    regex = "(?:pr)?[0-9]{1,9}"


register_converter(TicketKey, "ticket_key")


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    if Worker.here().is_ticking:
        return HttpResponse("ok\n", content_type="text/plain")
    return HttpResponse("ticks have stopped\n", content_type="text/plain", status=503)


ticket_urls = [
    path("", ticket.ticket, name="ticket"),
    path("file/", changes.changed_file, name="file"),
    path("pages/<int:pair_id>/", changes.page_pair, name="page-pair"),
    path("attachments/<int:file_id>/", ticket.attachment, name="attachment"),
    path("runs/<int:run_id>/", ticket.run, name="run"),
    path("do/<slug:verb>/", ticket_actions.ticket_action, name="ticket-action"),
]

settings_urls: list[URLPattern | URLResolver] = [
    path("", settings.index, name="settings"),
    path("health/", settings.health, name="health"),
    path("health/check/", settings.check, name="check"),
    path("add-project/", projects.add, name="add-project"),
    path("add-samples/", projects.add_samples, name="add-samples"),
    path("projects/<slug:name>/", projects.edit, name="project"),
    path("projects/<slug:name>/remove/", projects.remove, name="remove-project"),
    path("projects/<slug:name>/train-offer/", projects.answer_train_offer, name="train-offer"),
    path("projects/<slug:name>/check/", recipes.page, name="recipe"),
    path("projects/<slug:name>/check/start/", recipes.start, name="check-recipe"),
    path("projects/<slug:name>/check/<int:trial>/accept/", recipes.accept, name="accept-recipe"),
    path("projects/<slug:name>/check/<int:trial>/hosts/", recipes.accept_hosts, name="accept-hosts"),
    path("projects/<slug:name>/allow/", projects.allow_hosts, name="allow-hosts"),
    path("projects/<slug:name>/schedules/", schedules.page, name="schedules"),
    path("projects/<slug:name>/schedules/<int:schedule_id>/", schedules.act, name="schedule-action"),
    path("projects/<slug:name>/ship/", shipping.shipping, name="shipping"),
    path("projects/<slug:name>/promote/", shipping.promote, name="promote"),
    path("projects/<slug:name>/release/", shipping.release, name="release"),
    path("projects/<slug:name>/bootstrap/", bootstrap.page, name="bootstrap"),
    path("notifications/", notifications.notifications, name="notifications"),
    path("notifications/test/", notifications.send_test, name="send-test"),
    path("notifications/remove/", notifications.remove_channel, name="remove-channel"),
    path("notifications/push/", notifications.subscribe, name="subscribe"),
    path("tokens/", tokens.page, name="tokens"),
    path("tokens/<int:token_id>/remove/", tokens.remove, name="remove-token"),
    path("devices/", devices.devices, name="devices"),
    path("devices/invite/", devices.invite, name="invite"),
    path("devices/remove-password/", devices.remove_password, name="remove-password"),
    path("devices/sign-out-others/", devices.sign_out_others, name="sign-out-others"),
]

urlpatterns = [
    path("", inbox.inbox, name="home"),
    path("board/", board.board, name="board"),
    path("new/", board.new_ticket, name="new-ticket"),
    path("adopt/", board.adopt, name="adopt"),
    path("t/<slug:project>/<ticket_key:key>/", include(ticket_urls)),
    path("pictures/<slug:digest>/", changes.picture, name="picture"),
    path("sprints/", include("forgeweb.views.sprints")),
    path("activity/", activity.activity, name="activity"),
    path("settings/", include(settings_urls)),
    path("pause/", ticket_actions.pause, name="pause"),
    path("resume/", ticket_actions.resume, name="resume"),
    path("sign-in/", signin.sign_in, name="sign-in"),
    path(LINK_PATH, signin.follow_link, name="sign-in-link"),
    path("sign-out/", devices.sign_out, name="sign-out"),
    re_path(r"^api/v1(?:/|$)", api.serve),
    path("healthz", healthz),
    path("metrics", metrics),
    path("metrics/", metrics),
    path("webhooks/<slug:name>", webhook),
    path("admin/login/", signin.sign_in),
    path("admin/", admin.site.urls),
]
