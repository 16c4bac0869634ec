"""A merge in the owner's folder, whatever the owner has set, is doing, or does at the worst moment."""

import os
import shutil
from contextlib import suppress

import pytest

from agents.git.runner import Git
from tests.support.git import commit, git
from tickets.hosts.base import Merged, NeedsPerson, NotYet, PullState
from tickets.models import LocalPull

pytestmark = pytest.mark.hosts("local")

CHANGE = {"src/one.sh": "echo 1\n", "src/base.sh": "echo changed\n", "check.sh": None}
MESSAGE = "feat: add Größe"
WRITES = ("read-tree", "update-ref", "merge")
SETTINGS = """
[merge]
    ff = false
    autoStash = true
    verifySignatures = true
[pull]
    twohead = ours
[alias]
    read-tree = status
[log]
    showSignature = true
[color]
    ui = always
[commit]
    gpgSign = true
[i18n]
    commitEncoding = ISO-8859-1
    logOutputEncoding = UTF-16
[core]
    abbrev = 5
    splitIndex = true
[diff]
    renames = copies
    noprefix = true
[user]
    useConfigOnly = true
"""


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def pull(site, host):
    site.push("feat/1", CHANGE, user="colleague")
    return host.open_pull("feat/1", "main", MESSAGE, "")


@pytest.fixture
def merge(host, pull):
    return lambda method="rebase": host.merge(pull.number, pull.head, method, MESSAGE)


@pytest.fixture
def owner(site):
    return lambda *args: git(site.folder, *args)


@pytest.fixture
def before(monkeypatch):
    """Runs `action` once, right before Forge's git first runs one of these commands for real."""

    def arrange(commands, action):
        attempt, due = Git.attempt, [action]

        def intercepted(self, *args, **options):
            if due and args[0] in commands and "--dry-run" not in args:
                due.pop()()
            return attempt(self, *args, **options)

        monkeypatch.setattr(Git, "attempt", intercepted)

    return arrange


@pytest.fixture
def crash(merge, before, monkeypatch):
    """A merge that dies before one of these commands, and cleans nothing up."""

    def run(commands, last_act=lambda: None):
        attempt = Git.attempt

        def dead(*args, **options):
            raise Killed

        before(commands, lambda: (last_act(), monkeypatch.setattr(Git, "attempt", dead), dead()))
        with pytest.raises(Killed):
            merge()
        monkeypatch.setattr(Git, "attempt", attempt)

    return run


def status(site):
    return git(site.folder, "status", "--porcelain", "--untracked-files=all").splitlines()


def assert_landed(site, result):
    assert result == Merged(site.git("rev-parse", "refs/heads/main"))
    assert "src/one.sh" in site.files("refs/heads/main")


@pytest.mark.parametrize("where", ["home", "repository"])
@pytest.mark.parametrize(
    ("options", "method"), [("--squash", "rebase"), ("--no-ff --no-commit", "merge"), ("-s ours", "squash")]
)
def test_the_owners_settings_do_not_matter(site, home, merge, where, options, method):
    (home / "included").write_text(f'{SETTINGS}[branch "main"]\n    mergeOptions = {options}\n')
    with (home / ".gitconfig" if where == "home" else site.git_dir / "config").open("a") as config:
        config.write(f"[include]\n    path = {home}/included\n")
    result = merge(method)
    (home / "included").write_text("")
    assert_landed(site, result)
    assert status(site) == [] and not (site.git_dir / "SQUASH_MSG").exists()
    if method != "rebase":
        assert site.git("log", "-1", "--format=%an: %s") == f"Colleague: {MESSAGE}"


def test_filters_apply_and_hooks_do_not_run(site, owner, merge, home):
    (site.git_dir / "info").mkdir(exist_ok=True)
    (site.git_dir / "info/attributes").write_text("one.sh eol=crlf\n")
    for name in ("post-merge", "post-checkout", "post-index-change", "reference-transaction"):
        (home / name).write_text(f"#!/bin/sh\ntouch {home}/ran\n")
        (home / name).chmod(0o755)
    owner("config", "core.hooksPath", home)
    assert_landed(site, merge())
    assert (site.folder / "src/one.sh").read_bytes() == b"echo 1\r\n" and not (home / "ran").exists()


