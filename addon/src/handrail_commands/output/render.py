"""Turn a result into what is printed, the same way for every front end."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from handrail_commands.framework.host import Painter, Screen
from handrail_commands.framework.options import Options
from handrail_commands.framework.results import (
    ChangeResult,
    Listing,
    RawText,
    Report,
    Result,
    Row,
    Stream,
)
from handrail_engine.errors import HandrailError, UsageError
from handrail_engine.protocol.reports import (
    NOT_UNDOABLE,
    Ending,
    Outcome,
    ReportStatus,
    as_outcome,
    ending_of,
    has_ended,
)
from handrail_engine.util.json import Json
from handrail_engine.util.masking import mask_keys, mask_urls

from . import narrow, text
from .moments import as_clock_times, with_home_offset


def to_json(result: Result) -> Json:
    """A result's JSON form, with credentials masked and times in the home's zone."""
    data: Json = with_home_offset(_masked_json(result))
    return data


def _masked_json(result: Result) -> Json:
    data: Json
    match result:
        case Listing():
            data = {"items": result.items, "total": len(result.items), "skipped": result.skipped}
            data |= result.extra or {}
        case Report():
            data = dict(result.data)
            if result.skipped:
                data["skipped"] = result.skipped
        case Stream():
            return to_json(Listing(list(result.items), ()))
        case RawText():
            return {**(result.data or {}), "text": result.text}
        case ChangeResult():  # the diff must show what is written, and is masked where it is made
            return {**mask_keys(result.data), "diff": result.data["diff"]}
    masked: Json = mask_keys(data | ({"warnings": result.warnings} if result.warnings else {}))
    return masked


def render(result: Result, options: Options, screen: Screen) -> Iterator[str]:
    """The chunks of stdout."""
    if isinstance(result, Stream):
        return _lines(_stream(result, options, screen))
    if options.json or options.query or options.fields:
        return _lines(_narrowed(result, options, screen))
    if isinstance(result, RawText):
        return iter([_verbatim(result.text, screen, is_diff=result.is_diff)])
    if isinstance(result, ChangeResult):
        return _lines(_outcome(result, screen))
    limit = cap(options, screen)
    if isinstance(result, Listing):
        listing = _parted_listing if result.parted_by and result.items else _listing
        return _lines(listing(result, options.top, limit, screen))
    return _lines(_report(result, limit, screen.painter))


def cap(options: Options, screen: Screen) -> int:
    """The most tokens that an answer may take; 0 for no limit."""
    if options.tokensmax is not None and not options.full:
        return options.tokensmax
    by_default = screen.captured and not options.full and options.top is None
    return narrow.DEFAULT_TOKENS if by_default else 0


def remarks(result: Result, options: Options) -> list[str]:
    """The lines for stderr: what was skipped, and warnings. JSON carries them itself."""
    if isinstance(result, Stream | ChangeResult):
        return []
    if options.json and not options.query and not isinstance(result, RawText):
        return []
    lines = []
    if not isinstance(result, RawText):
        lines += [f"skipped {row['source']}: {row['reason']}" for row in result.skipped]
    lines += [f"warning: {warning}" for warning in result.warnings]
    return list(map(_printable, lines))


def exit_code(result: Result, options: Options) -> int:
    """How a command that returned a result exits."""
    if isinstance(result, Report | RawText) and result.exit_code:
        return result.exit_code
    has_findings = isinstance(result, Listing | Report) and (result.findings or result.skipped)
    return 1 if options.exit_code and has_findings else 0


def error_text(error: HandrailError, *, as_json: bool, painter: Painter | None = None) -> str:
    """An error for stderr."""
    shown = mask_keys(error.to_json())
    if as_json:
        return text.as_json({"error": shown})
    lines = [f"error: {shown['message']}"]
    if error.hint:
        lines.append(shown["hint"])
    lines = list(sentences(lines, painter))
    if "preview" in error.fields:
        lines[:0] = described(ChangeResult(error.fields["preview"]), painter)
    return "\n".join(lines)


def sentences(lines: Iterable[str], painter: Painter | None) -> Iterable[str]:
    """Prose that is safe to print."""
    safe = map(text.safe, lines)
    return painter.sentences(safe) if painter else safe


def _lines(lines: Iterable[str]) -> Iterator[str]:
    return (f"{line}\n" for line in lines)


def _verbatim(content: str, screen: Screen, *, is_diff: bool) -> str:
    if not screen.terminal:
        return content
    content = text.safe(content if content.endswith("\n") or not content else f"{content}\n")
    if is_diff and content and screen.painter:
        return "".join(_lines(screen.painter.diff(content)))
    return content


def _printable(line: str) -> str:
    return text.safe(mask_urls(line))


def _report(result: Report, limit: int, painter: Painter | None) -> Iterable[str]:
    data = mask_keys(result.data)
    blocks = result.render(data) if result.render else text.fields(as_clock_times(data))
    lines = list(map(_printable, blocks))
    if painter and not limit:
        return painter.report(result.look, data, lines)
    if not limit or result.is_whole:
        return lines
    if not result.keep_end:
        return narrow.capped(lines, limit, result.narrow)
    kept = list(narrow.capped(reversed(lines), limit, result.narrow))
    footer = [] if kept == lines[::-1] else [kept.pop()]
    return [*reversed(kept), *footer]


def _is_blank(column: str, items: Sequence[Row]) -> bool:
    return all(text.is_blank(item.get(column)) for item in items)


def _masked_cells(item: Row, columns: Sequence[str]) -> Json:
    cells: Json = mask_keys({column: item.get(column) for column in columns})
    return cells


def _listing(result: Listing, top: int | None, limit: int, screen: Screen) -> Iterator[str]:
    if not result.items:
        yield result.empty
        return
    items = result.items[:top]
    columns = [column for column in result.columns if not _is_blank(column, items)]
    # Each row takes at least two bytes, so later ones cannot be shown and need no work.
    shown = items
    if limit:
        shown = items[: limit * 2]
    rows = [_masked_cells(item, columns) for item in shown]
    lines = text.table(as_clock_times(rows), columns, None if limit else screen.painter)
    if limit:
        lines = narrow.capped(lines, limit, result.narrow, len(result.items) + 1)
    last = ""
    for last in lines:
        yield last
    if len(items) < len(result.items) and not last.startswith("... "):
        yield f"... {len(result.items) - len(items)} more; raise --top"


def _parts(items: Sequence[Row], key: str) -> dict[str, list[Row]]:
    """The rows by their value of a key. Without a key they are one part."""
    parts: dict[str, list[Row]] = {}
    for item in items:
        parts.setdefault(item[key] if key else "", []).append(item)
    return parts


def _top_rows(items: Sequence[Row], parted_by: str, top: int | None) -> list[Row]:
    return [item for part in _parts(items, parted_by).values() for item in part[:top]]


def _parted_listing(result: Listing, top: int | None, limit: int, screen: Screen) -> Iterator[str]:
    """One table, in which no part's rows use up the room of another's."""
    items = _top_rows(result.items, result.parted_by, top)
    columns = [column for column in result.columns if not _is_blank(column, items)]
    rows: list[Json] = []
    footers = []
    for name, part in _parts(result.items, result.parted_by).items():
        cells = as_clock_times([_masked_cells(item, columns) for item in part[:top]])
        count = narrow.rows_that_fit(text.table(cells, columns, None), limit) if limit else None
        shown = cells[:count]
        rows += shown
        if more := len(part) - len(shown):
            hint = "raise --top" if shown == cells else narrow.hint_for(result.narrow)
            footers.append(f"... {more} more of {text.one_line(name)}; {hint}")
    if rows:
        yield from text.table(rows, columns, None if limit else screen.painter)
    yield from footers


def _narrowed(result: Result, options: Options, screen: Screen) -> Iterator[str]:
    data = to_json(result)
    done = isinstance(result, ChangeResult) or (isinstance(result, Report) and result.written)
    names = _field_names(options)
    if isinstance(result, Listing):
        data["items"] = _top_rows(data["items"], result.parted_by, options.top)
        if names:
            data["items"] = narrow.select(data["items"], names)
    elif names:
        # After a write, a mistyped field must not read as a failure.
        (data,) = narrow.select([data], names, strict=not done)
    if options.query:
        yield _queried(data, options, screen, done=done)
    elif options.json:
        yield text.as_json(data, pretty=screen.terminal)
    elif isinstance(result, Listing):
        yield from text.table(data["items"], names, screen.painter)
    else:
        yield from text.fields(data)


def _field_names(options: Options) -> list[str]:
    return [name.strip() for name in options.fields.split(",") if name.strip()]


def _queried(data: Any, options: Options, screen: Screen, *, done: bool = False) -> str:
    try:
        selected = narrow.search(options.query, data)
    except UsageError:
        if not done:
            raise
        selected = data
    if isinstance(selected, str) and not options.json:
        return text.safe(selected)
    return text.as_json(selected, pretty=screen.terminal)


def _stream_items(result: Stream, options: Options, names: Sequence[str]) -> Iterator[Json]:
    """A stream's items as they arrive: masked, and with only these fields if any are named."""
    import itertools

    for item in map(mask_keys, itertools.islice(result.items, options.top)):
        if names:
            yield narrow.select([with_home_offset(item)], names, strict=False)[0]
        else:
            yield with_home_offset(item)


