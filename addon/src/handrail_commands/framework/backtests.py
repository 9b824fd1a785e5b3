"""Have a backtest made: by the twin of this machine, or for a gateway agent by the add-on's."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from handrail_engine.errors import HandrailError
from handrail_engine.protocol.backtests import (
    DEFAULT_SECONDS,
    AddonBacktests,
    BacktestInAddon,
    Backtests,
    GatherBacktest,
    Material,
    NamedEdit,
)
from handrail_engine.protocol.requests import Edit, Where
from handrail_engine.util.times import iso

from .context import Context
from .results import Change

if TYPE_CHECKING:
    from handrail_engine.twin.backtest.replaying import Gather

SECONDS = 600


def of_change(ctx: Context, change: Change) -> Backtests:
    """The last week of each automation that a change affects. A failure spares the preview."""
    if change.runs_in is Where.CLIENT_ONLY:
        return Backtests(items=[], cannot_tell=["such a change is not replayed"])
    ctx.seconds = ctx.options.timeout or SECONDS
    ctx.allow(ctx.seconds)
    try:
        return backtest(ctx, "", change.edits, iso(time.time() - DEFAULT_SECONDS))["backtests"]
    except HandrailError as error:
        if error.code == "unknown_operation":  # an older add-on, which the error then names
            raise
        return Backtests(items=[], cannot_tell=[error.message])


def gatherer(
    ctx: Context, target: str, edits: Sequence[Edit], since: str, until: str = ""
) -> "Gather":
    """What fetches the material."""

    def gather(also: list[str]) -> Material:
        return ctx.query(
            GatherBacktest(target=target, edits=_named(edits), since=since, until=until, also=also)
        )

    return gather


def backtest(
    ctx: Context, target: str, edits: Sequence[Edit], since: str, *, with_scenario: bool = False
) -> AddonBacktests:
    """Of one automation, or with no `target` of all that the edits affect."""
    if not ctx.options.config_dir and ctx.is_agent:
        return ctx.query(
            BacktestInAddon(
                target=target, edits=_named(edits), since=since, with_scenario=with_scenario
            )
        )
    from handrail_engine.twin.backtest.comparing import compare
    from handrail_engine.twin.backtest.replaying import replay
    from handrail_engine.twin.backtest.saving import scenario
    from handrail_engine.twin.choosing import get_twin
    from handrail_engine.twin.installs import Installs, user_cache

    gather = gatherer(ctx, target, edits, since)
    material = gather([])
    if not material["subjects"]:
        nothing = Backtests(items=[], cannot_tell=material["cannot_tell"])
        return AddonBacktests(backtests=nothing, scenario=None)
    twin = get_twin(Installs(user_cache()), material["version"], ctx.seconds, ctx.host.progress)
    done = replay(twin, material, gather, at_once=True)
    saved = scenario(done) if with_scenario else None
    return AddonBacktests(backtests=compare(done), scenario=saved)


def _named(edits: Sequence[Edit]) -> list[NamedEdit]:
    return [(edit.op, edit.params) for edit in edits]