@pytest.mark.parametrize("moment", [WRITES, ("update-ref", "merge")], ids=["before the files", "before the ref"])
@pytest.mark.parametrize("target", [("-c", "mine"), ("--detach",), ("ahead",), ("feat/1",)], ids=" ".join)
def test_a_switch_away_leaves_the_other_branch_and_its_files_alone(site, owner, merge, before, moment, target):
    site.push("ahead", {"mine": "mine"})
    heads = []
    before(moment, lambda: (owner("switch", *target), heads.append(owner("rev-parse", "HEAD"))))
    assert_landed(site, merge())
    assert [owner("rev-parse", "HEAD")] == heads and status(site) == []


def test_a_switch_onto_the_base_gets_the_merged_files(site, owner, merge, before):
    owner("switch", "-c", "mine")
    before(WRITES, lambda: owner("switch", "main"))
    assert_landed(site, merge())
    assert status(site) == []


def test_a_switch_onto_the_base_with_work_in_the_way_stops_the_merge(site, host, pull, owner, merge, before):
    owner("switch", "-c", "mine")
    (site.folder / "src/base.sh").write_text("mine")
    before(WRITES, lambda: owner("switch", "main"))
    assert "uncommitted work" in merge().reason
    assert status(site) == ["M src/base.sh"] and host.pull(pull.number).state is PullState.OPEN


@pytest.mark.parametrize("moment", [WRITES, ("update-ref", "merge")], ids=["before the files", "before the ref"])
def test_a_base_that_is_reset_meanwhile_is_not_merged_onto(site, host, owner, before, moment):
    start, tip = owner("rev-parse", "main"), site.push("main", {"dropped": "text"})
    head = site.push("feat/1", CHANGE)
    number = site.open_pull("feat/1", MESSAGE)
    before(moment, lambda: owner("reset", "--hard", start))
    assert isinstance(host.merge_onto(tip, number, head, "rebase", MESSAGE), NotYet)
    assert owner("rev-parse", "main") == start and status(site) == []
    assert host.pull(number).state is PullState.OPEN


def test_a_ref_that_cannot_move_leaves_no_file_changed(site, merge):
    (site.git_dir / "refs/heads/main.lock").touch()
    assert "main.lock" in merge().reason
    assert status(site) == []


def test_a_locked_index_is_named_and_left(site, merge, monkeypatch):
    monkeypatch.setattr("tickets.hosts.local_branches.SECONDS_FOR_THE_OWNERS_GIT", 0)
    (lock := site.git_dir / "index.lock").touch()
    assert f"delete {lock}" in merge().reason
    lock.unlink()
    assert_landed(site, merge())


def test_the_next_look_takes_back_a_crashed_merge_and_keeps_the_owners_work(site, host, pull, owner, merge, crash):
    (site.folder / "staged").write_text("mine")
    owner("add", "staged")
    crash(["update-ref"])
    (site.folder / "tests/test_base.sh").write_text("mine")
    mine = ["A  staged", " M tests/test_base.sh"]
    assert host.pull(pull.number).state is PullState.OPEN
    assert status(site) == mine
    assert_landed(site, merge())
    assert status(site) == mine


def test_an_edit_on_top_of_a_crashed_merge_is_kept(site, merge, crash):
    crash(["update-ref"])
    (site.folder / "src/one.sh").write_text("mine")
    assert_landed(site, merge())
    assert status(site) == ["M src/one.sh"] and (site.folder / "src/one.sh").read_text() == "mine"


def test_a_crash_among_the_files_is_taken_back(site, host, pull, merge, crash):
    def write_some():
        for name in ("check.sh", "src/base.sh"):
            (site.folder / name).unlink()
        (site.folder / "src/one.sh").write_text(CHANGE["src/one.sh"])

    crash(["read-tree"], write_some)
    host.pull(pull.number)
    assert status(site) == []
    assert_landed(site, merge())


