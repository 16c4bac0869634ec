"""Stands between Forge and a test host. It records requests, git's included, and injects faults."""

import re
import threading
from contextlib import closing
from http.client import HTTPConnection

from tests.support.loopback import LoopbackServer, Response, html_response

HOP_HEADERS = {"connection", "content-length", "transfer-encoding"}


class Proxy(LoopbackServer):
    def __init__(self):
        super().__init__(self._relay)
        self.upstream = ""  # the host's own URL
        self._lock = threading.Lock()
        self.reset()

    def reset(self):
        self.requests = []  # (method, path)
        self.faults = []  # those that have not fired yet
        self.down = False

    def once(self, method, path_pattern, fault):
        """Hands the next matching request to `fault(forward)`, which returns a Response, or None to hang up."""
        self.faults.append((method, path_pattern, fault))

    def answer(self, method, path_pattern, response):
        """The next matching request gets `response`, and never reaches the host."""
        self.once(method, path_pattern, lambda forward: response)

    def lose_reply(self, method, path_pattern):
        """The next matching request that the host carries out looks like a 502 to its sender."""

        def fault(forward):
            response = forward()
            if response.status < 300:
                return html_response(502)
            self.once(method, path_pattern, fault)
            return response

        self.once(method, path_pattern, fault)

    def _relay(self, request):
        self.requests.append((request.method, request.path))
        if self.down:
            return html_response(503)
        fault = self._take_fault(request)
        return fault(lambda: self._forward(request)) if fault else self._forward(request)

    def _take_fault(self, request):
        with self._lock:
            for index, (method, pattern, fault) in enumerate(self.faults):
                if method == request.method and re.search(pattern, request.path):
                    del self.faults[index]
                    return fault
        return None

    def _forward(self, request):
        with closing(HTTPConnection(self.upstream.removeprefix("http://"), timeout=60)) as upstream:
            upstream.request(request.method, request.target, request.body, _end_to_end(request.headers))
            reply = upstream.getresponse()
            return Response(reply.status, reply.read(), _end_to_end(reply.headers))


def _end_to_end(headers):
    return {name: value for name, value in headers.items() if name.lower() not in HOP_HEADERS}
