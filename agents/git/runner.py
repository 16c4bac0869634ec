"""Runs git with an environment built from nothing, so that no hook, helper or personal setting takes part."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from agents.git.signing import key_problem
from agents.secrets.redaction import redact

OLDEST_VERSION = (2, 38)  # for `merge-tree --write-tree`
NOT_INSTALLED = "git is not installed. Install version 2.38 or later."
LONGEST_SECONDS = 3600
COMMITTER = "Forge"  # the name by which Forge tells its own commits from people's
INHERITED = re.compile(r"PATH|HOME|TMPDIR|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)|(?i:(https?|all|no)_proxy)")
CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "core.excludesFile": os.devnull,
    "core.attributesFile": os.devnull,
    "commit.gpgSign": "false",
    "credential.helper": "",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}


class GitError(Exception):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    config: Mapping[str, str] = field(default_factory=dict)  # passed in the environment, so it may hold a token
    env: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, *args: str, stdin: str = "") -> str:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            raise GitError(f"git {args[0]} failed: {error_text(done)}")
        return done.stdout.removesuffix("\n")

    def attempt(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs git, and leaves its exit code for the caller to judge."""
        try:
            done = subprocess.run(
                ["git", "-C", self.folder, *args],
                input=os.fsencode(stdin),
                env=self.environment(),
                capture_output=True,
                timeout=LONGEST_SECONDS,
            )
        except FileNotFoundError:
            raise GitError(NOT_INSTALLED) from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} did not finish in an hour.") from None
        return subprocess.CompletedProcess(args, done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    def environment(self) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items() if INHERITED.fullmatch(name)}
        if "SSL_CERT_FILE" in env:
            env.setdefault("GIT_SSL_CAINFO", env["SSL_CERT_FILE"])
        if "SSL_CERT_DIR" in env:
            env.setdefault("GIT_SSL_CAPATH", env["SSL_CERT_DIR"])
        config = {**CONFIG, **self.config}
        for index, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return {
            **env,
            "GIT_CONFIG_COUNT": str(len(config)),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "LC_ALL": "C",
            **self.env,
        }

    def with_settings(self, config: Mapping[str, str] | None = None, **env: str) -> Self:
        """A copy with more git settings or environment variables."""
        return replace(self, config={**self.config, **(config or {})}, env={**self.env, **env})

    def names(self, command: str, *args: str) -> list[str]:
        """The paths that a listing command prints."""
        return [name for name in self(command, "-z", *args).split("\0") if name]

    def commit(self, tree: str, parents: list[str], message: str, author: str, key: str = "") -> str:
        name, _, email = author.removesuffix(">").partition("<")
        git = self.with_settings(
            GIT_AUTHOR_NAME=name.strip(),
            GIT_AUTHOR_EMAIL=email,
            GIT_COMMITTER_NAME=COMMITTER,
            GIT_COMMITTER_EMAIL=email,
        )
        return git.commit_tree(tree, parents, f"{message}\n", key)

    def commit_tree(self, tree: str, parents: Sequence[str], message: str, key: str) -> str:
        """The environment names the commit's people. `key`, if given, is the path of an SSH key that signs it."""
        git = self.with_settings({"gpg.format": "ssh", "gpg.ssh.program": "ssh-keygen"}) if key else self
        options = [*(f"-p{parent}" for parent in parents), *([f"--gpg-sign={key}"] if key else [])]
        try:
            return git("commit-tree", *options, tree, stdin=message)
        except GitError:
            if key and (problem := key_problem(key)):
                raise GitError(f"The signing_key cannot be used. {problem}") from None
            raise


def error_text(done: subprocess.CompletedProcess[str]) -> str:
    """The end of git's error output, as one redacted line."""
    lines = [line.strip() for line in done.stderr.splitlines() if not line.startswith("hint:")]
    return redact(printable(" ".join(filter(None, lines))[-600:]))


def printable(output: str) -> str:
    """Git's output as text that a database or a prompt can hold. Bytes that are not UTF-8 are spelled as escapes."""
    return os.fsencode(output).decode(errors="backslashreplace").replace("\0", "")


def git_problem() -> str:
    """Why the installed git will not do, with the remedy. Empty if it will."""
    try:
        version = Git(Path(os.sep))("version")
    except GitError as error:
        return str(error)
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_VERSION:
        return f"Forge needs git 2.38 or later, and this is {version}. Upgrade it."
    return ""
