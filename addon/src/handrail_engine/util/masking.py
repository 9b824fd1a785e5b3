"""Keep secrets out of replies: by key name, by URL shape, and by the values in secrets files."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, Self

from .caches import when_idle
from .json import readable
from .passwords import MASK as MASK  # noqa: PLC0414
from .passwords import hide_password as hide_password  # noqa: PLC0414

# Masking a shorter value would hide ordinary numbers and words, and so give the secret away.
MIN_SECRET_LENGTH = 4

_SECRET_KEY = re.compile(
    r"(?:^|[_\-. ])(?:password|passwd|passphrase|secret|token|psk|authorization|credentials?"
    r"|(?:api|app|access|private|preshared|encryption|secret|auth|network|local)[_\-]?key)$",
    re.IGNORECASE,
)
# Elsewhere `code` is an error code and `pin` a GPIO pin.
_CALL_DATA = frozenset({"data", "service_data", "data_template"})
_CALL_SECRETS = frozenset({"code", "pin", "usercode"})
_URL_SECRET = re.compile(
    r"(?<=://)[^/\s:@]{0,256}:[^/\s]{1,256}(?=@)"
    r"|(?:(?<=[?&]token=)|(?<=[?&]access_token=)|(?<=[?&]authSig=)|(?<=[?&]password=)"
    r"|(?<=[?&]api_key=)|(?<=[?&]apikey=))[^&\s\"']+"
)
_PLAIN_WORD = re.compile(r"[a-z_]{1,15}")
_SHORT_NUMBER = re.compile(r"[0-9]{1,8}")
# A plain word under one of these keys is what something is called, whatever else it may be.
_NAME_KEYS = frozenset(
    {"id", "name", "alias", "area", "area_id", "labels", "domain", "kind", "status", "target"}
    | {"friendly_name", "item_id", "platform", "url_path", "used_by"}
)
# HA's own handles for a run, without which it cannot be looked up.
_HANDLE_KEYS = frozenset({"item_id", "run_id"})
# A number under one of these keys can equal a secret only by chance.
_COUNT_KEYS = frozenset(
    {"line", "count", "total", "points", "min", "max", "step", "media_position", "media_duration"}
    | {"color_temp_kelvin", "min_color_temp_kelvin", "max_color_temp_kelvin"}
)
# These three are seldom needed, so they are not compiled at every start.
# A YAML error says what it found, then where, and may go on to show that line.
_SECRETS_FAULT = (
    r"""(?i)(?<=['"])[^\n]{1,999}(?=['"][^\n'"]{0,200}+\s++in "[^"\n]{0,999}secrets\.yaml", line)"""
)
_SECRETS_LINE = r'(?i)(secrets\.yaml", line \d+, column \d+:\s+)[^\n]+'
_CUT_REPR = r"(?<=(?<!\w)')([^']{4,}?)\.\.\.(?!')"
_SHORT = 100
_REMEMBERED = 50_000


@lru_cache(maxsize=4096)
def is_secret_key(key: object, parent: object = None) -> bool:
    """Whether a mapping's key names a credential."""
    if not isinstance(key, str):
        return False
    return bool(_SECRET_KEY.search(key)) or (key in _CALL_SECRETS and parent in _CALL_DATA)


def mask_urls(text: str) -> str:
    """Hide `user:password@` and token parameters."""
    return _URL_SECRET.sub(MASK, text) if "://" in text or "?" in text else text


def mask_keys(value: Any, parent: object = None) -> Any:
    """Hide what key names and URLs show to be credentials."""
    if isinstance(value, str):
        return mask_urls(value)
    if isinstance(value, dict):
        masked = {}
        for key, item in value.items():
            is_credential = can_hide(item) and is_secret_key(key, parent)
            masked[key] = MASK if is_credential else mask_keys(item, key)
        return masked
    if isinstance(value, list | tuple):
        return [mask_keys(item, parent) for item in value]
    return value


def can_hide(value: object) -> bool:
    """Whether a value could be a credential at all."""
    return isinstance(value, str | int) and not isinstance(value, bool) and value != ""


def leaves(value: Any) -> Iterator[Any]:
    """Every scalar in plain data, keys left out."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of plain data with `change` applied to every scalar, keys left alone."""
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(item, change) for item in value]
    return change(value)


def standalone(secret: str, pattern: str) -> str:
    """A short secret's pattern, kept from matching in `light.kitchen` or in a date."""
    if _PLAIN_WORD.fullmatch(secret):
        return rf"(?<!\w)(?<!\w\.){pattern}(?!\w|\.\w)"
    if _SHORT_NUMBER.fullmatch(secret):
        return rf"(?<![A-Za-z0-9])(?<!\d[-.]){pattern}(?![A-Za-z0-9]|-\d\d-|\.0*[1-9])"
    if len(secret) < 8:
        return rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"
    return pattern


