"""Every way of ending Forge's processes, while an agent is at work."""

import os
import signal
import threading

import pytest

from agents.sandbox import confinement_problem
from tests.support.scripted_model import develops, feature
from tests.support.served import kill_at_once
from tests.support.sites import READY
from tests.support.waiting import until
from tickets.models import Job

pytestmark = pytest.mark.hosts("gitea")

SLEEP = ("sleep", "3000")


def worker_above(served, process):
    return next(parent for parent in process.parents() if parent in served.cluster().children())


def kill_serve(served, sleeper):
    served.crash()
    until("nothing is left running", lambda: not served.processes())
    served.serve()


def kill_the_busy_worker(served, sleeper):
    worker_above(served, sleeper).kill()


def kill_the_main_process_of_the_cluster(served, sleeper):
    served.cluster().kill()


def kill_all_but_the_agent(served, sleeper):
    cluster = served.cluster()
    keepers = worker_above(served, sleeper).children()
    kill_at_once([cluster.parent(), cluster, *cluster.children(), *keepers])
    served.process.wait()
    served.serve()


def cut_the_power(served, sleeper):
    served.power_cut()
    served.serve()


def press_control_c(served, sleeper):
    os.killpg(served.process.pid, signal.SIGINT)
    start_after_a_clean_stop(served)


def terminate(served, sleeper):
    served.process.terminate()
    start_after_a_clean_stop(served)


def start_after_a_clean_stop(served):
    assert served.process.wait(60) == 0
    until("nothing is left running", lambda: not served.processes())
    assert not Job.objects.exists()
    assert "Traceback" not in served.log.read_text()
    served.serve()


BLOWS = [kill_serve, kill_the_busy_worker, kill_the_main_process_of_the_cluster, kill_all_but_the_agent, cut_the_power]


@pytest.mark.parametrize(
    ("sandbox", "blows"), [("off", [*BLOWS, press_control_c]), ("on", [*BLOWS, terminate])], ids=["bare", "sandboxed"]
)
@pytest.mark.postgresql
def test_after_each_blow_the_agent_is_gone_and_its_work_goes_on_at_no_cost(site, served, sandbox, blows):
    if sandbox == "on" and (problem := confinement_problem()):
        pytest.skip(problem)
    n = site.issue(labels=[READY])
    interrupted = develops(f"echo $PWD >> src/runs; {' '.join(SLEEP)}")
    served.model.develop[n] = [*[interrupted] * len(blows), develops(feature(n))]
    served.env["FORGE_SANDBOX"] = sandbox
    served.start()

    for blow in blows:
        [sleeper] = until("the agent is at work", lambda: served.running(*SLEEP), 60)
        blow(served, sleeper)
        until(f"{blow.__name__} has ended the agent", lambda gone=sleeper: gone not in served.running(*SLEEP))
    ticket = served.lands(n)

    runs = ticket.runs.filter(role="develop").order_by("pk")
    assert [run.mode for run in runs] == ["new", *["idle-resume"] * len(blows)]
    assert runs[len(blows) - 1].cost_usd, "an agent that was stopped cleanly has reported its cost"
    histories = [run.history for run in served.model.runs("develop")]
    assert histories == sorted(set(histories)), "one conversation grows"
    assert site.git("show", "main:src/runs").split() == [str(served.home / f"worktrees/app/{n}")] * len(blows)
    assert site.git("rev-list", "--count", "main") == "2"
    assert (ticket.dev_attempts_used, ticket.ticket_runs_used, ticket.resumes_used) == (1, 2, 0)


@pytest.mark.postgresql
def test_the_death_of_every_idle_worker_stops_neither_ticks_nor_a_running_agent(site, served):
    n = site.issue(labels=[READY])
    served.model.develop[n] = [develops(f"{' '.join(SLEEP)}; {feature(n)}")]
    served.start()
    [sleeper] = until("the agent is at work", lambda: served.running(*SLEEP), 60)
    cluster = served.cluster()

    # Among them are the one that waits on the queue, django-q's pusher and its monitor.
    kill_at_once(set(cluster.children()) - {worker_above(served, sleeper)})
    served.lands(site.issue(labels=[READY]))
    sleeper.kill()

    assert served.lands(n).runs.filter(role="develop").count() == 1
    assert served.cluster() == cluster


def test_git_does_not_outlive_its_worker(site, served):
    served.add_project()
    asked, released = threading.Event(), threading.Event()

    def stall(forward):
        asked.set()
        released.wait(120)

    site.proxy.once("GET", "/info/refs$", stall)
    site.issue(labels=[READY])
    served.serve()
    assert asked.wait(60)
    worker = next(worker for worker in served.cluster().children() if worker.children())
    gits = set(worker.children(recursive=True))
    worker.kill()

    until("git is gone", lambda: not gits & served.processes())
    released.set()
