"""A long past, behind the tickets that are in play in tests/forgeweb/pages/scene.py."""

import random
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from tests.forgeweb.pages import scene
from tests.forgeweb.pages.rows import CONTENT, PATCH
from tickets.models import AgentRun, ChangedFile, Event, Project, PullRequest, Review, Ticket

EVENTS_A_TICKET = 20
STATUSES = ["merged"] * 14 + ["backlog"] * 5 + ["closed"]
WORDS = "add fix export cart refund invoice café search image login page order stock tax email report".split()  # noqa: SIM905


@transaction.atomic
def build(tickets, days):
    """Returns each page's address by name."""
    pages, dice = scene.build(), random.Random(1)
    projects, count = list(Project.objects.all()), tickets - Ticket.objects.count()
    made = Ticket.objects.bulk_create(
        _ticket(dice, dice.choice(projects), 1000 + place, timedelta(days=1 + days * (1 - place / count)))
        for place in range(count)
    )
    worked = [ticket for ticket in made if ticket.started_at]
    pulls = PullRequest.objects.bulk_create(map(_pull, worked))
    ChangedFile.objects.bulk_create(ChangedFile(pull=p, path="cart.py", added=1, removed=1, patch=PATCH) for p in pulls)
    Review.objects.bulk_create(Review(pull=pull, content=CONTENT, verdict="approve") for pull in pulls)
    AgentRun.objects.bulk_create(_run(ticket, role) for ticket in worked for role in ("develop", "develop", "review"))
    events = tickets * EVENTS_A_TICKET - Event.objects.count()
    Event.objects.bulk_create(
        _event(ticket, place)
        for index, ticket in enumerate(worked)
        for place in reversed(range(events // len(worked) + (index < events % len(worked))))
    )
    return pages


def _ticket(dice, project, number, age):
    status, at = STATUSES[number % len(STATUSES)], timezone.now() - age
    started = None if status == "backlog" else at - timedelta(minutes=dice.uniform(8, 50))
    text = {"title": " ".join(dice.sample(WORDS, 5)).capitalize(), "body": scene.BODY * 10, "reason": "So it stands."}
    facts = {"changed_at": at, "started_at": started, "issue_open": not started, "spend_usd": 1.5 * bool(started)}
    return Ticket(project=project, number=number, status=status, **text, **facts)


def _pull(ticket):
    names = {"title": ticket.title, "branch": ticket.branch, "base": "main", "head": CONTENT, "content": CONTENT}
    url = f"https://git.example.com/acme/shop/pulls/{ticket.number}"
    return PullRequest(
        project=ticket.project, ticket=ticket, number=ticket.number, state=ticket.status, url=url, **names
    )


def _run(ticket, role):
    times = {"started_at": ticket.started_at, "finished_at": ticket.changed_at}
    return AgentRun(ticket=ticket, role=role, agent="claude", model="sonnet", ending="replied", cost_usd=0.5, **times)


def _event(ticket, before_its_last):
    moves = [ticket.status, "in_review", "in_progress", "ready", *(["blocked"] if ticket.number % 10 == 0 else [])]
    status = moves[before_its_last] if before_its_last < len(moves) else ""
    what = {"kind": "moved" if status else "noted", "new_status": status, "cause": "question" * (status == "blocked")}
    at = ticket.changed_at - timedelta(seconds=before_its_last)
    return Event(project=ticket.project, ticket=ticket, text="Something happened to it.", created_at=at, **what)
