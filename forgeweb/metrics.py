"""/metrics, for Prometheus. Each figure is read from the database, so it covers every worker and survives a restart."""

from collections.abc import Iterable, Iterator

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from forgeweb.display.tickets import needing_the_owner
from tickets.core.lifecycle import Status
from tickets.models import AgentRun, HostWrite, Job, Notification, Pause, Project, Ticket, Worker

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Samples = Iterable[tuple[tuple[str, ...], float]]


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.FORGE_METRICS_TOKEN:
        raise Http404
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    # A header arrives as Latin-1, whatever its sender meant.
    given = token.strip(" ").encode("latin-1", "replace")
    if scheme.lower() != "bearer" or not constant_time_compare(given, settings.FORGE_METRICS_TOKEN.encode()):
        remedy = "Send FORGE_METRICS_TOKEN as a Bearer token.\n"
        return HttpResponse(remedy, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(DatabaseCollector()), CONTENT_TYPE)


class DatabaseCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _projects()
        yield from _runs()
        yield from _workers()
        yield from _waits()


def _projects() -> Iterator[Metric]:
    """Reports every status, even with no tickets, so that an alert always has a value to compare."""
    projects = list(Project.objects.only("name", "problem"))
    counts = {(p, s): n for p, s, n in Ticket.objects.values_list("project", "status").annotate(Count("pk"))}
    tickets = (((p.name, status.value), counts.get((p.pk, status), 0)) for p in projects for status in Status)
    yield _gauge("tickets", "Tickets in each status", ("project", "status"), tickets)
    waiting = dict(needing_the_owner().values_list("project").annotate(Count("pk")))
    cards = (((p.name,), waiting.get(p.pk, 0)) for p in projects)
    yield _gauge("tickets_needing_owner", "Cards in the inbox", ("project",), cards)
    problems = (((p.name,), bool(p.problem)) for p in projects)
    yield _gauge("project_problem", "1 while its host or its token fails", ("project",), problems)


def _runs() -> Iterator[Metric]:
    runs = CounterMetricFamily("forge_agent_runs", "Agent runs that have ended", labels=("role", "ending"))
    spend = CounterMetricFamily("forge_spend_usd", "Their cost at list prices", labels=("role", "ending"))
    tokens = CounterMetricFamily("forge_agent_tokens", "Their tokens", labels=("role", "ending", "direction"))
    ended = AgentRun.objects.exclude(finished_at=None).values_list("role", "ending")
    sums = Count("pk"), Sum("cost_usd"), Sum("input_tokens"), Sum("output_tokens")
    for role, ending, count, usd, read, written in ended.annotate(*sums):
        runs.add_metric((role, ending), count)
        spend.add_metric((role, ending), usd or 0)
        tokens.add_metric((role, ending, "input"), read)
        tokens.add_metric((role, ending, "output"), written)
    yield from (runs, spend, tokens)


def _workers() -> Iterator[Metric]:
    workers = list(Worker.objects.all())
    used = dict(Ticket.objects.filter(slot__isnull=False).values_list("worker").annotate(Count("pk")))
    yield _gauge("worker_up", "1 while it ticks", ("worker",), (((w.name,), w.is_ticking) for w in workers))
    yield _gauge("slots", "Worktrees that it may hold", ("worker",), (((w.name,), w.slots) for w in workers))
    yield _gauge(
        "slots_used", "Worktrees that it holds", ("worker",), (((w.name,), used.get(w.pk, 0)) for w in workers)
    )
    steps = Job.objects.values_list("step").annotate(Count("pk"))
    yield _gauge("steps_running", "Steps that are queued or running", ("step",), (((s,), n) for s, n in steps))


def _waits() -> Iterator[Metric]:
    counts = dict(Pause.objects.values_list("cause").annotate(Count("pk")))
    pauses = (((cause,), counts.get(cause, 0)) for cause in Pause.Cause.values)
    yield _gauge("pauses", "Pauses in force", ("cause",), pauses)
    unsent = [(("host",), HostWrite.objects.count()), (("notification",), Notification.objects.waiting().count())]
    yield _gauge("unsent", "Host writes and notifications in the outbox", ("outbox",), unsent)


def _gauge(name: str, meaning: str, labels: tuple[str, ...], samples: Samples) -> Metric:
    gauge = GaugeMetricFamily(f"forge_{name}", meaning, labels=labels)
    for values, figure in samples:
        gauge.add_metric(values, figure)
    return gauge
