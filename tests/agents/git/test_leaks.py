import pytest

from agents.git import leaks
from agents.git.diffs import changed_files
from agents.git.leaks import find_leaks, too_large_to_scan
from agents.git.objects import LARGEST_FILE_BYTES
from agents.secrets import redaction
from tests.support.changes import Repository
from tests.support.git import git

TOKEN, OTHER = "ghp_" + "Zq7" * 12, "ghp_" + "Yp6" * 12
KEY = "-----BEGIN " + "PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n"


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


def added(repo, before, after, unscanned=()):
    return find_leaks(repo.clone, repo.commit(before), f"{repo.commit(after)}^{{tree}}", unscanned)


@pytest.mark.parametrize(
    "content",
    [f"\nkey = {TOKEN}", f"\nname\0{TOKEN}\0".encode(), f"\n{TOKEN}".encode("utf-16"), b"\n\xe9" + TOKEN.encode()],
    ids=["text", "binary", "utf-16", "latin-1"],
)
def test_a_credential_is_found_in_any_encoding(repo, content):
    found = added(repo, {".gitattributes": "* -diff"}, {b"caf\xe9": content, "dummy": content}, ["dummy"])
    assert found == ["GitHub Token in caf\\xe9, line 2"]


def test_only_what_the_base_did_not_have_is_a_leak(repo):
    before = {"kept": f"{TOKEN}\n", "old": f"{OTHER}\n", "key": KEY.format("A" * 64)}
    after = {"kept": f"x = {TOKEN}\n{TOKEN}\n", "old": None, "new": f"{OTHER}\n", "key": KEY.format("B" * 64)}
    assert added(repo, before, after) == ["GitHub Token in kept, line 2", "Private Key in key, line 1"]


def test_a_secret_of_forges_is_found_each_time(repo, monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", {"plain-words-with-no-shape"})
    (place,) = added(repo, {"a": "plain-words-with-no-shape\n"}, {"a": "plain-words-with-no-shape\n" * 2})
    assert place.endswith("in a, line 2")


def test_the_commits_that_land_are_scanned_too(repo):
    fork = repo.commit({})
    commits = [repo.commit({"gone": TOKEN, "stays": OTHER}), repo.commit({}, f"use {TOKEN}")]
    commits.append(repo.commit({"gone": None}))
    assert find_leaks(repo.clone, fork, commits[-1], (), commits) == [
        "GitHub Token in stays, line 1",
        f"GitHub Token in gone, line 1, in commit {commits[0][:8]}",
        f"GitHub Token in the message in commit {commits[1][:8]}",
    ]


def test_a_merge_answers_only_for_what_it_adds_itself(repo):
    start = repo.commit({})
    fork = repo.commit({"bases": TOKEN})
    git(repo.folder, "checkout", "-q", start)
    commits = [repo.commit({"a": "x"})]
    git(repo.folder, "merge", "-q", "--no-edit", fork)
    commits.append(git(repo.folder, "rev-parse", "HEAD"))
    git(repo.folder, "checkout", "-q", commits[0])
    git(repo.folder, "merge", "-q", "--no-commit", fork)
    commits += [repo.commit({"slipped": OTHER}), repo.commit({"slipped": None})]
    found = find_leaks(repo.clone, fork, commits[-1], (), commits)
    assert found == [f"GitHub Token in slipped, line 1, in commit {commits[2][:8]}"]


def test_a_large_file_is_scanned_in_pieces_and_a_huge_one_is_named(repo, monkeypatch):
    monkeypatch.setattr(leaks, "LARGEST_SCANNED_BYTES", LARGEST_FILE_BYTES + 1000)
    large = "." * (LARGEST_FILE_BYTES - 12) + f"\n\n{TOKEN}\n"
    fork, head = repo.commit({}), repo.commit({"large": large, "huge": large + "." * 1000, "small": OTHER})
    assert find_leaks(repo.clone, fork, head, ()) == ["GitHub Token in large, line 3", "GitHub Token in small, line 1"]
    assert too_large_to_scan(changed_files(repo.clone, fork, head)) == ["huge"]
