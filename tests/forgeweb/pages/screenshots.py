"""Remakes docs/screenshots. Given a folder, it puts every page there instead: light and dark, full and empty."""

import os
import sys
import tempfile
from pathlib import Path

import django
from django.core.management import call_command

from tests.forgeweb.pages.phone import PHONE, chromium, pages_only
from tests.forgeweb.pages.server import running

DOCS = Path(__file__).parents[3] / "docs/screenshots"
FOR_THE_README = {"inbox": "light", "activity": "light"}
EMPTY = ["/", "/board/", "/activity/", "/settings/", "/settings/notifications/", "/settings/health/", "/missing/"]


def shoot_whole(page, pages, folder):
    for name, address in pages.items():
        page.set_viewport_size(PHONE["viewport"])
        page.goto(address)
        page.set_viewport_size({"width": 390, "height": page.evaluate("document.documentElement.scrollHeight")})
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=folder / f"{name}-{scheme}.png", animations="disabled")


def shoot_the_demos_preview(browser):
    with tempfile.TemporaryDirectory() as folder, running("demo", Path(folder)) as demo:
        page = browser.new_page(**PHONE, base_url=demo.url, device_scale_factor=2, color_scheme="dark")
        page.goto(demo.link)
        page.goto("/t/sample/3/")
        page.wait_for_selector("#now .page-pair", timeout=180_000)
        page.reload()
        page.screenshot(path=DOCS / "preview.png", animations="disabled")


def main(folder=None):
    os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", DJANGO_ALLOW_ASYNC_UNSAFE="1")
    django.setup()
    call_command("migrate", verbosity=0)
    from forgeweb import signin
    from tests.forgeweb.pages import scene
    from tickets.models import Installation

    with pages_only() as url, chromium() as browser:
        Installation.objects.create(url=url)
        page = browser.new_page(**PHONE, base_url=url, device_scale_factor=1 if folder else 2)
        if folder:
            shoot_whole(page, {"sign-in": "/sign-in/"}, Path(folder))
        page.goto(signin.new_link())
        if folder:
            shoot_whole(page, {f"empty{path.replace('/', '-').rstrip('-')}": path for path in EMPTY}, Path(folder))
            shoot_whole(page, scene.build(), Path(folder))
            return
        pages = scene.build()
        for name, scheme in FOR_THE_README.items():
            page.emulate_media(color_scheme=scheme)
            page.goto(pages[name])
            page.screenshot(path=DOCS / f"{name}.png", animations="disabled")
        shoot_the_demos_preview(browser)


if __name__ == "__main__":
    main(*sys.argv[1:])
