"""The state of everything, as `status --json` gives it."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet

from tickets.core.lifecycle import Kind, awaits
from tickets.models import Pause, Project, PullRequest, Ticket, Worker


def overall_pause() -> Pause | None:
    """A pause on everything, or on each project that there is. One machine's counts only if no other can work."""
    has_a_fit_machine = Worker.objects.filter(serving=True, slots__gt=0, pauses=None).exists()
    pauses = list(Pause.objects.filter(worker=None) if has_a_fit_machine else Pause.objects.all())
    if general := [pause for pause in pauses if not pause.project_id]:
        return max(general, key=lambda pause: pause.reach)
    every_project = pauses and not Project.objects.exclude(pauses__in=pauses).exists()
    return pauses[0] if every_project else None


def as_json() -> dict[str, object]:
    pause, tickets = overall_pause(), list(facts_of(Ticket.objects.all()))
    return {
        "paused": pause and {"reason": pause.reason, "until": pause.until and pause.until.isoformat()},
        "tickets": [facts for kind, facts in tickets if kind == Kind.ISSUE],
        "pull_requests": [{**facts, "kind": kind} for kind, facts in tickets if kind != Kind.ISSUE],
    }


def facts_of(tickets: QuerySet[Ticket]) -> Iterator[tuple[str, dict[str, object]]]:
    """Tickets with their kinds, read as plain rows: making ten thousand models takes seconds."""
    shown_pulls = PullRequest.objects.filter(Q(is_revert=False) | Q(ticket__reverting=True))
    newest_pulls = dict(shown_pulls.order_by("id").values_list("ticket", "url"))
    columns = ("pk", "kind", "project__name", "number", "title", "status", "cause", "mode", "reason")
    rows = tickets.order_by("project__name", "number").values_list(*columns, "spend_usd", "proof")
    for pk, kind, project, number, title, status, cause, mode, reason, spend_usd, proof in rows:
        facts = {
            "project": project,
            "number": number,
            "title": title,
            "status": status,
            "awaits": awaits(status, cause),
            "mode": mode or None,
            "reason": reason,
            "pull_request": newest_pulls.get(pk) or None,
            "spend_usd": round(spend_usd, 6),
            "proof": proof or None,
        }
        yield kind, facts
