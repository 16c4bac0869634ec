"""Real git for tests, untouched by the developer's own git config and environment."""

import os
import subprocess
from pathlib import Path

SAMPLE_FILES = {
    "check.sh": 'for t in tests/test_*.sh; do sh "$t" || { echo "FAILED $t"; exit 1; }; done\n',
    "src/base.sh": "echo base\n",
    "tests/test_base.sh": '[ "$(sh src/base.sh)" = base ]\n',
}


def git(cwd, *args, user="owner"):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    env["GIT_TERMINAL_PROMPT"] = "0"
    command = ["git", "-c", f"user.name={user.title()}", "-c", f"user.email={user}@example.invalid", *map(str, args)]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, f"git failed: {done.stderr}{done.stdout}"
    return done.stdout.strip()


def commit(folder, files, message="chore: change", user="owner"):
    """Commits `files`, a map of names to texts in which None deletes, and returns the new SHA."""
    for name, text in files.items():
        path = Path(folder, name)
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message, user=user)
    return git(folder, "rev-parse", "HEAD")


def sample_checkout(folder):
    """A repository whose `main` holds a tiny project. Its gate is `sh check.sh`."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-qb", "main")
    commit(folder, SAMPLE_FILES, "chore: start")
    return folder


def ssh_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-a", "1", "-N", passphrase, "-f", path], check=True)
    return path
