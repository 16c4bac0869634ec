"""A made-up month of work, for the screenshots and for the checks that go over every page."""

import random
from datetime import timedelta

from django.utils import timezone

from forgeweb import tokens
from forgeweb.models import Finding
from tests.forgeweb.pages import sprint_scene
from tests.forgeweb.pages.rows import CONTENT, a_preview, a_project, a_pull, a_question, a_run, a_ticket, an_approval
from tickets.models import Event, Preferences
from tickets.owner import schedules

BODY = """## Goal

The total includes shipping, so that checkout holds no surprise.

## Acceptance criteria

- Shipping costs $4.90
- It is free from $50
"""
PATCH = '''@@ -1,5 +1,11 @@
+SHIPPING = 490
+FREE_FROM = 5000
+
 def total(prices):
     """The cart's total, in cents."""
-    return sum(prices)
+    goods = sum(prices)
+    if goods >= FREE_FROM:
+        return goods
+    return goods + SHIPPING  # https://shop.example.com/help/shipping-and-returns/how-much-does-it-cost
'''
STEPS = [
    ("said", "I'll start with a failing test for the **empty** export."),
    ("tool", "Read: shop/orders.py"),
    ("result", "import csv\n\ndef export(orders):\n    ..."),
    ("tool", "Bash: pytest -q tests/test_orders.py"),
    ("result", "1 failed, 12 passed in 0.41s"),
    ("notice", "The API is overloaded. Retrying."),
    ("said", "The header is missing when there are no orders. Fixing `export`."),
    ("tool", "Edit: shop/orders.py"),
]
RED_GATE = (
    "dev_attempts (3) is spent. The gate `make test` failed.\n\n"
    "FAILED tests/test_images.py::test_thumbnails_keep_their_ratio - AssertionError: 1.5 != 1.33\n1 failed, 212 passed"
)
ANSWER = "`total` is defined in `shop/cart.py`. The checkout and the receipt call it."
PLAN = "1. Add a `GiftCard` model, with a balance in cents.\n2. Take it off in `total`, after shipping.\n3. Test both."
MERGED = ["Remember the cart across devices", "Paginate the order history", "Fix rounding in refunds", "Add a sitemap"]


def ago(**span):
    return timezone.now() - timedelta(**span)


def build():
    """Returns each page's address by name."""
    shop = a_project("shop", env="API_KEY=made-up", promote_to="production", network="restricted", released="v1.4.0")
    _history(shop, a_project("blog", merge="auto"))
    approval = _approval(shop)
    question = a_question(
        project=shop,
        title="Add sales tax",
        reason="Tax at 8.25% often leaves a fraction of a cent. How should I round it?",
        options="To the nearest cent\nAlways down",
        changed_at=ago(minutes=9),
    )
    blocked = a_ticket("blocked", shop, title="Resize product images", cause="attempts", reason=RED_GATE)
    shop.refused_hosts.create(ticket=blocked, host="images.example.com", port=443, address="10.0.0.7")
    working = _working(shop, "Export orders as CSV", "new", "agent", "The agent is at work.", minutes=4)
    _working(shop, "Accept discount codes", "armed-fix-ci", "gates", "Running the gates.", minutes=1)
    a_pull(a_ticket("in_review", shop, title="Email a receipt", reason="Waiting for CI: test has not finished."))
    a_ticket("ready", shop, title="Show stock levels", reason="Waiting for a free worker.", priority=2)
    backlog = a_ticket("backlog", shop, title="Translate the checkout into French", reason="Nobody has started it.")
    run = a_run(working, *STEPS, started_at=ago(minutes=4))
    said = {"stage": "prepare", "changed_at": ago(minutes=3)}
    answer = a_ticket("blocked", shop, title="Where is total used?", cause="answer", reason=ANSWER, **said)
    plan = a_ticket("blocked", shop, title="Add gift cards", cause="plan", reason=PLAN, planning=True, **said)
    plan.notes.create(kind="plan", author="the developer agent", text=PLAN, unread=False)
    working.notes.create(author="ann", text="Dates must be in ISO 8601.", host_id="1", read_by="develop")
    working.notes.create(author="owner", text="Leave out cancelled orders.", awaits_reply=True)
    _settings()
    tokens.add("laptop", ["read", "write"], shop, "owner")
    schedules.add(shop, "tidy", "0 9 * * 1", "Remove dead code", "Delete what nothing calls.", "owner", ["chore"])
    return {
        "inbox": "/",
        "board": "/board/",
        "search": "/board/?q=order",
        "approval": approval.get_absolute_url(),
        "page-pair": f"{approval.get_absolute_url()}pages/{approval.pulls.get().pairs.first().pk}/",
        "question": question.get_absolute_url(),
        "answer": answer.get_absolute_url(),
        "plan-first": plan.get_absolute_url(),
        "adopt": "/adopt/",
        "blocked": blocked.get_absolute_url(),
        "working": working.get_absolute_url(),
        "backlog": backlog.get_absolute_url(),
        "merged": "/t/shop/1/",
        "run": f"{working.get_absolute_url()}runs/{run.pk}/",
        "file": f"{approval.get_absolute_url()}file/?content={CONTENT}&path=uv.lock",
        "new-ticket": "/new/",
        **sprint_scene.build(shop),
        "update": _update(shop).get_absolute_url(),
        "shipping": "/settings/projects/shop/ship/",
        "bootstrap": "/settings/projects/shop/bootstrap/",
        "activity": "/activity/",
        "settings": "/settings/",
        "project": "/settings/projects/shop/",
        "add-project": "/settings/add-project/",
        "notifications": "/settings/notifications/",
        "tokens": "/settings/tokens/",
        "schedules": "/settings/projects/shop/schedules/",
        "devices": "/settings/devices/",
        "health": "/settings/health/",
        "admin": "/admin/",
        "admin-tickets": "/admin/tickets/ticket/",
        "admin-ticket": f"/admin/tickets/ticket/{approval.pk}/change/",
    }


