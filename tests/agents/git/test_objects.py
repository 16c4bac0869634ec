"""The reader's process: its environment, its lifetime, and what happens to the repository behind its back."""

import os
import shutil
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import psutil
import pytest

from agents import process
from agents.git.clone import Clone
from agents.git.objects import LARGEST_FILE_BYTES, objects_of, shared_readers
from agents.git.runner import GitError
from tests.support.changes import Repository
from tests.support.git import git
from tests.support.waiting import until

ROOT = Path(__file__).parents[3]
PRELUDE = """
import os, sys
from pathlib import Path
from agents.git import history
from agents.git.clone import Clone
from agents.git.objects import shared_readers
clone = Clone(Path(sys.argv[1]), "", "", "")
"""

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo").mkdir()
    return Repository(tmp_path / "repo")


@pytest.fixture
def clone(repo, tmp_path):
    return Clone(tmp_path / "clone.git", str(repo.folder), "", "Forge <forge@example.invalid>")


def readers(pid=None):
    return [child for child in psutil.Process(pid).children() if "--batch-command" in child.cmdline()]


def has_ended(child):
    try:
        return child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def python(repo, code, **env):
    """A new interpreter, in which GitPython has not been imported."""
    command, pipe = [sys.executable, "-c", PRELUDE + code, repo.clone.path], subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT, env={"PATH": os.environ["PATH"], **env}, stdin=pipe, stdout=pipe)


def test_no_variable_of_the_process_reaches_git_or_changes_what_is_read(repo, tmp_path):
    fork = repo.commit({"a": "ours"})
    head = repo.clone.git.commit(f"{fork}^{{tree}}", [fork], "feat: ours", "Ann <ann@example.invalid>")
    (tmp_path / "bin").mkdir()
    shim = tmp_path / "bin/git"
    shim.write_text(f'#!/bin/sh\n(echo "ran $3"; env) >> {tmp_path}/seen\nexec {shutil.which("git")} "$@"\n')
    shim.chmod(0o755)
    names = ["GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE", "GIT_CONFIG_GLOBAL", "GH_TOKEN"]
    names += ["GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_0", "GIT_CONFIG_PARAMETERS", "GIT_AUTHOR_NAME", "XDG_CONFIG_HOME"]
    planted = dict.fromkeys([*names, "GIT_PYTHON_REFRESH", "GIT_PYTHON_TRACE"], "planted")
    code = f"""
before = dict(os.environ)
with shared_readers():
    (commit,) = history.commits(clone, "{head}", "main")
    print(clone.read("main", "a"), commit.author, commit.message.strip(), os.environ == before)
"""
    path = f"{shim.parent}:{os.environ['PATH']}"
    said, _ = python(repo, code, PATH=path, GIT_PYTHON_GIT_EXECUTABLE=str(shim), **planted).communicate()
    seen = (tmp_path / "seen").read_text()
    assert said == b"ours Ann <ann@example.invalid> feat: ours True\n"
    assert "planted" not in seen and "GIT_PYTHON" not in seen
    assert [line for line in seen.splitlines() if line.startswith("ran ")] == ["ran cat-file"]


def test_gitpython_is_imported_at_the_first_read_and_a_missing_git_is_named(repo, tmp_path):
    code = """
print("git" in sys.modules)
try:
    clone.lacks("HEAD")
except Exception as error:
    print(error)
"""
    said, _ = python(repo, code, PATH=str(tmp_path)).communicate()
    assert said == b"False\ngit is not installed. Install version 2.38 or later.\n"


def test_a_block_shares_one_process_and_ends_it_even_on_an_error(repo):
    head = repo.commit({"a": "1"})
    with pytest.raises(KeyError), shared_readers():
        assert repo.clone.git.resolve("main") == head and repo.clone.read(head, "a") == "1"
        (reader,) = readers()
        raise KeyError
    assert not reader.is_running()
    assert repo.clone.git.resolve("main") == head and not readers()


