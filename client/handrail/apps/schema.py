"""An app's options, read through the schema that Supervisor lists for its form."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

from handrail_engine.errors import UsageError
from handrail_engine.util.json import Json
from handrail_engine.util.masking import MASK, Masker, is_secret_key, leaves, map_leaves, mask_keys

Schema = Sequence[Json] | None
SWITCH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def _fields(schema: Schema) -> dict[str, Json]:
    return {field["name"]: field for field in schema or ()}


def passwords(schema: Schema, prefix: str = "") -> list[str]:
    """The dotted names of the password fields."""
    paths = []
    for name, field in _fields(schema).items():
        paths += [prefix + name] if field.get("format") == "password" else []
        paths += passwords(field.get("schema"), f"{prefix}{name}.")
    return paths


def masked(value: Any, hidden: Sequence[str], name: str = "") -> Any:
    """Options with their passwords hidden. A `!secret` is only a name, and stays."""
    if isinstance(value, dict):
        group = {}
        for key, item in value.items():
            group[key] = masked(item, hidden, f"{name}.{key}".lstrip("."))
        return group
    if name in hidden or is_secret_key(name):
        return map_leaves(value, lambda leaf: MASK if _worth_hiding(leaf) else leaf)
    if isinstance(value, list):
        return [masked(item, hidden, name) for item in value]
    return mask_keys(value)


def _worth_hiding(leaf: Any) -> bool:
    return leaf not in ("", None) and not isinstance(leaf, bool) and not is_secret_tag(leaf)


def masker(schema: Schema, options: Json) -> Masker:
    """Hides an app's passwords wherever they stand, such as in its log."""
    pairs = zip(leaves(options), leaves(masked(options, passwords(schema))), strict=True)
    return Masker(value for value, shown in pairs if shown == MASK)


def is_secret_tag(value: Any) -> bool:
    """Whether Supervisor would look a value up in secrets.yaml."""
    return isinstance(value, str) and value.startswith("!secret ")


def unknown(schema: Schema, values: Any, prefix: str = "") -> Iterator[str]:
    """The dotted names that the schema lacks, which Supervisor would silently drop."""
    fields = _fields(schema)
    for item in values if isinstance(values, list) else [values]:
        for name, value in item.items() if isinstance(item, dict) else ():
            if name not in fields:
                yield prefix + name
            elif "schema" in fields[name]:
                yield from unknown(fields[name]["schema"], value, f"{prefix}{name}.")


def names(schema: Schema, prefix: str = "") -> Iterator[str]:
    """The dotted name of every field."""
    for name, field in _fields(schema).items():
        yield from (
            names(field["schema"], f"{prefix}{name}.") if "schema" in field else [prefix + name]
        )


def conformed(schema: Schema, values: Json) -> Json:
    """Options as Supervisor would store them. What does not fit is left for it to refuse."""
    fields = _fields(schema)
    return {name: _typed(fields[name], value) for name, value in values.items() if name in fields}


def _typed(field: Json, value: Any) -> Any:
    kind = field.get("type")
    if isinstance(value, list) and field.get("multiple"):
        return [_typed(field, item) for item in value]
    if isinstance(value, dict) and "schema" in field:
        return conformed(field["schema"], value)
    if isinstance(value, dict | list) or value is None:
        return value
    if kind == "boolean":
        return SWITCH.get(str(value).strip().lower(), value)
    return _number(value, whole=kind == "integer") if kind in ("integer", "float") else str(value)


def _number(value: Any, *, whole: bool) -> Any:
    with contextlib.suppress(ValueError, OverflowError):
        if math.isfinite(number := int(str(value)) if whole else float(value)):
            return number
    return value


def merged(base: Json, over: Json) -> Json:
    """`over` on top of `base`: mappings merge, null removes, and anything else replaces."""
    result = dict(base)
    for name, value in over.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict):
            below = base.get(name)
            result[name] = merged(below if isinstance(below, dict) else {}, value)
        else:
            result[name] = value
    return result


def assign(schema: Schema, values: Json, key: str, text: str) -> None:
    """Set one option from `key=text`. Dots reach into a group, and a number into a list."""
    from handrail_engine.tree.plain import parse_plain

    fields = _fields(schema)
    name, _, rest = (key, "", "") if key in fields else key.partition(".")
    field = fields.get(name, {})
    holder: Any = values
    step: Any = name
    many = field.get("multiple")
    if many and rest:
        index, _, rest = rest.partition(".")
        holder = values.setdefault(name, [])
        if index == "+":
            index = str(len(holder))
            holder.append({})
        if not (index.isdecimal() and int(index) < len(holder)):
            hint = "Count from 0; + appends."
            raise UsageError(f"{name} has {len(holder)} items, so no {index!r}", hint)
        step = int(index)
        many = False
    elif rest:
        if "schema" not in field:
            values[key] = text  # named as unknown, with the rest
            return
        values.setdefault(name, {})
    if rest:
        assign(field.get("schema"), holder[step], rest, text)
    elif "schema" in field or (many and text.lstrip().startswith("[")):
        given = parse_plain(text, as_written=True)
        if isinstance(given, dict) and not many and isinstance(values.get(name), dict):
            given = merged(values[name], given)
        holder[step] = given
    elif many:
        holder[step] = [part.strip() for part in text.split(",") if part.strip()]
    else:
        holder[step] = text
