"""Ask HA about new and changed entries before anything is written."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from handrail_engine.checks.exposure import exposed_by
from handrail_engine.errors import RejectedError
from handrail_engine.ha.api import HA, Reply, batches, rendered
from handrail_engine.home.running import Running
from handrail_engine.references import scan
from handrail_engine.tree import Entry, Tag
from handrail_engine.tree.entries import ref
from handrail_engine.util.json import Json
from handrail_engine.util.masking import leaves
from handrail_engine.util.prose import some
from handrail_engine.util.syntax import PART_KEYS
from handrail_engine.util.templates import is_template

from .draft import Draft
from .impact import Impact, shared_block

_STATES_SHOWN = 5
# Python cannot compile such Jinja, and HA then answers no more than "Unknown error".
_CHECK_CRASHED = (
    "its check crashed, as it does on Jinja that is nested too deeply (see `handrail log`)"
)


def has_tags(value: Any) -> bool:
    """Whether only HA's loader can resolve the value."""
    return any(isinstance(leaf, Tag) for leaf in leaves(value))


def validate(draft: Draft, impact: Impact, running: Running, actions: set[str]) -> None:
    """Refuse entries that HA rejects, and warn of references to things that it does not have."""
    # Reasons are masked below; a substituted blueprint must reach HA as it is.
    ha = draft.home.ha.unmasked()
    written = impact.written
    if draft.home.actor.model and not draft.home.actor.agent:
        _withhold_exposing(draft, impact)
    for batch in batches(written, 100):  # an entry takes several commands
        for entry, reason in schema_faults(ha, batch):
            _reject(draft, entry, reason)
    known = running.states.keys() | draft.new_entities | coming_entities(impact)
    for entry in written:
        was = impact.previous(entry)
        for noun, name in sorted(_new_mentions(entry, was)):
            if name not in known and (noun == "entity" or name not in actions):
                message = f"{entry.id} uses the {noun} {name}, which Home Assistant does not have."
                draft.warn("unknown_reference", message)
        if entry.kind == "template" and draft.home.renders:
            alone = len(written) == 1 and not draft.writes and not draft.spares_idle
            _try_state(draft, entry, was, binding=alone, show=len(written) <= _STATES_SHOWN)
    _check_secrets(draft, written)


def _withhold_exposing(draft: Draft, impact: Impact) -> None:
    """A preview must not show a model what its own Jinja makes of a masked value."""
    texts: set[str] = set()
    for entry in impact.written:
        if entry.kind == "template":
            texts.update(filter(is_template, leaves([entry.value, shared_block(entry)])))
    if exposed := exposed_by(draft.home, texts):
        draft.home.renders = False
        draft.notes.append(f"Not rendered, as it could read a masked value of {some(exposed)}.")


def schema_faults(ha: HA, entries: Iterable[Entry]) -> Iterator[tuple[Entry, str]]:
    """What `validate_config` holds against each entry."""
    asked: list[tuple[Entry, Reply]] = []
    for entry in entries:
        try:
            config = as_run(ha, entry)
        except RejectedError as error:
            yield entry, error.message
            continue
        asked += [(entry, ha.send("validate_config", **parts)) for parts in _parts(entry, config)]
    for entry, reply in asked:
        for reason in objections(reply):
            yield entry, reason


def objections(reply: Reply) -> list[str]:
    """What the reply to a `validate_config` holds against the config."""
    verdicts = reply.result_or(None, "unknown_error")
    if verdicts is None:
        return [_CHECK_CRASHED]
    return [verdict["error"] for verdict in verdicts.values() if not verdict["valid"]]


def as_run(ha: HA, entry: Entry) -> Any:
    """An automation or script with its blueprint filled in."""
    value = entry.value
    use = value.get("use_blueprint") if isinstance(value, dict) else None
    if not isinstance(use, dict) or has_tags(use) or entry.kind not in ("automation", "script"):
        return value
    filled = ha.call(
        "blueprint/substitute",
        domain=entry.kind,
        path=use.get("path"),
        input=use.get("input") or {},
    )
    own = {key: item for key, item in value.items() if key != "use_blueprint"}
    return {**filled["substituted_config"], **own}


