"""How many git processes a ticket costs, and that none outlives its step."""

import psutil
import pytest

from tests.support.git_counter import MOST_FOR_A_TICKET, GitCounter
from tickets.engine import runner

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.hosts("local", "github")
def test_a_simple_ticket_starts_few_git_processes_and_no_step_leaves_one(world, tmp_path, monkeypatch):
    """Since no reader outlives its step, the count is the same when each step runs in another worker."""
    counter, run, left = GitCounter(tmp_path / "counter", forges_only=True), runner.run, []

    def run_and_look(job_id):
        run(job_id)
        left.extend(child for child in psutil.Process().children() if child.name() == "git" and is_reader(child))

    world.start().idle(1)  # past the hourly tidying; the project's preflight is still counted
    monkeypatch.setenv("PATH", counter.path)
    monkeypatch.setattr(runner, "run", run_and_look)
    world.settles(world.issue(), "merged")

    commands = counter.commands()
    assert {"cat-file", "fetch", "push", "worktree"} <= set(commands) and len(commands) <= MOST_FOR_A_TICKET, commands
    assert not left


def is_reader(process):
    return "--batch-command" in process.cmdline()
