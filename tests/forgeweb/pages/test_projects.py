import pytest

from tests.forgeweb.pages.rows import a_project, a_ticket, fresh
from tests.support.git import commit, sample_checkout
from tickets.models import Project
from tickets.owner import projects
from tickets.runtime import paths

ADD = "/settings/add-project/"
EDIT = "/settings/projects/app/"


def as_a_browser_sends(page):
    data = {}
    for field in page.context["form"]:
        value = "" if field.value() is None else str(field.value()).replace("\n", "\r\n")
        value = "" if field.widget_type == "password" else value
        if field.name != "old_variables":
            data[field.name] = data[field.html_initial_name] = value
    return data | {"held": page.context["held"]}


@pytest.fixture
def project(db, tmp_path):
    settings = {"gates": "make lint\nmake test", "env": "OLD=old-secret\nKEPT=kept-secret"}
    return projects.add("app", str(sample_checkout(tmp_path)), "local", "", settings)[0]


def test_the_check_proposes_gates_and_stores_nothing_until_it_is_confirmed(owner, tmp_path):
    commit(sample_checkout(tmp_path / "Café.js"), {"Makefile": "test:\n\tsh check.sh\n"})
    page = owner.post(ADD, {"source": f" {tmp_path}/Café.js/ "})
    assert page.context["form"]["gates"].value() == "make test" and not Project.objects.exists()

    owner.post(ADD, as_a_browser_sends(page) | page.context["connection"] | {"confirmed": "yes", "merge": "auto"})
    project = Project.objects.get()
    assert (project.name, project.gates, project.merge) == ("cafe-js", "make test", "auto")


def test_conventions_that_the_history_shows_are_filled_in_and_can_be_turned_down(owner, tmp_path):
    folder = sample_checkout(tmp_path / "shop")
    for number in range(3):
        commit(folder, {"a": str(number)}, f"SHOP-{number}: Work\n\nSigned-off-by: A <a@example.invalid>")
    page = owner.post(ADD, {"source": str(folder)})
    assert "not Conventional Commits" in page.text and "branch_prefix" not in page.context["form"].fields

    owner.post(ADD, as_a_browser_sends(page) | page.context["connection"] | {"confirmed": "yes", "sign_off": "off"})
    assert (Project.objects.get().commit_style, Project.objects.get().sign_off) == ("plain", False)


@pytest.mark.hosts("gitea")
def test_a_token_is_typed_once_and_never_sent_back(owner, site):
    connection = {"source": site.source, "host": "gitea", "name": "app"}
    assert "Paste it in the token field" in owner.post(ADD, connection).text
    page = owner.post(ADD, connection | {"token": site.token})
    assert "Connected" in page.text and site.token not in page.text
    owner.post(ADD, as_a_browser_sends(page) | connection | {"confirmed": "yes"})

    page = owner.get(EDIT)
    assert site.token not in page.text
    refusal = owner.post(EDIT, as_a_browser_sends(page) | {"token": "a-wrong-token"})
    assert refusal.context["form"].errors and "a-wrong-token" not in refusal.text
    assert Project.objects.get().token == site.token


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("/no/such/folder", "There is no folder"),
        ("https://git.example.invalid/a/b", "Choose its host"),
        ("", "required"),
    ],
)
def test_a_wrong_source_names_the_cause(owner, source, cause):
    assert cause in owner.post(ADD, {"source": source}).text


def test_only_what_was_changed_is_written(owner, project):
    form = as_a_browser_sends(owner.get(EDIT))
    Project.objects.update(dev_model="haiku")
    assert owner.post(EDIT, form | {"merge": "auto"}).status_code == 302
    assert (fresh(project).merge, fresh(project).dev_model) == ("auto", "haiku")
    assert project.events.first().text == "Changed merge."


def test_variables_are_added_and_removed_and_their_values_never_shown(owner, project):
    page = owner.get(EDIT)
    assert "KEPT" in page.text and "-secret" not in page.text
    pasted = '# a comment\r\nexport NEW="a, B=c"\r\n'
    owner.post(EDIT, as_a_browser_sends(page) | {"new_variables": pasted, "old_variables": ["OLD"]})
    assert fresh(project).environment == {"KEPT": "kept-secret", "NEW": "a, B=c"}


@pytest.mark.parametrize(
    "wrong", [{"docs_pass": "7"}, {"dev_attempts": "0"}, {"base": "missing"}, {"new_variables": "no equals sign"}]
)
def test_a_wrong_setting_saves_nothing_and_keeps_the_form(owner, project, wrong):
    page = owner.post(EDIT, as_a_browser_sends(owner.get(EDIT)) | {"setup": "npm ci"} | wrong)
    assert page.context["form"].errors and "npm ci" in page.text
    assert fresh(project).setup == ""


def test_the_stored_token_does_not_follow_the_address_to_another_host(owner):
    a_project(host="gitea", source="https://git.example.invalid/a/b", token="a-secret-token")
    page = owner.post(EDIT, as_a_browser_sends(owner.get(EDIT)) | {"source": "https://other.example.invalid/a/b"})
    assert "goes to no other host" in page.text


def test_a_project_is_removed_only_when_idle_and_its_clone_is_kept(owner, project):
    ticket = a_ticket("blocked", project)
    assert "close them first" in owner.post(f"{EDIT}remove/", follow=True).text
    owner.post(f"{ticket.get_absolute_url()}do/cancel/")
    owner.post(f"{EDIT}remove/")
    assert not Project.objects.exists() and list(paths.folder("rescued").glob("app-*.git"))


def test_no_secret_of_a_project_is_on_its_settings_page(owner):
    a_project(host="gitea", source="http://127.0.0.1/o/r", token="t0ken-value", webhook_secret="h00k-value")
    page = owner.get(EDIT).text
    assert "new_webhook_secret" in page and "h00k-value" not in page and "t0ken-value" not in page
