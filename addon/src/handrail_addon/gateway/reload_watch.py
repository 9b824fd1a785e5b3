"""Hear when templates and scenes are reloaded, which HA keeps no record of."""

import asyncio
import contextlib

from handrail_addon.addon import Addon
from handrail_engine.changes.in_effect import DOMAINS, ReloadTimes
from handrail_engine.errors import HandrailError
from handrail_engine.util.json import Json
from handrail_engine.util.times import epoch

from .notifying import RETRY_SECONDS


async def watch_reloads(addon: Addon) -> None:
    """Keep the add-on's `ReloadTimes` until it stops."""
    times = addon.services[ReloadTimes] = ReloadTimes()
    triggers = []
    for domain in DOMAINS:
        call = {"domain": domain, "service": "reload"}
        triggers.append({"trigger": "event", "event_type": "call_service", "event_data": call})

    def heard(message: Json | HandrailError) -> None:
        if isinstance(message, HandrailError):  # a later reload may go unheard
            times.clear()
        elif message.get("type") == "event":
            event = message["event"]["variables"]["trigger"]["event"]
            times[event["data"]["domain"]] = epoch(event["time_fired"])

    while True:
        with contextlib.suppress(HandrailError):
            await addon.link.start({"type": "subscribe_trigger", "trigger": triggers}, heard)
            await addon.link.until_closed()
        await asyncio.sleep(RETRY_SECONDS)
