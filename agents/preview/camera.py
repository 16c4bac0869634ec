"""The program that photographs pages. It runs in a sandbox, in a folder that holds its order and gets its result."""

import re
import runpy
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import (
    Browser,
    BrowserContext,
    ConsoleMessage,
    Error,
    FloatRect,
    Page,
    StorageState,
    sync_playwright,
)

from agents.preview import pictures
from agents.preview.shots import DESKTOP, ORDER, PHONE, RESULT, TALLEST, VIEWPORTS, Order, Result, Shot

LOAD_MS, QUIET_MS, FONTS_MS = 45_000, 5000, 3000
CLOCK_STOPS_AFTER = 120  # seconds, which is longer than a page may take to load
MOST_PROBLEMS, MOST_EXPOSURES = 30, 4
WIDEST = {PHONE: 1000, DESKTOP: 2000}  # a page that ignores phones is laid out 980 pixels wide there
EXCERPT_SHAPES = {PHONE: 1.3, DESKTOP: 0.5}  # as in changes.css
STEADY_FLAGS = ("--blink-settings=imageAnimationPolicy=2", "--font-render-hinting=none", "--disable-lcd-text")
# Chromium calls Google by itself, in spite of Playwright's flags. These addresses lead nowhere.
QUIET_FLAGS = (
    "--component-updater=url-source=about:blank",
    "--autofill-server-url=about:blank",
    "--gaia-url=http://localhost:0",
)
SAME_RANDOM_NUMBERS = "{ let seed = 1; Math.random = () => (seed = (seed * 16807) % 2147483647) / 2147483647; }"
STILL = """() => {
  for (const image of document.querySelectorAll("img[loading], iframe[loading]")) image.loading = "eager";
  for (const video of document.querySelectorAll("video")) video.pause(), (video.currentTime = 0);
}"""
HIDDEN_IN_A_PANE = """() => Math.max(0, ...[...document.querySelectorAll("body, body *")]
  .filter((pane) => pane.clientHeight > innerHeight / 2 && pane.clientHeight <= innerHeight)
  .filter((pane) => /auto|scroll/.test(getComputedStyle(pane).overflowY))
  .map((pane) => pane.scrollHeight - pane.clientHeight))"""
IS_DRAWN = "() => document.fonts.status == 'loaded' && [...document.images].every((image) => image.complete)"


def main() -> None:
    order = Order.model_validate_json(Path(ORDER).read_bytes())
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=order.chromium, args=STEADY_FLAGS + QUIET_FLAGS)
        except Error as error:
            sys.exit(error.message)
        order.origin = _origin_that_is_served(order.origin)
        state = _signed_in(browser, order)
        shots = [_shoot(browser, order, state, path, viewport) for path in order.paths for viewport in VIEWPORTS]
    Path(RESULT).write_text(Result(shots=shots).model_dump_json(), encoding="utf-8")


def _origin_that_is_served(origin: str) -> str:
    """Django answers 400 to a name that is not in ALLOWED_HOSTS, and many apps list only the address."""
    for each in (origin, origin.replace("localhost", "127.0.0.1")):
        with suppress(OSError, HTTPException), closing(HTTPConnection(urlsplit(each).netloc, timeout=30)) as app:
            app.request("HEAD", "/favicon.ico")
            if app.getresponse().status != 400:
                return each
    return origin


def _signed_in(browser: Browser, order: Order) -> StorageState:
    with browser.new_context(base_url=order.origin) as context:
        context.add_cookies(
            [{"name": name, "value": value, "url": order.origin} for name, value in order.cookies.items()]
        )
        if order.script:
            runpy.run_path(order.script)["prepare"](page := context.new_page())
            with suppress(Error):  # its last click may still be under way
                page.wait_for_load_state("networkidle", timeout=QUIET_MS)
        return context.storage_state(indexed_db=True)


