import pytest

from forgeweb.display import render_timeout
from forgeweb.display.diffs import diff_rows
from forgeweb.display.markdown import markdown
from tests.forgeweb.pages.rows import a_ticket
from tests.support.waiting import until

ENDLESS = "int x" + "\n" * 40_000 + "<y>"


def test_a_fence_that_no_lexer_can_finish_loses_only_its_colours_and_is_tried_once(monkeypatch):
    text = f"**Look**\n```c\n{ENDLESS}\n```"
    rendered = markdown(text)
    assert "<strong>Look</strong>" in rendered and "&lt;y&gt;" in rendered and "<span" not in rendered
    assert "<span" in markdown("```c\nreturn 2;\n```")
    monkeypatch.setattr(render_timeout, "_render_process", None)
    assert markdown(text) == rendered


def test_a_diff_that_no_lexer_can_finish_is_shown_whole():
    rows = diff_rows("a.c", "@@ -0,0 +1 @@\n+" + ENDLESS.replace("\n", "\n+"))
    assert (len(rows), rows[0].html, rows[-1].html) == (40_001, "int x", "&lt;y&gt;")


def test_a_short_table_cannot_make_a_huge_page():
    assert markdown("|a" * 100 + "\n" + "|-" * 100 + "\n" + "a\n" * 100).startswith("<pre>")


def test_a_page_that_has_had_its_time_shows_the_rest_plain_until_its_next_update(owner, monkeypatch):
    ticket = a_ticket("in_progress")
    run = ticket.runs.create(role="develop")
    for number in range(2):
        run.steps.create(kind="said", text=f"**Thought {number}**")
    monkeypatch.setattr(render_timeout, "PAGE_SECONDS", 1e-9)
    pages = [owner.get(f"{ticket.get_absolute_url()}runs/{run.pk}/").text for _ in range(2)]
    assert [page.count("<strong>Thought") for page in pages] == [1, 2]
    assert "<pre>**Thought 1**</pre>" in pages[0]


def test_the_render_process_exits_when_idle_and_its_death_is_not_held_against_a_text(monkeypatch):
    process = render_timeout.RenderProcess()
    assert process.call(len, ("a",), 1) == 1
    process.running[0].kill()
    with pytest.raises(render_timeout.TemporarilyUnavailable):
        process.call(len, ("a",), 1)
    assert process.call(int, ("a",), 1) is None
    monkeypatch.setattr(render_timeout, "IDLE_SECONDS", 0)
    until("it has left", lambda: not process.running)
