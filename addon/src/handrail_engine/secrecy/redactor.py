"""What a model never sees: secrets by value and by key, webhook ids and access tokens."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from handrail_engine.ha.entities import is_entity_id
from handrail_engine.util.caches import when_idle
from handrail_engine.util.masking import MASK, Masker, can_hide, is_secret_key, leaves, mask_urls
from handrail_engine.util.templates import is_template

_MORE_KEYS = re.compile(
    r"(?i:(?:^|_)(?:webhook(?:_id|_url)?|cloudhook_url|passcode|pwd|cookie|(?:user|bind)_?key"
    r"|(?:user|alarm|arm|disarm|door|lock|pin|access|master|security)_?code))$"
    r"|[a-z](?:Password|Secret|Token)$"
)
_TOKENS = re.compile(
    r"[0-9a-f]{64,}"  # camera tokens and generated webhook ids
    r"|(?<![\w-])eyJ[\w-]{8,}+\.[\w-]++\.[\w-]++"  # JWTs
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
)
# Each keeps its first group and hides the rest.
_LABELLED = re.compile(
    r"(/api/webhook/|/with/key/|hooks\.nabu\.casa/)[\w.~%=-]+"
    r"|(/api/webhooks/|hooks\.slack\.com/services/)[\w/-]+"
    r"|(/bot)\d+:[\w-]+"  # Telegram's, also where a log has only the path
    r"""|(\bkey: ["']?)[A-Za-z0-9+/]{43}="""  # ESPHome's encryption key
    r"|((?i:[?&](?:[\w-]{0,40}(?:key|token|secret|password|signature)|appid|auth|pass|pwd|sig))=)"
    r"""[^&\s"'{}<]+"""
)
# A credential in a command line or a form. Its first group is kept.
_ARGUMENT = re.compile(
    r"((?i:password|passwd|secret|token|api[_-]?key)="
    r"|\s--(?:[a-z]{1,20}-)?(?:password|passwd|pass|pw|secret|token|api-key)[ \t]++"
    r"|\bsshpass -p[ \t]*+|\bmosquitto_[ps]ub\b[^\n]{0,300}?\s-P[ \t]++"
    r"""|\s(?:-u|--user)[ =](?:\\?"|'{1,2})?[\w.@-]{1,64}:)"""
    r"(?![\w.]++\()"  # a call in Jinja
    r"""(?:\\?"[^\s"~+,{}<\]][^"\n]{0,255}+"|('{1,2})[^\s'~+,{}<\]][^'\n]{0,255}+\2"""
    r"""|[^&\s"'{}<=\\][^&\s"'{}<\\]*+)"""
)
# In YAML a space follows the colon; in JSON, which may itself stand in a string, none need.
_KEY = re.compile(
    r"(?<![\w-])(?P<name>[\w-]{3,64}+)"
    r"""(?:(?P<quote>\\?["'])[ \t]*+:[ \t]*+|[ \t]*+:[ \t]++)(?:&[\w-]++[ \t]++)?"""
)
_QUOTED = re.compile(
    r""""(?:[^"\\\n]|\\.){1,999}+"|\\"[^"\n]{2,999}+"|'(?:[^'\n]|''(?=\w)){1,999}+'"""
)
_BARE = re.compile(r"""[^\s!*&|>{\["'#](?:(?!\s#|,\s*+\\?["']?[\w-]++\\?["']?:)[^\r\n}])*+""")
_PIN = re.compile(r"""(\\?["']|)\d{3,12}\b\1""")
_BEFORE_A_STRING = " \t\n[{(,=\\\"'"
_STRING_END = {quote: re.compile(rf"""\\?{quote}++(?![^\s,}}\])"'])|\n""") for quote in "\"'"}
_LONGEST_STRING = 999


@lru_cache(maxsize=4096)
def is_hidden_key(key: object, parent: object = None) -> bool:
    """Whether an agent may not see the value of a mapping's key."""
    return is_secret_key(key, parent) or (isinstance(key, str) and bool(_MORE_KEYS.search(key)))


def _mask_pairs(text: str) -> str:
    """Hide the value in `password: x`, as YAML, JSON and Python write it."""
    parts = []
    done = 0
    seen = 0
    for key in _KEY.finditer(text):
        if key.start() >= seen and (value := _hidden_value(text, key)):
            seen = value.end()
            if not is_template(value[0]):
                parts += [text[done : value.start()], MASK]
                done = seen
    return "".join([*parts, text[done:]])


def _hidden_value(text: str, key: re.Match[str]) -> re.Match[str] | None:
    if key["name"] in ("code", "pin"):
        return _PIN.match(text, key.end())
    if not is_hidden_key(key["name"]):
        return None
    end = len(text) if key["quote"] else _end_of_string(text, key)
    if end == key.end():
        return None
    return _QUOTED.match(text, key.end()) or _BARE.match(text, key.end(), end)


def _end_of_string(text: str, key: re.Match[str]) -> int:
    """Where the string ends that a key stands in, as in `-H "Authorization: x" URL`.

    A mask that took the closing quote with it would leave YAML that cannot be written back.
    """
    before = text[max(0, key.start() - _LONGEST_STRING) : key.start()]
    line = "\n" + before.rpartition("\n")[2]
    openings = []
    for quote in _STRING_END:
        place = line.rfind(quote)
        if place >= 0 and line[place - 1] in _BEFORE_A_STRING:
            openings.append(place)
    if not openings:
        return len(text)
    ending = _STRING_END[line[max(openings)]]
    end = ending.search(text, key.end(), key.end() + _LONGEST_STRING)
    return end.start() if end else len(text)


class Redactor(Masker):
    """A masker that also goes by shape and by key, in documents as well as in data."""

    def __init__(
        self,
        secrets: Iterable[Any] = (),
        typed: Iterable[str] = (),
        password_ids: Iterable[str] = (),
    ) -> None:
        values = list(leaves(list(secrets)))
        # A diff or a search shows a value of several lines a line at a time.
        lines = []
        for value in map(str, values):
            if "\n" in value:
                lines += [line.strip() for line in value.splitlines()]
        super().__init__([*values, *lines], typed, password_ids)

    def text(self, text: str) -> str:
        """Mask within one string."""
        text = _TOKENS.sub(MASK, mask_urls(super().text(text)))
        if "/" in text or "=" in text:
            text = _LABELLED.sub(lambda match: match[match.lastindex or 0] + MASK, text)
        if "=" in text or " -" in text:
            text = _ARGUMENT.sub(rf"\1{MASK}", text)
        return _mask_pairs(text) if ":" in text else text

    def _hides_key(self, key: object, parent: object) -> bool:
        return is_hidden_key(key, parent)

    def _cut_short(self, match: re.Match[str]) -> str:  # noqa: ARG002
        """Whether or not it starts a secret, or one could be spelled out letter by letter."""
        return f"{MASK}..."


def credentials(value: Any, parent: object = None) -> Iterator[Any]:
    """The values that config holds in plain text under keys that name a credential."""
    if isinstance(value, list):
        for item in value:
            yield from credentials(item, parent)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not (is_hidden_key(key, parent) and can_hide(item)):
                yield from credentials(item, key)
            # Or a "password" of `lock.unlock` would hide that from a guardian.
            elif not is_template(item) and not is_entity_id(str(item)):
                yield item


when_idle(is_hidden_key.cache_clear)
