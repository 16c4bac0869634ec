import re

import pytest
import yaml

from tests.support.world import APPROVE, does, rejects
from tickets.core.steps import Step
from tickets.models import StepRequest
from tickets.owner import reverts
from tickets.sprints import vault

pytestmark = pytest.mark.hosts("local")


def notes(world):
    world.until(lambda: not world.project.step_requests.exists())
    world.project.refresh_from_db()
    return {path.stem: path for path in vault.folder_of(world.project).iterdir()}


@pytest.mark.slow
def test_a_merge_leaves_a_note_with_what_why_findings_and_links_that_resolve(world, tmp_path):
    world.start(vault=tmp_path / "My vault")
    world.lands(
        first := world.issue(review=[rejects("No usage notes"), APPROVE], develop=[does(), does("touch NOTES")])
    )
    world.lands(second := world.issue(f"Customers asked for it after #{first}.\n```sh\n# Run it\n```"))
    found = notes(world)
    one, two = (found[f"app-{n}-feat-add-f{n}"] for n in (first, second))
    assert one.parent == tmp_path / "My vault/app"
    assert all(text in one.read_text() for text in ("Adds the feature.", "`NOTES`", "No usage notes", "/t/app/1/"))
    assert f"Customers asked for it after #{first}.\n```sh\n# Run it\n" in two.read_text()
    assert set(re.findall(r"\[\[(.*?)]]", two.read_text())) == {"app", one.stem} <= set(found)


def test_a_hostile_title_and_a_secret_harm_neither_the_name_nor_the_front_matter(world):
    title = '../../Été: "a" [[b]] #c \\ \ufffe' + "界" * 200
    body = (
        "Use hunter2hunter2 and ghp_" + "a1B2" * 9 + "\n<script>\n![x](http://example.com/x)\n```dataviewjs\nrun()\n```"
    )
    world.start(env="DB_PASSWORD=hunter2hunter2")
    world.lands(n := world.issue(body, title, develop=[does(commit="feat: ../../Été? *" + "界" * 80)]))
    (note,) = [path for name, path in notes(world).items() if name != "app"]
    assert re.fullmatch(r"app-1-feat-été-界+\.md", note.name)
    _, front, text = note.read_text().split("---\n", 2)
    properties = yaml.safe_load(front)
    assert properties["title"].startswith(f'#{n} ../../Été: "a" [[b]] #c \\ ')
    assert properties["commit"] == world.site.git("rev-parse", "main")
    assert not any(bad in text for bad in ("hunter2", "ghp_", "<script", "![", "```dataview"))


def test_a_note_that_the_owner_edited_is_kept_and_an_undo_gets_its_own(world):
    world.start().lands(n := world.issue())
    note = notes(world)["app-1-feat-add-f1"]
    note.write_text("Mine")
    StepRequest.ask(world.project, Step.MERGE_NOTE, world.ticket(n).pulls.get().pk)
    world.owner(reverts.revert, n, "It broke checkout.")
    world.settles(n, "backlog")
    (undo,) = [path.read_text() for name, path in notes(world).items() if name.startswith("app-1-pr2-")]
    assert note.read_text() == "Mine"
    assert "It broke checkout." in undo
    assert f"[[{note.stem}]]" in undo


@pytest.mark.postgresql
def test_a_vault_that_cannot_be_written_holds_up_no_merge_and_loses_no_note(world, tmp_path):
    (tmp_path / "file").touch()
    world.start(vault=tmp_path / "file/vault").lands(world.issue())
    world.until(lambda: world.project.step_requests.exclude(error="").exists())
    world.set(vault=tmp_path / "mended")
    assert "app-1-feat-add-f1" in notes(world)
