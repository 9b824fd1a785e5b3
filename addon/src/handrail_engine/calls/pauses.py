"""Where a run that has not ended stands, and whether it is worth waiting for."""

import time
from typing import NamedTuple

from handrail_engine.diagnosis.evidence.run import ACTION, Run, time_of
from handrail_engine.diagnosis.why import Examiner
from handrail_engine.home.traces import locate
from handrail_engine.util.json import Json
from handrail_engine.util.times import span

# A delay with less than this left is sat through.
_SHORT_DELAY_SECONDS = 3
# So long a wait gets to end by itself, as one for a lock's answer does.
_SHORT_WAIT_SECONDS = 1.5
_DEPTH = 8


class Pause(NamedTuple):
    """The step at which a run is."""

    words: str
    has_settled: bool
    file: str | None = None
    line: int | None = None


def pause_of(examiner: Examiner, run: Run, depth: int = 0) -> Pause:
    """Where a run is, following it into a script that it waits for."""
    paths = sorted(filter(ACTION.fullmatch, run.steps), key=lambda path: time_of(run.steps[path]))
    if not paths:
        return Pause("has not begun its first step", has_settled=False)
    # Beside the newest step, only one in a parallel branch can still be under way.
    open_paths = [paths[-1], *(path for path in reversed(paths[:-1]) if "/parallel/" in path)]
    for path in open_paths:
        step = run.steps[path]
        if waiting := _waiting(step):
            return _at(run, path, waiting)
        child = examiner.child(step["child_id"]) if "child_id" in step else None
        if child and child.trace["state"] == "running" and depth < _DEPTH:
            return pause_of(examiner, child, depth + 1)
    return _at(run, paths[-1], Pause("is still running", has_settled=False))


def _waiting(step: Json) -> Pause | None:
    """For a delay or wait that has not ended: what it is, and whether it will last."""
    result = step.get("result", {})
    elapsed = time.time() - time_of(step)
    if result.get("done") is False:
        words = f"is now in a delay of {span(result['delay'])}"
        return Pause(words, has_settled=result["delay"] - elapsed > _SHORT_DELAY_SECONDS)
    wait = result.get("wait")
    if wait and not wait.get("completed") and wait.get("remaining") != 0:
        return Pause("is now waiting", has_settled=elapsed > _SHORT_WAIT_SECONDS)
    return None


def _at(run: Run, path: str, pause: Pause) -> Pause:
    written = locate(run.trace["config"], path)[1]
    file, line = run.runnable.place(written)
    where = f"{file}:{line}" if file else f"{'.'.join(map(str, written))} of {run.runnable.id}"
    return Pause(f"{pause.words} at {where}", pause.has_settled, file, line)
