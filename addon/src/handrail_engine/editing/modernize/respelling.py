"""Rewrites old keys, unless the same text also stands for something that must not change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from handrail_engine.errors import HandrailError
from handrail_engine.references.sources import blueprint_file, yaml_dashboards
from handrail_engine.splice.proof import prove
from handrail_engine.splice.splicer import Splicer
from handrail_engine.tree import Document, Entry, Spot, Tag, Tree, layout
from handrail_engine.tree.values import MERGE
from handrail_engine.util.masking import leaves

from .legacy_text import as_written, rename_key
from .old_keys import Finder, OldKeys
from .outcome import Outcome

# A key as it is written: its file and its offset. Anchors and includes give it several meanings.
_Place = tuple[str, int]
_SHARED = "through an anchor or an include, the same text is also used where it must stay"


def respell(outcome: Outcome, entries: list[Entry] | None) -> None:
    """Rewrite the old keys of some entries; with None, those of the whole home."""
    tree = outcome.tree
    finder = Finder()
    roots = [tree.top] if tree.top else []
    if entries is None:
        entries = [*tree.entries("automation"), *tree.entries("script"), *tree.entries("template")]
        roots += _own_blueprints(outcome, finder, entries)
        for section in tree.sections("intent_script"):
            for intent in section.spot.pairs().values():
                finder.intent(intent)
    _find_in_entries(tree, finder, entries)
    if not finder.found:
        return
    for _, file in yaml_dashboards(tree):
        with suppress(HandrailError):
            roots.append(tree.spot(file))
    _rewrite(outcome, _safe(outcome, finder.found, roots))


def _find_in_entries(tree: Tree, finder: Finder, entries: list[Entry]) -> None:
    blocks_seen = set()
    for entry in entries:
        if not entry.block_slot:
            _find_in(finder, entry.kind, entry.slot)
        elif id(entry.block_slot) not in blocks_seen:
            blocks_seen.add(id(entry.block_slot))
            finder.shared_parts(entry.block_slot)
        if entry.block_slot and entry.block_slot is not entry.slot:
            finder.template_entity(entry.domain, entry.slot)
        _find_in_inputs(tree, finder, entry)


def _find_in(finder: Finder, kind: str, spot: Spot) -> None:
    if kind == "automation":
        finder.automation(spot)
    elif kind == "script":
        finder.script(spot)
    else:
        finder.template_block(spot)


def _blueprint(tree: Tree, entry: Entry) -> Spot | None:
    """The blueprint that an entry uses, if it can be read."""
    if file := blueprint_file(entry):
        with suppress(HandrailError):
            return tree.spot(file)
    return None


def _own_blueprints(outcome: Outcome, finder: Finder, entries: list[Entry]) -> list[Spot]:
    """Look into the blueprints in use. An imported one is its author's to update."""
    own = []
    for entry in {blueprint_file(entry): entry for entry in entries}.values():
        top = _blueprint(outcome.tree, entry)
        about = top and top.get("blueprint")
        if not top or not about:
            continue
        if not about.get("source_url"):
            _find_in(finder, entry.kind, top)
            own.append(top)
            continue
        imported = Finder()
        _find_in(imported, entry.kind, top)
        if imported.found:
            outcome.leave(top, "old keys", "the blueprint is imported, and they still work")
    return own


def _find_in_inputs(tree: Tree, finder: Finder, entry: Entry) -> None:
    """An input is syntax if that is all that its blueprint uses it for."""
    use = entry.slot.pairs().get("use_blueprint")
    given = use and use.get("input")
    if not use or not given:
        return
    blueprint = _blueprint(tree, entry)
    if blueprint is None:
        if "'service':" in repr(given.value) or "'platform':" in repr(given.value):
            reason = "its blueprint cannot be read, so steps cannot be told from data"
            finder.found.append(OldKeys(use, {"input": "input"}, reason))
        return
    in_blueprint = Finder()
    _find_in(in_blueprint, entry.kind, blueprint)
    tags = [leaf for leaf in leaves(blueprint.value) if isinstance(leaf, Tag)]
    uses = Counter(tag.value for tag in tags if tag.name == "!input")
    for (name, role), count in in_blueprint.inputs.items():
        if value := given.pairs().get(name):
            is_data_too = count < uses[name]
            in_input = Finder(f"its blueprint also reads `{name}` as data" if is_data_too else "")
            in_input.visit(value, role)
            finder.found += in_input.found


