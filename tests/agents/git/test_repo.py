"""What the reader answers without a process of its own is what git's commands answer."""

import os
from itertools import product

import pytest

from agents.git import history
from agents.git.objects import objects_of, shared_readers
from agents.git.patches import differences, differences_in
from agents.git.repo import NEARBY_COMMITS
from agents.git.runner import Git, GitError
from tests.support.changes import Link, Repository
from tests.support.git import git

MISSING = "1" * 40


@pytest.fixture
def repo(tmp_path):
    with shared_readers():
        yield Repository(tmp_path)


def commit_on(repo, *parents, message="change", author="Ann <ann@example.invalid>"):
    return repo.clone.git.commit(repo.clone.git("mktree"), list(parents), message, author)


def raw(repo, kind, content):
    return repo.clone.git("hash-object", "-w", "--literally", "-t", kind, "--stdin", stdin=os.fsdecode(content))


def test_ancestry_is_gits_own(repo):
    ask, root, unrelated = repo.clone.git, commit_on(repo), commit_on(repo, message="unrelated")
    left, right = commit_on(repo, root, message="left"), commit_on(repo, root, message="right")
    far = merge = commit_on(repo, left, right)
    for _ in range(NEARBY_COMMITS):
        far = commit_on(repo, far)
    for one, other in product([root, left, right, merge, far, unrelated, MISSING, ""], repeat=2):
        assert ask.contains(one, other) == (ask.attempt("merge-base", "--is-ancestor", other, one).returncode == 0)
        assert ask.merge_base(one, other) == ask.attempt("merge-base", one, other).stdout.strip()


def test_trees_are_listed_and_compared_as_git_does(repo):
    old = repo.commit({"a": "1", "a.b": "1", "d/x": "1", "d-e": "1", "same/f": "1", b"caf\xe9": "1", "l": "1"})
    repo.commit({"a": None, "a/b": "2", "d": "2", "new\nline": "2", b"caf\xe9": "2", "l": Link("a"), "d-e": None})
    git(repo.folder, "update-index", "--add", "--cacheinfo", "160000", MISSING, "sub")
    new = repo.clone.git.commit(git(repo.folder, "write-tree"), [old], "all", "Ann <ann@example.invalid>")
    ours, gits = differences(repo.clone.git, old, new), differences_in(repo.clone.git, [new])
    assert [(d.path, d.parents, d.after) for d in ours] == [(d.path, d.parents, d.after) for d in gits]
    with objects_of(repo.clone.git) as objects:
        assert list(objects.files(new)) == repo.clone.git.names("ls-tree", "-r", "--name-only", new)
    assert repo.clone.git.resolve(f"{new}:sub") == MISSING
    assert all(repo.clone.git.resolve(f"{new}:{os.fsdecode(name)}") for name in ("new\nline", b"caf\xe9"))


def test_large_trees_are_listed_alike_with_one_more_process(repo, monkeypatch):
    monkeypatch.setattr("agents.git.objects.MOST_PATHS_WALKED", 1)
    old = repo.commit(dict.fromkeys(["a", "b", "c/x/1", "c/y/1", "c/z", "c.d", "d/1", "e/f/g/h"], "1"))
    new = repo.commit({"c/x/2": "2", "e": None})
    expected = [repo.clone.git.names("ls-tree", "-r", "--name-only", commit) for commit in (old, new)]
    commands, attempt = [], Git.attempt
    monkeypatch.setattr(Git, "attempt", lambda git, *args, **more: commands.append(args[0]) or attempt(git, *args))
    with objects_of(repo.clone.git) as objects:
        assert [list(objects.files(commit)) for commit in (old, new)] == expected and commands == ["ls-tree"]


@pytest.mark.parametrize("name", [b"twice", b".GIT", b"a/b"])
def test_a_tree_that_was_made_by_hand_hides_no_file(repo, name):
    blobs = [raw(repo, "blob", text) for text in (b"1", b"2")]
    tree = raw(repo, "tree", b"".join(b"100664 " + name + b"\0" + bytes.fromhex(blob) for blob in blobs))
    found = differences(repo.clone.git, commit_on(repo), tree)
    assert {(d.path, d.after.mode, d.after.id) for d in found} == {(name.decode(), "100644", blob) for blob in blobs}


@pytest.mark.parametrize(
    ("author", "header", "message"),
    [
        ("Größe <g@example.invalid> 1700000000 -0330".encode(), b"", "feat: größe\n\nBody\n".encode()),
        (b"Ann <> 1700000000 +0000", b"", b"no newline"),
        (b"Caf\xe9 <c@example.invalid> 1700000000 +0100", b"", b"caf\xe9\n"),
        (b"Caf\xe9 <c@example.invalid> 1700000000 +0100", b"encoding ISO-8859-1\n", b"caf\xe9\n"),
        (b"Ann <a@example.invalid> 1700000000 +0100", b"encoding unheard-of\n", b"text\n"),
    ],
)
def test_a_commit_of_forges_is_read_as_git_log_reads_it(repo, author, header, message):
    fork, other = commit_on(repo), commit_on(repo, message="unrelated")
    start = f"tree {repo.clone.tree_of(fork)}\nparent {fork}\nauthor ".encode()
    head = raw(
        repo, "commit", start + author + b"\ncommitter Forge <f@x> 1700000000 +0000\n" + header + b"\n" + message
    )
    by_git_log = history.commits(repo.clone, head, fork, other)
    assert history.commits(repo.clone, head, fork) == by_git_log and len(by_git_log) == 1


def test_a_replaced_object_is_read_as_it_is(repo):
    first, second = repo.commit({"a": "1"}), repo.commit({"a": "2"})
    git(repo.folder, "replace", second, first)
    assert repo.clone.read(second, "a") == "2" and repo.clone.load(second).parents == (first,)


def test_a_missing_object_is_no_answer(repo):
    head = repo.commit({"a": "1"})
    assert repo.clone.lacks(head, MISSING) == [MISSING] and repo.clone.load(MISSING) is None
    assert repo.clone.read(MISSING, "a") is None
    with pytest.raises(GitError, match="lacks the object"):
        differences(repo.clone.git, head, MISSING)


def test_a_file_is_read_through_folders_and_links(repo):
    head = repo.commit({"d/a": "1", "link": Link("d/a"), "out": Link("../x"), "empty": ""})
    texts = [repo.clone.read(head, path) for path in ("d/a", "link", "out", "empty", "d", "gone")]
    assert texts == ["1", "1", None, "", None, None]


def test_a_branch_is_never_taken_from_a_lookalike(repo):
    first, second = repo.commit({"a": "1"}), repo.commit({"a": "2"})
    for name in ("main", "gone"):
        git(repo.folder, "tag", f"refs/heads/{name}", first)
    tips = [repo.clone.git.branch_tip(name) for name in ("main", "gone", "main^", f"v1-1-g{first[:8]}")]
    assert tips == [second, "", "", ""]


@pytest.mark.parametrize(("rule", "uses"), [("*.bin filter=lfs", True), ("# *.bin filter=lfs\n*.c text", False)])
def test_an_lfs_rule_is_found_in_any_folder(repo, monkeypatch, rule, uses):
    head = repo.commit({"a/b/.gitattributes": f"# rules\n{rule}\n"})
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert repo.clone.uses_lfs(head) == uses
