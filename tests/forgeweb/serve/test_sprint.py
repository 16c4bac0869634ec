"""From a specification to a retrospective, through a real `serve`."""

import re
import signal
import subprocess
import sys

import pytest

from tests.support.model_api import Hang
from tests.support.scripted_model import develops, feature, plans_a_chain, suggests
from tests.support.served import MANAGE, PATIENCE_SECONDS, PROJECT
from tests.support.waiting import until
from tickets.models import Project, Sprint, StepRequest
from tickets.owner import plans


@pytest.mark.slow
@pytest.mark.hosts("gitea")
def test_a_specification_becomes_three_dependent_merges_their_notes_and_a_retrospective(site, served):
    # Each ticket's test runs the one before it, so it passes only on a base that holds that merge.
    numbers = [1, 2, 3]
    for n in numbers[1:]:
        needs_the_last = f"{feature(n)}; echo 'sh src/f{n - 1}.sh' > tests/test_after_{n - 1}.sh"
        served.model.develop[n] = [develops(needs_the_last, f"feat: add f{n}")]
    (served.folder / "spec.md").write_text("# Orders\n\nParse orders, store them, and show them.\n")
    served.start()

    printed = served.cli("plan", PROJECT, "spec.md")
    assert not site.host().issues(None).issues
    served.cli(*re.search(r"forgeweb (drafts accept \d+ --start)", printed)[1].split())
    sprint = Sprint.objects.get()
    served.model.retrospect[sprint.pk] = [suggests("Keep each parser in its own file.")]

    tickets = [served.lands(n) for n in numbers]
    until(
        "its retrospective", lambda: Sprint.objects.get().issue and not StepRequest.objects.exists(), PATIENCE_SECONDS
    )

    assert [ticket.title for ticket in tickets] == ["Parse", "Store", "Show"]
    assert [run.ticket for run in served.model.runs("develop")] == numbers
    assert site.git("log", "-3", "--format=%s", "main").splitlines() == [f"feat: add f{n}" for n in (3, 2, 1)]
    notes = {path.stem: path.read_text() for path in (served.home / "vault" / PROJECT).iterdir()}
    for n in numbers:
        assert "The feature works" in notes[f"app-{n}-feat-add-f{n}"]
    for n in numbers[1:]:
        assert f"Depends on #{n - 1}\n" in site.host().issue(n).body
        assert f"[[app-{n - 1}-feat-add-f{n - 1}]]" in notes[f"app-{n}-feat-add-f{n}"]
    assert {link for note in notes.values() for link in re.findall(r"\[\[(.*?)]]", note)} == set(notes)

    (retrospective,) = site.host().issues(None).issues
    computed, suggested = retrospective.body.split("## A model's suggestions")
    assert (retrospective.title, retrospective.labels) == ("Retrospective: Orders", ())
    assert all(fact in computed for fact in ("Merged: 3 of 3 tickets", "Rounds of repair: 0", "Agent runs: 6"))
    assert "Keep each parser in its own file." in suggested


@pytest.mark.slow
@pytest.mark.hosts("local")
def test_without_a_server_plan_runs_the_agent_itself_and_survives_an_interruption(served):
    served.add_project()
    (served.folder / "spec.md").write_text("Orders")
    plan = plans.ask(Project.objects.get(), "Orders", "owner")  # the command picks it up
    served.model.plan[plan.pk] = [[Hang()], plans_a_chain("Parse")]
    command = [sys.executable, MANAGE, "plan", PROJECT, "spec.md"]
    options = {"env": served.env, "cwd": served.folder, "stderr": subprocess.PIPE, "text": True}
    # A suite that was started in the background passes on an ignored SIGINT.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    ) as planning:
        until("the model is asked", lambda: served.model.runs("plan"), PATIENCE_SECONDS)
        planning.send_signal(signal.SIGINT)
        (complaint,) = planning.communicate()[1].splitlines()
    assert f"forgeweb drafts retry {plan.pk}" in complaint
    assert "1. Parse" in served.cli("drafts", "retry", plan.pk)
