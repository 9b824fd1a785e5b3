"""Hear when templates and scenes are reloaded, which HA keeps no record of."""

import asyncio
import contextlib
import math
import time

from handrail_addon.addon import Addon
from handrail_engine.changes.in_effect import DOMAINS, Reloads
from handrail_engine.errors import HandrailError
from handrail_engine.util.json import Json
from handrail_engine.util.times import epoch

from .notifying import RETRY_SECONDS


async def watch_reloads(addon: Addon) -> None:
    """Keep the add-on's `Reloads` until it stops."""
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
        elif message.get("type") == "event":
            event = message["event"]["variables"]["trigger"]["event"]
            reloads.latest[event["data"]["domain"]] = epoch(event["time_fired"])

    while True:
        with contextlib.suppress(HandrailError):
            await addon.link.start({"type": "subscribe_trigger", "trigger": triggers}, heard)
            await addon.link.until_closed()
        await asyncio.sleep(RETRY_SECONDS)
