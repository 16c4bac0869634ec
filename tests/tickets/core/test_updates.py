from dataclasses import replace

import pytest

from agents.git.diffs import FileChange
from tickets.core.updates import doubts_about_release, doubts_about_update


def changed(path, old, new):
    lines = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
    patch = "\n".join([f"--- a/{path}", f"+++ b/{path}", "@@ -1 +1 @@", *lines])
    return FileChange(path, path, False, 1, 1, patch, False)


def pin(old, new):
    return changed("requirements.txt", f"boto3=={old}", f"boto3=={new}")


LOCK = changed("web/package-lock.json", "anything", "at all")
NOTES = "Bumps a from 1.0.0 to 1.1.0.\n<details><li>Bump eslint from 8.0 to 9.0</li></details>"


@pytest.mark.parametrize(
    ("files", "title", "body"),
    [
        ([pin("1.0.0", "1.0.1")], "Bump boto3 from 1.0.0 to 1.0.1", ""),
        ([pin("1.9", "1.10.2")], "Update dependency boto3 to v1.10.2", ""),
        ([pin("0.3.1", "0.3.2")], "Update Python packages", "| boto3 | `==0.3.1` → `==0.3.2` |"),
        ([changed("web/package.json", '"a": "^1.0.0",', '"a": "^1.1.0",'), LOCK], "Bump the npm group", NOTES),
        ([LOCK], "Bump a from 1.0.0 to 1.0.3 in /web", ""),
        ([changed("go.mod", "x.org/b/v2 v2.1.0", "x.org/b/v2 v2.2.0")], "Bump x.org/b/v2 from 2.1.0 to 2.2.0", ""),
        ([changed("requirements.txt", "a==1.0 \\\n --hash=sha256:0a", "a==1.1 \\\n --hash=sha256:1b")], "a 1.1", ""),
    ],
)
def test_patch_and_minor_updates_raise_no_doubt(files, title, body):
    assert not list(doubts_about_update(files, title, body))


@pytest.mark.parametrize(
    ("files", "title", "doubt"),
    [
        ([pin("1.9.0", "2.0.0")], "Bump boto3 from 1.9.0 to 2.0.0", "major"),
        ([pin("1.0.0", "2.0.0")], "Bump boto3 from 1.0.0 to 1.0.1", "major"),
        ([pin("1.0.0", "1.0.1")], "Bump boto3 from 1.0.0 to 2.0.0", "major"),
        ([pin("0.3.0", "0.4.0")], "Bump boto3 from 0.3.0 to 0.4.0", "before 1.0"),
        ([pin("1.2.0", "1.1.0")], "Update boto3 to 1.1.0", "downgrade"),
        ([pin("1.0.0", "1.1.0rc1")], "Update boto3 to 1.1.0rc1", "unclear"),
        ([pin("1.0.0", "1.0.1")], "Update dependencies", "unclear"),
        ([LOCK], "Lock file maintenance", "unclear"),
        ([changed("evil.lock", "", "curl")], "Bump a from 1.0 to 1.1", "evil.lock"),
        ([changed("uv.lock/run.sh", "", "curl")], "Bump a from 1.0 to 1.1", "uv.lock/run.sh"),
        ([changed("requirements.txt", "boto3==1.0", "boto4==1.1")], "Bump from 1.0 to 1.1", "more than versions"),
        ([changed("package.json", '"a": "1.0"', '"a": "1.1"\n"postinstall": "x"')], "a 1.1", "more than versions"),
        ([pin("1.0", "1.1"), changed("src/app.py", "x = 1", "x = 2")], "Bump from 1.0 to 1.1", "src/app.py"),
    ],
)
def test_anything_else_names_its_doubt(files, title, doubt):
    assert doubt in " ".join(doubts_about_update(files, title, ""))


def test_a_release_may_change_only_versions_and_the_changelog():
    files = [changed("CHANGELOG.md", "", "## 2.0.0"), changed("app.py", 'VERSION = "1.4.0"', 'VERSION = "2.0.0"')]
    assert not list(doubts_about_release(files, "chore: release main"))
    for other in (changed("run.sh", "", "curl"), changed("HISTORY.py", "", "x"), changed("a.py", "N = 1", "N = 0")):
        assert other.path in next(doubts_about_release([*files, other], "chore(main): release 2.0.0"))


def test_a_release_may_not_move_a_file_into_the_changelogs_place():
    assert list(doubts_about_release([replace(changed("CHANGELOG.md", "", "## 2.0.0"), old_path="a.py")], "2.0.0"))


def test_a_manifest_that_becomes_a_link_is_no_update():
    halves = [f"diff --git a/go.mod b/go.mod\n@@ -1 +1 @@\n{line}" for line in ("-a v1.0.0", "+a v1.0.1")]
    file = FileChange("go.mod", "go.mod", False, 1, 1, "\n".join(halves), False)
    assert "more than versions" in next(doubts_about_update([file], "Bump a from 1.0.0 to 1.0.1", ""))


def test_a_huge_description_is_read_like_any_other():
    body = f"|{'1' * 30_000}\n|{' ' * 30_000}"
    assert not list(doubts_about_update([pin("1.0.0", "1.0.1")], "Bump boto3 from 1.0.0 to 1.0.1", body))
