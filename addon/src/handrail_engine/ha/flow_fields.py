"""The fields of a flow's form: what each takes, and a user's answers in the form's own types."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from handrail_engine.errors import UsageError
from handrail_engine.protocol.flows import FormField
from handrail_engine.tree.plain import dotted, parse_plain, scalars
from handrail_engine.util.json import Json, readable
from handrail_engine.util.masking import MASK, is_secret_key, mask_keys
from handrail_engine.util.names import pick
from handrail_engine.util.syntax import as_list

from .flows import current_values

_STRUCTURED = frozenset(
    {"action", "condition", "trigger", "object", "target", "duration", "location", "media"}
    | {"color_rgb", "color_temp", "positive_time_period_dict"}
)
_CHOICES_TOLD = 30
_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


class Field(NamedTuple):
    """One input; its path starts with the section that it is in, if any."""

    path: tuple[str, ...]
    kind: str
    required: bool
    value: Any
    many: bool
    choices: dict[Any, str]
    open_choice: bool
    secret: bool
    fixed: bool
    # For an entity: the domains that it may have. None named means any.
    domains: list[str]

    @property
    def name(self) -> str:
        """What a user calls it."""
        return dotted(self.path)

    def shown(self) -> FormField:
        """For a listing, with a password hidden."""
        value = mask_keys(self.value)
        if self.secret and self.value not in (None, ""):
            value = MASK
        return {
            "id": self.name,
            "type": self._shown_type,
            "value": value,
            "required": self.required,
            "read_only": self.fixed,
            "choices": list(self.choices),
        }

    @property
    def _shown_type(self) -> str:
        if self.many:
            return f"list of {self.kind}"
        return "password" if self.secret else self.kind

    def read(self, text: str) -> Any:
        """Typed text as the value that this field takes."""
        if self.kind in _STRUCTURED and not (self.kind == "duration" and text[:1].isdigit()):
            return parse_plain(text)
        if not self.many:
            return self._one(text)
        items = parse_plain(text) if text.lstrip().startswith("[") else text.split(",")
        return [self._one(str(item).strip()) for item in items if str(item).strip()]

    def _one(self, text: str) -> Any:
        if self.choices and not self.open_choice:
            hint = f"It takes: {', '.join(map(str, list(self.choices)[:30]))}."
            return pick(self.name, text, self.choices, lambda c: [str(c), self.choices[c]], hint)
        try:
            return self._typed(text)
        except (KeyError, ValueError):
            form = " as H:MM:SS" if self.kind == "duration" else ""
            raise UsageError(f"{self.name} takes a {self.kind}{form}") from None

    def _typed(self, text: str) -> Any:
        if self.kind == "boolean":
            return _WORDS[text.strip().lower()]
        if self.kind in ("number", "integer", "float"):
            return int(text) if text.strip().lstrip("-").isdecimal() else float(text)
        if self.kind == "duration":
            hours, minutes, seconds = map(int, text.split(":"))
            return {"hours": hours, "minutes": minutes, "seconds": seconds}
        if self.kind in ("entity", "device_class", "state_class"):
            return text.lower()
        return text


def fields_of(schema: Sequence[Json] | None, path: tuple[str, ...] = ()) -> Iterator[Field]:
    """Every input of a form, sections opened."""
    for field in schema or ():
        here = (*path, field["name"])
        if "schema" in field:
            yield from fields_of(field["schema"], here)
            continue
        selector = field.get("selector") or {field.get("type", "text"): field}
        kind, config = next(iter(selector.items()))
        config = config or {}
        yield Field(
            path=here,
            kind="select" if kind == "multi_select" else kind,
            required=bool(field.get("required")),
            value=current_values([field]).get(field["name"]),
            many=bool(config.get("multiple")) or kind == "multi_select",
            choices=_choices(config.get("options")),
            open_choice=bool(config.get("custom_value")),
            secret=kind != "boolean"
            and ("password" in (config.get("type"), config.get("format")) or _is_code(here[-1])),
            fixed=bool(config.get("read_only")),
            domains=as_list(config.get("domain")),
        )


def described(fields: Sequence[Field]) -> str:
    """Some fields on one line, each with what it takes and its default."""
    words = []
    for field in fields:
        shown = field.shown()
        takes = "|".join(map(str, shown["choices"][:_CHOICES_TOLD])) or shown["type"]
        if field.kind == "duration":
            takes = "H:MM:SS"
        if shown["value"] not in (None, []):
            takes += f", else {readable(shown['value'])}"
        words.append(f"{field.name} ({takes})")
    return ", ".join(words)


def _is_code(name: str) -> bool:
    return is_secret_key(name, "data")


def _choices(options: Any) -> dict[Any, str]:
    if isinstance(options, dict):
        return {key: str(label) for key, label in options.items()}
    choices = {}
    for option in options or ():
        if isinstance(option, dict):
            choices[option["value"]] = str(option["label"])
        elif isinstance(option, list):
            value, label = option
            choices[value] = str(label)
        else:
            choices[option] = str(option)
    return choices


class _Form:
    """A form's fields, to be found by name."""

    def __init__(self, schema: Sequence[Json]) -> None:
        self.fields = list(fields_of(schema))
        self.sections = {field.path[0] for field in self.fields if field.path[1:]}
        names = ", ".join(field.name for field in self.fields)
        self.hint = f"The form has: {names or 'no fields'}."

    def find(self, name: str) -> Field:
        return pick("field", name, self.fields, lambda f: [f.name, f.path[-1]], self.hint)

    def answers_in_yaml(self, text: str | None) -> Iterator[tuple[Field, Any]]:
        """A scalar is read from its own text, so that the field's type decides what it means."""
        written = dict(_given(text, self.sections, as_written=True))
        for name, value in _given(text, self.sections, as_written=False):
            field = self.find(name)
            if isinstance(written[name], str):
                yield field, field.read(written[name])
            else:
                yield field, value

    def answers_in_pairs(self, pairs: Sequence[str]) -> Iterator[tuple[Field, Any]]:
        for pair in pairs:
            name, equals, typed = pair.partition("=")
            if not equals:
                raise UsageError("Each answer is written KEY=VALUE", self.hint)
            field = self.find(name)
            yield field, field.read(typed)

    def require_complete(self, values: Json) -> None:
        present = set()
        for path, _ in scalars(values):
            present |= {path[:1], path[:2]}
        lacking = []
        for field in self.fields:
            may_be_empty = field.many or field.kind in ("constant", *_STRUCTURED)
            if field.required and not may_be_empty and field.path not in present:
                lacking.append(field.name)
        if lacking:
            raise UsageError(f"The form needs {', '.join(lacking)}", self.hint)


