"""Operations on an array of objects that have ids, such as Node-RED's flows."""

import re
from typing import Any

from handrail_engine.errors import HandrailError, LimitError, NotFoundError, UsageError
from handrail_engine.tree.plain import parse_plain
from handrail_engine.util.json import Json, readable

MAX_OPERATIONS = 1000
_JSON_WORD = re.compile(r"true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?", re.IGNORECASE)
_FIELDS = {
    "patch": ("id", "patches"),
    "add": ("item",),
    "delete": ("id",),
    "delete_where": ("field", "value"),
}
_FORMS = "; ".join(f"{{op: {op}, {', '.join(fields)}}}" for op, fields in _FIELDS.items())


def parse_operations(text: str) -> list[Any]:
    """The list in an OPS file, bare or under `operations`."""
    parsed = _as_json_would(parse_plain(text), parse_plain(text, as_written=True))
    if isinstance(parsed, dict) and parsed.keys() == {"operations"}:
        parsed = parsed["operations"]
    if not isinstance(parsed, list) or not parsed:
        raise UsageError("OPS must be a list of operations, bare or under `operations`", _FORMS)
    if len(parsed) > MAX_OPERATIONS:
        raise LimitError(f"OPS holds {MAX_OPERATIONS} operations at most", "Split it up.")
    return parsed


def _as_json_would(value: Any, written: Any) -> Any:
    """YAML reads `on` as true and `0123` as 83; an app's JSON means the text."""
    if isinstance(value, dict):
        return {key: _as_json_would(item, written[key]) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_json_would, value, written))
    return value if value is None or _JSON_WORD.fullmatch(str(written)) else written


class ArrayEdit:
    """Applies operations to a copy. `done` says what each did."""

    def __init__(self, items: list[Any], id_field: str) -> None:
        self.items = list(items)
        self.done: list[str] = []
        self.warnings: list[str] = []
        self.deletes = False
        self._id_field = id_field

    def apply(self, operations: list[Any]) -> None:
        """Apply them in order; an error names the one that failed."""
        for number, operation in enumerate(operations, 1):
            try:
                kind, fields = _checked(operation)
                getattr(self, f"_{kind}")(*fields)
            except HandrailError as error:
                error.message = f"Operation {number}: {error.message}. Nothing was posted"
                raise

    def _places(self, wanted: Any) -> list[int]:
        """YAML reads a bare 12 as a number, so ids are compared as text."""
        if type(wanted) not in (str, int) or not str(wanted).strip():
            raise UsageError(f"{self._id_field} must be text or a whole number")
        key = self._id_field
        text = str(wanted)
        places = []
        for position, item in enumerate(self.items):
            if isinstance(item, dict) and key in item and str(item[key]) == text:
                places.append(position)
        return places

    def _place(self, wanted: Any) -> int:
        places = self._places(wanted)
        if not places:
            hint = "--id-field names another field."
            raise NotFoundError(f"No item has the {self._id_field} {wanted!r}", hint)
        if len(places) > 1:
            raise UsageError(f"{len(places)} items have the {self._id_field} {wanted!r}")
        return places[0]

    def _patch(self, wanted: Any, patches: Any) -> None:
        if not isinstance(patches, dict) or not patches:
            raise UsageError("patches must be a mapping of fields to their new values")
        at = self._place(wanted)
        if set(self._places(patches.get(self._id_field, wanted))) - {at}:
            raise UsageError(f"Another item has the {self._id_field} {patches[self._id_field]!r}")
        self.items[at] = self.items[at] | patches
        self.done.append(f"patch {wanted}")

    def _add(self, item: Any) -> None:
        if not isinstance(item, dict) or self._id_field not in item:
            raise UsageError(f"item must be a mapping that has {self._id_field}")
        if self._places(item[self._id_field]):
            raise UsageError(f"An item has the {self._id_field} {item[self._id_field]!r} already")
        self.items.append(item)
        self.done.append(f"add {item[self._id_field]}")

    def _delete(self, wanted: Any) -> None:
        del self.items[self._place(wanted)]
        self.deletes = True
        self.done.append(f"delete {wanted}")

    def _delete_where(self, field: Any, value: Any) -> None:
        if not isinstance(field, str) or not field:
            raise UsageError("field must be a field's name")

        def goes(item: Any) -> bool:
            if not isinstance(item, dict) or field not in item:
                return False
            return item[field] == value and isinstance(item[field], bool) == isinstance(value, bool)

        kept = [item for item in self.items if not goes(item)]
        count = len(self.items) - len(kept)
        self.items = kept
        self.deletes |= bool(count)
        self.done.append(f"delete {count} by {field}")
        if not count:
            self.warnings.append(f"No item has {field} = {readable(value)}, so none is deleted.")


def _checked(operation: Any) -> tuple[str, list[Any]]:
    given: Json = {}
    if isinstance(operation, dict):
        given = operation
    kind = str(given.get("op")).strip().lower()
    if kind not in _FIELDS:
        raise UsageError(f"op must be one of {', '.join(_FIELDS)}", _FORMS)
    if given.keys() != {"op", *_FIELDS[kind]}:
        has = ", ".join(key for key in given if key != "op") or "none"
        raise UsageError(f"{kind} takes {' and '.join(_FIELDS[kind])}, but this has {has}")
    return kind, [given[field] for field in _FIELDS[kind]]
