"""The sandbox in which untrusted commands run (agents, gates and setup): its mounts, environment and network."""

import contextlib
import functools
import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from agents.limits import Limits
from agents.network.namespace import NetworkError, namespace_problem, nsenter_problem
from agents.network.restricted import RestrictedNetwork
from agents.process import Launch
from agents.sandbox import search_path, toolchains
from agents.sandbox.environment import CACHES, certificate_paths, command_environment
from agents.sandbox.mounts import Mounts

ISOLATION = ("--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent", "--cap-drop", "ALL")
WRAPPERS = 2  # bubblewrap, and its init process
SHARED_FOLDERS = (Path("/tmp"), Path("/var/tmp"), Path("/run"), Path("/var/run"))


class SandboxError(Exception):
    """Nothing can run here. The message is one line, with the remedy."""


class LentGit(NamedTuple):
    """A git directory for one checkout alone."""

    folder: Path
    pointer: Path  # a `.git` file that leads to it
    excludes: Path


@dataclass(frozen=True)
class Sandbox:
    mode: Literal["auto", "on", "off"]
    workdir: Path
    writable: bool
    git_dir: Path  # the bare clone that `workdir` is a worktree of; always read-only
    home: Path  # a private, writable HOME, made on first use
    cache: Path  # package caches, which persist across tickets
    hidden: tuple[Path, ...] = ()  # folders to hide besides HOME and /run; the paths above may lie inside them
    extra_paths: tuple[str, ...] = ()  # shown read-only, or writable when written "PATH:rw"
    env: Mapping[str, str] = field(default_factory=dict)
    secret_files: tuple[Path, ...] = ()  # hidden, whatever else is shown
    own_git: LentGit | None = None
    network: RestrictedNetwork | None = None  # without one, it has the machine's
    limits: Limits = field(default_factory=Limits)
    agent_only: tuple[str, ...] = ()  # more names in `env` that no command gets
    uses_gateway: bool = True  # an agent gets a stand-in for its credential

    @property
    def is_confined(self) -> bool:
        return self.mode != "off" and not confinement_problem()

    @property
    def trusted_path(self) -> str:
        """The PATH on which an agent's CLI finds its interpreter and helpers. No repository can add to it."""
        return search_path.without_checkout(self._given_path)

    @property
    def command_path(self) -> str:
        """The PATH of gates, setup and an agent's commands. A change must not choose what its reviewer reads with."""
        if not self.writable:
            return self.trusted_path
        return search_path.with_checkout(self._given_path, self.workdir, self.cache / CACHES["FORGE_TOOLS"])

    @property
    def _given_path(self) -> str:
        return self.env.get("PATH") or os.environ.get("PATH") or os.defpath


def launch_in(
    sandbox: Sandbox,
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    programs: Sequence[Path] = (),
    state: Path | None = None,
) -> Launch:
    """How to start `argv` in the sandbox. An agent adds its own variables, programs and writable state folder."""
    if sandbox.mode == "on" and (problem := confinement_problem()):
        raise SandboxError(f"FORGE_SANDBOX is on, but {problem}")
    for folder in (sandbox.home, sandbox.cache):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = sandbox.trusted_path if programs else sandbox.command_path
    project = {name: value for name, value in sandbox.env.items() if name not in sandbox.agent_only}
    env = {**command_environment(sandbox.home, sandbox.cache, project), "PATH": path, **(env or {})}
    entrance = []
    if sandbox.network:
        with needing_network(sandbox):
            entrance, env = sandbox.network.entrance, env | sandbox.network.variables(env)
    if not sandbox.is_confined:
        return Launch(argv, sandbox.workdir, env, limits=sandbox.limits)

    # bubblewrap itself runs unconfined, so it must not load libraries from where a project points the loader.
    loader = [word for name in list(env) if name.startswith("LD_") for word in ("--setenv", name, env.pop(name))]
    mounts = _mounts_for(sandbox, programs, state)
    program = shutil.which("bwrap") or "/usr/bin/bwrap"  # a bare name would be looked up on the command's PATH
    bwrap = [*entrance, program, *ISOLATION, *mounts.arguments(), *loader, "--chdir", str(sandbox.workdir.resolve())]
    return Launch([*bwrap, "--", *argv], sandbox.workdir, env, WRAPPERS, sandbox.limits, mounts.in_memory())


