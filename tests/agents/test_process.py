import multiprocessing
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from agents import process
from agents.keeper import process_tree
from agents.process import CannotStart, Cause, Exit, Launch, Stopped
from agents.sandbox import launch_in
from tests.support.sandboxes import gate, until, working_in

DAEMON = f'{sys.executable} -Sc \'import os, time; os.setsid(); open("up", "w"); time.sleep(300)\' >/dev/null 2>&1'
WITH_DAEMON = f"(nohup {DAEMON} &); until [ -e up ]; do sleep 0.02; done"


@pytest.fixture(autouse=True)
def python_on_path(owner, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def run(sandbox, script, **options):
    output = bytearray()
    options = {"total_seconds": 60, "on_stdout": output.extend} | options
    return process.run(launch_in(sandbox, ["sh", "-c", script]), **options), output.decode()


def start_worker(work):
    """A process like django-q's workers: forked, daemonic and deaf to SIGINT."""

    def main():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        work()

    worker = multiprocessing.get_context("fork").Process(target=main, daemon=True)
    worker.start()
    return worker


def test_a_daemon_ends_with_the_run_that_started_it(sandbox):
    assert run(sandbox, WITH_DAEMON) == (Exit(Cause.EXITED, 0), "")
    assert not working_in(sandbox.workdir)


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_the_tree_ends_when_the_worker_is_killed(sandbox, kill):
    worker = start_worker(lambda: run(sandbox, f"{WITH_DAEMON}; sleep 300"))
    until((sandbox.workdir / "up").exists)
    [keeper] = psutil.Process(worker.pid).children()

    kill(worker.pid, signal.SIGKILL)

    until(lambda: not working_in(sandbox.workdir))
    until(lambda: keeper not in working_in("/"))
    worker.join()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_tree_ends_when_the_keeper_is_killed_and_the_work_is_not_blamed(sandbox, number):
    others = psutil.Process().children()

    def kill_the_keeper():
        if (sandbox.workdir / "up").exists():
            for keeper in set(psutil.Process().children()) - set(others):
                keeper.send_signal(number)
        return False

    with pytest.raises(Stopped):
        gate(sandbox, f"env -i sleep 300 & {WITH_DAEMON}; sleep 300", should_stop=kill_the_keeper)
    until(lambda: not working_in(sandbox.workdir))


def test_the_tree_ends_when_the_caller_fails(sandbox):
    with pytest.raises(ZeroDivisionError):
        run(sandbox, f"{WITH_DAEMON}; echo go; sleep 300", on_stdout=lambda chunk: 1 / 0)
    assert not working_in(sandbox.workdir)


def test_a_mark_finds_a_runs_processes_and_no_others():
    mark = uuid.uuid4().hex
    ours, other = (subprocess.Popen(["sleep", "300"], env={process_tree.MARK: value}) for value in (mark, "other"))
    until(lambda: process_tree.marked(mark, session=ours.pid))
    process_tree.end(lambda: process_tree.marked(mark, session=ours.pid))
    other.terminate()
    assert (ours.wait(), other.wait()) == (-signal.SIGKILL, -signal.SIGTERM)


def test_a_stop_interrupts_first_even_from_a_worker_that_ignores_interrupts(sandbox):
    script = "trap 'touch farewell; exit' INT; touch up; sleep 300"
    start_worker(lambda: run(sandbox, script, should_stop=(sandbox.workdir / "up").exists)).join()
    assert (sandbox.workdir / "farewell").exists()


def test_a_program_that_ignores_the_interrupt_is_killed(sandbox, monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.1)
    end, _ = run(sandbox, "trap '' INT; touch up; sleep 300", should_stop=(sandbox.workdir / "up").exists)
    assert end.cause is Cause.STOPPED
    assert not working_in(sandbox.workdir)


def test_endless_output_does_not_defeat_the_time_limit(unconfined):
    end, _ = run(unconfined, "yes", total_seconds=0.3, on_stdout=lambda chunk: None)
    assert end.cause is Cause.TIMED_OUT


def test_silence_ends_a_run(unconfined):
    assert run(unconfined, "sleep 300", silence_seconds=0.2)[0].cause is Cause.SILENT


def test_a_program_that_hangs_after_its_result_is_ended(unconfined, monkeypatch):
    monkeypatch.setattr(process, "LINGER_SECONDS", 0.1)
    end, _ = run(unconfined, "touch done; sleep 300", is_done=(unconfined.workdir / "done").exists)
    assert end.cause is Cause.LINGERED


def test_a_large_prompt_arrives_whole_while_the_program_writes(sandbox):
    prompt = "é" * 2_000_000
    assert run(sandbox, "cat", stdin=prompt)[1] == prompt


def test_nothing_starts_once_a_stop_is_asked_for(unconfined):
    assert run(unconfined, "touch ran", should_stop=lambda: True)[0].cause is Cause.STOPPED
    assert not (unconfined.workdir / "ran").exists()


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(CannotStart, match="no-such-program"):
        process.run(Launch([str(tmp_path / "no-such-program")], tmp_path, {}), on_stdout=print, total_seconds=60)