def test_a_crashed_merge_that_swaps_files_and_folders_is_taken_back(site, host, owner, before):
    shutil.rmtree(site.scratch / "src")
    (site.scratch / "check.sh").unlink()
    head = commit(site.scratch, {"src": "a file", "check.sh/inner": "text", os.fsdecode(b"caf\xe9 *"): "text"})
    site.publish("HEAD:refs/heads/feat/1", "owner")
    number = site.open_pull("feat/1", MESSAGE)
    before(["update-ref"], (lock := site.git_dir / "refs/heads/main.lock").touch)
    assert isinstance(host.merge(number, head, "rebase", MESSAGE), NeedsPerson) and status(site) == []
    lock.unlink()
    assert host.merge(number, head, "rebase", MESSAGE) == Merged(head) and status(site) == []


@pytest.mark.parametrize("mine", ["src/base.sh", "src/one.sh", "src/one.sh/inner", "check.sh"])
@pytest.mark.parametrize("is_ignored", [False, True])
def test_uncommitted_and_ignored_files_are_never_overwritten(site, merge, mine, is_ignored):
    (site.folder / ".gitignore").write_text("*\n" if is_ignored else "")
    (site.folder / mine).parent.mkdir(exist_ok=True)
    (site.folder / mine).write_text("mine")
    earlier = status(site)
    assert "uncommitted work" in merge().reason
    assert (site.folder / mine).read_text() == "mine" and status(site) == earlier


def test_an_ignored_file_where_a_folder_must_go_is_kept(site, host):
    head = site.push("feat/1", {"build/new": "text"})
    (site.folder / ".gitignore").write_text("build\n")
    (site.folder / "build").write_text("mine")
    assert "uncommitted work" in host.merge(site.open_pull("feat/1", MESSAGE), head, "rebase", MESSAGE).reason


def test_a_file_that_was_only_touched_is_not_in_the_way(site, merge):
    os.utime(site.folder / "src/base.sh", (1, 1))
    assert_landed(site, merge())


@pytest.mark.parametrize(
    "command",
    [
        ("merge", "--no-ff", "--no-commit", "side"),
        ("cherry-pick", "side"),
        ("revert", "--no-commit", "side"),
        ("bisect", "start"),
        ("rebase", "--exec=false", "--root"),
    ],
    ids=lambda command: command[0],
)
def test_a_merge_waits_for_the_owners_operation(site, owner, merge, command):
    site.push("side", {"side": "1"})
    site.push("side", {"side": "2"})
    with suppress(AssertionError):  # some stop at a conflict
        owner(*command)
    tip, earlier = owner("rev-parse", "main"), status(site)
    result = merge()
    assert isinstance(result, NeedsPerson) and "Finish that" in result.reason
    assert (owner("rev-parse", "main"), status(site)) == (tip, earlier)


def test_a_linked_and_sparse_checkout_of_the_base_follows(site, owner, merge, tmp_path):
    owner("switch", "-c", "mine")
    owner("worktree", "add", linked := tmp_path / "linked", "main")
    git(linked, "sparse-checkout", "set", "tests")
    assert_landed(site, merge())
    assert not (linked / "check.sh").exists() and not (linked / "src").exists()
    assert status(site) == [] and not git(linked, "status", "--porcelain")


def test_a_merge_that_the_base_has_lost_is_not_reported_again(owner, merge):
    merge()
    owner("reset", "--hard", "HEAD~")
    assert isinstance(merge(), NeedsPerson)


@pytest.mark.parametrize("how", ["fast-forward", "merge commit", "through another branch"])
def test_a_merge_by_hand_is_the_first_commit_that_has_the_head(site, host, pull, owner, how):
    source = "feat/1"
    if how != "fast-forward":
        commit(site.folder, {"earlier": "text"})
    if how == "through another branch":
        site.push(source := "side", {"side": "text"}, start="feat/1")
    owner("merge", "--no-edit", source)
    landing = owner("rev-parse", "main")
    commit(site.folder, {"later": "text"})
    assert host.pull(pull.number).merge_sha == landing


@pytest.mark.parametrize("call", ["pull", "close_pull"])
def test_a_stale_read_does_not_overwrite_a_merged_row(host, pull, owner, before, call):
    def merged_elsewhere():
        LocalPull.objects.update(state=PullState.MERGED, merge_sha="a" * 40)
        owner("branch", "-D", "feat/1")

    before(["rev-parse"], merged_elsewhere)
    getattr(host, call)(pull.number)
    assert LocalPull.objects.values_list("state", "merge_sha").get() == (PullState.MERGED, "a" * 40)
