import pytest
from django.db import connection

from tests.support.git import commit, git
from tickets.models import Project
from tickets.models.project import SETTINGS
from tickets.runtime import paths


@pytest.mark.parametrize("suffix", ["", "/", "/.git", "/src"])
def test_a_folder_is_added_however_its_path_is_written(forge, folder, suffix):
    commit(folder, {"Makefile": "lint:\n\ttrue\ntest:\n\ttrue\n"})
    assert "make test" in forge("project", "add", "app", f"{folder}{suffix}")

    project = Project.objects.get()
    assert (project.source, project.host, project.base, project.ci) == (str(folder), "local", "main", "gates")
    assert str(folder) in forge("project", "list")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--set", "base=trunk"], "no branch trunk"),
        (["--set", "base=a..b"], "branch's name"),
        (["--set", "merj=auto"], "Did you mean merge?"),
        (["--set", "merge"], "KEY=VALUE"),
        (["--set", "merge=maybe"], "ask or auto"),
        (["--set", "dev_attempts=0"], "greater than or equal to 1"),
        (["--set", "ticket_usd=nan"], "ticket_usd"),
        (["--set", "poll_seconds=soon"], "Enter a number"),
        (["--set", "ci=host"], "no CI of its own"),
        (["--set", "agent=command"], "agent_command"),
        (["--set", "dev_agent=nobody"], "no agent 'nobody'"),
        (["--set", "copy_files=.env"], "no file"),
        (["--set", "copy_files=check.sh:../out"], "inside the worktree"),
        (["--set", "sandbox_paths=/no/such"], "/no/such"),
        (["--set", f"sandbox_paths={'x' * 300}"], "too long"),
        (["--set", f"copy_files={'x' * 300}"], "too long"),
        (["--set", "commit_author=me"], "Name <email>"),
        (["--set", "env=oops"], "NAME=value"),
        (["--token-env", "NO_SUCH_VARIABLE"], "NO_SUCH_VARIABLE is not set"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_nothing(forge, folder, words, cause):
    assert cause in forge.refuses("project", "add", "app", folder, *words)
    assert not Project.objects.exists() and not list(paths.folder("clones").glob("*"))


def test_a_wrong_source_or_name_is_named(forge, folder, tmp_path):
    (tmp_path / "plain").mkdir()
    git(tmp_path, "init", "-qb", "main", "empty")
    assert "no folder" in forge.refuses("project", "add", "app", tmp_path / "missing")
    assert "not a git repository" in forge.refuses("project", "add", "app", tmp_path / "plain")
    assert "Commit to it first" in forge.refuses("project", "add", "app", tmp_path / "empty")
    assert "--host" in forge.refuses("project", "add", "app", "https://git.example.invalid/a/b")
    assert "name" in forge.refuses("project", "add", "../app", folder)


def test_a_name_or_a_repository_is_added_once(forge, folder, app):
    assert "exists already" in forge.refuses("project", "add", "APP", folder)
    assert "already the project app" in forge.refuses("project", "add", "other", folder)
    assert paths.folder("clones", "app.git").exists()


def test_settings_are_read_as_people_type_them(forge, app):
    forge("project", "set", "App", "Merge= AUTO", "poll-seconds=0.5", "trusted_users=@ann, bob", 'env={"A": "1, B=2"}')
    project = Project.objects.get()
    assert (project.merge, project.poll_seconds, project.trusted_users) == ("auto", 0.5, "ann\nbob")
    assert project.environment == {"A": "1, B=2"} and "env=A=…" in forge("project", "show", "app")


def test_one_wrong_value_changes_no_setting(forge, app):
    assert "no branch" in forge.refuses("project", "set", "app", "merge=auto", "base=trunk")
    assert Project.objects.get().merge == "ask"


@pytest.mark.hosts("gitea")
def test_a_hosted_repository_is_checked_and_its_token_is_stored_encrypted(forge, site, monkeypatch):
    add = ("project", "add", "app", "--host", "Gitea", "--token-env", "TOKEN")
    monkeypatch.setenv("TOKEN", "not-the-token")
    assert "token" in forge.refuses(*add, site.source)
    monkeypatch.setenv("TOKEN", f"{site.token}\r\n")
    assert "typo" in forge.refuses(*add, f"{site.source}-typo")
    assert "ci=gates" in forge(*add, f"{site.source}.git/")

    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM tickets_project")
        assert site.token not in str(cursor.fetchall())
    on_disk = b"".join(path.read_bytes() for path in paths.folder().rglob("*") if path.is_file())
    assert Project.objects.get().token == site.token and site.token.encode() not in on_disk


def test_list_settings_add_up_and_keep_their_spaces_and_brackets(forge, app):
    forge("project", "set", "app", "env=DSN=host=db dbname=app", "env=B=2", "--gate", '[ "$(cat v)" = "1" ]')
    project = Project.objects.get()
    assert project.environment == {"DSN": "host=db dbname=app", "B": "2"} and project.gates == '[ "$(cat v)" = "1" ]'


def test_a_shallow_clone_and_a_mistyped_home_are_named(forge, folder, tmp_path):
    commit(folder, {"more": "more"})
    git(None, "clone", "-q", "--depth=1", folder.as_uri(), tmp_path / "shallow")
    assert "--unshallow" in forge.refuses("project", "add", "app", tmp_path / "shallow")
    assert "no folder" in forge.refuses("project", "add", "app", "~code/app")
    assert "~/.env" in forge.refuses("project", "add", "app", folder, "--set", "copy_files=~.env")


@pytest.mark.parametrize("verb", ["add", "set"])
def test_help_lists_every_setting(forge, capsys, verb):
    with pytest.raises(SystemExit):
        forge("project", verb, "--help")
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert SETTINGS.keys() <= {row.partition(" ")[0] for row in rows}
    assert "merge Whether you approve merges (ask, auto)" in rows


def test_a_refused_secret_is_not_repeated(forge, app):
    refusal = forge.refuses("project", "set", "app", "webhook_secret=a-long-enough-secret")
    assert refusal == "webhook_secret is not valid. A folder on disk sends no webhooks."
