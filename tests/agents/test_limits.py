"""Commands that use too much, under small limits."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agents.cli.command import Command
from agents.gates.services import running_services
from agents.interface import Ending
from agents.limits import MB, Limits, cgroup, memory
from tests.support.sandboxes import gate, request_in, until, working_in


def holds(megabytes, seconds=60, then=""):
    return (
        f"python3 -c 'import os, socket, time; held = b\"x\" * ({megabytes} << 20); {then or 0}; time.sleep({seconds})'"
    )


def limited(sandbox, **limits):
    return replace(sandbox, limits=Limits(disk=sandbox.workdir, own_folders=(sandbox.workdir, sandbox.home), **limits))


def test_the_whole_tree_counts_daemons_included(sandbox):
    failure = gate(limited(sandbox, memory_mb=100), f"(setsid {holds(60)} &); {holds(60)}")
    assert failure.excess and "100 MB of memory (memory_mb)" in failure.output
    assert not working_in(sandbox.workdir)


def test_shared_pages_count_once(sandbox):
    assert gate(limited(sandbox, memory_mb=100), holds(50, 1, "os.fork(); os.fork()")) is None


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm"])
def test_files_in_memory_count(confined, folder):
    leaves_a_zombie = "true & exec sleep 60"
    assert gate(limited(confined, memory_mb=50), f"head -c 80M /dev/zero > {folder}/big; {leaves_a_zombie}").excess


@pytest.mark.parametrize(("service", "command"), [(40, 80), (80, 40)])
def test_services_share_the_cap_and_the_largest_is_stopped(confined, service, command):
    sandbox, listens = limited(confined, memory_mb=120), 's = socket.create_server(("127.0.0.1", 0))'
    with running_services([holds(service, then=listens)], sandbox, should_stop=lambda: False) as running:
        failure = gate(sandbox, holds(command, 60 if command > service else 3))
        assert (
            bool(failure and failure.excess)
            == (command > service)
            != bool((death := running.first_death()) and death.excess)
        )
    assert not sandbox.limits.sizes


def test_an_agent_that_is_stopped_has_failed_and_was_not_interrupted(sandbox):
    outcome = Command(holds(100)).run(request_in(limited(sandbox, memory_mb=50)))
    assert outcome.ending is Ending.NO_REPLY and "50 MB of memory (memory_mb)" in outcome.detail


def test_only_the_largest_run_is_stopped_when_the_machine_runs_short(unconfined, monkeypatch):
    is_short, work, every_run = threading.Event(), unconfined.workdir, memory.other_runs
    monkeypatch.setattr(memory, "machine_is_short", is_short.is_set)
    monkeypatch.setattr(memory, "reserve", lambda: 40 * MB)
    monkeypatch.setattr(  # without those of other tests
        memory, "other_runs", lambda keeper: [run for run in every_run(keeper) if set(run) & set(working_in(work))]
    )
    with ThreadPoolExecutor() as pool:
        waits = f'open("%s", "w"); [time.sleep(0.05) for _ in iter(lambda: os.path.exists("{work}/end"), True)]'
        small, medium, large = (pool.submit(gate, unconfined, holds(mb, 0, waits % mb)) for mb in (1, 60, 120))
        until(lambda: all((work / name).exists() for name in ("1", "60", "120")))
        is_short.set()
        assert "running out of memory" in large.result().output
        assert medium.result().excess  # the machine is still short, and it is now the largest
        (work / "end").touch()
        assert small.result() is None


def test_a_kill_by_the_kernel_is_no_outside_interruption(sandbox, monkeypatch):
    monkeypatch.setattr(memory, "kernel_kills", lambda: int((sandbox.workdir / "killed").exists()))
    assert not gate(sandbox, "kill -9 $$").excess
    assert "the kernel killed it" in gate(sandbox, "touch killed; kill -9 $$").output


def test_processes_are_capped(sandbox):
    failure = gate(limited(sandbox, max_processes=20), "for i in $(seq 30); do sleep 60 & done; wait")
    assert "more than 20 processes (max_processes)" in failure.output and not working_in(sandbox.workdir)


@pytest.fixture
def small_disk(unconfined, monkeypatch):
    """A disk of 100 MB that holds the test's own files alone, since other tests write to the real one."""

    def usage(path):
        used = sum(file.stat().st_size for file in unconfined.workdir.parent.glob("*/*.big"))
        return real(path)._replace(free=max(100_000_000 - used, 0))

    real = shutil.disk_usage
    monkeypatch.setattr(shutil, "disk_usage", usage)


@pytest.mark.parametrize("then", ["sleep 60", "touch -d 2000-01-01 log.big"], ids=["running", "ended"])
def test_the_run_that_fills_the_disk_is_stopped_and_only_what_cannot_be_saved_is_deleted(unconfined, small_disk, then):
    failure = gate(limited(unconfined, min_free_gb=0.08), f"echo work > kept; fallocate -l 100M log.big; {then}")
    assert "below 0.08 GB of free space (FORGE_MIN_FREE_GB), and 'log.big' was deleted" in failure.output
    assert {path.name for path in unconfined.workdir.iterdir()} == {".git", "README", "kept"}


def test_of_two_runs_only_the_one_that_fills_their_shared_cache_is_stopped(unconfined, small_disk):
    sandbox = limited(unconfined, min_free_gb=0.08)
    with ThreadPoolExecutor() as pool:
        idle = pool.submit(gate, sandbox, "touch up; until [ -e end ]; do sleep 0.1; done")
        until((sandbox.workdir / "up").exists)
        assert gate(sandbox, f"head -c 60M /dev/zero > {sandbox.cache}/a.big; sleep 60").excess
        (sandbox.workdir / "end").touch()
        assert idle.result() is None


def test_an_idle_service_is_not_stopped_for_its_gates_files(unconfined, small_disk):
    sandbox, service = (
        limited(unconfined, min_free_gb=0.08),
        holds(1, then='s = socket.create_server(("127.0.0.1", 0))'),
    )
    with running_services([service], sandbox, should_stop=lambda: False) as running:
        assert gate(sandbox, "fallocate -l 30M a.big; sleep 60").excess and not gate(sandbox, "sleep 0.5")
        assert not running.first_death()


def test_a_limit_on_forges_own_group_counts_as_the_machines(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroup, "ROOT", tmp_path)
    monkeypatch.setattr(cgroup, "own", lambda: tmp_path / "forge.service/forge")
    (tmp_path / "memory.max").write_text(f"{1000 * MB}\n")
    for used, is_short in ((500, False), (950, True)):
        (tmp_path / "memory.stat").write_text(f"anon {used * MB}\nfile {400 * MB}\nanon_thp {400 * MB}\nshmem 0\n")
        assert memory.machine_is_short() == is_short


def test_a_control_group_gets_the_limits_and_one_of_a_dead_worker_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroup, "parent", lambda: tmp_path)
    dead, alive = (tmp_path / f"forge-run-{pid}-0" for pid in (2**30, os.getpid()))
    dead.mkdir(), alive.mkdir()
    with cgroup.limited(Limits()) as none, cgroup.limited(Limits(memory_mb=1, max_processes=2)) as group:
        assert none is None and [(group / name).read_text() for name in ("memory.max", "pids.max")] == ["1048576", "32"]
    assert alive.exists() and not dead.exists()
