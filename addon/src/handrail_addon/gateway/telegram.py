"""Ask the guardians on Telegram, and keep each message in step with its request."""

import asyncio
import hmac
import logging
from collections.abc import Awaitable, Callable

from handrail_engine.errors import HandrailError
from handrail_engine.protocol.reports import RequestStatus
from handrail_engine.util.json import Json

from . import wording
from .bot import API_URL, POLL_SECONDS, Bot, BotError, ChatMovedError
from .gateway import Gateway

_LOGGER = logging.getLogger(__name__)
# A message holds 4,096 UTF-16 units, and needs room for its heading and its outcome.
ROOM = 3400
MAX_PAUSE = 60
_SUMMARY_LINES = 4


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _is_long(row: Json) -> bool:
    return _units(wording.details(row["view"])) > ROOM


def _button(word: str, row: Json) -> Json:
    return {"text": word, "callback_data": f"{word.lower()} {row['id']} {row['nonce']}"}


def _message(row: Json) -> Json:
    """No parse mode, so nothing is markup; in a code block, nothing becomes a link either."""
    head = f"{row['agent']} asks (request {row['id']}):\n"
    is_long = _is_long(row)
    body = wording.details(row["view"], most=_SUMMARY_LINES if is_long else None)
    body = body.encode("utf-16-le")[: 2 * ROOM].decode("utf-16-le", "ignore").strip() or "-"
    blocks = [{"type": "pre", "offset": _units(head), "length": _units(body)}]
    text = head + body
    if is_long:
        text += "\nAll of it is in the attached file."
    keyboard = []
    is_pending = row["status"] == RequestStatus.PENDING
    is_outdated = row["view"].get("outdated")
    if is_pending:
        words = ["Deny"] if is_outdated else ["Allow", "Deny"]
        keyboard.append([_button(word, row) for word in words])
    if is_outdated or not is_pending:
        standing = wording.standing(row)
        blocks.append({"type": "code", "offset": _units(text) + 2, "length": _units(standing)})
        text += f"\n\n{standing}"
    return {
        "text": text,
        "entities": blocks,
        "link_preview_options": {"is_disabled": True},
        "reply_markup": {"inline_keyboard": keyboard},
    }