def _history(*projects):
    dice = random.Random(1)
    for count in range(60):
        merged_at = ago(hours=2 + count * 3 if count < 3 else dice.uniform(30, 700))
        times = {"changed_at": merged_at, "started_at": merged_at - timedelta(minutes=dice.uniform(8, 50))}
        ticket = a_ticket("merged", projects[count % 2], title=MERGED[count % 4], reason="Merged.", **times)
        for _ in range(dice.choice([1, 1, 1, 2])):
            cost = dice.uniform(0.3, 1.6)
            a_run(ticket, started_at=ticket.started_at, finished_at=merged_at, ending="replied", cost_usd=cost)
            ticket.spend_usd += cost
        ticket.save()
        ticket.events.create(kind="moved", new_status="merged", text="Merged.", created_at=merged_at)
    for cause in ["question"] * 6 + ["attempts"] * 3 + ["ci"]:
        Event.objects.create(new_status="blocked", cause=cause, text="Blocked.", created_at=ago(days=2))


def _approval(project):
    ticket = an_approval(
        proof="proven",
        proof_detail="The new tests fail on the base's code, and pass with the change.",
        coverage=96,
        evidence_tree=CONTENT,
        project=project,
        title="Add shipping, free from $50",
        reason="Green and approved by the reviewer. Approve it, or send it back.",
        body=BODY,
        pr_body="`total` now adds $4.90 of shipping below $50. Tests cover both sides of the threshold.",
        url="https://git.example.com/acme/shop/issues/31",
        changed_at=ago(minutes=24),
        spend_usd=1.42,
        ticket_usd_used=1.42,
        ticket_runs_used=3,
        dev_attempts_used=1,
        gate_fixes_used=1,
    )
    ticket.pulls.update(url="https://git.example.com/acme/shop/pulls/31", ci_summary="all checks passed")
    pull = ticket.pulls.get()
    pull.files.update(path="shop/cart.py", added=7, patch=PATCH)
    pull.files.create(path="uv.lock", added=412, removed=96, patch="@@ -1 +1 @@\n-version = 1\n+version = 2")
    a_preview(pull)
    asked = {"host_id": "pull-31-1", "place": "shop/cart.py:7", "read_by": "develop", "created_at": ago(minutes=40)}
    ticket.notes.create(author="ann", text="Is it free at exactly $50?", unread=False, **asked)
    ticket.notes.create(
        author="the developer agent", kind="reply", text="Yes. I added a test.", created_at=ago(minutes=31)
    )
    review = pull.reviews.get()
    review.criteria.update(text="Shipping costs $4.90", evidence="`test_a_small_cart_pays_shipping`")
    review.criteria.create(text="It is free from $50", met=True, evidence="shop/cart.py:7, tested at exactly $50")
    for role, model, cost in [("develop", "sonnet", 0.96), ("review", "opus", 0.46)]:
        times = {"started_at": ago(minutes=30), "finished_at": ago(minutes=26)}
        a_run(ticket, role=role, model=model, cost_usd=cost, ending="replied", **times)
    for status, text in [("ready", "Labelled ready-to-dev."), ("", RED_GATE), ("in_review", "Pushed a1b2c3d4.")]:
        ticket.events.create(kind="moved", new_status=status, text=text, created_at=ago(minutes=30))
    return ticket


def _update(project):
    reason = "It needs you. 4.2.1 to 5.0.0 is a major update."
    fields = {"kind": "dependency", "author": "renovate[bot]", "title": "chore(deps): bump pillow from 4.2.1 to 5.0.0"}
    ticket = a_ticket("awaiting_approval", project, reason=reason, changed_at=ago(minutes=5), **fields)
    pull = a_pull(ticket, ci="green", reviewed_content=CONTENT, owner_reason=reason)
    pull.files.update(path="requirements.txt", patch="@@ -1 +1 @@\n-pillow==4.2.1\n+pillow==5.0.0")
    return ticket


def _working(project, title, mode, stage, reason, minutes):
    fields = {"title": title, "mode": mode, "stage": stage, "reason": reason, "changed_at": ago(minutes=minutes)}
    ticket = a_ticket("in_progress", project, body=BODY, **fields)
    ticket.jobs.create(lane=title, step="develop", worker=ticket.worker)
    return ticket


def _settings():
    Preferences(apprise_urls="ntfys://ntfy.example.com/made-up-topic", quiet_hours=True).save()
    for level, subject, text in [
        ("ok", "claude is paid by", "your subscription, through CLAUDE_CODE_OAUTH_TOKEN"),
        ("ok", "sandbox", "Agents and gates run under bubblewrap."),
        ("warning", "blog gates", "There are none. Set them: forgeweb project set blog gates=..."),
    ]:
        Finding.objects.create(level=level, subject=subject, text=text, checked_at=ago(hours=3))
