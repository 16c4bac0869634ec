"""A network namespace that has only a loopback interface. bubblewrap makes it, and nsenter puts commands in it."""

import functools
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from agents.network.rules import Destination

Kind = tuple[int, int, int]  # a socket's family, type and protocol

HELPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("make_sockets.py")))
RAW_TCP: Kind = (socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)


class NetworkError(Exception):
    """The message is one line, with the remedy."""


class Namespace:
    """It lasts until it is closed and its last process has ended. `listeners` has a socket for each destination."""

    def __init__(self, destinations: Sequence[Destination]) -> None:
        bwrap = [shutil.which("bwrap") or "/usr/bin/bwrap", "--unshare-net", "--dev-bind", "/", "/"]
        kinds = [RAW_TCP, *map(_kind_of, destinations)]
        (self._user, self._net), (self.raw, *sockets) = _ask([*bwrap, "--cap-add", "CAP_NET_RAW", "--"], kinds)
        try:
            self.listeners = _listening(sockets, destinations)
        except NetworkError:
            self.close()
            raise

    @property
    def entrance(self) -> list[str]:
        """What goes before a command to run it in here."""
        held, nsenter = f"/proc/{os.getpid()}/fd", shutil.which("nsenter") or "/usr/bin/nsenter"
        is_same_user = os.path.samestat(os.fstat(self._user), Path("/proc/self/ns/user").stat())  # as for root
        user = [] if is_same_user else [f"--user={held}/{self._user}", "--preserve-credentials"]
        return [nsenter, *user, f"--net={held}/{self._net}", "--"]

    def listen(self, destinations: Sequence[Destination]) -> list[socket.socket]:
        """More listeners. Port 0 is any free one."""
        namespaces, sockets = _ask(self.entrance, list(map(_kind_of, destinations)))
        for descriptor in namespaces:
            os.close(descriptor)
        return _listening(sockets, destinations)

    def close(self) -> None:
        os.close(self._user)
        os.close(self._net)
        if self.raw:
            self.raw.close()


def nsenter_problem() -> str:
    return "" if shutil.which("nsenter") else "nsenter is not installed. Install it (apt install util-linux)."


@functools.cache
def namespace_problem() -> str:
    """Why none can be made and entered here, with the remedy, or nothing. It presumes that bubblewrap works."""
    try:
        namespace = Namespace([])
        try:
            namespace.listen([Destination("127.0.0.1", 0)])[0].close()
        finally:
            namespace.close()
    except NetworkError as error:
        return str(error)
    return ""


def _kind_of(destination: Destination) -> Kind:
    return socket.AF_INET6 if ":" in destination.host else socket.AF_INET, socket.SOCK_STREAM, 0


def _ask(entrance: Sequence[str], kinds: Sequence[Kind]) -> tuple[list[int], list[socket.socket | None]]:
    """The descriptors of the helper's user and network namespaces, and each socket that it could make."""
    ours, helpers = socket.socketpair()
    with ours:
        command = [*entrance, *HELPER, str(helpers.fileno()), *(",".join(f"{n:d}" for n in kind) for kind in kinds)]
        try:
            with helpers:
                passed = [helpers.fileno()]
                subprocess.run(command, env={}, pass_fds=passed, capture_output=True, text=True, timeout=30, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            cause = " ".join(str(getattr(error, "stderr", None) or error).split())
            remedy = "Allow bubblewrap to create one, and restart Forge."
            raise NetworkError(f"a network namespace does not work here ({cause}). {remedy}") from error
        made, (user, net, *descriptors), _, _ = socket.recv_fds(ours, 1 + len(kinds), 2 + len(kinds))
    return [user, net], [socket.socket(fileno=descriptors.pop(0)) if is_made else None for is_made in made[1:]]


def _listening(sockets: Sequence[socket.socket | None], destinations: Sequence[Destination]) -> list[socket.socket]:
    for listener, destination in zip(sockets, destinations, strict=True):
        try:
            if not listener:
                raise OSError(0, "the machine has no such kind of address")
            listener.bind(destination)
            listener.listen(socket.SOMAXCONN)
        except OSError as error:
            for opened in filter(None, sockets):
                opened.close()
            remedy = "Take it out of allowed_hosts, or give the service that uses it another port."
            raise NetworkError(f"{destination} cannot be opened in the sandbox ({error.strerror}). {remedy}") from None
    return list(filter(None, sockets))
