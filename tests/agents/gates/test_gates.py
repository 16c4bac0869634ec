import tracemalloc
from dataclasses import replace

import pytest

from agents.gates.runner import Failure
from agents.process import Stopped
from agents.sandbox import SandboxError
from tests.support.sandboxes import gate


def test_green_gates_give_no_failure(sandbox):
    assert gate(sandbox, "test -e README", "true") is None


def test_the_first_red_gate_is_reported_and_the_rest_do_not_run(sandbox):
    red = "echo out; echo err >&2; exit 3"
    assert gate(sandbox, "true", red, "touch later") == Failure(red, "out\nerr\n[exit code 3]", False)
    assert not (sandbox.workdir / "later").exists()


def test_a_slow_gate_times_out(unconfined):
    assert gate(unconfined, "sleep 300", seconds=0.2) == Failure("sleep 300", "[timed out after 0.2 seconds]", True)


def test_a_gate_that_kills_its_own_process_group_is_red(sandbox):
    assert gate(sandbox, "kill 0").output == "[exit code 143]"


def test_a_stop_is_not_a_failure(unconfined):
    with pytest.raises(Stopped):
        gate(unconfined, "touch up; sleep 300", should_stop=(unconfined.workdir / "up").exists)


def test_output_has_no_colours_nul_or_secrets(unconfined):
    sandbox = replace(unconfined, env={"DB_PASSWORD": "correct-horse"})
    failure = gate(sandbox, r"printf '\033[31mred\033[0m\000 \377 %s\r\n' $DB_PASSWORD; false")
    assert failure.output == "red \ufffd [redacted]\n[exit code 1]"


def test_only_the_end_of_a_flood_is_kept(unconfined):
    tracemalloc.start()
    failure = gate(unconfined, "head -c 200000000 /dev/zero; seq 5000; false")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert failure.output.endswith("4999\n5000\n[exit code 1]")
    assert len(failure.output) <= 6000
    assert peak < 5_000_000


def test_a_missing_worktree_is_not_a_red_gate(sandbox):
    with pytest.raises(SandboxError, match="gone"):
        gate(replace(sandbox, workdir=sandbox.workdir / "gone"), "true")