def _tab_separated(item: Json) -> str:
    return "\t".join(map(text.cell, item.values()))


def _stream(result: Stream, options: Options, screen: Screen) -> Iterable[str]:
    names = _field_names(options)
    items = _stream_items(result, options, names)
    if options.query:
        return (_queried(item, options, screen._replace(terminal=False)) for item in items)
    if options.json:
        return map(text.as_json, items)
    if names:
        return map(_tab_separated, items)
    lines = (text.safe(result.line(item)) for item in items)
    if limit := cap(options, screen):
        return narrow.capped(lines, limit, result.narrow)
    return lines


_ENDINGS = {
    Ending.COMPLETE: "Done",
    Ending.UNCHECKED: "Written, not checked by HA",
    Ending.RUNS_ON: "Started, and still running",
    Ending.AFTER_RESTART: "Written; in effect after a restart",
    Ending.IN_PART: "Done in part",
}


def _headline(data: "Outcome") -> str:
    status = data["status"]
    title = text.one_line(data["title"])
    if status == ReportStatus.UNCHANGED:
        return f"No change: {title or 'nothing to do'}"
    if status != ReportStatus.DONE:
        return f"{status.capitalize()}: {title}"
    return f"{_ENDINGS[ending_of(data)]}: {title}"


def _particulars(data: "Outcome") -> Iterator[str]:
    """What a change runs, its notes, warnings and losses, and the first entities' states."""
    for step in data["steps"]:
        if step["type"] == "action" and step["action"] != data["title"]:
            yield f"Runs: {step['action']}"
    # Of an action that has been sent, that goes without saying.
    is_sent_action = data["status"] != ReportStatus.PREVIEW and not data["diff"]
    yield from (note for note in data["notes"] if not (is_sent_action and note == NOT_UNDOABLE))
    for warning in data["warnings"]:
        yield f"warning: {warning}"
    for loss in data.get("losses", ()):
        yield f"loss: {loss['message']}"
    entries = data.get("entries", ())
    stated = [entry for entry in entries if entry["entity_id"] and entry["state"] is not None]
    for entry in stated[:10]:
        yield f"{entry['entity_id']} is {entry['state']}"


