"""Whether a call or a state is what a scenario expects."""

from typing import Any

from handrail_engine.util.json import Json, readable
from handrail_engine.util.masking import mask_keys
from handrail_engine.util.syntax import as_list
from handrail_twin.messages import Call

_ID_FIELDS = ("entity_id", "area_id", "device_id", "floor_id", "label_id")
_SHOWN = 120


def is_call(call: Call, wanted: Json) -> bool:
    """Whether a call has the wanted action, and every field that is given."""
    if call["action"] != wanted["action"]:
        return False
    for key, value in wanted.items():
        if key in _ID_FIELDS:
            named = _ids(call["data"].get(key))
            if key == "entity_id":
                named.update(call["entities"])
            if not _ids(value) <= named:
                return False
        elif key != "action" and not is_value(field_of(call["data"], key), value):
            return False
    return True


def field_of(data: Json, key: str) -> Any:
    """A call's field. A notification keeps some of its fields in a `data` of its own."""
    inner = data.get("data")
    if key not in data and isinstance(inner, dict):
        return inner.get(key)
    return data.get(key)


def _ids(value: Any) -> set[str]:
    ids = set()
    for item in as_list(value):
        ids |= {part.strip().lower() for part in str(item).split(",")}
    return ids


def is_value(actual: Any, wanted: Any) -> bool:
    """A mapping may have more keys than those wanted, and a number may be text."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            map(is_value, map(actual.get, wanted), wanted.values())
        )
    if isinstance(wanted, list):
        if not isinstance(actual, list) or len(actual) != len(wanted):
            return False
        return all(map(is_value, actual, wanted))
    if isinstance(wanted, bool) and isinstance(actual, str):  # YAML reads a bare `on` as true
        return actual.lower() in (("on", "yes", "true") if wanted else ("off", "no", "false"))
    try:
        return float(actual) == float(wanted)
    except (TypeError, ValueError):
        return bool(actual == wanted)


def call_text(action: str, data: Json, *, whole: bool = False) -> str:
    """A call in a few words."""
    words = [action]
    if "entity_id" in data:
        words.append(", ".join(sorted(_ids(data["entity_id"]))))
    fields = {key: value for key, value in data.items() if key not in ("action", "entity_id")}
    if fields:
        words.append(readable(mask_keys(fields, "data"))[: None if whole else _SHOWN])
    return " ".join(words)