def answered(
    schema: Sequence[Json],
    values: Json,
    pairs: Sequence[str],
    text: str | None,
    unset: Sequence[str],
    given: Json | None = None,
) -> Json:
    """A form's values with `KEY=VALUE` pairs, a YAML mapping and `given` values merged in."""
    form = _Form(schema)
    values = copy.deepcopy(values)
    answers = [(form.find(name), None) for name in unset]
    answers += form.answers_in_yaml(text)
    answers += form.answers_in_pairs(pairs)
    for name, value in (given or {}).items():
        field = form.find(name)
        answers.append((field, field.read(value) if isinstance(value, str) else value))
    for field, value in answers:
        if field.fixed and value != field.value:
            raise UsageError(f"Home Assistant does not let {field.name} be changed")
        holder = values
        for section in field.path[:-1]:
            holder = holder.setdefault(section, {})
        holder[field.path[-1]] = value
        if value is None:
            del holder[field.path[-1]]
    values = {key: value for key, value in values.items() if value or key not in form.sections}
    form.require_complete(values)
    return values


def _given(text: str | None, sections: set[str], *, as_written: bool) -> Iterator[tuple[str, Any]]:
    data = {} if text is None else parse_plain(text, as_written=as_written)
    if not isinstance(data, dict):
        raise UsageError("The file must hold a mapping of fields to values")
    for key, value in data.items():
        if key in sections and isinstance(value, dict):
            yield from ((f"{key}.{name}", item) for name, item in value.items())
        else:
            yield key, value


def hidden(values: Json, secrets: Sequence[str], prefix: str = "") -> Json:
    """A form's values with its passwords masked."""
    shown: Json = {}
    for key, value in values.items():
        if f"{prefix}{key}" in secrets:
            shown[key] = MASK
        elif isinstance(value, dict):
            shown[key] = hidden(value, secrets, f"{prefix}{key}.")
        else:
            shown[key] = value
    return dict(mask_keys(shown))


def to_send(schema: Sequence[Json] | None, values: Json) -> Json:
    """The values as HA takes them: an emptied section must be there, or its old fields stay."""
    sections: Json = {}
    constants: Json = {}
    for field in schema or ():
        if "schema" in field:
            sections[field["name"]] = {}
        elif field.get("type") == "constant":
            constants[field["name"]] = field["value"]
    return sections | constants | values
