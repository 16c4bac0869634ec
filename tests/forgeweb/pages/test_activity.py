from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone

from forgeweb.display.charts import figures
from tests.forgeweb.pages.rows import a_run, a_ticket
from tickets.models import Event, Preferences

TOKYO = ZoneInfo("Asia/Tokyo")


def a_merge(at, minutes=10, runs=1):
    ticket = a_ticket("merged", started_at=at - timedelta(minutes=minutes))
    ticket.events.create(kind="moved", new_status="merged", created_at=at)
    for _ in range(runs):
        a_run(ticket, ending="replied", cost_usd=0.5, started_at=at)
    return ticket


def test_the_figures_add_up(db):
    now = timezone.now()
    a_run(a_merge(now, minutes=10), ending="usage_limit")  # an outage is no rework
    a_merge(now, minutes=20, runs=2)
    a_merge(now, minutes=90, runs=0)
    a_merge(now - timedelta(days=8))
    for cause in ("ci", "question", "question"):
        Event.objects.create(new_status="blocked", cause=cause)

    week = figures(7)
    assert [chart.headline for chart in week.charts] == ["3", "$1.50", "20m", "50%"]
    assert week.blocks == [("question", 2), ("ci", 1)]


def test_a_day_ends_at_the_owners_midnight(owner):
    Preferences(time_zone=TOKYO.key).save()
    midnight = datetime.combine(timezone.now().astimezone(TOKYO).date(), time(), TOKYO)
    for at in (midnight, midnight - timedelta(minutes=1), midnight - timedelta(hours=23)):
        a_merge(at)
    page = owner.get("/activity/?days=7")
    assert [bar.label for bar in page.context["figures"].charts[0].bars][-3:] == ["0", "2", "1"]
    assert "23:59" in page.text


def test_a_new_merge_is_charted_at_once(owner):
    assert "Nothing has merged yet" in owner.get("/activity/?days=nonsense").text
    a_merge(timezone.now())
    assert owner.get("/activity/").context["figures"].charts[0].headline == "1"
