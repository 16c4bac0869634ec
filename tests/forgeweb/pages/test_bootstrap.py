"""The bootstrap page, from the plan to the pull request's ticket."""

import re

import pytest
from playwright.sync_api import expect

from tests.forgeweb.pages.test_browser import SMALL_TARGETS
from tests.scenarios.conftest import world  # noqa: F401

pytestmark = pytest.mark.hosts("github")
PAGE = "/settings/projects/app/bootstrap/"


def digest_of(page):
    return re.search(r'name="apply" value="(\w+)"', page.text)[1]


@pytest.mark.postgresql
def test_only_the_plan_that_was_shown_is_applied(site, world, owner):  # noqa: F811
    world.start(gates="echo '<b>bold</b>'")
    site.proxy.requests.clear()
    assert "Show the plan" in owner.get(PAGE).text
    assert site.proxy.requests == []
    shown = owner.post(PAGE)
    assert "&lt;b&gt;bold" in shown.text and "<b>bold" not in shown.text

    world.set(gates="make test")
    refused = owner.post(PAGE, {"apply": digest_of(shown)})
    assert "nothing was done" in refused.text and site.pulls() == []
    applied = owner.post(PAGE, {"apply": digest_of(refused)})
    assert applied.url == world.project.tickets.get().get_absolute_url()
    assert "There is nothing to change" in owner.post(PAGE).text


def test_an_outage_is_told_on_the_page(site, world, owner):  # noqa: F811
    world.start()
    site.proxy.down = True
    assert "is failing" in owner.post(PAGE).text


@pytest.mark.slow
def test_a_phone_sees_the_plan_and_applies_it(site, world, phone):  # noqa: F811
    world.start()
    phone.set_viewport_size({"width": 320, "height": 640})
    phone.goto(PAGE)
    phone.get_by_label("Work on a develop branch").check()
    phone.get_by_role("button", name="Show the plan").click()
    phone.get_by_text("Add .github/workflows/trivy.yml").click()
    expect(phone.get_by_text("--ignore-unfixed")).to_be_visible()
    assert (phone.evaluate("document.documentElement.scrollWidth"), phone.evaluate(SMALL_TARGETS)) == (320, [])
    phone.get_by_role("button", name="Apply").click()
    expect(phone.get_by_text("Bootstrapped app.")).to_be_attached()
    assert site.branches() == ["develop", "forge/bootstrap", "main"]
