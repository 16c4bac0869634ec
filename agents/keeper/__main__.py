"""The small parent of each run, which ends the run's whole process tree when the run or the worker ends.

It talks to the worker over one socket. The worker sends a request (a line of JSON), and later a byte to interrupt the
program. The socket's end, which even a SIGKILL of the worker causes, means "end everything". Once nothing is left, the
keeper answers with a report: the exit `code`, the `error` that kept the program from starting, or neither.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from typing import Any

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
ENDING_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
LINUX = sys.platform == "linux"


def main() -> None:
    with socket.socket(fileno=int(sys.argv[1])) as worker, contextlib.suppress(ConnectionError):
        with worker.makefile("rb") as requests:
            request = requests.readline()
        if request.endswith(b"\n"):
            worker.sendall(json.dumps(supervise(json.loads(request), worker)).encode())


def supervise(request: dict[str, Any], worker: socket.socket) -> dict[str, int | str]:
    signals = catch_signals()
    prctl(PR_SET_CHILD_SUBREAPER, 1)  # daemons that leave their parent become the keeper's children
    try:
        program = subprocess.Popen(
            request["argv"],
            cwd=request["cwd"],
            env=request["env"],
            process_group=0,  # a script's `kill 0` must not reach the keeper
            preexec_fn=lambda: prepare_program(request["cgroup"]),
        )
    except (OSError, ValueError) as error:
        return {"error": str(error)}
    try:
        return watch(program.pid, request, worker, signals)
    finally:
        if not LINUX or has_children():
            from agents.keeper import process_tree  # psutil takes longer to import than a quick gate takes to run

            process_tree.end(process_tree.descendants if LINUX else lambda: process_tree.marked(request["mark"]))
            reap()


def prepare_program(cgroup: str | None) -> None:
    """Runs in the program's process, before it starts."""
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    write_if_possible("/proc/self/oom_score_adj", b"500")  # short of memory, the kernel kills a run before Forge
    if cgroup:
        write_if_possible(f"{cgroup}/cgroup.procs", b"0")


def write_if_possible(path: str, value: bytes) -> None:
    with contextlib.suppress(OSError):
        os.write(os.open(path, os.O_WRONLY), value)


def watch(program: int, request: dict[str, Any], worker: socket.socket, signals: int) -> dict[str, int | str]:
    # The worker's pid is checked too, since a fork of the worker could hold the socket open.
    while os.getppid() == request["worker"]:
        ready = select.select([worker.fileno(), signals], [], [], 0.5)[0]
        if signals in ready and ENDING_SIGNALS.intersection(os.read(signals, 4096)):
            break
        if program in (ended := reap()):
            return {"code": ended[program]}
        if worker.fileno() in ready:
            if not worker.recv(1):
                break
            from agents.keeper import process_tree

            process_tree.interrupt(program, request["wrappers"])
    return {}


def catch_signals() -> int:
    """Returns a pipe of signal numbers. Handling them also stops the program from inheriting an ignored SIGINT."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (*ENDING_SIGNALS, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    return reader


def prctl(option: int, value: int) -> None:
    if LINUX:
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def reap() -> dict[int, int]:
    """The exit codes of the children that have ended, by pid."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


def has_children() -> bool:
    for _ in range(10):  # the init process of a sandbox outlives bubblewrap by a moment
        reap()
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return False
        time.sleep(0.002)
    return True


if __name__ == "__main__":
    main()
