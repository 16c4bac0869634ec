"""A proposed recipe is tried, mended by rule or by an agent, and shown with its real result."""

import io

import pytest
from django.core.management import CommandError, call_command

from tests.support.model_api import reply
from tests.support.waiting import until
from tickets.core.steps import Step
from tickets.engine import scheduler
from tickets.models import AgentRun, Job, Pause, Project, RecipeTrial
from tickets.owner import actions, doctor, recipe_checks
from tickets.steps.project import recipe_trials

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local")]
PAGE = "/settings/projects/app/check/"
FINDS_ONE = "echo 'SETUP: touch ready'; echo 'TESTS: test -e ready && sh check.sh'; echo 'WHY: It needs <b>setup</b>.'"


def makefile(world, lint="true", test="sh check.sh"):
    world.site.push("main", {"Makefile": f"lint:\n\t{lint}\ntest:\n\t{test}\n"})


def stored():
    return Project.objects.values_list("setup", "gates", "test_command").get()


def forge(*words):
    """What the command printed, and why it failed."""
    output = io.StringIO()
    try:
        call_command(*words, stdout=output)
    except CommandError as error:
        return output.getvalue(), str(error)
    return output.getvalue(), ""


def doctors_finding():
    return next(finding for finding in doctor.examine() if finding.subject == "app gates")


@pytest.mark.postgresql
def test_a_ticket_merges_with_no_gate_typed_and_a_linter_that_the_base_fails_is_dropped(world):
    makefile(world, lint="false")
    world.lands(world.start(gates=None).issue())
    assert stored() == ("", "make test", "make test")
    assert "`make lint` was dropped" in doctors_finding().text and doctors_finding().level is doctor.Level.OK


def test_no_gate_is_dropped_once_the_recipe_has_passed_or_when_the_owner_gave_it(world):
    makefile(world)
    world.start(gates=None)
    assert forge("project", "check", "app")[1] == ""
    makefile(world, lint="false")
    assert "`make lint` failed" in forge("project", "check", "app")[1]
    assert stored()[1] == "make lint\nmake test"


def test_no_gate_is_dropped_while_the_tests_fail(world):
    makefile(world, lint="false", test="echo two tests broke; false")
    world.start(gates=None)
    output, error = forge("project", "check", "app")
    assert "two tests broke" in output and "`make test` failed" in error and "--mend" in error
    assert stored()[1] == "make lint\nmake test" and not AgentRun.objects.exists()


def test_what_the_owner_gave_or_set_since_is_kept(world):
    makefile(world, lint="false")
    world.start(gates=None, setup="touch mine")
    world.set(test_command="sh check.sh")
    assert forge("project", "check", "app")[1] == ""
    assert stored() == ("touch mine", "make test", "sh check.sh")


def test_a_project_with_its_own_gates_gets_no_setup_and_no_agent_unasked(world):
    world.site.push("main", {"package.json": '{"scripts": {"test": "true"}, "dependencies": {"a": "1"}}'})
    world.start(gates="echo Traceback; false").issue()
    world.until(Pause.objects.first)
    world.idle(3)
    assert stored() == ("", "echo Traceback; false", "") and not AgentRun.objects.exists()
    assert "\nTraceback" not in forge("status")[0]


def test_the_doctor_says_only_what_really_ran(world):
    world.start(gates="no-such-linter")
    assert doctors_finding().level is doctor.Level.WARNING and "have not been run" in doctors_finding().text
    forge("project", "check", "app")
    assert doctors_finding().level is doctor.Level.ERROR and "not found" in doctors_finding().text
    world.set(gates="true")
    assert "have not been run" in doctors_finding().text


def test_a_check_that_passes_ends_the_preflights_pause(world):
    n = world.start(gates=f"test -e {world.folder}/up").issue()
    world.until(Pause.objects.first)
    (world.folder / "up").touch()
    assert forge("project", "check", "app")[1] == ""
    world.lands(n)


@pytest.mark.sandboxed
def test_output_shows_while_a_command_still_runs_and_the_owner_can_stop_it(world, owner):
    world.start(gates="echo one; sleep 0.1; echo two; sleep 60")
    owner.post(f"{PAGE}start/")
    scheduler.tick()
    with world.running(Job.objects.get(step=Step.TRY_RECIPE)):
        until("the output shows", lambda: "one\ntwo" in owner.get(PAGE).text)
        owner.post(f"{PAGE}start/", {"stop": "on"})
    world.idle(3)
    assert not RecipeTrial.objects.exists() and "have not been run" in owner.get(PAGE).text


