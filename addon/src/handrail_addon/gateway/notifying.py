"""Announce requests with a notify action. Home Assistant's phone app can also answer them."""

import asyncio
import hmac
import logging
import re

from handrail_engine.errors import HandrailError
from handrail_engine.ha.api import HA
from handrail_engine.protocol.gateway import PHONE_ACTIONS
from handrail_engine.protocol.reports import RequestStatus
from handrail_engine.util.json import Json

from . import wording
from .gateway import Gateway
from .ha_users import admins

_LOGGER = logging.getLogger(__name__)
RETRY_SECONDS = 3
# What a phone shows of an expanded notification without cutting it off.
ROOM = 240
MOST_LINES = 5
_TAPS = {"type": "subscribe_events", "event_type": "mobile_app_notification_action"}
_BUTTON = re.compile(r"handrail:(allow|deny):([0-9a-f]+):([0-9a-f:]+)")
# Android draws HTML, with which a text could hide a part of itself.
_MARKUP = re.compile(r"[<&*`\[]")
_PROBLEM = "Notify action"


class Notifier:
    """It follows the option `gateway.notify`, which the panel can change while it runs."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._addon = gateway.addon
        self._store = gateway.store
        # An agent can hear a notification go by. With a button's name it could put that button
        # under words of its own, so a part of each name is a secret, and masked.
        known = self._addon.home(self._addon.own_caller()).known_secrets
        self._key = known.own_secret("phone buttons")
        self._is_listening = False
        self._announced: set[str] = set()
        self._answered: set[str] = set()
        # So that a request's ending never overtakes its announcement.
        self._in_turn = asyncio.Lock()

    @property
    def _action(self) -> str:
        return str(self._addon.settings.options["gateway"].get("notify") or "").strip().lower()

    def start(self) -> None:
        """Announce and listen until the add-on stops."""
        self._gateway.approvals.listeners.append(self._changed)
        self._listen_if_needed()

    def _listen_if_needed(self) -> None:
        if self._action.startswith(PHONE_ACTIONS) and not self._is_listening:
            self._is_listening = True
            self._gateway.spawn(self._listen())

    def _changed(self, request_id: str, status: RequestStatus) -> None:
        row = self._store.request(request_id, "*")
        if row["verdict"] != "ask" or not self._action:
            return
        self._listen_if_needed()
        is_phone = self._action.startswith(PHONE_ACTIONS)
        if status == RequestStatus.PENDING and is_phone:
            self._send(row, self._question(row))
        elif status == RequestStatus.PENDING and request_id not in self._announced:
            self._announced.add(request_id)
            self._send(row, None)
        elif row["ended"] and is_phone and request_id in self._answered:
            self._send(row, _news(row, wording.standing(row)))
        elif row["ended"] and is_phone:
            self._send(row, {"message": "clear_notification", "data": {}})
        if row["ended"]:
            self._announced.discard(request_id)
            self._answered.discard(request_id)

    def _question(self, row: Json) -> Json:
        if row["view"].get("outdated"):
            return _news(row, wording.standing(row))
        whole = _whole_text(row["view"])
        if whole is None:
            return _news(row, "Tap to read all of it and decide.")
        buttons = []
        for word in ("Allow", "Deny"):
            name = f"handrail:{word.lower()}:{row['id']}:{self._proof(row)}"
            buttons.append({"action": name, "title": word, "authenticationRequired": True})
        return {"title": f"{row['agent']} asks", "message": whole, "data": {"actions": buttons}}

    def _proof(self, row: Json) -> str:
        return f"{row['nonce']}:{self._key}"

    def _send(self, row: Json, for_phone: Json | None) -> None:
        self._gateway.spawn(self._deliver(self._action, row, for_phone))

    async def _deliver(self, action: str, row: Json, for_phone: Json | None) -> None:
        async with self._in_turn:
            try:
                fields = _addressed(row, for_phone, await self._link_to(row["id"]))
                await asyncio.to_thread(HA(self._addon.link).service, action, fields)
            except HandrailError as error:
                self._gateway.problems[_PROBLEM] = error.message
                _LOGGER.warning("Cannot notify with %s: %s", action, error.message)
            else:
                self._gateway.problems.pop(_PROBLEM, None)

    async def _link_to(self, request_id: str) -> str:
        """The request's card. There is no panel without Supervisor."""
        if self._addon.supervisor is None:
            return ""
        slug = (await self._addon.supervisor.call("GET", "/addons/self/info"))["slug"]
        return f"/app/{slug}/request/{request_id}"

    async def _listen(self) -> None:
        link = self._addon.link
        while True:
            try:
                await link.start(_TAPS, self._heard)
                await link.until_closed()
            except HandrailError as error:
                _LOGGER.debug("Cannot listen to phones yet: %s", error.message)
            await asyncio.sleep(RETRY_SECONDS)

    def _heard(self, message: Json | HandrailError) -> None:
        if isinstance(message, dict) and message.get("type") == "event":
            self._gateway.spawn(self._tapped(message["event"]))

    async def _tapped(self, event: Json) -> None:
        button = _BUTTON.fullmatch(str(event["data"].get("action")).lower())
        # A script can fire this event too, even in an administrator's name, but only as LOCAL.
        if button is None or event["origin"] != "REMOTE":
            return
        word, request_id, proof = button.groups()
        row = self._store.request(request_id, "*")
        if not row or not hmac.compare_digest(self._proof(row), proof):
            return
        if not self._action.startswith(PHONE_ACTIONS):
            return
        names = {user["id"]: user["name"] for user in await admins(self._gateway)}
        user_id = event["context"]["user_id"]
        if user_id not in names:
            _LOGGER.warning("A phone that is no administrator's answered request %s", request_id)
            self._send(row, _news(row, "Only an administrator can decide this."))
        elif word == "deny" or _whole_text(row["view"]):
            self._decide(request_id, f"{names[user_id]} (phone)", allow=word == "allow")

    def _decide(self, request_id: str, approver: str, *, allow: bool) -> None:
        self._answered.add(request_id)
        try:
            self._gateway.approvals.decide(request_id, approver, allow=allow)
        except HandrailError:
            row = self._store.request(request_id, "*")
            if row["ended"]:
                self._answered.discard(request_id)
                self._send(row, _news(row, wording.standing(row)))