def test_each_thread_has_its_own_process(repo):
    head, answers, together = repo.commit({str(n): str(n) * 9000 for n in range(3)}), {}, threading.Barrier(3)

    def read(name):
        with shared_readers():
            texts = {repo.clone.read(head, name) for _ in range(30)}
            together.wait(30)
            answers[name] = texts, len(readers())
            together.wait(30)

    threads = [threading.Thread(target=read, args=[str(n)]) for n in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == {str(n): ({str(n) * 9000}, 3) for n in range(3)} and not readers()


def test_a_fork_neither_uses_nor_ends_its_parents_process_which_dies_with_the_parent(repo):
    repo.commit({"a": "1"})
    code = """
with shared_readers():
    clone.read("main", "a")
    if not os.fork():
        os.write(1, f"{clone.read('main', 'a')}\\n".encode())
    sys.stdin.read()
"""
    with python(repo, code) as worker:
        assert worker.stdout.readline() == b"1\n"
        (reader,) = readers(worker.pid)
        (fork,) = set(psutil.Process(worker.pid).children()) - {reader}
        assert not has_ended(reader)
        worker.kill()
        until("the reader has ended", lambda: has_ended(reader), 20)
        assert not has_ended(fork)


def open_pipes():
    return {str(fd.readlink()) for fd in Path("/proc/self/fd").iterdir() if fd.is_fifo() or fd.is_socket()}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_agent_inherits_none_of_its_pipes(repo, tmp_path):
    repo.commit({"a": "1"})
    output, before = bytearray(), open_pipes()
    with shared_readers():
        repo.clone.read("main", "a")
        pipes = open_pipes() - before
        launch = process.Launch(["sh", "-c", "ls -l /proc/$$/fd /proc/$PPID/fd"], tmp_path, {"PATH": os.defpath})
        process.run(launch, on_stdout=output.extend, total_seconds=30)
    assert len(pipes) == 2 and b"pipe:" in output and not any(pipe.encode() in output for pipe in pipes)


def test_a_killed_process_is_started_again_and_is_never_taken_for_an_answer(repo):
    head = repo.commit({"large": "x" * 3 * LARGEST_FILE_BYTES})
    with objects_of(repo.clone.git) as objects:
        objects.find(head)
        readers()[0].kill()
        assert repo.clone.lacks(head) == []
        chunks = objects.chunks(f"{head}:large")
        next(chunks)
        readers()[0].kill()
        with pytest.raises(GitError, match="ended early"):
            list(chunks)
        assert objects.find("main") == head


def test_a_process_that_stops_answering_is_given_up(repo, monkeypatch):
    head = repo.commit({"a": "1"})
    monkeypatch.setattr("agents.git.cat_file.LONGEST_SECONDS", 1)
    with objects_of(repo.clone.git) as objects:
        objects.find(head)
        readers()[0].suspend()
        with pytest.raises(GitError, match="did not answer"):
            objects.find("main")
        assert objects.find("main") == head


def test_a_huge_object_that_is_left_half_read_is_never_held_whole(repo):
    head = repo.commit({"huge": "x" * 10 * LARGEST_FILE_BYTES})
    with objects_of(repo.clone.git) as objects:
        objects.find(head)
        tracemalloc.start()
        next(objects.chunks(f"{head}:huge"))
        assert objects.find("main") == head
        next(objects.chunks(f"{head}:huge"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * LARGEST_FILE_BYTES


def test_it_follows_a_fetch_a_repack_and_a_clone_that_is_made_again(repo, clone):
    first = repo.commit({"a": "1"})
    with shared_readers():
        assert clone.tip("main") == "" and clone.fetch("main") == [first]
        second = repo.commit({"a": "2"})
        assert clone.lacks(second) == [second] and clone.fetch("main") == [second]
        clone.git("gc", "--quiet", "--prune=now")
        assert (clone.tip("main"), clone.read(first, "a"), clone.read(second, "a")) == (second, "1", "2")

        shutil.rmtree(clone.path)
        assert clone.tip("main") == "" and clone.load(second) is None
        git(repo.folder, "reset", "-q", "--hard", first)
        assert clone.fetch("main") == [first] and clone.lacks(first, second) == [second]
