"""Run scenarios against the config in the twin, where no action reaches a device."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, FileText, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Look, Report
from handrail_commands.verbs.twin import TWIN_SECONDS, HaVersion, twin_of, uses_addons_twin
from handrail_engine.errors import UsageError
from handrail_engine.protocol.twin import CopyHome, TestInAddon, TestReport
from handrail_engine.util.masking import mask_keys


@command(
    "test",
    Effect.READ,
    "test -f hall.yaml",
    "test tests --config-dir . --junit report.xml",
    timeout=TWIN_SECONDS,
)
def run_tests(
    ctx: Context,
    paths: Annotated[Sequence[Path], Arg("scenario files, or folders of them", (), "PATH")] = (),
    *,
    file: Annotated[FileText | None, Arg("scenarios; - reads stdin", ("-f",), "FILE")] = None,
    junit: Annotated[Path | None, Arg("also write JUnit XML here", metavar="FILE")] = None,
    ha_version: HaVersion = "",
) -> Report:
    """Run scenarios against the home's config, and say why one fails. Exits 1 on a failure.

    A scenario has `name`, `at`, `given` (states) and `steps`: set, wait, at, event, mqtt, webhook,
    call, respond, restart, expect, expect_no and expect_state.
    """
    texts = {str(path): ctx.host.read(str(path)) for path in _files(paths)}
    if file is not None:
        texts["-f"] = file
    if not texts:
        raise UsageError("Name scenario files or folders, or give -f")
    report = _run(ctx, texts, ha_version)
    if junit:
        _write_junit(junit, report)
    failed = bool(report["failed"])
    return Report(
        report,
        _lines,
        report["skipped"],
        exit_code=int(failed),
        warnings=report["warnings"],
        look=Look.PROSE,
    )


def _run(ctx: Context, texts: dict[str, str], ha_version: str) -> TestReport:
    if uses_addons_twin(ctx, ha_version):
        return ctx.query(TestInAddon(texts=texts))
    from handrail_engine.twin.scenarios import read_scenarios, secrets_of
    from handrail_engine.twin.testing import run_scenarios

    scenarios = read_scenarios(texts)
    copy = ctx.query(CopyHome(secrets=secrets_of(scenarios)))
    return run_scenarios(twin_of(ctx, ha_version or copy["version"]), copy, scenarios)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        inside = sorted(f for f in path.rglob("*") if f.suffix.lower() in (".yaml", ".yml"))
        if not inside:
            raise UsageError(f"{path} holds no YAML file")
        yield from inside


def _write_junit(path: Path, report: TestReport) -> None:
    from handrail_engine.twin.junit import junit_xml

    try:
        path.write_bytes(junit_xml(mask_keys(report)))
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}") from None


def _lines(report: TestReport) -> Iterator[str]:
    yield (
        f"{report['passed']} passed, {report['failed']} failed,"
        f" on Home Assistant {report['ha_version']}."
    )
    for item in sorted(report["items"], key=lambda item: item["passed"]):
        if not item["passed"]:
            step = f", step {item['step']}" if item["step"] else ""
            yield f"FAILED {item['id']} ({item['file']}{step}): {item['message']}"
            yield from (f"- {cause}" for cause in item["causes"])
        yield from (f"note: {item['id']}: {warning}" for warning in item["warnings"])