def _whole_text(view: Json) -> str | None:
    """All of a request, if a notification can show that."""
    if not view.get("says_all"):
        return None
    lines = [view["summary"], *view["risks"]]
    lines += [f"Also: {effect}" for effect in view["effects"]]
    lines += view["remarks"]
    text = "\n".join(map(wording.line, lines))
    if len(lines) > MOST_LINES or len(text) > ROOM or _MARKUP.search(text):
        return None
    return wording.isolated(text)


def _news(row: Json, words: str) -> Json:
    """A notification without buttons."""
    summary = wording.line(row["view"].get("summary", row["title"]), ROOM // 2)
    message = wording.isolated(_MARKUP.sub(" ", f"{summary}\n{words}"))
    title = f"{row['agent']} asked" if row["ended"] else f"{row['agent']} asks"
    return {"title": title, "message": message, "data": {}}


def _addressed(row: Json, for_phone: Json | None, link: str) -> Json:
    """A notify action's fields, with the link to the request."""
    opening = {"url": link, "clickAction": link} if link else {}
    if for_phone:
        tag = {"tag": f"handrail-{row['id']}"}
        return for_phone | {"data": for_phone["data"] | opening | tag}
    # Other notifiers take markup of many kinds, so theirs holds nothing that an agent wrote.
    fields: Json = {
        "title": "Handrail",
        "message": f"{row['agent']} asks for approval ({row['id']}).",
    }
    if link:
        fields["message"] += f" Open {link}"
        fields["data"] = opening
    return fields