def _written_keys(mapping: Spot) -> Iterator[Spot]:
    """Each pair that a mapping is made of, with those that are merged in or overridden."""
    mapping = mapping.follow()
    for _, top in mapping.files():
        if mapping.node.tag == "!include_dir_merge_named":
            yield from _written_keys(top)
    if mapping.node.kind != "map":
        return
    for index in range(1, len(mapping.node.children), 2):
        pair = mapping.child(index)
        if pair.key and pair.key.value is MERGE:
            for source in pair.items() or [pair]:
                yield from _written_keys(source)
        else:
            yield pair


def _place(pair: Spot) -> _Place:
    assert pair.key  # noqa: S101
    return pair.doc.name, pair.key.start


def _count_meanings(spot: Spot, counts: Counter[_Place]) -> None:
    """Count how many mappings each written key is part of."""
    if isinstance(spot.value, list):
        for item in spot.items():
            _count_meanings(item, counts)
    elif isinstance(spot.value, dict):
        counts.update(map(_place, _written_keys(spot)))
        for child in spot.pairs().values():
            _count_meanings(child, counts)


def _edits(keys: OldKeys) -> list[tuple[Spot, str | None]]:
    """The written pairs to change, each with its new key."""
    written = [(pair, pair.key.value) for pair in _written_keys(keys.mapping) if pair.key]
    return [(pair, keys.names[key]) for pair, key in written if key in keys.names]


def _obstacle(keys: OldKeys) -> str:
    edits = _edits(keys)
    if keys.obstacle or not edits:
        return keys.obstacle or "the key is the name of a file"
    for pair, new in edits:
        if pair.key and (pair.key.anchor or pair.key.tag):
            return "the key itself has an anchor or a tag"
        is_alone = pair.holder and len(pair.holder.node.children) == 2
        if new is None and (pair.node.anchor or is_alone):
            return _SHARED
    return ""


def _safe(outcome: Outcome, found: list[OldKeys], roots: Iterable[Spot]) -> list[OldKeys]:
    """The keys that every mapping which has them wants changed, and in the same way."""
    meanings = Counter[_Place]()
    for root in roots:
        _count_meanings(root, meanings)
    safe = []
    for keys in found:
        if obstacle := _obstacle(keys):
            _leave(outcome, keys, obstacle)
        else:
            safe.append(keys)
    # Each mapping that stays as it is may hold back others, with which it shares a key.
    while stuck := _disputed(safe, meanings):
        for keys in stuck:
            _leave(outcome, keys, _SHARED)
        safe = [keys for keys in safe if keys not in stuck]
    return safe


def _disputed(found: list[OldKeys], meanings: Counter[_Place]) -> list[OldKeys]:
    """Those with a written key that is also part of a mapping which does not ask for the same."""
    askers: dict[tuple[_Place, str | None], list[OldKeys]] = {}
    for keys in found:
        for pair, new in _edits(keys):
            askers.setdefault((_place(pair), new), []).append(keys)
    disputed = []
    for (place, _), asking in askers.items():
        if len(asking) != meanings[place]:
            disputed += asking
    return disputed


def _leave(outcome: Outcome, keys: OldKeys, reason: str) -> None:
    name = next(iter(keys.names))
    outcome.leave(keys.mapping.pairs()[name], f"`{name}`", reason)


def _rewrite(outcome: Outcome, found: list[OldKeys]) -> None:
    by_file: dict[Document, dict[int, str | None]] = {}
    for keys in found:
        for pair, new in _edits(keys):
            by_file.setdefault(pair.doc, {})[_place(pair)[1]] = new
    drafts = []
    for doc, names in by_file.items():
        drafts.append(Splicer(doc))
        for pair in as_written(Spot(doc, doc.root)):
            if pair.key and pair.key.start in names and pair.index % 2:
                outcome.keys[pair.key.value] += 1
                _edit(drafts[-1], pair, names[pair.key.start])
    outcome.take(*prove(outcome.tree, drafts))


def _edit(draft: Splicer, pair: Spot, new: str | None) -> None:
    if new:
        rename_key(draft, pair, new)
        return
    doc = pair.doc
    opening = layout.opening(pair)
    comment = layout.comment_in(doc, pair.node.end, doc.line_end(pair.node.end)).strip()
    if comment and not layout.in_flow(pair):
        line_start = doc.line_start(opening)
        draft.splice(line_start, line_start, f"{' ' * doc.column(opening)}{comment}\n")
    draft.remove(pair)
