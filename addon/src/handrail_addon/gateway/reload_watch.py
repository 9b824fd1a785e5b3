"""Hear when templates and scenes are reloaded, which HA keeps no record of."""

import asyncio
import contextlib
import math
import time

from handrail_engine.changes.in_effect import DOMAINS, Reloads, is_in_effect
from handrail_engine.errors import HandrailError
from handrail_engine.home import Home
from handrail_engine.util.json import Json
from handrail_engine.util.times import epoch

from .gateway import Gateway
from .notifying import RETRY_SECONDS

# A reload has no known end, so it is looked at after each of these pauses, in seconds.
_PAUSES = (2, 10, 60)


async def watch_reloads(gateway: Gateway) -> None:
    """Keep the add-on's `Reloads` until it stops."""
    addon = gateway.addon
    reloads = addon.services[Reloads] = Reloads()
    triggers = []
    for domain in DOMAINS:
        call = {"domain": domain, "service": "reload"}
        triggers.append({"trigger": "event", "event_type": "call_service", "event_data": call})

    def heard(message: Json | HandrailError) -> None:
        if isinstance(message, HandrailError):
            reloads.listening_since = math.inf
        elif message.get("success"):
            reloads.listening_since = time.time()
            gateway.spawn(_note_what_is_loaded(gateway))
        elif message.get("type") == "event":
            event = message["event"]["variables"]["trigger"]["event"]
            reloads.latest[event["data"]["domain"]] = epoch(event["time_fired"])
            gateway.spawn(_note_what_is_loaded(gateway))

    while True:
        with contextlib.suppress(HandrailError):
            await addon.link.start({"type": "subscribe_trigger", "trigger": triggers}, heard)
            await addon.link.until_closed()
        await asyncio.sleep(RETRY_SECONDS)


async def _note_what_is_loaded(gateway: Gateway) -> None:
    """Once that is noted, an edit of something else in the same files makes no agent wait."""
    addon = gateway.addon
    for pause in _PAUSES:
        await asyncio.sleep(pause)
        with contextlib.suppress(HandrailError):
            if not gateway.agents.names() or await addon.run(addon.own_caller(), _is_all_loaded):
                return


def _is_all_loaded(home: Home) -> bool:
    loaded = [is_in_effect(home, domain) for domain in DOMAINS]
    return all(loaded)