class Telegram:
    """What has been sent is stored with each request, so a restart carries on from there."""

    def __init__(self, gateway: Gateway, options: Json) -> None:
        self._gateway = gateway
        self._store = gateway.store
        token = str(options["token"]).strip()
        self._bot = Bot(gateway.addon.session, options.get("api_url") or API_URL, token)
        self._users = [int(user) for user in options.get("users") or ()]
        self._chats = self._users
        if options.get("chat"):
            self._chats = [self._present_id(int(options["chat"]))]
        self._due = asyncio.Event()
        self._offset = 0

    def start(self) -> None:
        """Poll and send until the add-on stops."""
        gateway = self._gateway
        if not self._users:
            self._complain("setting", "no user ids are listed, so nobody could answer")
            return
        gateway.approvals.listeners.append(lambda *_: self._due.set())
        gateway.spawn(self._keep("polling", self._poll))
        gateway.spawn(self._keep("sending", self._send_due))

    def _present_id(self, chat: int) -> int:
        """A group's id, or the one that it has moved to since the options were set."""
        moved = self._store.run("SELECT value FROM settings WHERE name = ?", f"chat {chat}")
        return int(moved[0]["value"]) if moved else chat

    def _follow(self, chat: int, new_chat: int) -> None:
        """Write to the supergroup from now on, and ask again there what is still waiting."""
        _LOGGER.info("Telegram chat %d has become the supergroup %d", chat, new_chat)
        self._store.run("REPLACE INTO settings VALUES (?, ?)", f"chat {chat}", str(new_chat))
        self._store.run("UPDATE requests SET told = NULL WHERE status = 'pending'")
        moved = {chat: new_chat}
        self._chats = [moved.get(known, known) for known in self._chats]

    async def _keep(self, name: str, step: Callable[[], Awaitable[None]]) -> None:
        pause = 1
        while True:
            try:
                await step()
            except (BotError, HandrailError, KeyError, TypeError, ValueError) as error:
                self._complain(name, str(error))
                await asyncio.sleep(pause)
                pause = min(MAX_PAUSE, pause * 2)
            else:
                pause = 1
                self._gateway.problems.pop(f"Telegram {name}", None)

    def _complain(self, name: str, problem: str) -> None:
        if self._gateway.problems.get(f"Telegram {name}") != problem:
            _LOGGER.warning("Telegram %s: %s", name, problem)
        self._gateway.problems[f"Telegram {name}"] = problem

    async def _poll(self) -> None:
        updates = await self._bot.call(
            "getUpdates",
            offset=self._offset,
            timeout=POLL_SECONDS,
            allowed_updates=["callback_query"],
        )
        # All before it are confirmed now, and after a quiet week ids start anew at random.
        self._offset = 0
        for update in updates:
            self._offset = update["update_id"] + 1
            if tap := update.get("callback_query"):
                self._gateway.spawn(self._acknowledge(tap["id"], self._tapped(tap)))

    def _tapped(self, tap: Json) -> str:
        user = tap["from"]
        if user["id"] not in self._users:
            _LOGGER.warning("Telegram user %d is not listed; their tap was ignored", user["id"])
            return f"You may not decide this. Your user id is {user['id']}."
        word, request_id, nonce = [*str(tap.get("data")).split(" "), "", ""][:3]
        known = self._store.request(request_id, "nonce").get("nonce")
        if not known or not hmac.compare_digest(known.encode(), nonce.encode()):
            return "This request is no longer known."
        approver = f"{user.get('first_name', '')} (Telegram {user['id']})".strip()
        try:
            self._gateway.approvals.decide(request_id, approver, allow=word == "allow")
        except HandrailError as error:
            return error.message[:200]
        return "Allowed." if word == "allow" else "Denied."

    async def _acknowledge(self, tap: str, text: str) -> None:
        try:
            await self._bot.call("answerCallbackQuery", callback_query_id=tap, text=text)
        except BotError as error:  # too late for a tap made while the add-on was away
            _LOGGER.debug("Telegram: %s", error)

    async def _send_due(self) -> None:
        self._due.clear()
        due = self._store.requests(
            "told IS NOT status AND (status = 'pending' OR messages IS NOT NULL)"
            " ORDER BY status = 'pending', number LIMIT 1",
            columns="id",
        )
        if not due:
            self._gateway.problems.pop("Telegram sending", None)
            await self._due.wait()
            return
        await self._bot.ready(self._chats[0])
        row = self._store.request(due[0]["id"], "*")
        sent = row["messages"] or {}
        for chat in self._chats:
            try:
                await self._show(row, chat, sent)
            except ChatMovedError as moved:
                self._follow(chat, moved.new_chat)
                return
            except BotError as error:
                if not error.lasting:
                    raise
                # An edit may fail as one that was made already.
                if row["status"] == RequestStatus.PENDING and str(chat) not in sent:
                    self._complain(f"chat {chat}", str(error))
        # It may have gone out of date meanwhile, and is then still due.
        if self._store.request(row["id"], "view").get("view") == row["view"]:
            self._store.update(row["id"], told=row["status"])

    async def _show(self, row: Json, chat: int, sent: Json) -> None:
        fields: Json = _message(row) | {"chat_id": chat}
        if str(chat) in sent:
            await self._bot.call("editMessageText", message_id=sent[str(chat)], **fields)
        elif row["status"] == RequestStatus.PENDING:
            if _is_long(row):  # first, so that there are never buttons without the whole diff
                whole = (f"request-{row['id']}.txt", wording.details(row["view"]).encode() + b"\n")
                file = await self._bot.call("sendDocument", whole, chat_id=chat)
                fields["reply_parameters"] = {"message_id": file["message_id"]}
            sent[str(chat)] = (await self._bot.call("sendMessage", **fields))["message_id"]
            self._store.update(row["id"], messages=sent)
            self._gateway.problems.pop(f"Telegram chat {chat}", None)