@contextlib.contextmanager
def needing_network(sandbox: Sandbox) -> Iterator[None]:
    """Around a use of its restricted network. No command may run with the machine's network in its place."""
    try:
        if problem := _bubblewrap_problem(sandbox.mode) or nsenter_problem():
            raise NetworkError(problem)
        yield
    except NetworkError as error:
        raise SandboxError(f"Nothing runs with network=restricted, as {error} Or set network=open.") from error


def restriction_problem(mode: str) -> str:
    """Why a network cannot be restricted here with this FORGE_SANDBOX, with the remedy, or nothing."""
    return _bubblewrap_problem(mode) or nsenter_problem() or namespace_problem()


def _bubblewrap_problem(mode: str) -> str:
    return "FORGE_SANDBOX is off. Unset it and restart Forge." if mode == "off" else confinement_problem()


@functools.cache
def confinement_problem() -> str:
    """Why bubblewrap does not work here, with the remedy, or nothing."""
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux. Run Forge in a Linux virtual machine to confine agents."
    if not (bwrap := shutil.which("bwrap")):
        return "bubblewrap is not installed. Install it (apt install bubblewrap) and restart Forge."
    probe = [bwrap, *ISOLATION, *Mounts().arguments(), "--", "/bin/sh", "-c", ":"]
    try:
        subprocess.run(probe, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        cause = " ".join(str(getattr(error, "stderr", None) or error).split())
        return f"bubblewrap does not work here ({cause}). Allow it to create user namespaces and restart Forge."
    return ""


def _mounts_for(sandbox: Sandbox, programs: Sequence[Path], state: Path | None) -> Mounts:
    mounts, homes = Mounts(), _owners_homes()
    for folder in (*SHARED_FOLDERS, *homes):
        mounts.hide(folder)
    for folder in sorted({folder for home in homes for folder in toolchains.folders(home)}):
        if mounts.reveal(folder):
            for file in toolchains.credentials_in(folder):
                mounts.hide(file)
    logins = [
        Path(os.environ[name]).expanduser() for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME") if os.environ.get(name)
    ]
    for folder in (*sandbox.hidden, *logins, Path.home() / ".claude", Path.home() / ".codex"):
        mounts.hide(folder)

    needed = [search_path.FORGE_PROGRAMS, *(path for program in programs for path in toolchains.needed_by(program))]
    for path in (*needed, *certificate_paths(), Path("/etc/resolv.conf")):  # resolv.conf often links into /run
        mounts.reveal(path)
    for entry in sandbox.extra_paths:
        mounts.show(Path(entry.removesuffix(":rw").removesuffix(":ro")).expanduser(), writable=entry.endswith(":rw"))
    for folder in filter(None, (sandbox.home, sandbox.cache, state)):
        mounts.show(folder, writable=True)
    mounts.show(sandbox.workdir, writable=sandbox.writable)
    mounts.show(sandbox.git_dir)
    if not (dot_git := sandbox.workdir / ".git").is_symlink():  # a planted link would uncover its target
        mounts.show(dot_git)
        if sandbox.own_git:
            mounts.show(sandbox.own_git.folder, writable=sandbox.writable)
            mounts.show(sandbox.own_git.excludes)
            mounts.substitute(dot_git, sandbox.own_git.pointer)
    for file in sandbox.secret_files:
        mounts.hide(file)
    return mounts


def _owners_homes() -> set[Path]:
    homes = {Path.home()}
    with contextlib.suppress(KeyError):  # a container's user may have no entry
        homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return homes
