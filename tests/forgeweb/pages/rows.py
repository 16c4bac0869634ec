"""Rows in the states that the loop leaves them in, for pages to show."""

import io

from django.utils import timezone
from PIL import Image

from tickets.models import Picture, Project, PullRequest, Ticket, Worker

CONTENT = "a1b2c3d4" * 5
PATCH = """diff --git a/cart.py b/cart.py
index 1111111..2222222 100644
--- a/cart.py
+++ b/cart.py
@@ -10,2 +10,2 @@
 def total(prices):
-    return sum(prices)
+    return sum(prices) + 490
"""


def a_project(name="app", **fields):
    defaults = {"host": "local", "source": f"/nowhere/{name}", "base": "main", "ci": "gates", "gates": "make test"}
    defaults["commit_author"] = "Owner <owner@example.invalid>"
    return Project.objects.get_or_create(name=name, defaults=defaults | fields)[0]


def a_ticket(status="ready", project=None, **fields):
    project = project or a_project()
    number = project.tickets.count() + 1
    defaults = {"number": number, "title": f"Ticket {number}", "reason": "It waits."}
    if status != "backlog":
        defaults["started_at"] = timezone.now()
    if status in ("ready", "in_progress"):
        defaults["stage"] = "prepare"
    if status in ("in_progress", "in_review"):
        worker = Worker.here()
        defaults |= {"worker": worker, "has_work": True, "slot": worker.tickets.exclude(slot=None).count() + 1}
    return Ticket.objects.create(project=project, status=status, **defaults | fields)


def a_pull(ticket, **fields):
    defaults = {"title": ticket.title, "branch": ticket.branch, "base": "main", "head": CONTENT, "content": CONTENT}
    defaults |= {"account": ticket.pr_body, "scan": "clean" if ticket.evidence_tree else ""}
    pull = ticket.pulls.create(project=ticket.project, number=ticket.number, **defaults | fields)
    pull.files.create(path="cart.py", added=1, removed=1, patch=PATCH)
    return pull


def an_approval(**fields):
    ticket = a_ticket("awaiting_approval", **{"has_work": True, "worker": Worker.here()} | fields)
    review = a_pull(ticket, ci="green", reviewed_content=CONTENT).reviews.create(content=CONTENT, verdict="approve")
    review.criteria.create(text="Shipping is added", met=True, evidence="tests/test_cart.py:8")
    return ticket


def a_picture(colour, size):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), "WEBP")
    Picture.keep(picture := Picture.of(file.getvalue()))
    return picture


def a_preview(pull):
    PullRequest.objects.filter(pk=pull.pk).update(previewed_with=pull.preview_fingerprint)
    for viewport, (width, height) in {"phone": (390, 844), "desktop": (1280, 800)}.items():
        sides = {"before": a_picture("ivory", (width, height)), "after": a_picture("teal", (width, height))}
        shown = {"width": width, "height": height, "marks": "M9 9h200v90h-200z", "problems": "/api/rates answered 500"}
        pull.pairs.create(content=pull.content, path="/cart/", viewport=viewport, is_changed=True, **sides, **shown)
        pull.pairs.create(content=pull.content, path="/", viewport=viewport, is_changed=False)


def a_question(**fields):
    asked = {"cause": "question", "reason": "Round up or down?", "options": "Up\nDown", "stage": "agent"}
    return a_ticket("blocked", **asked | fields)


def a_run(ticket, *steps, **fields):
    run = ticket.runs.create(**{"worker": "main", "role": "develop", "agent": "claude", "model": "sonnet"} | fields)
    for kind, text in steps:
        run.steps.create(kind=kind, text=text)
    return run


def fresh(row):
    return type(row).objects.get(pk=row.pk)
