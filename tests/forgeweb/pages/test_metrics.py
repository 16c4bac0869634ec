import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from tests.forgeweb.pages.rows import a_project, a_question, a_run, a_ticket, an_approval
from tickets.models import Pause

TOKEN = "a-token-for-tests"

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def token(settings):
    settings.FORGE_METRICS_TOKEN = TOKEN


def get(client, authorization=f"Bearer {TOKEN}"):
    return client.get("/metrics", headers={"Authorization": authorization})


def scrape(client):
    families = text_string_to_metric_families(get(client).text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_it_is_absent_without_a_token(client, settings):
    settings.FORGE_METRICS_TOKEN = ""
    assert {get(client, header).status_code for header in ("", "Bearer", "Bearer ")} == {404}


@pytest.mark.parametrize("header", ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN, "Bearer é"])
def test_nothing_but_the_token_opens_it_not_even_a_session(owner, header):
    response = get(owner, header)
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")
    assert "forge_" not in response.text


def test_a_trailing_slash_needs_the_token_too(client):
    assert client.get("/metrics/").status_code == 401
    assert client.get("/metrics/", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_the_scheme_has_any_case_and_the_token_any_letters(client, settings):
    settings.FORGE_METRICS_TOKEN = "voilà"
    assert get(client, "bearer  voilà".encode().decode("latin-1")).status_code == 200


def test_it_counts_tickets_runs_slots_and_pauses(client):
    a_question(), an_approval(), a_ticket("ready"), a_ticket("ready")
    working = a_ticket("in_progress")
    for cost in (0.25, 0.5, None):
        a_run(working, finished_at=timezone.now(), ending="replied", cost_usd=cost, input_tokens=10)
    a_run(working)
    Pause.objects.create(cause="owner", reason="Paused.")

    expected = {
        ("forge_tickets", "app", "ready"): 2,
        ("forge_tickets", "app", "merged"): 0,
        ("forge_tickets_needing_owner", "app"): 2,
        ("forge_agent_runs_total", "replied", "develop"): 3,
        ("forge_spend_usd_total", "replied", "develop"): 0.75,
        ("forge_agent_tokens_total", "input", "replied", "develop"): 30,
        ("forge_slots_used", "main"): 1,
        ("forge_worker_up", "main"): 0,
        ("forge_pauses", "owner"): 1,
    }
    found = scrape(client)
    assert {key: found.get(key) for key in expected} == expected


def test_more_projects_and_tickets_take_no_more_queries(client):
    counts = []
    for name in ("one", "two", "three"):
        a_run(a_ticket("in_progress", a_project(name)), finished_at=timezone.now())
        with CaptureQueriesContext(connection) as made:
            assert ("forge_project_problem", name) in scrape(client)
        counts.append(len(made))
    assert len(set(counts)) == 1 and counts[0] <= 12
