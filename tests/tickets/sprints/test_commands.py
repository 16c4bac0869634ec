"""No server runs here, so each command does its own work."""

import io

import pytest

from tests.tickets.sprints.support import forge, issues, retrospective
from tickets.models import Job, Lesson, Plan, Sprint, Worker

pytestmark = pytest.mark.hosts("local")


@pytest.fixture
def spec(world, tmp_path):
    world.start()
    (tmp_path / "spec.md").write_bytes("\ufeff# Commandes d'été\r\n\r\nParse them.\r\n".encode())
    return tmp_path / "spec.md"


@pytest.mark.postgresql
def test_from_a_file_to_edited_issues_a_sprint_and_a_lesson(world, spec):
    printed, plan = forge("plan", "APP", spec), Plan.objects.get().pk
    assert "# Commandes d'été\n\nParse them." in world.prompts("plan")[0]
    assert all(text in printed for text in ("3. Show", "Depends on: draft 2", f"drafts accept {plan} --start"))
    assert "drafted" in forge("drafts", "list")
    assert not issues(world)

    forge("drafts", "edit", plan, 1, "--title", "Read", "--criterion", "- CSV", "--criterion", "JSON")
    assert "wait for each other" in forge.refuses("drafts", "edit", plan, 1, "--depends-on", "2, 3")
    assert "has no goal" in forge.refuses("drafts", "edit", plan, 1, "--goal", "")
    assert "Store" not in forge("drafts", "drop", plan, 2)
    assert "Add --start" in forge.refuses("drafts", "accept", plan, "--cap", 5)
    assert "at least 0.01" in forge.refuses("drafts", "accept", plan, "--start", "--cap", "nan")
    assert forge("drafts", "accept", plan) == forge("drafts", "accept", plan)
    read, show = issues(world)
    assert (read.title, show.title) == ("Read", "Show")
    assert "- CSV\n- JSON" in read.body

    assert "0 of 2 merged, $0.00 of $5.00" in forge("sprint", "start", "app", "Week 1", "#1", 2, "--cap", "$5")
    assert "$0.00." in forge("sprint", "cap", "app", "week 1", "none")
    assert "#2 Show: ready" in forge("sprint", "show", "app")
    assert "has ended" in forge("sprint", "end", "app", "Week 1")
    retrospective(world, Sprint.objects.get())
    assert "Its retrospective is issue #3" in forge("sprint", "show", "app", "Week 1")
    forge("lesson", "accept", Lesson.objects.get().pk)
    assert "accepted   Name each test" in forge("lesson", "list", "app")


@pytest.mark.postgresql
def test_standard_input_and_accepting_as_a_sprint(world, spec, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Orders")))
    forge("plan", "app", "-")
    assert "started as the sprint “Orders”" in forge("drafts", "accept", Plan.objects.get().pk, "--start")
    assert "“Orders” is running, 0 of 3 merged" in forge("sprint", "list")


@pytest.mark.postgresql
def test_a_pause_a_killed_command_and_a_failure_each_leave_a_plan_that_can_go_on(world, spec):
    forge("pause")
    assert "paused by the owner" in forge.refuses("plan", "app", spec)
    forge("resume")
    Job.objects.create(lane=f"plan:{world.project.pk}", step="plan", worker=Worker.here(), claimed=True)
    world.script(plan=["true"])
    assert "no usable plan" in forge.refuses("plan", "app", spec)
    for script in world.folder.glob("plan--*"):
        script.unlink()
    assert "1. Parse" in forge("drafts", "retry", Plan.objects.get().pk)


def test_bad_input_is_refused_in_a_line_and_runs_no_agent(world, spec):
    assert "Check the path" in forge.refuses("plan", "app", "missing.md")
    for content, why in [(b" \n", "is empty"), (b"x" * 60_001, "longer than 60,000"), (b"\xe9t\xe9", "UTF-8")]:
        spec.write_bytes(content)
        assert why in forge.refuses("plan", "app", spec)
    assert "no plan 9" in forge.refuses("drafts", "show", 9)
    assert "one of the three" in forge.refuses("sprint", "start", "app", "Week 1")
    assert "no ticket 9" in forge.refuses("sprint", "start", "app", "Week 1", 9)
    assert "has no board" in forge.refuses("sprint", "start", "app", "--iteration", "current")
    assert "no sprint 'Week 9'" in forge.refuses("sprint", "end", "app", "Week 9")
    assert not world.prompts("plan")
