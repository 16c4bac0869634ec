"""What a repository can ask of each commit: a sign-off, and a signature by an SSH key."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

TRAILER = re.compile(r"([\w-]+|BREAKING CHANGE): .+")


@dataclass(frozen=True)
class Signing:
    key: str = ""  # the path of a private SSH key
    sign_off: bool = False


def signed_off(message: str, author: str) -> str:
    """Git reads trailers only from a message's last paragraph, so the line joins those that are there."""
    trailer, (_, is_long, last) = f"Signed-off-by: {author}", message.rstrip().rpartition("\n\n")
    if not (is_long and all(map(TRAILER.fullmatch, last.split("\n")))):
        return f"{message.rstrip()}\n\n{trailer}"
    return message if trailer in last.split("\n") else f"{message.rstrip()}\n{trailer}"


def key_problem(key: str) -> str:
    """Why git could not sign with this key unattended, with the remedy. Empty if it can."""
    if not Path(key).is_file():
        return f"There is no file {key}. Make a key with `ssh-keygen -t ed25519`, and give its path."
    try:
        command = ["ssh-keygen", "-y", "-P", "", "-f", key]
        done = subprocess.run(command, env={"PATH": os.environ["PATH"]}, input=b"", capture_output=True)
    except FileNotFoundError:
        return "ssh-keygen is not installed. Install OpenSSH's client."
    if not done.returncode:
        return ""
    if b"passphrase" in done.stderr:
        return f"{key} has a passphrase, which nobody is there to type. Give Forge a key of its own, without one."
    if b"too open" in done.stderr:
        return f"Others may read {key}, so ssh-keygen refuses it. Run `chmod 600` on it."
    return f"{key} is no private SSH key that Forge may read. Make one with `ssh-keygen -t ed25519`."