def described(result: ChangeResult, painter: Painter | None = None) -> Iterator[str]:
    """A preview or an outcome, without the line that says what to do next."""
    data = cast("Outcome", to_json(result))
    yield from sentences([_headline(data)], painter)
    if data["diff"] and not result.seen:
        diff = text.safe(data["diff"]).removesuffix("\n")
        yield from painter.diff(diff) if painter else [diff]
    yield from sentences(_particulars(data), painter)
    if result.render and data.get("results"):
        yield from sentences(result.render(data["results"]), painter if result.is_prose else None)
    if "backtest" in data:
        from handrail_engine.twin.backtest.wording import all_lines

        yield from sentences(map(mask_urls, all_lines(data["backtest"])), painter)
        if painter and len(backtests := data["backtest"]["items"]) == 1:
            yield from painter.timeline(backtests[0])


def _outcome(result: ChangeResult, screen: Screen) -> Iterator[str]:
    yield from described(result, screen.painter)
    data = as_outcome(result.data)
    lines = []
    status = data["status"]
    if status == ReportStatus.PREVIEW:
        lines.append(f"Nothing has changed. {how_to_apply(result)}".strip())
    elif not has_ended(data):
        lines.append(still_open(status, data["id"]))
    elif status == ReportStatus.DONE and data["undoable"]:
        lines.append(f"To take it back: handrail undo {data['id']} --confirm{_in_folder(data)}")
    yield from sentences(lines, screen.painter)


def how_to_apply(result: ChangeResult) -> str:
    """The sentence that ends a preview. One that the policy denies cannot be applied."""
    preview = result.data
    if preview.get("policy") == "deny":
        return ""
    how = "To apply it with these losses" if preview.get("losses") else "To apply"
    if result.apply_by:
        return f"{how}: {result.apply_by}"
    return f"{how}, add: --confirm --plan {preview['plan']}"


def still_open(status: ReportStatus, request_id: str) -> str:
    """The sentence for an agent's request that has not ended."""
    why = "it waits for a person's approval" if status == ReportStatus.PENDING else "it is running"
    return f"Still open, not done: {why}. To see how it ends: handrail gateway wait {request_id}"


def _in_folder(data: Outcome) -> str:
    """The option that names the local folder which was changed in place of a home."""
    import shlex

    folder = data["details"].get("copied_into") or data["details"].get("config_dir")
    return f" --config-dir {shlex.quote(folder)}" if folder else ""