def test_an_agents_recipe_is_tried_and_used_only_once_it_is_accepted(world):
    world.start(gates="false").script(mend=[FINDS_ONE])
    assert "no such proposal" in forge("project", "check", "app", "--accept")[1]
    output, error = forge("project", "check", "app", "--mend")
    assert not error and "setup: touch ready" in output and "--accept" in output and stored()[1] == "false"
    assert "[exit code 1]" in world.prompts("mend")[0]

    assert forge("project", "check", "app", "--accept")[1] == ""
    assert stored() == ("touch ready", *["test -e ready && sh check.sh"] * 2)
    world.lands(world.issue())


@pytest.mark.parametrize(
    ("script", "cause"), [("echo 'TESTS: exit 3'", "`exit 3` failed"), ("echo I give up", "proposed no recipe")]
)
def test_an_agents_recipe_that_does_not_pass_cannot_be_accepted(world, script, cause):
    world.start(gates="false").script(mend=[script])
    assert cause in forge("project", "check", "app", "--mend", "--accept")[1]
    assert "has not passed" in forge("project", "check", "app", "--accept")[1]
    assert stored()[1] == "false" and len(world.prompts("mend")) == 1


def test_a_check_with_no_gates_does_not_pass(world):
    world.start(gates=None).script(mend=[FINDS_ONE])
    assert "no gates" in (error := forge("project", "check", "app")[1]) and "--mend" in error
    assert forge("project", "check", "app", "--mend", "--accept")[1] == ""


def test_a_recipe_that_passes_needs_no_agent(world):
    world.start()
    assert forge("project", "check", "app", "--mend")[1] == "" and not AgentRun.objects.exists()


@pytest.mark.postgresql
def test_when_no_proposal_works_one_agent_run_finds_a_recipe_for_one_tap(world, owner):
    makefile(world, test="false")
    n = world.start(gates=None).issue()
    world.script(mend=[FINDS_ONE])
    trial = world.until(RecipeTrial.objects.filter(by_agent=True, state="passed").first)
    actions.resume(world.project, "owner")
    world.idle(5)
    inbox = owner.get("/").text
    assert "touch ready" in inbox and "&lt;b&gt;setup" in inbox and len(world.prompts("mend")) == 1

    owner.post(f"{PAGE}{trial.pk}/accept/")
    world.lands(n)
    assert "Use this recipe" not in owner.get("/").text


def test_a_stale_page_accepts_no_other_recipe_and_replaces_no_newer_setting(world, owner):
    world.start(gates="false").script(mend=[FINDS_ONE, "echo 'TESTS: true'"])
    forge("project", "check", "app", "--mend")
    first = recipe_checks.latest(Project.objects.get(), by_agent=True)
    forge("project", "check", "app", "--mend")
    second = recipe_checks.latest(Project.objects.get(), by_agent=True)
    assert "no such proposal" in owner.post(f"{PAGE}{first.pk}/accept/", follow=True).text

    world.set(gates="make mine")
    assert "no such proposal" in owner.post(f"{PAGE}{second.pk}/accept/", follow=True).text
    assert stored()[1] == "make mine"


def test_settings_that_change_while_a_proposal_is_tried_stay_and_are_tried(world, monkeypatch):
    makefile(world, lint="false")
    recipe_checks.ask(world.start(gates=None).project, "owner")
    attempt = recipe_trials.attempt
    monkeypatch.setattr(recipe_trials, "attempt", lambda *a, **k: (attempt(*a, **k), world.set(gates="true"))[0])
    assert world.until(RecipeTrial.objects.filter(state="passed").first).gates == stored()[1] == "true"


def test_a_gate_that_fails_once_is_not_dropped(world):
    makefile(world, lint="test -e ran || { touch ran; false; }")
    world.start(gates=None)
    assert forge("project", "check", "app")[1] == "" and stored()[1] == "make lint\nmake test"


def test_the_real_cli_reads_the_repository_and_proposes_a_recipe(world, model):
    model.script = [reply(setup="", gates=["sh check.sh"], test_command="sh check.sh", reasoning="It is a script.")]
    world.start(gates="false", triage_agent="claude")
    assert forge("project", "check", "app", "--mend", "--accept")[1] == "" and stored()[1] == "sh check.sh"
