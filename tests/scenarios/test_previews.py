"""Pages before and after a change, photographed by the real Chromium in the sandbox."""

import io
import json
import re
import shlex
from unittest.mock import Mock

import pytest
from django.db.models import F
from PIL import Image

from agents.git.runner import GitError
from agents.preview import session
from tests.forgeweb.pages.forms import form_on
from tests.forgeweb.pages.phone import CHROMIUM
from tests.scenarios.test_recipes import forge
from tests.scenarios.test_services import ports_of_this_test_process
from tests.support.model_api import Call, reply
from tests.support.sandboxes import working_in
from tests.support.world import FEATURE, does
from tickets.core.steps import Step
from tickets.engine import runner
from tickets.models import BaseShot, PagePair, Picture, Project
from tickets.owner import actions
from tickets.runtime import paths

__all__ = ["ports_of_this_test_process"]
pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.hosts("local"),
    pytest.mark.sandboxed,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"),
]
APP = """\
import http.server, os
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if os.path.exists("site/only-the-address") and "localhost" in self.headers["host"]:
            return self.send_error(400)
        if os.path.exists("site/crash") or self.path == "/api":
            return self.send_error(500)
        if self.path == "/private.html" and "who=owner" not in self.headers.get("cookie", ""):
            return self.send_error(403)
        self.path = "/site" + self.path
        super().do_GET()
    do_HEAD = do_GET
http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["FORGE_PORT"])), Handler).serve_forever()
"""
HEAD = '<!doctype html><meta name="viewport" content="width=device-width">'
RESTLESS = """<style>@keyframes spin { to { rotate: 1turn } } h1 { animation: spin 1s infinite }</style>
<h1>Hello</h1><form><input autofocus name="username"><input type="password"><input name="email"></form>
<p id="a"></p><script>console.error("known"); const luck = Math.random();
setInterval(() => a.textContent = new Date() + luck, 100)</script>"""
TEAL = "sed -i s/white/teal/ site/index.html"


def start(world, **settings):
    pages = {"site/index.html": f"{HEAD}<body style='background: white'>Shop", "site/still.html": HEAD + RESTLESS}
    world.site.push("main", {"app.py": APP, "site/private.html": f"{HEAD}Secret", **pages})
    command = f"echo >> {world.folder}/starts; python3 app.py"
    return world.start(**{"preview_command": command, "merge": "ask"} | settings)


def changing(world, shell, *more, **scripts):
    return world.issue(develop=[does(f"{FEATURE}; {each}") for each in (shell, *more)], **scripts)


def preview_of(world, n, status="awaiting_approval"):
    return world.reaches(n, status).pulls.first().preview


def starts(world):
    return len((world.folder / "starts").read_text())


def is_mostly(content, colour):
    pixel, wanted = (
        Image.open(io.BytesIO(content)).convert("RGB").getpixel((200, 300)),
        Image.new("RGB", (1, 1), colour),
    )
    return all(abs(a - b) < 9 for a, b in zip(pixel, wanted.getpixel((0, 0)), strict=True))


@pytest.mark.postgresql
def test_the_card_leads_with_the_change_and_a_rework_is_photographed_on_the_same_base(world, owner, settings):
    start(world, preview_paths="/, still.html")
    n = changing(world, TEAL, "sed -i s/teal/red/ site/index.html")
    preview = preview_of(world, n)
    assert (preview.changed_paths, preview.unchanged, preview.problems) == (["/"], ["/still.html"], [])
    inbox = owner.get("/").text
    before, after = (owner.get(source).content for source in re.findall(r'<img src="(/pictures/[^"]+)"', inbox))
    assert is_mostly(before, "white") and is_mostly(after, "teal") and "1 of 2 pages changed" in inbox
    assert "Enlarge" in owner.get(large := re.search(r'class="page-pair" href="([^"]+)"', inbox)[1]).text
    assert json.loads(forge("ticket", "show", "app", str(n), "--json")[0])["preview"]["changed"] == ["/"]

    world.owner(actions.reject, n, "Make it red.")
    job = world.until_due(Step.PREVIEW, n)
    assert "/pictures/" not in owner.get(f"/t/app/{n}/").text and "are gone" in owner.get(large).text
    runner.run(job.pk)
    assert is_mostly(preview_of(world, n).changed[0].after.content, "red") and starts(world) == 3
    form_on(owner, "/", "Approve")()
    world.lands(n)
    assert not working_in(paths.folder()) and starts(world) == 3

    world.wait((settings.FORGE_KEEP_DAYS + 1) * 86400), world.idle(2)
    assert not (Picture.objects.exists() or PagePair.objects.exists() or BaseShot.objects.exists())


