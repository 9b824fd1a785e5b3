"""Fix or ignore one of HA's repairs."""

import contextlib
import time
from typing import Any

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import Resource, Store
from handrail_engine.errors import (
    HandrailError,
    RefusedError,
    RejectedError,
    TimedOutError,
    UsageError,
)
from handrail_engine.ha.api import HA
from handrail_engine.ha.flow_fields import answered, described, fields_of, to_send
from handrail_engine.ha.flows import answer, current_values
from handrail_engine.home import Home
from handrail_engine.protocol.health import ListRepairs, Repair
from handrail_engine.protocol.repairs import FixedRepair, FixRepair, IgnoreRepair, RunRepair
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json, readable
from handrail_engine.util.masking import mask_keys
from handrail_engine.util.names import pick

_FLOWS = "/api/repairs/issues/fix"
_MOST_STEPS = 20
_PROGRESS_SECONDS = 300


def _find(home: Home, target: str) -> Repair:
    def names(repair: Repair) -> list[str | None]:
        short_id = repair["id"].partition("/")[2]
        return [repair["id"], short_id, repair["title"], repair["domain"], repair["entity_id"]]

    repairs = home.handle(ListRepairs(ignored=True), home)["items"]
    return pick("repair", target, repairs, names, "See `handrail issues --all`.")


def _listed(ha: HA, repair_id: str) -> Json | None:
    for issue in ha.unmasked().call("repairs/list_issues")["issues"]:
        if f"{issue['domain']}/{issue['issue_id']}" == repair_id:
            return dict(issue)
    return None


class Ignored(Resource):
    """Key: a repair's id. Value: whether it is `ignored`."""

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: str) -> Any:
        """None once it is mended."""
        issue = _listed(home.ha, key)
        return issue and {"ignored": issue["ignored"]}

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """The issue registry."""
        return Store("repairs.issue_registry")

    def write(self, home: Home, key: str, before: Json, after: Json) -> str:  # noqa: ARG002
        """Tell HA."""
        domain, _, issue_id = key.partition("/")
        ignored = after["ignored"]
        home.ha.call("repairs/ignore_issue", domain=domain, issue_id=issue_id, ignore=ignored)
        return key


@IgnoreRepair.handler
def ignore(draft: Draft, request: IgnoreRepair) -> None:
    """Hide a repair, or show it again."""
    repair = _find(draft.home, request.target)
    verb = "Ignore" if request.ignored else "Stop ignoring"
    draft.titles.append(f"{verb} the repair: {repair['title']}")
    after = {"ignored": request.ignored}
    draft.write(ResourceName.IGNORED_REPAIR, repair["id"], after, label=f"repair {repair['id']}")


@FixRepair.handler
def fix(draft: Draft, request: FixRepair) -> None:
    """A preview does not start the flow, as some do their work at the first step."""
    repair = _find(draft.home, request.target)
    if not repair["fixable"]:
        instead = f"To hide it: `handrail issues ignore {repair['id']}`."
        raise RefusedError(
            f"Home Assistant has no fix for {repair['id']}: {repair['title']}",
            f"{repair['description']}\n{instead}".strip(),
        )
    if repair["description"]:
        draft.notes.append(repair["description"])
    if request.answers:
        given = dict(word.partition("=")[::2] for word in request.answers)
        draft.notes.append(f"Answers {readable(mask_keys({'data': given})['data'])}")
    draft.act(RunRepair(id=repair["id"], answers=request.answers), f"Fix: {repair['title']}")


@RunRepair.handler
def do_fix(home: Home, request: RunRepair) -> FixedRepair:
    """Confirm each step that asks nothing, answer the others, and see that the repair is gone."""
    ha = home.ha
    domain, _, issue_id = request.id.partition("/")
    step = ha.rest("POST", _FLOWS, {"handler": domain, "issue_id": issue_id})
    path = f"{_FLOWS}/{step['flow_id']}"
    answers = list(request.answers)
    try:
        for _ in range(_MOST_STEPS):
            if step["type"] in ("create_entry", "abort"):
                break
            step = _next_step(ha, path, step, answers)
    finally:
        with contextlib.suppress(HandrailError):  # it has ended, unless a step failed
            ha.rest("DELETE", path)
    if _listed(ha, request.id):
        reason = f": {step['reason']}" if step.get("reason") else ""
        raise RejectedError(f"The fix has ended, but Home Assistant still lists the repair{reason}")
    return {"id": request.id}


def _next_step(ha: HA, path: str, step: Json, answers: list[str]) -> Json:
    """Take one step, and remove the answers that it has used."""
    if step["type"] == "menu":
        choices = list(step["menu_options"])
        chosen = next((word for word in answers if word in choices), None)
        if chosen is None:
            raise UsageError("The fix asks for a choice", f"Add one of: {', '.join(choices)}.")
        answers.remove(chosen)
        return answer(ha, path, {"next_step_id": chosen})
    if step["type"] == "form":
        return answer(ha, path, _filled(step["data_schema"] or [], answers))
    if step["type"] in ("progress", "progress_done"):
        return _after_progress(ha, path, step)
    raise RefusedError(
        f"The fix goes on with an {step['type']} step", "Finish it under Settings > Repairs."
    )


def _filled(schema: list[Json], answers: list[str]) -> Json:
    fields = list(fields_of(schema))
    names = {field.name for field in fields} | {field.path[-1] for field in fields}
    pairs = [word for word in answers if word.partition("=")[0] in names]
    # Nobody has seen this form yet, so its defaults are nobody's choice.
    if fields and not pairs:
        raise UsageError("The fix asks questions", f"Add KEY=VALUE for: {described(fields)}.")
    for pair in pairs:
        answers.remove(pair)
    return to_send(schema, answered(schema, current_values(schema), pairs, None, ()))


def _after_progress(ha: HA, path: str, step: Json) -> Json:
    give_up = time.monotonic() + _PROGRESS_SECONDS
    while step["type"] in ("progress", "progress_done"):
        if time.monotonic() > give_up:
            raise TimedOutError(f"The fix was still at work after {_PROGRESS_SECONDS} s")
        time.sleep(0.5)
        step = ha.rest("GET", path)
    return step


IGNORED = Ignored()
