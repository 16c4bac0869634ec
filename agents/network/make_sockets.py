"""A program that runs in a network namespace, and sends that namespace and new sockets of it to its parent.

A socket stays in the namespace in which it was made, so Forge can listen there with no process of its own inside.
The arguments are a connection's descriptor, and FAMILY,TYPE,PROTOCOL for each socket.
"""

import os
import socket
import sys
from contextlib import suppress

if __name__ == "__main__":
    sockets, made = [], bytearray(b"!")
    for kind in sys.argv[2:]:
        made.append(False)
        with suppress(OSError):
            sockets.append(socket.socket(*map(int, kind.split(","))))
            made[-1] = True
    namespaces = [os.open(f"/proc/self/ns/{name}", os.O_RDONLY) for name in ("user", "net")]
    socket.send_fds(socket.socket(fileno=int(sys.argv[1])), [made], [*namespaces, *(s.fileno() for s in sockets)])
