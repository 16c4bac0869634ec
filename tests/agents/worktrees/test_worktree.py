"""What a worktree saves, leaves out and rescues, on real git."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.git.clone import Clone, PendingCommit
from agents.worktrees.worktree import SaveOptions, Worktree
from tests.support.git import commit, git, sample_checkout
from tests.support.odd_files import make_deep_tree, make_socket


class Home:
    def __init__(self, path, origin):
        self.path, self.origin, self.rescued = path, origin, {}
        self.folder = path / "worktrees/app/1"

    @property
    def worktree(self):
        """A new object each time, as another process would have."""
        clone = Clone(self.path / "clones/app.git", str(self.origin), "", "Owner <owner@example.invalid>")
        save_options = SaveOptions("main", self.path / "locks/1.lock", self.path / "rescued", self.rescued.__setitem__)
        return Worktree(clone, self.folder, {}, "feat/1", "refs/forge/work/1", save_options)

    def start(self, branch="main"):
        worktree = self.worktree
        base, tip = worktree.clone.fetch("main", branch)
        worktree.replace(PendingCommit(worktree.clone.tree_of(tip), (tip,)), base)
        return self

    def open(self):
        self.worktree.open(self.worktree.clone.tip("main"))

    def put(self, name, text="text\n"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def change(self):
        """Saves, and returns the paths that differ from the base."""
        clone, tree = self.worktree.clone, self.worktree.save().tree
        return set(clone.git.names("diff-tree", "-r", "--name-only", clone.tip("main"), tree))

    def killed_after(self, begin, shell):
        if not (child := os.fork()):
            try:
                _kept_from_ending = begin(self.worktree)
                subprocess.run(shell, shell=True, cwd=self.folder)
            finally:
                os.kill(os.getpid(), signal.SIGKILL)
        os.waitpid(child, 0)


def begin_gates(worktree):
    (gates := worktree.running_gates()).__enter__()
    return gates


@pytest.fixture
def home(tmp_path):
    commit(origin := sample_checkout(tmp_path / "origin"), {".gitignore": "build/\n"})
    return Home(tmp_path / "home", origin)


@pytest.fixture
def library(home, tmp_path):
    """The remote of the submodule `lib`."""
    folder = sample_checkout(tmp_path / "library")
    git(home.origin, "-c", "protocol.file.allow=always", "submodule", "add", "-q", folder, "lib")
    commit(home.origin, {})
    return folder


@pytest.mark.parametrize(("begin", "edits"), [(begin_gates, {"check.sh"}), (Worktree.begin_setup, set())])
def test_what_killed_commands_wrote_stays_out_and_later_files_do_not(home, begin, edits):
    home.start().put("src/work")
    for _ in range(2):
        home.killed_after(begin, "echo x >> report.xml; echo '#' >> check.sh")
        assert home.change() == {"src/work", *edits}
    home.open()
    home.put("mine")
    assert home.change() == {"src/work", "mine", *edits}
    home.put("report.xml", "wanted")
    assert "report.xml" in home.change()


def test_a_file_written_after_the_last_heartbeat_is_work_though_nothing_opened_the_worktree(home, monkeypatch):
    home.start().killed_after(begin_gates, "touch report.xml")
    monkeypatch.setattr("agents.worktrees.generated.GRACE_NS", 0)
    (home.folder.with_name(".1") / "heartbeat").touch()
    assert not home.change()
    home.put("mine")
    assert home.change() == {"mine"}


def test_ignoring_drops_only_what_is_new_and_no_person_committed(home):
    commit(home.origin, {"old.log": "the base's"})
    git(home.origin, "switch", "-qc", "feat/1")
    commit(home.origin, {"pushed.log": "x"}, user="forge")
    commit(home.origin, {"persons.log": "x"})
    home.start("feat/1").put("saved.log")
    assert home.change() == {"pushed.log", "persons.log", "saved.log"}

    home.put(".gitignore", "*.log\n")
    home.put("forced.log")
    git(home.folder, "add", "-f", "forced.log")
    git(home.folder, "commit", "-qm", "Keep it")
    assert home.change() == {".gitignore", "persons.log", "forced.log"} and (home.folder / "saved.log").exists()
    home.worktree.remove()
    home.open()
    assert "forced.log" in home.change()


@pytest.mark.parametrize("place", ["vendor/tool", "build/tool", "src", "check.sh"])
def test_a_nested_repositorys_commits_are_rescued_without_running_its_settings(home, place, tmp_path):
    (home.start().folder / "check.sh").unlink()
    home.put(f"{place}/file")
    git(nested := home.folder / place, "init", "-q")
    mine = commit(nested, {".gitattributes": "* filter=x\n"})
    for key in ("core.fsmonitor", "filter.x.clean"):
        git(nested, "config", key, f"touch {tmp_path}/ran")
    assert (f"{place}/file" in home.change()) == (place != "build/tool")
    home.worktree.remove()
    assert git(home.rescued[place], "rev-parse", "HEAD") == mine and not (tmp_path / "ran").exists()


def test_package_managers_clones_are_not_rescued(home, tmp_path):
    git(remote := sample_checkout(tmp_path / "remote"), "switch", "-q", "--detach")
    commit(remote, {})
    git(remote, "tag", "v1")
    git(remote, "switch", "-q", "main")
    home.start()
    for number, options in enumerate([[], ["--bare"], ["--depth=1", "-bv1"], ["-bv1"]]):
        git(home.folder, "clone", "-q", *options, f"file://{remote}", f"build/{number}")
    git(home.folder, "clone", "-q", remote, "build/patched")
    commit(home.folder / "build/patched", {})
    home.worktree.remove()
    assert list(home.rescued) == ["build/patched"]


def test_a_submodule_may_move_to_a_commit_that_its_remote_has(home, library):
    home.start()
    commit(library, {"newer": "x"})
    git(home.folder / "lib", "pull", "-q", "origin", "main")
    with home.worktree.running_gates():
        home.put("lib/report.xml")
    assert home.change() == {"lib"}
    home.worktree.remove()
    assert not home.rescued


@pytest.mark.parametrize("then", ["nothing", "reset", "delete the worktree"])
def test_a_submodules_unpushed_commit_is_rescued_and_never_saved(home, library, then):
    mine = commit(home.start().folder / "lib", {"mine": "x"})
    if then == "reset":
        git(home.folder, "submodule", "update", "-q")
    elif then == "delete the worktree":
        shutil.rmtree(home.folder)
    assert not home.change()
    home.worktree.remove()
    assert git(home.rescued["lib"], "cat-file", "-t", mine) == "commit"


def test_a_submodules_uncommitted_edit_is_rescued(home, library):
    home.start().put("lib/check.sh", "mine")
    with home.worktree.running_gates():
        pass
    home.worktree.remove()
    assert git(home.rescued["lib"], "status", "--short") == "M check.sh"


def test_two_who_open_a_parked_worktree_at_once_both_get_it(home):
    home.start().put("src/work")
    home.change()
    with ThreadPoolExecutor(3) as pool:
        for _ in range(3):
            home.worktree.remove()
            list(pool.map(lambda _: home.open(), range(3)))
            assert home.change() == {"src/work"} and home.worktree.is_whole


@pytest.mark.parametrize("make", [os.mkfifo, make_socket])
def test_special_files_and_closed_or_deep_folders_are_saved_around_and_removed(home, make):
    home.start()
    for name in ("build/ignored", "closed/work", "nested/.git/objects/x", "nested/.git/refs/x"):
        home.put(name)
    for name in ("new", ".gitignore", "check.sh", "src/.gitattributes", "nested/.git/HEAD"):
        (home.folder / name).unlink(missing_ok=True)
        make(home.folder / name)
    make_deep_tree(home.folder)
    for name in ("closed/work", "closed"):
        (home.folder / name).chmod(0)
    assert home.change() == {"check.sh", "closed/work"}
    home.worktree.remove()
    assert not list(home.folder.parent.iterdir())


@pytest.mark.parametrize("command", ["cp -a", "cp -r", "cp -al", "mv"])
def test_a_copied_or_moved_home_keeps_its_work_and_leaves_the_original_alone(home, library, tmp_path, command):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in home.path.rglob("*")}

    with home.start().worktree.running_gates():
        home.put("report.xml")
    home.put("src/unsaved")
    subprocess.run([*command.split(), home.path, tmp_path / "copy"], check=True)
    copy, before = Home(tmp_path / "copy", home.origin), contents()

    copy.open()
    assert copy.change() == {"src/unsaved"}
    assert git(copy.folder, "rev-parse", "--absolute-git-dir").startswith(str(copy.path))
    assert git(copy.folder / "lib", "rev-parse", "--absolute-git-dir").startswith(str(copy.path))
    copy.worktree.forget()
    assert contents() == before and not copy.rescued
