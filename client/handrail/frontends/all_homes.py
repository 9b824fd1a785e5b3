"""Many homes: find the instance folders, and run one read on all of them at once."""

import threading
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from handrail.context import ClientContext
from handrail.transport.connection import Connection
from handrail.transport.dial import Deadline
from handrail.transport.instance import homes_root, is_instance, load_instance
from handrail_commands.dispatch.runner import as_error, run
from handrail_commands.framework.command import Effect
from handrail_commands.framework.host import Host, Screen
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.options import Options
from handrail_commands.framework.results import Listing, Look, Report, Result, Stream
from handrail_commands.output import render
from handrail_commands.output.moments import with_home_offset
from handrail_engine.errors import HandrailError, RefusedError, UsageError
from handrail_engine.util.json import Json

_GRACE_SECONDS = 0.5
_READ_THEIR_FOLDER = ("config diff", "config push")


def instance_folders(root: str) -> list[Path]:
    """The instance folders directly under `root`, or under ~/.handrail."""
    parent = Path(root).expanduser() if root else homes_root()
    if not parent.is_dir():
        return []
    return [child for child in sorted(parent.iterdir()) if _may_be_instance(child)]


def _may_be_instance(folder: Path) -> bool:
    try:
        return is_instance(folder)
    except HandrailError:  # an unreadable one is reported as such, not passed over
        return True


def homes_for(invocation: Invocation) -> list[Path]:
    """The instance folders on which `--all` runs a command."""
    command = invocation.command
    options = invocation.options
    if invocation.effect is Effect.LOCAL:
        raise RefusedError(
            f"`{command.name}` works on this machine, so it takes no --all",
            "Leave that out, or name one home with --dir.",
        )
    if options.config_dir:
        raise RefusedError("--all works only on live homes", "Name one home with --dir.")
    names_file = any(
        param.touches_host and invocation.arguments[param.name] for param in command.params
    )
    if command.name == "config pull" or (names_file and command.name not in _READ_THEIR_FOLDER):
        raise UsageError("--all cannot have every home use the same file")
    folders = instance_folders(options.dir)
    if not folders:
        raise UsageError(
            f"There are no instance folders under {options.dir or homes_root()}",
            "Make one per home: `handrail setup --dir ~/.handrail/NAME`.",
        )
    return folders


def read_everywhere(invocation: Invocation, host: Host, folders: list[Path]) -> Result:
    """The read's results, labelled by home; a home that fails is listed as skipped."""
    failed: dict[str, HandrailError] = {}
    answers: dict[str, Result] = {}
    for home, result in gather(invocation, host, folders).items():
        if isinstance(result, HandrailError):
            failed[home] = result
        else:
            answers[home] = result
    if not answers:
        worst = next(iter(failed.values()))
        worst.message = "; ".join(f"{home}: {error.message}" for home, error in failed.items())
        raise worst
    return _merged(answers, _skipped(answers, failed), invocation.options, host)


def _skipped(answers: dict[str, Result], failed: dict[str, HandrailError]) -> list[Json]:
    """The homes that failed, then the sources that the others could not read."""
    skipped = []
    for home, error in failed.items():
        skipped.append({"source": home, "reason": error.message, "code": error.code})
    for home, result in answers.items():
        if isinstance(result, Listing | Report):
            skipped += [{**row, "source": f"{home}: {row['source']}"} for row in result.skipped]
    return skipped


def _merged(
    answers: dict[str, Result], skipped: list[Json], options: Options, host: Host
) -> Result:
    """One listing if every home gave one, or else a report with a section for each."""
    warnings = []
    findings = False
    exit_code = 0
    listings = {}
    for home, result in answers.items():
        warnings += [f"{home}: {warning}" for warning in getattr(result, "warnings", ())]
        if getattr(result, "findings", False):
            findings = True
        exit_code = max(exit_code, getattr(result, "exit_code", 0))
        if isinstance(result, Listing):
            listings[home] = result
    if len(listings) == len(answers):
        first = next(iter(listings.values()))
        items = []
        for home, listing in listings.items():
            items += [{**item, "home": home} for item in listing.items]
        return Listing(
            items,
            ("home", *first.columns),
            skipped,
            first.narrow,
            first.empty,
            findings,
            warnings=warnings,
            parted_by="home",
        )
    rows = []
    for home, result in answers.items():
        rows.append({**render.to_json(result), "id": home, "home": home})
    return Report(
        {"items": rows, "total": len(rows), "skipped": []},
        lambda _: _sections(answers, options, host.screen),
        skipped,
        "--dir",
        findings,
        exit_code,
        warnings,
        is_whole=True,
        look=Look.PROSE if all(map(_is_prose, answers.values())) else Look.PLAIN,
    )


def _is_prose(result: Result) -> bool:
    return isinstance(result, Report) and result.look is not Look.PLAIN


def run_on(invocation: Invocation, host: Host, folder: Path) -> Result:
    """Run a line on the home of one instance folder."""
    context = ClientContext.of(invocation, host, lambda: Connection(load_instance(folder)))
    with context.explaining():
        return run(invocation, context)


def gather(
    invocation: Invocation, host: Host, folders: list[Path]
) -> dict[str, Result | HandrailError]:
    """Run a line that writes nothing on all the homes at once."""
    deadline = Deadline(invocation.seconds)
    results: dict[str, Result | HandrailError] = {f.name: deadline.error() for f in folders}

    def ask(folder: Path) -> None:
        try:
            result = run_on(invocation, host, folder)
            if isinstance(result, Stream):
                result = _collected(result, invocation.options.top)
            results[folder.name] = _in_its_own_time(result)
        except Exception as error:  # noqa: BLE001  # one home's failure is its own line
            results[folder.name] = as_error(error)

    threads = [threading.Thread(target=ask, args=[folder], daemon=True) for folder in folders]
    give_up = time.monotonic() + deadline.seconds + _GRACE_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, give_up - time.monotonic()))
    return dict(results)


def _in_its_own_time(result: Result) -> Result:
    """Each home has its zone, which is known only here."""
    if isinstance(result, Listing):
        return result._replace(items=with_home_offset(result.items))
    if isinstance(result, Report):
        return result._replace(data=with_home_offset(result.data))
    return result


def _collected(stream: Stream, top: int | None) -> Report:
    data: Json = {"items": list(islice(stream.items, top))}
    return Report(data, lambda masked: map(stream.line, masked["items"]), narrow=stream.narrow)


def _sections(answers: dict[str, Result], options: Options, screen: Screen) -> Iterator[str]:
    """Each home's answer is cut by itself, so that a long one cannot push out the next."""
    cuts = Options(top=options.top, tokensmax=render.cap(options, screen))
    for home, result in answers.items():
        text = "".join(render.render(result, cuts, Screen(terminal=screen.terminal)))
        if screen.terminal:
            yield from (f"== {home}", *text.splitlines())
        else:
            yield from (f"{home}: {line}" for line in text.splitlines())
