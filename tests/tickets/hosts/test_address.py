import pytest

from tickets.hosts.address import canonical, hostname
from tickets.hosts.base import HostError
from tickets.hosts.gitea import Gitea


@pytest.mark.parametrize(
    "pasted",
    [
        "https://code.example/Owner/repo",
        " https://code.example/Owner/repo.git/\n",
        "HTTPS://Code.Example:443/Owner/repo/",
        "https://code.example/Owner/repo/issues/3#issuecomment-1",
        "https://code.example/Owner/repo/pulls?state=open&poster=a@b",
        "https://code.example/Owner/repo/src/branch/main/a%20file",
        "code.example/Owner/repo",
        "git@code.example:Owner/repo.git",
        "code.example:Owner/repo",
        "ssh://git@code.example:2222/Owner/repo.git",
    ],
)
def test_every_pasted_form_gives_the_same_address(pasted):
    assert Gitea.normalise(pasted) == "https://code.example/Owner/repo"
    assert hostname(pasted) == "code.example"


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("https://example.org/git/owner/repo/issues", "https://example.org/git/owner/repo"),
        ("https://example.org/owner/issues/issues/3", "https://example.org/owner/issues"),
        ("https://example.org/git/owner/wiki.git", "https://example.org/git/owner/wiki.git"),
        ("example.org:3000/owner/repo", "https://example.org:3000/owner/repo"),
        ("localhost:3000/owner/repo", "http://localhost:3000/owner/repo"),
        ("http://[::1]:3000/owner/repo", "http://[::1]:3000/owner/repo"),
    ],
)
def test_ports_and_sub_paths_survive_normalising_twice(pasted, expected):
    assert Gitea.normalise(pasted) == Gitea.normalise(expected) == expected


def test_subgroups_are_kept_up_to_the_page_marker():
    pasted = "https://example.org/group/issues/app/-/merge_requests/3"
    assert canonical(pasted, pages={"-"}) == "https://example.org/group/issues/app"


@pytest.mark.parametrize(
    "pasted",
    [
        "https://me:s3cret@code.example/owner/repo",
        "https://s3cret@code.example/owner/repo",
        "me:s3cret@code.example/owner/repo",
        "s3cret@code.example/owner/repo",
        "ssh://me:s3cret@code.example/owner/repo",
        "https://me:s3cret/more@code.example/owner/repo",
    ],
)
def test_credentials_are_refused_and_not_repeated(pasted):
    for read in (canonical, hostname):
        with pytest.raises(HostError) as refusal:
            read(pasted)
        assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    "pasted",
    ["", "repo", "/srv/a/b", "https://", "https://a.example/owner", "ftp://a.example/b/c", "https://a.example/b/../c"],
)
def test_what_is_no_address_is_refused_with_an_example(pasted):
    with pytest.raises(HostError, match="such as https://"):
        canonical(pasted)


@pytest.mark.parametrize(
    "folder", ["", ".", "../app", "~/app", "/srv/a.b/c", "code/app", "my.app", "my.app/", "my.app/src", "file:///srv/a"]
)
def test_a_folder_has_no_hostname(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.app/src").mkdir(parents=True)
    assert hostname(folder) == ""