def jinja_checks(value: Any) -> Iterator[Json]:
    """No API checks a template entity, but a template condition checks its Jinja."""
    for text in leaves(value):
        if is_template(text):
            yield {"conditions": {"condition": "template", "value_template": text}}


def _parts(entry: Entry, config: Any) -> Iterator[Json]:
    if entry.kind == "template":
        yield from jinja_checks(config)
        config = shared_block(entry)
    elif entry.kind not in ("automation", "script") or not isinstance(config, dict):
        return
    parts = {}
    for part, keys in PART_KEYS.items():
        for key in keys:
            if config.get(key) is not None and not has_tags(config[key]):
                parts[str(part)] = config[key]
    if parts:
        yield parts


def _reject(draft: Draft, entry: Entry, reason: str) -> None:
    message = f"{entry.file}:{entry.line}: {entry.id}: {draft.home.masker.text(reason)}"
    if ref(entry) in draft.excused:
        draft.warn("will_not_run", f"Home Assistant will not run {message}")
        return
    raise RejectedError(
        f"Home Assistant rejects {message}",
        "Nothing was written.",
        file=entry.file,
        line=entry.line,
    )


def _try_state(draft: Draft, entry: Entry, was: Entry | None, *, binding: bool, show: bool) -> None:
    """Render a state template that needs nothing but the states of other entities."""
    state = _field(entry, "state")
    if not is_template(state) or (was and _field(was, "state") == state):
        return
    if shared_block(entry) or _field(entry, "variables") or re.search(r"\bthis\b", state):
        return
    if any(reference.mention.id in draft.new_entities for reference in scan(state)):
        return
    try:
        result = rendered(draft.home.ha.start_render(state, None, strict=False))
    except RejectedError as error:
        if binding and not draft.is_undo and not _field(entry, "availability"):
            _reject(draft, entry, f"{error.message} (give it a default, or an availability)")
        draft.warn(
            "does_not_render", f"The state of {entry.id} does not render now: {error.message}"
        )
    else:
        if show:
            draft.notes.append(f"The state of {entry.id} renders as {result!r}.")


def _field(entry: Entry, key: str) -> Any:
    return entry.value.get(key) if isinstance(entry.value, dict) else None


def _new_mentions(entry: Entry, was: Entry | None) -> set[tuple[str, str]]:
    """The entities and actions that an entry names, and did not name before."""
    mentions = set(_mentions(entry))
    if was:
        mentions -= set(_mentions(was))
    return mentions


def coming_entities(impact: Impact) -> set[str]:
    """The entity ids that added entries are likely to get."""
    entity_ids = set()
    for entry in impact.added:
        from_name = re.sub(r"\W+", "_", entry.name.lower()).strip("_")
        entity_ids |= {f"{entry.domain}.{entry.key}", f"{entry.domain}.{from_name}"}
    return entity_ids


def _mentions(entry: Entry) -> Iterator[tuple[str, str]]:
    for reference in scan([entry.value, shared_block(entry)]):
        mention = reference.mention
        if mention.sure and mention.kind in ("entity", "action"):
            yield mention.kind, mention.id


def _check_secrets(draft: Draft, entries: list[Entry]) -> None:
    entries = [entry for entry in entries if has_tags(entry.slot.value)]
    if not entries:
        return
    defined: set[str] = set()
    for names in draft.home.folder.secrets().values():
        defined.update(names)
    for entry in entries:
        for leaf in leaves(entry.value):
            if isinstance(leaf, Tag) and leaf.name == "!secret" and leaf.value not in defined:
                _reject(draft, entry, f"Secret {leaf.value} not defined")
