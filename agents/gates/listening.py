"""Finds the ports on which a process listens."""

import socket
from contextlib import suppress
from pathlib import Path

import psutil

TCP_LISTEN = "0A"  # a state in /proc/net/tcp


def ports_of(process: psutil.Process) -> set[int]:
    """A Unix socket with a path counts as port 0."""
    if psutil.LINUX:
        return _in_its_namespace(Path("/proc", str(process.pid)))
    opened = process.net_connections("all")
    unix = {0 for each in opened if each.family == socket.AF_UNIX and each.laddr}
    return unix | {each.laddr[1] for each in opened if each.status == psutil.CONN_LISTEN and each.laddr}


def _in_its_namespace(folder: Path) -> set[int]:
    """psutil reads the tables of Forge's own network namespace, and a restricted command is in another."""
    by_inode = {row[6]: 0 for row in _table(folder, "unix") if len(row) > 7}
    for row in (*_table(folder, "tcp"), *_table(folder, "tcp6")):
        if row[3] == TCP_LISTEN:
            by_inode[row[9]] = int(row[1].rpartition(":")[2], 16)
    ports = set()
    for descriptor in folder.glob("fd/*"):
        with suppress(OSError, KeyError):
            ports.add(by_inode[str(descriptor.readlink()).removeprefix("socket:[").removesuffix("]")])
    return ports


def _table(folder: Path, name: str) -> list[list[str]]:
    with suppress(OSError):
        return [line.split() for line in (folder / "net" / name).read_text(errors="replace").splitlines()[1:]]
    return []
