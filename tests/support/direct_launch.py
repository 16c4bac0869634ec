"""Stands in for `agents.process.run` in scenarios of policy, where the keeper would cost more than the script it runs.

It ends no process tree and takes no request to stop. A scenario that needs either is marked `sandboxed`.
"""

import subprocess

import pytest

from agents.process import Cause, Exit

LONGEST_SECONDS = 50


def run(launch, *, on_stdout, on_stderr=None, stdin="", should_stop=lambda: False, **limits):
    if should_stop():
        return Exit(Cause.STOPPED)
    try:
        done = subprocess.run(
            launch.argv,
            cwd=launch.cwd,
            env=launch.env,
            input=stdin.encode(errors="replace"),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if on_stderr else subprocess.STDOUT,
            timeout=LONGEST_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        pytest.fail("A command did not end by itself. Mark the test `sandboxed`, so that Forge's limits apply.")
    for sink, output in ((on_stdout, done.stdout), (on_stderr, done.stderr)):
        if output:
            sink(output)
    return Exit(Cause.EXITED, done.returncode if done.returncode >= 0 else 128 - done.returncode)
