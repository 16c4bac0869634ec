"""The diff on a ticket's page: its order, its words, its context, its images, and the reviewer's citations."""

import html
import io
import re

import pytest
from django.test import Client
from PIL import Image

from forgeweb.display.words import changed_words
from tests.support.model_api import reply
from tests.support.world import FEATURE, does
from tickets.models import Picture

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
LONG = "".join(f"line {number} of the text\n" for number in range(1, 201))
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
HTMX = {"HX-Request": "true"}


def png(colour):
    Image.new("RGB", (4, 4), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def found(pattern, page):
    return [html.unescape(each) for each in re.findall(pattern, page.text)]


def page_of(world, owner, shell):
    n = world.start(merge="ask").issue(develop=[does(f"{FEATURE}; {shell}")])
    return owner.get(world.reaches(n, "awaiting_approval").get_absolute_url())


def test_source_comes_first_and_changed_words_are_marked_and_context_opens(world, owner):
    world.site.push("main", {"zoo.txt": LONG})
    page = page_of(world, owner, "sed -i '100s/the text/<a> story/' zoo.txt; echo 1 > Cargo.lock")
    assert found(r'data-path="([^"]+)"', page) == ["src/f1.sh", "zoo.txt", "tests/test_f1.sh", "Cargo.lock"]
    assert found("<mark>(.*?)</mark>", page) == ["the text", "<a> story"] and "line 95 of" not in page.text

    above, below = (owner.get(gap, headers=HTMX) for gap in found(r'class="gap"[^>]*hx-get="([^"]+)"', page))
    assert found(r"line (\d+) of", above) == [str(number) for number in range(77, 97)]
    assert found(r"line (\d+) of", below) == [str(number) for number in range(104, 124)]
    [rest] = found(r'hx-get="([^"]+)"', below)
    assert rest.endswith("124-200") and "line 200 of" in owner.get(rest.partition("&lines")[0]).text
    assert "moved on" in owner.get(rest.replace("content=", "content=0"), headers=HTMX).text


def test_a_short_line_has_its_words_marked():
    assert changed_words([("-", "<h1>Get started</h1>"), ("+", "<h1>Start shipping</h1>")]) == {
        0: [(4, 15)],
        1: [(4, 18)],
    }


@pytest.mark.postgresql
def test_images_show_as_old_and_new_and_go_when_they_are_old(world, owner, settings):
    for name in ("red", "blue"):
        (world.folder / name).write_bytes(png(name))
    world.start(merge="auto")
    world.lands(world.issue(develop=[does(f"{FEATURE}; cp {world.folder}/red logo.png")]))
    shell = f"{FEATURE}; cp {world.folder}/blue logo.png; echo '{SVG}' | tee icon.svg > fake.png"
    world.lands(n := world.issue(develop=[does(shell)]))

    page = owner.get(world.ticket(n).get_absolute_url())
    svg, old, new = map(owner.get, sources := found(r'<img src="(/pictures/[^"]+)"', page))
    assert (old.content, new.content, new["Content-Type"]) == (png("red"), png("blue"), "image/png")
    assert "Binary files" not in page.text and "<script>alert" not in page.text and "alert" in page.text
    assert "sandbox" in svg["Content-Security-Policy"] and svg["Content-Disposition"].startswith("attachment")
    assert Client().get(sources[0]).status_code == 302

    world.wait(2 * 3600), world.idle(2)
    assert Picture.objects.count() == 3
    world.wait((settings.FORGE_KEEP_DAYS + 1) * 86400), world.idle(2)
    assert not Picture.objects.exists() and "too old" in owner.get(world.ticket(n).get_absolute_url()).text


@pytest.mark.postgresql
def test_each_criterion_links_to_the_lines_that_it_cites(world, owner, model):
    world.site.push("main", {"zoo.txt": LONG, "kept.txt": LONG})
    evidence = ["`zoo.txt:150-151` and <b>", "kept.txt:7", "gone.py:3"]
    criteria = [{"text": "It works", "met": True, "evidence": each} for each in evidence]
    model.script = [reply(verdict="approve", criteria=criteria, findings=[])]
    n = world.start(merge="ask", review_agent="claude").issue(develop=[does(f"{FEATURE}; sed -i 1d zoo.txt")])
    page = owner.get(world.reaches(n, "awaiting_approval").get_absolute_url())

    changed, kept = map(owner.get, found(r'<a href="([^"]+#cited)">', page))
    assert found(r'cited"[^>]*><i>\d+</i><code>(.*?)<', changed) == ["line 151 of the text", "line 152 of the text"]
    assert found(r'id="cited"[^>]*><i>\d+</i><code>(.*?)<', kept) == ["line 7 of the text"]
    assert "and &lt;b&gt;" in page.text and "gone.py:3" in page.text
