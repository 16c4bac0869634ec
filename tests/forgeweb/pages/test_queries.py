from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.forgeweb.pages import scene
from tests.forgeweb.pages.rows import a_preview, a_project, a_pull, a_question, a_run, a_ticket, an_approval
from tickets.hosts import registry
from tickets.models import Ticket

LISTS = [f"/admin/tickets/{model}/" for model in ("event", "agentrun", "review", "pullrequest")]


def test_no_page_calls_a_host_or_makes_more_queries_for_more_tickets(owner, monkeypatch):
    pages = [*scene.build().values(), *LISTS]
    monkeypatch.setattr(registry, "_connect", None)

    def queries(address):
        cache.clear()
        with CaptureQueriesContext(connection) as made:
            assert owner.get(address).status_code == 200
        return len(made)

    for address in pages:
        queries(address)  # the first visit makes keys and fills Django's own caches
    before = {address: queries(address) for address in pages}
    shown = Ticket.objects.get(status="awaiting_approval", kind="issue")
    for count in range(4):
        project = a_project(f"more-{count}")
        (
            a_preview(an_approval(project=project).pulls.get()),
            a_question(project=project),
            a_pull(a_ticket("in_review", project)),
        )
        for status in ("backlog", "ready", "in_progress", "merged"):
            a_ticket(status, project, title="An order").events.create(kind="moved", new_status=status, text="Moved.")
        a_run(shown, ("said", "More."))
        shown.events.create(text="More.")
        shown.pulls.get().files.create(path=f"{count}.txt", added=1, removed=0, patch="@@ -0,0 +1 @@\n+more")
    assert {address: queries(address) for address in pages} == before