def _spellings(secrets: Iterable[Any]) -> frozenset[str]:
    texts = (str(leaf) for leaf in leaves(list(secrets)) if not isinstance(leaf, bool | None))
    return frozenset(text for text in texts if len(text) >= MIN_SECRET_LENGTH)


def quotations(secret: str) -> set[str]:
    """A secret as it is, and with the escapes that it has when quoted by Python or in JSON."""
    as_ha_writes_it = json.dumps(secret, ensure_ascii=False)
    quoted = (repr(secret), json.dumps(secret), as_ha_writes_it, readable(secret))
    return {secret, *(text[1:-1] for text in quoted)}


class Masker:
    """Hides known secret values wherever they stand, and the values of password entities.

    `typed` are the values that the entities in `password_ids` have had.
    """

    def __init__(
        self,
        secrets: Iterable[Any] = (),
        typed: Iterable[str] = (),
        password_ids: Iterable[str] = (),
    ) -> None:
        self.typed = _spellings(typed)
        self.values = _spellings(secrets) | self.typed
        self.password_ids = frozenset(password_ids)
        self._keeps_words = False
        self._is_stored_text = False
        # What needs no mask. Most rows of a long listing hold nothing else, which is quick to see.
        self._plain: set[object] = set()
        self._plain_keys: set[object] = set()

    def without(self, values: Iterable[str]) -> Self:
        """A masker that lets some of the values through."""
        shown = set(values)
        return type(self)(self.values - shown, self.typed - shown, self.password_ids)

    @cached_property
    def for_engine(self) -> Self:
        """For HA's replies, which the engine must still understand.

        A value that is just a plain word may be a name or a status, and is left to the boundary.
        """
        masker = self.without(())
        masker._keeps_words = True  # noqa: SLF001
        return masker

    @cached_property
    def for_stored_text(self) -> Self:
        """For files and diffs. They hold a `!secret` by name, so a like number there is chance."""
        masker = self.without(filter(_SHORT_NUMBER.fullmatch, self.values - self.typed))
        masker._is_stored_text = True  # noqa: SLF001
        return masker

    @cached_property
    def _pattern(self) -> re.Pattern[str] | None:
        spellings: set[str] = set()
        for value in self.values:
            spellings |= quotations(value)
        ordered = sorted(spellings, key=len, reverse=True)
        patterns = [standalone(spelling, re.escape(spelling)) for spelling in ordered]
        if not patterns:
            return None
        return re.compile("|".join(patterns))

    def text(self, text: str) -> str:
        """Mask within one string."""
        if '.yaml", line' in text:
            text = re.sub(_SECRETS_FAULT, MASK, text)
            text = re.sub(_SECRETS_LINE, rf"\1{MASK}", text)
        if self._pattern is None:
            return text
        text = self._pattern.sub(MASK, text)
        if "..." in text and not self._is_stored_text:
            text = re.sub(_CUT_REPR, self._cut_short, text)
        return text

    def data(self, value: Any, parent: object = None) -> Any:
        """Mask within plain data."""
        if isinstance(value, dict):
            value = hide_password(value, self.password_ids)
            try:
                if self._plain.issuperset(value.values()) and self._plain_keys.issuperset(value):
                    return value
            except TypeError:  # it holds a list or a mapping
                pass
            return {key: self._item(key, item, parent) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item, parent) for item in value]
        if value is None or value in self._plain:
            return value
        masked = self._leaf(value)
        if masked != value:
            return value if self._is_public(parent, value) else masked
        # As a member of a set, 1234.0 would also vouch for 1234.
        if not isinstance(value, float) and len(str(value)) < _SHORT:
            _remember(self._plain, value)
        return value

    def _item(self, key: object, item: Any, parent: object) -> Any:
        if not self._hides_key(key, "data"):
            _remember(self._plain_keys, key)
        elif self._hides_key(key, parent) and can_hide(item):
            return MASK
        return self.data(item, key)

    def _hides_key(self, key: object, parent: object) -> bool:  # noqa: ARG002
        return False

    def _leaf(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        return MASK if str(value) in self.values else value

    def _is_public(self, key: object, value: Any) -> bool:
        """Whether a value that looks like a secret is none in this place."""
        if not isinstance(value, str):
            return key in _COUNT_KEYS
        if _PLAIN_WORD.fullmatch(value) and (self._keeps_words or key in _NAME_KEYS):
            return True
        return self._keeps_words and key in _HANDLE_KEYS

    def _cut_short(self, match: re.Match[str]) -> str:
        """HA cuts a long value off with dots, which leaves the start of a secret."""
        if any(value.startswith(match[1]) for value in self.values):
            return f"{MASK}..."
        return match[0]


def _remember(known: set[object], value: object) -> None:
    if len(known) > _REMEMBERED:
        known.clear()
    known.add(value)


when_idle(is_secret_key.cache_clear)
