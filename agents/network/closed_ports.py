"""Notices calls to a sandbox's own localhost that were meant for this machine's, such as to the owner's database.

They never reach the proxy. The kernel answers each with a reset, which a raw socket in the namespace can see.
"""

import ctypes
import socket
import struct
import threading
from contextlib import suppress

import psutil

from agents.network.rules import Destination

SO_ATTACH_FILTER = 26
ACCEPTED, REFUSED = 0x12, 0x14  # TCP's flags in the two answers to a SYN
# A classic BPF program that drops every other packet, so that traffic costs Forge nothing.
FILTER = (
    (0x30, 0, 0, 33),  # load the flags, which follow an IP header without options
    (0x15, 3, 0, ACCEPTED),
    (0x15, 0, 3, REFUSED),
    (0x20, 0, 0, 24),  # load the sequence number, which is 0 only if there was no connection
    (0x15, 0, 1, 0),
    (0x06, 0, 0, 40),  # keep the two headers
    (0x06, 0, 0, 0),
)


class ClosedPorts:
    def __init__(self, raw: socket.socket) -> None:
        program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in FILTER))
        raw.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", len(FILTER), ctypes.addressof(program)))
        raw.setblocking(False)
        self._raw, self._refused, self._accepted = raw, dict[Destination, int](), set[Destination]()
        self._lock = threading.Lock()

    def read(self) -> None:
        """Call it whenever the socket has packets, or its buffer fills and later ones are lost."""
        with self._lock, suppress(BlockingIOError):
            while packet := self._raw.recv(40):
                answering = Destination(socket.inet_ntoa(packet[12:16]), int.from_bytes(packet[20:22]))
                if packet[33] == ACCEPTED:
                    self._accepted.add(answering)
                else:
                    self._refused[answering] = self._refused.get(answering, 0) + 1

    def missed(self) -> dict[Destination, int]:
        """The ports that never answered in the sandbox and are open on this machine, with the calls to each."""
        self.read()
        with self._lock:
            closed = {port: calls for port, calls in self._refused.items() if port not in self._accepted}
        opened = psutil.net_connections("tcp") if closed else []
        outside, missed = {tuple(each.laddr) for each in opened if each.status == psutil.CONN_LISTEN}, {}
        for port, calls in closed.items():
            if outside & {(host, port.port) for host in (port.host, "0.0.0.0", "::")}:
                missed[port] = calls
            elif ("::1", port.port) in outside:
                missed[port._replace(host="localhost")] = calls
        return missed
