"""Several machines in the test's own process: each has its own name and FORGE_HOME, and they take turns."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from agents.cli.command import Command
from agents.git.clone import Clone
from agents.interface import Ending, Outcome
from tests.support.world import FEATURE, asks, does
from tickets.engine import runner, scheduler
from tickets.models import Event, Pause, Project, Worker
from tickets.owner import actions, overview, reverts
from tickets.runtime import jobs, paths
from tickets.shipping import promotions

pytestmark = [pytest.mark.slow, pytest.mark.hosts("github")]
LONG = timedelta(minutes=1)


class Machines:
    def __init__(self, world, settings):
        self.world, self.settings, self.running = world, settings, ["main"]
        self.homes = {"main": settings.FORGE_HOME}
        world.step = self.step

    @contextmanager
    def on(self, name):
        before = self.settings.FORGE_WORKER, self.settings.FORGE_HOME
        self.settings.FORGE_WORKER, self.settings.FORGE_HOME = name, self.homes[name]
        try:
            yield
        finally:
            self.settings.FORGE_WORKER, self.settings.FORGE_HOME = before

    def join(self, name, slots=1):
        home = self.homes.setdefault(name, self.homes["main"].with_name(name))
        home.mkdir(exist_ok=True)
        Worker.objects.update_or_create(name=name, defaults={"slots": slots, "host": name, "home": str(home)})
        self.running.append(name)
        with self.on(name):
            jobs.start_afresh(Worker.here())
            scheduler.tick()

    def lose(self, name):
        self.running.remove(name)
        Worker.objects.filter(name="main").update(beat_at=Now(), steady_since=Now() - LONG)
        Worker.objects.filter(name=name).update(beat_at=Now() - LONG)
        scheduler.tick()
        Worker.objects.update(beat_at=None)

    def step(self):
        ran = False
        for name in list(self.running):
            with self.on(name):
                scheduler.tick()
                for job in list(Worker.here().jobs.filter(claimed=False).order_by("id")):
                    runner.run(job.pk)
                    ran = True
        self.world.run_ci()
        if not ran:
            self.world.wait(1)

    def of(self, n, role="develop"):
        return list(self.world.ticket(n).runs.filter(role=role).order_by("id").values_list("worker", flat=True))

    def kept(self, name, path):
        with self.on(name):
            clone = paths.clone_of(self.world.project)
            refs = clone.git("for-each-ref", "--format=%(refname)", "refs/forge/kept").split()
            return [clone.read(ref, path) for ref in refs]


@pytest.fixture
def machines(world, settings):
    return Machines(world, settings)


def test_a_parked_ticket_waits_for_its_machine_and_moves_only_when_it_must(world, machines):
    world.start()
    machines.join("ash")
    n = world.issue(develop=[asks("Which?", "echo draft > DRAFT"), asks("Sure?"), does()])
    world.reaches(n, "blocked")
    machines.lose("ash")
    world.idle(3)
    assert world.ticket(n).worker.name == "ash"

    machines.join("ash")
    world.owner(actions.answer, n, "This one.")
    world.until(lambda: len(machines.of(n)) == 2)
    machines.lose("ash")
    world.owner(actions.answer, n, "Yes.")
    world.lands(n)
    assert machines.of(n) == ["ash", "ash", "main"] and "DRAFT" not in world.site.files()


def test_work_that_a_ticket_left_behind_is_kept_and_not_taken_for_its_present_work(world, machines):
    world.start()
    Worker.objects.update(slots=0)
    machines.join("ash")
    n = world.issue(develop=[asks("Which?", "echo draft > DRAFT"), does()])
    world.reaches(n, "blocked")
    machines.lose("ash")
    world.owner(actions.answer, n, "This one.")
    world.until(lambda: "Start a worker" in world.ticket(n).reason)

    machines.join("ash")
    world.lands(n)
    assert "DRAFT" not in world.site.files() and machines.kept("ash", "DRAFT") == ["draft\n"]


def test_a_pull_request_is_reviewed_updated_and_merged_by_a_machine_that_never_had_its_commits(world, machines):
    world.start()
    machines.join("ash")
    n = world.issue()
    world.reaches(n, "in_review")
    machines.lose("ash")
    world.site.push("main", {"OTHER": "meanwhile"})
    world.lands(n)
    assert (machines.of(n), machines.of(n, "review")) == (["ash"], ["main"])


def test_a_step_that_outlives_its_workers_loss_pushes_nothing(world, machines, monkeypatch):
    world.start()
    machines.join("ash")
    n = world.issue(develop=[does(f"{FEATURE}; touch STALE"), does()])

    commit = Clone.commit

    def commit_and_be_lost(clone, change, message):
        if message.startswith("feat") and "ash" in machines.running:
            with machines.on("main"):
                machines.lose("ash")
        return commit(clone, change, message)

    monkeypatch.setattr(Clone, "commit", commit_and_be_lost)
    world.until(lambda: "ash" not in machines.running)
    assert world.site.branches() == ["main"]
    world.lands(n)
    assert "STALE" not in world.site.files() and world.ticket(n).dev_attempts_used == 1


def test_a_taken_over_ticket_stays_with_its_lost_machine_until_it_is_handed_back(world, machines):
    world.start()
    machines.join("ash")
    n = world.issue(develop=[asks("Which?"), does()])
    world.reaches(n, "blocked")
    world.until(lambda: not world.ticket(n).jobs.exists())
    world.owner(actions.take_over, n)
    machines.lose("ash")
    world.idle(2)
    assert paths.worktree_address(world.ticket(n)) == f"ash:{machines.homes['ash']}/worktrees/app/{n}"

    world.owner(actions.hand_back, n)
    world.lands(n)
    assert machines.of(n) == ["ash", "main"]


@pytest.mark.postgresql
def test_the_tickets_of_a_worker_that_was_stopped_say_so_and_then_move(world, machines):
    world.start()
    machines.join("ash")
    n = world.issue()
    world.reaches(n, "in_review")
    Worker.objects.filter(name="ash").update(serving=False)
    world.step()
    assert "Waiting for the worker ash" in world.ticket(n).reason

    machines.lose("ash")
    assert "ash was stopped" in Event.objects.get(kind="trouble").text
    assert world.ticket(n).worker is None


@pytest.mark.hosts("local")
def test_a_folder_on_the_main_machine_is_worked_on_only_there(world, machines):
    world.start()
    machines.join("ash", slots=6)
    n = world.issue()
    world.lands(n)
    assert machines.of(n) == ["main"] and not (machines.homes["ash"] / "clones").exists()


@pytest.mark.postgresql
def test_a_machine_that_lacks_a_file_to_copy_gets_no_ticket_and_holds_none_up(world, machines, tmp_path):
    (source := tmp_path / "env").write_text("A=1")
    world.start(copy_files=f"{source}:.env")
    machines.join("ash")
    n = world.issue()
    source.rename(away := tmp_path / "away")
    world.until(lambda: Worker.objects.get(name="ash").preflights.exists())
    machines.running.remove("ash")
    away.rename(source)
    world.until(lambda: machines.of(n), steps=15)
    assert machines.of(n) == ["main"] and not Project.objects.get().problem
    assert "On ash" in Worker.objects.get(name="ash").preflights.get().problem


@pytest.mark.postgresql
def test_a_machine_whose_agent_cannot_start_pauses_alone_and_gives_its_ticket_up(world, machines, monkeypatch):
    world.start()
    machines.join("ash")
    run, missing = Command.run, Outcome(Ending.CANNOT_START, detail="The agent is missing.")
    monkeypatch.setattr(Command, "run", lambda *args: run(*args) if Worker.here().is_main else missing)
    n = world.issue()
    world.lands(n)
    assert machines.of(n) == ["ash", "main"] and world.ticket(n).dev_attempts_used == 1
    assert Pause.objects.get().reason.startswith("On ash: ") and not overview.overall_pause()


@pytest.mark.postgresql
def test_a_failed_preflight_or_a_full_disk_holds_one_machine(world, machines, settings):
    world.start(gates="pwd | grep -v /ash/")
    machines.join("ash")
    settings.FORGE_MIN_FREE_GB = 1e9
    machines.join("birch")
    settings.FORGE_MIN_FREE_GB = 0
    machines.running.remove("birch")
    n = world.issue()
    world.reaches(n, "in_review")
    assert machines.of(n) == ["main"]
    assert set(Pause.objects.values_list("worker__name", "cause")) == {("ash", "preflight"), ("birch", "disk")}


@pytest.mark.hosts("gitea")
def test_a_merge_made_on_another_machine_can_be_undone(world, machines):
    world.start(merge_method="squash")
    machines.join("ash")
    n = world.issue()
    world.lands(n)
    world.until(lambda: world.site.branches() == ["main"])
    world.owner(reverts.revert, n, "It broke.")
    world.reaches(n, "backlog")
    assert machines.of(n) == ["ash"] and f"src/f{n}.sh" not in world.site.files()


@pytest.mark.postgresql
def test_a_promotion_and_a_dependency_update_merge_on_a_machine_that_has_no_clone_yet(world, machines):
    site = world.site
    site.push("develop", {"requirements.txt": "left-pad==1.0.0\n"}, start="main")
    world.start(base="develop", promote_to="main", dependency_bots="renovate")
    Worker.objects.update(slots=0)
    machines.join("ash")
    merged = world.project.tickets.filter(status="merged")
    promotions.promote(world.project, "owner")
    world.until(merged.filter(kind="promotion").exists)

    title = "chore(deps): bump left-pad from 1.0.0 to 1.0.1"
    site.push("renovate/pad", {"requirements.txt": "left-pad==1.0.1\n"}, title, start="develop", user="renovate")
    site.open_pull("renovate/pad", title, "", user="renovate", base="develop")
    world.until(merged.filter(kind="dependency").exists)
    assert (machines.homes["ash"] / "clones/app.git").exists()
