"""In Chromium, on a real `serve` with the real CLI: costs, the reviewer's criteria and a hosted project's cards."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.scripted_model import asks, develops, feature
from tests.support.served import PROJECT, served  # noqa: F401
from tickets.models import AgentRun


def signed_in(forge, new_phone):
    phone = new_phone(forge.url)
    phone.goto(forge.cli("login-link").split()[0])
    return phone


@pytest.mark.hosts("local")
def test_dollars_from_the_cli_reach_the_ticket_a_sprints_cap_and_activity(served, new_phone):  # noqa: F811
    served.add_project()
    n = served.add_ticket()
    served.model.develop[n] = [[*develops("true")[:1] * 10, *develops(feature(n))]]
    served.cli("sprint", "start", PROJECT, "One", n, "--cap", "0.01")
    served.serve()
    phone = signed_in(served, new_phone)

    expect(phone.get_by_text("Sprint at its cap")).to_be_visible()
    assert not served.model.runs("review")
    phone.get_by_role("link", name="One", exact=True).click()
    expect(phone.locator("#progress")).to_contain_text(f"${AgentRun.objects.get().cost_usd:.2f} of $0.01")
    phone.get_by_label("New cap in dollars").fill("50")
    phone.get_by_role("button", name="Raise").first.click()

    ticket = served.lands(n)
    spent = f"${sum(ticket.runs.values_list('cost_usd', flat=True)):.2f}"
    phone.goto(ticket.get_absolute_url())
    expect(phone.locator("#budgets")).to_contain_text(f"{spent} spent in all")
    phone.goto("/activity/")
    expect(phone.locator("#feed")).to_contain_text(spent)
    expect(phone.locator(".chart", has_text="Spend").locator("b")).to_have_text(re.compile(r"^\$(?!0\.00)[\d.]+$"))


@pytest.mark.hosts("gitea")
def test_a_hosted_tickets_cards_lead_from_a_question_past_the_criteria_to_the_merge(served, new_phone):  # noqa: F811
    served.add_project(merge="ask")
    n = served.add_ticket()
    more = develops("echo '# Rounds up' > src/note.sh", pr_body="It has a comment now.")
    served.model.develop[n] = [asks("Round up or down?", "Up", "Down"), develops(feature(n)), more]
    served.serve()
    phone = signed_in(served, new_phone)

    phone.get_by_role("button", name="Up", exact=True).click(timeout=90_000)
    phone.get_by_text("Send back with a note").click(timeout=90_000)
    phone.get_by_label("What should change").fill("Add a comment")
    phone.get_by_role("button", name="Send back").click()
    phone.get_by_role("link", name="See what is new").click(timeout=90_000)

    expect(phone.locator("#reworked")).to_contain_text("# Rounds up")
    criterion = phone.locator("#criteria li", has_text="The feature works")
    expect(criterion.get_by_role("img", name="Met", exact=True)).to_be_visible()
    expect(criterion).to_contain_text("check.sh:1")
    expect(phone.get_by_role("link", name=re.compile(r"^PR \d"))).to_have_attribute("href", re.compile("/pulls/"))
    phone.get_by_role("button", name="Approve").click()
    served.lands(n)
