import pytest
from django.core.cache import cache
from playwright.sync_api import expect

from forgeweb import signin
from forgeweb.views.signin import BACKEND
from tests.forgeweb.pages.phone import CHROMIUM, PHONE, chromium, pages_only
from tickets.models import Installation


@pytest.fixture(autouse=True)
def empty_cache():
    cache.clear()


@pytest.fixture
def owner(db, client):
    """A signed-in client."""
    client.force_login(signin.owner(), BACKEND)
    return client


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with pytest.MonkeyPatch.context() as patch, chromium() as running:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs an event loop in this thread
        yield running


@pytest.fixture
def new_phone(browser):
    """Opens pages. An error in a page's console fails the test, unless the test takes it out of `errors`."""
    pages = []

    def open_page(url, **options):
        page = browser.new_page(**PHONE | options, base_url=url)
        page.errors = []
        page.on(
            "console", lambda message: message.type == "error" and page.errors.append((message.text, message.location))
        )
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        pages.append(page)
        return page

    expect.set_options(timeout=60_000)
    yield open_page
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture
def site_url(transactional_db):
    with pages_only() as url:
        Installation.objects.create(url=url)
        yield url


@pytest.fixture
def phone(site_url, new_phone):
    """Signed in."""
    page = new_phone(site_url)
    page.goto(signin.new_link())
    return page