def _shoot(browser: Browser, order: Order, state: StorageState, path: str, viewport: str) -> Shot:
    shot, (_, _, scale) = Shot(path=path, viewport=viewport), VIEWPORTS[viewport]
    print(f"Photographing {path} on a {viewport}", flush=True)  # a long silence after this is a page that hangs
    with _context(browser, order, state, viewport) as context:
        problems = _listen(page := context.new_page(), order.origin)
        try:
            response = page.goto(order.origin + path, wait_until="domcontentloaded", timeout=LOAD_MS)
            shot.status = response.status if response else 200
            picture = pictures.opened(_steady_screenshot(page, order, shot))
        except Error as error:
            shot.status = 0
            shot.problems = [f"It did not load: {_without_origin(error.message.splitlines()[0], order.origin)}"]
            return shot
        shot.problems = list(problems)
        if unquote((final := urlsplit(page.url)).path) != unquote(urlsplit(path).path):
            shot.notes.append(f"It leads to {_without_origin(final._replace(query='').geturl(), order.origin)}.")
    shot.exact, shot.picture = pictures.exact(picture), pictures.small(picture)
    if earlier := order.earlier.get(shot.key):
        before = pictures.opened(earlier)
        shot.difference = pictures.difference(before, picture, scale, EXCERPT_SHAPES[viewport])
        shot.has_gone_blank = pictures.is_blank(picture) and not pictures.is_blank(before)
    return shot


def _context(browser: Browser, order: Order, state: StorageState, viewport: str) -> BrowserContext:
    width, height, scale = VIEWPORTS[viewport]
    context = browser.new_context(
        viewport={"width": width, "height": height},
        device_scale_factor=scale,
        is_mobile=viewport == PHONE,
        has_touch=viewport == PHONE,
        reduced_motion="reduce",
        service_workers="block",
        accept_downloads=False,
        storage_state=state,
    )
    context.add_init_script(SAME_RANDOM_NUMBERS)
    context.clock.install(time=order.clock)
    return context


def _listen(page: Page, origin: str) -> dict[str, None]:
    """Its keys become what goes wrong on the page, each once."""
    problems: dict[str, None] = {}

    def note(text: str) -> None:
        if len(problems) < MOST_PROBLEMS and "/favicon.ico" not in text:
            problems[_without_origin(text, origin)[:300]] = None

    def note_if_error(message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):  # noted as a request
            note(f"Console error: {message.text}")

    page.on("console", note_if_error)
    page.on("pageerror", lambda error: note(f"Uncaught error: {error.message}"))
    page.on("response", lambda got: note(f"{got.url} answered {got.status}") if got.status >= 400 else None)
    page.on(
        "requestfailed", lambda got: None if "ABORTED" in str(got.failure) else note(f"{got.url} failed: {got.failure}")
    )
    return problems


def _steady_screenshot(page: Page, order: Order, shot: Shot) -> bytes:
    """The page's clock is stopped at the same moment on both sides, and then two exposures must agree."""
    with suppress(Error):  # some pages never go quiet
        page.wait_for_load_state("networkidle", timeout=QUIET_MS)
    with suppress(Error):
        _make_room_for_panes(page, shot.viewport)
        page.evaluate(STILL)
        page.wait_for_function(IS_DRAWN, timeout=FONTS_MS, polling=100)
    page.clock.pause_at(order.clock + CLOCK_STOPS_AFTER)
    width, height = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
    clip, last = FloatRect(x=0, y=0, width=WIDEST[shot.viewport], height=TALLEST), b""
    if shot.is_error_page:  # below its first screen, a debug page lists the app's environment
        clip["height"] = VIEWPORTS[shot.viewport][1]
    elif height > TALLEST or width > WIDEST[shot.viewport] or page.evaluate(HIDDEN_IN_A_PANE):
        shot.notes.append("It is larger than the picture, and the rest was not compared.")
    for _ in range(MOST_EXPOSURES):
        taken = page.screenshot(full_page=True, clip=clip, animations="disabled", caret="hide")
        if taken == last:
            return taken
        last = taken
    shot.notes.append("It does not stand still.")
    return last


def _make_room_for_panes(page: Page, viewport: str) -> None:
    """Many apps are as tall as the window, and scroll a pane within it."""
    if hidden := page.evaluate(HIDDEN_IN_A_PANE):
        width, height, _ = VIEWPORTS[viewport]
        page.set_viewport_size({"width": width, "height": min(height + hidden, TALLEST)})


def _without_origin(text: str, origin: str) -> str:
    """The port and a development server's stamps differ between the two sides."""
    text = text.encode(errors="replace").decode()  # JavaScript's strings can hold half a character
    return re.sub(r"\?[tv]=\w+", "", text.replace(origin, "").replace(origin.removeprefix("http://"), "localhost"))


if __name__ == "__main__":
    main()