def test_the_reviewer_gets_the_pictures_and_the_new_errors_of_a_page_that_the_developer_named(world, model):
    def script(body):
        if len(model.requests) > 1:
            return reply(verdict="approve", criteria=[], findings=[])
        return Call("Read", {"file_path": re.search(r"after (\S+\.webp)", model.requests[0].text)[1]})

    model.script, page = (
        script,
        r"""<script>console.error("new\ud83d"); fetch("/api"); fetch("http://a.example.test/"); x()""",
    )
    start(world, review_agent="claude", network="restricted")
    names = "\necho 'PREVIEW-PATH: /still.html'; echo 'PREVIEW-PATH: //a.example.test/'"
    n = world.issue(develop=[does(f"{FEATURE}; {TEAL}; printf %s '{page}</script>' >> site/still.html") + names])
    errors = {"Console error: new?", "/api answered 500", "Uncaught error: x is not defined"}
    preview = preview_of(world, n)
    assert errors <= {text for path, text in preview.problems if path == "/still.html"} and "known" not in str(
        preview.problems
    )
    assert all(error in model.requests[0].text for error in errors) and '"image"' in model.requests[1].text
    assert list(map(str, world.ticket(n).hosts_still_refused)) == ["a.example.test"]


@pytest.mark.parametrize(
    ("shell", "reason"),
    [
        ("touch site/crash", "/ answers 500 with the change, and 200"),
        ("echo 'exit(\"no db\")' > app.py", "works on the base"),
        ("sed -i 's/Shop/<script>draw()<\\/script>/' site/index.html", "/ is blank with the change"),
    ],
)
def test_a_change_that_breaks_the_app_needs_the_owner(world, owner, shell, reason):
    start(world, merge="auto", preview_script="python3 -m py_compile app.py" * ("app.py" in shell))
    preview = preview_of(world, n := changing(world, shell))
    assert reason in world.ticket(n).reason and (preview.changed or "no db" in preview.note)
    form_on(owner, "/", "Approve")()
    world.lands(n)


@pytest.mark.parametrize(
    ("values", "note"),
    [
        ({"preview_command": "echo no such module; exit 3"}, "on the base too.*no such module"),
        ({"preview_command": "python3 -m http.server 0", "gate_timeout_seconds": 2}, "did not listen on .FORGE_PORT"),
        ({"preview_script": "seed.sh"}, "The base branch has no seed.sh"),
        ({"preview_when": "templates/"}, "no file of preview_when"),
        ({"FORGE_CHROMIUM_BIN": "/no/chromium"}, "apt install chromium"),
        ({"FORGE_CHROMIUM_BIN": "/bin/false"}, "The preview failed"),
    ],
)
def test_a_preview_that_is_not_made_says_why_and_holds_nothing_up(world, owner, settings, values, note):
    settings.FORGE_CHROMIUM_BIN = values.get("FORGE_CHROMIUM_BIN", "")
    start(world, merge="auto", **{name: value for name, value in values.items() if name.islower()})
    world.lands(n := changing(world, f"{TEAL}; touch seed.sh"))
    assert re.search(note, owner.get(f"/t/app/{n}/").text.partition('id="pages"')[2], re.DOTALL)


@pytest.mark.parametrize(
    ("setting", "file", "text"),
    [
        ("sh seed.sh", "seed.sh", 'curl -sf "$FORGE_URL" && echo who=owner > "$FORGE_COOKIES"'),
        (
            "./in.py",
            "in.py",
            "def prepare(page):\n    page.goto('/')\n    page.evaluate('document.cookie = `who=owner`')",
        ),
    ],
    ids=["command", "page"],
)
def test_the_bases_script_signs_in_beside_a_service_that_has_the_first_port(world, setting, file, text):
    world.site.push("main", {file: text})
    start(world, preview_script=setting, preview_paths="/private.html", services="python3 -m http.server $FORGE_PORT")
    preview = preview_of(world, changing(world, f"echo 'exit(1)' > {file}; echo more >> site/private.html"))
    remark = ("/private.html", f"It was taken with the base's {file}.")
    assert (preview.note, preview.changed_paths, preview.notes) == ("", ["/private.html"], [remark])


