"""What the relay is to an agent's client, for a command that runs inside the add-on."""

from typing import Any, NoReturn

from handrail_engine.errors import RefusedError
from handrail_engine.ha.api import Channel
from handrail_engine.util.json import Json

from .gateway import Gateway
from .relay import RELAYED, masked_reply, without_cores_words


class AgentLink:
    """A link to Core that takes only the relay's reads, and masks every reply."""

    def __init__(self, gateway: Gateway, agent: str) -> None:
        self._gateway = gateway
        self._agent = agent
        self._opened: list[Channel] = []

    def open(self, message: Json) -> Channel:
        """Send a read."""
        gateway = self._gateway
        if message["type"] == "unsubscribe_events":
            # The link to Core is shared, and others' subscriptions are not this agent's to end.
            if all(channel.id != message["subscription"] for channel in self._opened):
                raise RefusedError("An agent may end only its own subscriptions")
            return gateway.addon.link.open(message)
        if message["type"] not in RELAYED:
            raise RefusedError(f"An agent may not use {message['type']}")
        gateway.addon.wait(gateway.admit(self._agent, "reads_per_minute"))
        channel = _MaskedChannel(gateway, self._agent, gateway.addon.link.open(message))
        self._opened.append(channel)
        return channel

    def rest(self, method: str, path: str, body: Any) -> NoReturn:  # noqa: ARG002
        """Never."""
        raise RefusedError(
            "An agent cannot use Home Assistant's own API", "Ask an administrator to run it."
        )

    def fetch(self, path: str) -> NoReturn:
        """Never."""
        self.rest("GET", path, None)


class _MaskedChannel:
    def __init__(self, gateway: Gateway, agent: str, channel: Channel) -> None:
        self._gateway = gateway
        self._agent = agent
        self._channel = channel

    @property
    def id(self) -> int:
        return self._channel.id

    def next(self, timeout: float | None) -> Json | None:
        message = self._channel.next(timeout)
        self._gateway.require_access(self._agent)
        return message and masked_reply(self._gateway, without_cores_words(message))

    def close(self) -> None:
        self._channel.close()
