"""The references in plain data: a key says what its value names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from handrail_engine.util.caches import when_idle
from handrail_engine.util.syntax import ACTION_KEYS, called_action
from handrail_engine.util.templates import is_template

from .mention import ENTITY_ID, Kind, Mention, listed

Path = tuple[Any, ...]
Role = Literal["entity", "action", "device", "area", "floor", "label", "text", "maybe"]

_ENTITY_KEY = re.compile(
    r"(?:\w+_)?(?:entity|entities|entity_ids?)|device_trackers|camera_image|scene|zone"
    r"|stat_(?:energy_from|energy_to|consumption|cost|compensation|rate\w*|soc)|entity_energy_price"
)
_ACTION_KEYS = frozenset({*ACTION_KEYS, "perform_action"})
_REGISTRY_KEYS: dict[object, Role] = {
    "device_id": "device",
    "area_id": "area",
    "floor_id": "floor",
    "label_id": "label",
}
_REGISTRY_ROLES = frozenset(_REGISTRY_KEYS.values())
# Never rendered, so not even Jinja in them refers to anything.
_COMMENT_KEYS = frozenset({"alias", "description", "note", "example", "metadata", "selector"})
_TEXT_KEYS = frozenset(
    {"trigger", "condition", "platform", "type", "id", "unique_id", "default_entity_id", "name"}
    | {"title", "message", "friendly_name", "event", "event_type", "logger", "path", "filename"}
    | {"url", "host", "icon", "webhook_id", "topic", "state_topic", "command_topic", "attribute"}
    | {"tag", "notification_id", "username", "command", "package", "package_name", "app_id"}
)
# Under these, `action` and `device_id` are somebody's own words, not Home Assistant's.
_PAYLOAD_KEYS = frozenset(
    {"data", "data_template", "service_data", "event_data", "variables", "input", "attributes"}
)
_KEYED_BY_ENTITY = frozenset({"entities", "customize", "entity_config"})
_CREATORS = {
    "scene.create": ("scene", "scene_id"),
    "group.set": ("group", "object_id"),
    "device_tracker.see": ("device_tracker", "dev_id"),
}
# The keys of this action's data are the names of loggers.
_LOG_LEVELS = ("logger.set_level", "data")
_REGISTRY_ID = re.compile(r"[0-9a-f]{32}")
_JAVASCRIPT = re.compile(r"\[\[\[|\$\{|\bstates\[")
# Not the start of an id that is being put together or searched for.
_QUOTED = re.compile(
    r"""(?:(?<=['"`])(?<!With\(.)(?<!includes\(.)|(?<=\bstates\.))"""
    rf"""({ENTITY_ID.pattern})(?=['"`](?!\s*[+~])|\.\w)"""
)


class Found(NamedTuple):
    """A mention in the string at `path`, or in the last key of that path."""

    path: Path
    text: str
    mention: Mention
    is_key: bool = False
    # Under a step with `enabled: false`.
    disabled: bool = False


def scan(value: Any, path: Path = ()) -> list[Found]:
    """Every mention in plain data."""
    found: list[Found] = []
    _walk(value, path, "maybe", found, payload=False, disabled=False)
    return found


def in_text(text: str, role: Role = "maybe") -> tuple[Mention, ...]:
    """The mentions in one string whose key gives it this role."""
    if is_template(text):
        return _in_jinja(text, role)
    if role in _REGISTRY_ROLES:
        plain = text not in ("", "none", "all") and "[[" not in text
        kind: Kind = role  # type: ignore[assignment]
        return _whole(kind, text) if plain else ()
    if "." not in text:
        is_registry_id = role == "entity" and _REGISTRY_ID.fullmatch(text)
        return _whole("entry", text) if is_registry_id else ()
    if _JAVASCRIPT.search(text):
        return tuple(_quoted(text))
    return _in_plain_text(text, role)


def _whole(kind: Kind, text: str) -> tuple[Mention, ...]:
    return (Mention(kind, text, 0, len(text)),)


def _in_jinja(text: str, role: Role) -> tuple[Mention, ...]:
    from .jinja import in_template

    parsed = in_template(text, role if role in ("entity", "action") else None)
    if parsed is None:
        return tuple(_quoted(text))
    return parsed


def _in_plain_text(text: str, role: Role) -> tuple[Mention, ...]:
    if role == "text":
        return ()
    kind: Kind = "action" if role == "action" else "entity"
    return tuple(listed(text, 0, kind, sure=role != "maybe"))


def _quoted(text: str) -> Iterator[Mention]:
    """Cards hold JavaScript, and Jinja can be broken: there only quoted ids can be made out."""
    for match in _QUOTED.finditer(text):
        for mention in listed(match[1], match.start(), sure=False):
            yield mention._replace(form="javascript")


@lru_cache(maxsize=4096)
def _role(key: object, *, payload: bool) -> Role:
    if key in _ACTION_KEYS:
        return "maybe" if payload else "action"
    if key in _TEXT_KEYS:
        return "text"
    if key in _REGISTRY_KEYS and not payload:
        return _REGISTRY_KEYS[key]
    if key in ("scene", "zone") and payload:
        return "maybe"
    if isinstance(key, str) and _ENTITY_KEY.fullmatch(key):
        return "entity"
    return "maybe"


def _walk(
    value: Any, path: Path, role: Role, found: list[Found], *, payload: bool, disabled: bool
) -> None:
    if isinstance(value, str):
        if role in _REGISTRY_ROLES and not _names_registry(path, value):
            role = "text"
        if mentions := in_text(value, role):
            found += [Found(path, value, mention, disabled=disabled) for mention in mentions]
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _walk(item, (*path, index), role, found, payload=payload, disabled=disabled)
    elif isinstance(value, dict):
        disabled = disabled or (value.get("enabled") is False and not payload)
        call = called_action(value)
        found += _made(call, value, path)
        for key, item in value.items():
            if (key in _COMMENT_KEYS and not payload) or (call, key) == _LOG_LEVELS:
                continue
            here = (*path, key)
            if isinstance(key, str) and "." in key:
                sure = bool(path) and path[-1] in _KEYED_BY_ENTITY
                found += (
                    Found(here, key, mention, is_key=True, disabled=disabled)
                    for mention in listed(key, sure=sure)
                )
            # A blueprint's input can be a whole list of actions.
            steps = isinstance(item, list) and bool(path) and path[-1] == "input"
            inner = (payload or key in _PAYLOAD_KEYS) and not steps
            _walk(item, here, _role(key, payload=payload), found, payload=inner, disabled=disabled)


def _names_registry(path: Path, value: str) -> bool:
    """Integrations use `device_id` for ids of their own."""
    return "target" in path[-3:] or bool(_REGISTRY_ID.fullmatch(value))


def _made(call: Any, step: dict[Any, Any], path: Path) -> Iterator[Found]:
    if isinstance(call, str) and call in _CREATORS and isinstance(step.get("data"), dict):
        domain, field = _CREATORS[call]
        if isinstance(name := step["data"].get(field), str):
            mention = Mention("made", f"{domain}.{name}", 0, len(name))
            yield Found((*path, "data", field), name, mention)


when_idle(_role.cache_clear)
