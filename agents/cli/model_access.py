"""How a run reaches its model: through Forge's gateway with a stand-in for the credential, or else directly."""

import os
import re
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Generic

from agents.interface import Ending, Outcome, Reply, Request
from agents.network.gateway import Gateway
from agents.network.server import serving
from agents.network.upstream import Upstream
from agents.output import one_line
from agents.sandbox import SandboxError, needing_network
from agents.sandbox.environment import exempting_loopback

TURN_OFF = "FORGE_GATEWAY=off gives the agent the credential itself."
KEY_REFUSED = re.compile(r"(?i)\b401\b|api.key")  # as a command says that has sent its stand-in elsewhere
PASSED_THROUGH = (Ending.LOGIN, Ending.OVERLOADED)  # endings that a fault of the gateway would look like


class ModelAccess(Generic[Reply]):
    """Make it with `model_access`. Without a call of `open_gateway`, it changes nothing."""

    def __init__(self, request: Request[Reply], opened: ExitStack) -> None:
        self._request, self._sandbox, self._opened = request, request.sandbox, opened
        self._gateway: Gateway | None = None
        self._reported = (0, 0)
        self.variables: dict[str, str] = {}  # to add to the agent's environment

    def open_gateway(self, base_url: str, endpoints: str) -> tuple[str, Callable[[Callable[[], str]], str]]:
        """Returns the URL that takes the place of `base_url`, and a function that makes a stand-in."""
        env = {**os.environ, **self._sandbox.env}
        try:
            self._gateway = gateway = Gateway(base_url, endpoints, Upstream(env))
            listener = self._listen()
        except (OSError, ValueError) as error:
            raise SandboxError(f"Forge's gateway to {base_url} cannot start: {error}. {TURN_OFF}") from error
        self._opened.enter_context(serving({listener: gateway.handle}))
        self.variables = exempting_loopback(env)
        return f"http://127.0.0.1:{listener.getsockname()[1]}{gateway.path}", gateway.stand_in

    def was_refused(self) -> bool:
        """Whether the API has answered 401."""
        return bool(self._gateway and self._gateway.was_refused)

    def allow(self, *urls: str) -> None:
        """Lets a restricted run reach these directly."""
        if self._sandbox.network:
            with needing_network(self._sandbox):
                self._opened.enter_context(self._sandbox.network.also_allowing(urls))

    def should_stop(self) -> bool:
        """The request's, which also reports the tokens so far. They are then known even if the worker is killed."""
        if self._gateway and (totals := self._gateway.tokens.totals()) != self._reported:
            self._reported = totals
            self._request.on_tokens(*totals)
        return self._request.should_stop()

    def completed(self, outcome: Outcome[Reply]) -> Outcome[Reply]:
        """With what the gateway saw. It also sees the calls that the agent's shell made, and a killed run's."""
        if not (gateway := self._gateway):
            return outcome
        read, written = map(max, gateway.tokens.totals(), (outcome.input_tokens, outcome.output_tokens))
        detail = outcome.detail
        if gateway.fault and not outcome.reply:
            detail = f"{detail} Forge's gateway failed: {one_line(gateway.fault)}. {TURN_OFF}"
        elif outcome.ending in PASSED_THROUGH or (not read and KEY_REFUSED.search(detail)):
            detail = f"{detail} If the agent works outside Forge, try without the gateway: {TURN_OFF}"
        return replace(outcome, input_tokens=read, output_tokens=written, detail=detail)

    def _listen(self) -> socket.socket:
        if not self._sandbox.network:
            return socket.create_server(("127.0.0.1", 0))
        with needing_network(self._sandbox):
            return self._sandbox.network.listen()


@contextmanager
def model_access(request: Request[Reply]) -> Iterator[ModelAccess[Reply]]:
    """A stand-in is worthless after the block."""
    with ExitStack() as opened:
        yield ModelAccess(request, opened)


def stand_ins(
    env: Mapping[str, str], names: tuple[str, ...], stand_in: Callable[[Callable[[], str]], str]
) -> dict[str, str]:
    """For those of the variables that are set."""
    return {name: stand_in(env[name].strip) for name in names if env.get(name)}
