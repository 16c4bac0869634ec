"""The state of everything, as `status --json` gives it."""

from tickets.models import Pause, Project, Ticket, Worker


def overall_pause() -> Pause | None:
    """A pause on everything, or on each project that there is. One machine's counts only if no other can work."""
    has_a_fit_machine = Worker.objects.filter(serving=True, slots__gt=0, pauses=None).exists()
    pauses = list(Pause.objects.filter(worker=None) if has_a_fit_machine else Pause.objects.all())
    if general := [pause for pause in pauses if not pause.project_id]:
        return max(general, key=lambda pause: pause.reach)
    every_project = pauses and not Project.objects.exclude(pauses__in=pauses).exists()
    return pauses[0] if every_project else None


def as_json() -> dict[str, object]:
    pause = overall_pause()
    tickets = Ticket.objects.select_related("project").prefetch_related("pulls").order_by("project__name", "number")
    return {
        "paused": pause and {"reason": pause.reason, "until": pause.until and pause.until.isoformat()},
        "tickets": [_ticket(ticket) for ticket in tickets if ticket.is_issue],
        "pull_requests": [{**_ticket(ticket), "kind": ticket.kind} for ticket in tickets if not ticket.is_issue],
    }


def _ticket(ticket: Ticket) -> dict[str, object]:
    return {
        "project": ticket.project.name,
        "number": ticket.number,
        "title": ticket.title,
        "status": ticket.status,
        "mode": ticket.mode or None,
        "reason": ticket.reason,
        "pull_request": next((pull.url or None for pull in ticket.pulls.all()), None),
        "spend_usd": round(ticket.spend_usd, 6),
        "proof": ticket.proof or None,
    }