def test_a_break_outweighs_an_early_approval_and_outlasts_a_preview_that_is_not_made(world, settings):
    start(world, merge="auto")
    job = world.until_due(Step.PREVIEW, n := changing(world, "touch site/crash"))
    world.ticket(n).pulls.update(approved_content=F("content"))
    runner.run(job.pk)
    world.reaches(n, "awaiting_approval")
    settings.FORGE_CHROMIUM_BIN = "/no/chromium"
    world.set(preview_paths="/,/still.html")
    world.until(lambda: "no preview" in world.ticket(n).pulls.get().preview_note)
    assert "answers 500" in world.settles(n, "awaiting_approval").reason


def test_a_page_that_hangs_the_browser_needs_the_owner(world, monkeypatch):
    def hangs_with_the_change(plan, *others):
        monkeypatch.setattr(session, "SECONDS_PER_PICTURE", 8 if plan.earlier else 120)
        return photograph(plan, *others)

    photograph = session.photograph
    monkeypatch.setattr(session, "photograph", hangs_with_the_change)
    start(world, merge="auto")
    n = changing(world, "echo '<script>onload = () => setTimeout(() => { for (;;); })</script>' >> site/index.html")
    assert "timed out" in preview_of(world, n).note and "works on the base" in world.ticket(n).reason


def test_a_script_that_cannot_sign_in_with_the_change_needs_the_owner(world):
    script = "def prepare(page):\n    page.goto('/')\n    page.get_by_text('Shop').click(timeout=2000)"
    world.site.push("main", {"in.py": script})
    start(world, merge="auto", preview_script="in.py")
    preview_of(world, n := changing(world, "sed -i s/Shop/Gone/ site/index.html"))
    assert "`prepare(page)` failed" in world.ticket(n).reason


def test_the_end_of_a_pane_is_compared_and_an_error_on_both_sides_is_not(world, owner):
    pane = "<body style='margin: 0'><main style='height: 100vh; overflow: auto'><p style='height: 1000px'></p>Old"
    world.site.push("main", {"site/pane.html": HEAD + pane, "site/only-the-address": ""})
    start(world, preview_paths="/pane.html /private.html")
    preview = preview_of(world, changing(world, "sed -i s/Old/New/ site/pane.html"))
    assert (preview.changed_paths, preview.unchanged) == (["/pane.html"], [])
    assert "1 did not load" in preview.summary and "It answers 403 on both sides" in owner.get("/").text

    BaseShot.objects.filter(path="/pane.html").first().delete()
    assert not preview_of(world, changing(world, "true")).changed


def test_a_fault_that_stays_is_noted_after_one_more_try(world, monkeypatch):
    monkeypatch.setattr(session, "photograph", tries := Mock(side_effect=GitError("bad object")))
    start(world, merge="auto")
    world.lands(n := changing(world, TEAL))
    assert tries.call_count == 2 and "bad object" in world.ticket(n).pulls.get().preview_note


def test_an_outage_since_the_base_was_photographed_is_not_held_against_the_change(world):
    start(world, preview_command=f"[ ! -e {world.folder}/down ] && python3 app.py")
    preview_of(world, changing(world, TEAL))
    (world.folder / "down").touch()
    assert "on the base too" in preview_of(world, n := changing(world, TEAL)).note
    assert not world.ticket(n).pulls.get().preview_breaks


def test_a_proposed_command_gives_a_waiting_ticket_its_pictures_and_no_second_review(world):
    world.site.push("main", {"site/index.html": f"{HEAD}<body style='background: white'>"})
    added = forge("project", "add", "app", world.site.source)[0]
    Project.objects.get().delete()
    world.start(merge="ask")
    n = changing(world, TEAL)
    assert not preview_of(world, n).pairs
    assert not forge(*shlex.split(re.search(r"forgeweb (project set app 'preview_command.*)", added)[1]))[1]
    world.reaches(n, "in_review")
    assert preview_of(world, n).changed_paths == ["/"] and world.roles(n) == ["develop", "review"]
