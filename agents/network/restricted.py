"""The restricted network of one checkout, which its services share with its agent or its gates."""

import socket
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

from agents.network.closed_ports import ClosedPorts
from agents.network.namespace import Namespace
from agents.network.proxy import Call, Proxy
from agents.network.rules import Destination, Rule, index_rules, rules_for
from agents.network.server import Handler, serving
from agents.network.upstream import Upstream

ANY_PORT = Destination("127.0.0.1", 0)
OWN_LOCALHOST = "localhost,127.0.0.1,127.0.0.2,127.0.0.0/8,0.0.0.0,::1"
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
TOOLS_PROXY_VARIABLES = ("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")


class RestrictedNetwork:
    """It is made when the first command needs it, which raises `NetworkError` if it cannot be. Close it afterwards."""

    def __init__(self, allowed: Iterable[str], env: Mapping[str, str], *, learns: bool = False) -> None:
        """`env` may name package indexes, and the owner's own proxy and CAs."""
        self._proxy = Proxy([*map(Rule.parse, allowed), *index_rules(env)], Upstream(env), learns=learns)
        self._opened = ExitStack()
        self._closed_ports: ClosedPorts | None = None

    def close(self) -> None:
        self._opened.close()

    @property
    def entrance(self) -> list[str]:
        return self._namespace.entrance

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """What points programs at the proxy, on top of `env`."""
        host, port = self._namespace.listeners[-1].getsockname()
        java = [f"-D{kind}.proxyHost={host} -D{kind}.proxyPort={port}" for kind in ("http", "https")]
        java.append("-Daether.connector.http.useSystemProperties=true")  # Maven 3.9 ignores them otherwise
        return {
            **dict.fromkeys((*PROXY_VARIABLES, *TOOLS_PROXY_VARIABLES), f"http://{host}:{port}"),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), OWN_LOCALHOST),
            **{name: " ".join([env.get(name, ""), *java]).strip() for name in ("MAVEN_OPTS", "GRADLE_OPTS")},
            "NODE_USE_ENV_PROXY": "1",
        }

    def listen(self) -> socket.socket:
        """On a free port of its localhost."""
        return self._namespace.listen([ANY_PORT])[0]

    @contextmanager
    def also_allowing(self, urls: Iterable[str]) -> Iterator[None]:
        namespace, usual = self._namespace, self._proxy.rules
        more = list(rules_for(urls))
        ports = {inside: outside for inside, outside in _forwards(more).items() if inside not in _forwards(usual)}
        with serving(self._forwarders(namespace.listen(list(ports)) if ports else [], ports)):
            self._proxy.rules = [*usual, *more]
            try:
                yield
            finally:
                self._proxy.rules = usual

    def refused(self) -> dict[Call, int]:
        """So far, each with how often it was made."""
        missed = self._closed_ports.missed() if self._closed_ports else {}
        return Counter(self._proxy.refused.copy()) + Counter({Call(port): calls for port, calls in missed.items()})

    def dead_ends(self) -> list[Destination]:
        return list(self._proxy.dead_ends)

    @property
    def forwarded(self) -> list[Destination]:
        return list(_forwards(self._proxy.rules))

    def learned(self) -> list[Call]:
        return list(self._proxy.learned)

    @cached_property
    def _namespace(self) -> Namespace:
        ports = _forwards(self._proxy.rules)
        namespace = Namespace([*ports, ANY_PORT])
        self._opened.callback(namespace.close)
        self._closed_ports = ClosedPorts(namespace.raw) if namespace.raw else None
        *forwarded, proxys = namespace.listeners
        readers = {namespace.raw: self._closed_ports.read} if namespace.raw and self._closed_ports else {}
        self._opened.enter_context(serving({proxys: self._proxy.handle, **self._forwarders(forwarded, ports)}, readers))
        return namespace

    def _forwarders(
        self, listeners: Sequence[socket.socket], ports: Mapping[Destination, Destination]
    ) -> dict[socket.socket, Handler]:
        pairs = zip(listeners, ports.values(), strict=True)
        return {listener: partial(self._proxy.forward, outside) for listener, outside in pairs}


def _forwards(rules: Iterable[Rule]) -> dict[Destination, Destination]:
    """Each port to open in the sandbox, with the one of this machine that it leads to."""
    ports = filter(None, (rule.forwarded for rule in rules))
    return {port._replace(host=port.host.replace("localhost", "127.0.0.1")): port for port in ports}
