"""The policy's verdict on a plan, and what a guardian is shown."""

from typing import NamedTuple

from handrail_engine.changes.planning import Plan
from handrail_engine.journal.steps import Action
from handrail_engine.protocol.reports import NOT_UNDOABLE, Preview
from handrail_engine.protocol.services import READING_ACTIONS, RunAction
from handrail_engine.tree import dump
from handrail_engine.util.json import Json
from handrail_engine.util.masking import MASK

from .coverage import Coverage
from .deed import CONSENT, FOLLOWS, HAPPENS, Deed
from .home_index import HomeIndex
from .novelty import Novelty
from .plain_words import PlainWords, why_it_waits
from .policy import Policy, Verdict
from .reach import Reach
from .roots import Roots
from .sealing import seal_of
from .staleness import maybe_renamed
from .unloaded import unloaded_templates

_MASKED = "part of what it writes looks like a secret, and is masked here"


class Judgement(NamedTuple):
    """`seal` is broken when what the plan alters, or anything that it would set off, differs."""

    verdict: Verdict
    seal: str
    view: Json


def judge(plan: Plan, preview: Preview, policy: Policy) -> Judgement:
    """Judge a plan for the agent that its home names."""
    home = plan.draft.home
    survey = HomeIndex(home)
    reach = Reach(survey, policy.restricts)
    roots = Roots(plan, survey, reach)
    deeds = reach.all_of(roots.own_steps()) + reach.set_off_by(roots.side_effects())
    losses = [loss.message for loss in plan.losses]
    if _only_reads(plan):  # it changes no state, so nothing follows from its targets
        deeds = [deed for deed in deeds if deed.root is None]
    else:
        losses += unloaded_templates(home, deeds)
    losses += Coverage(plan, policy).gains(home.actor.name)
    losses += maybe_renamed(survey, policy, home.actor.name, deeds)
    consents = [Deed(CONSENT, subject=loss) for loss in losses]
    verdict = policy.judge(home.actor.name, deeds + consents)
    shown = list(filter(_is_worth_showing, deeds))
    words = PlainWords(plan, survey, shown, Novelty(plan, survey, reach))
    view = {
        "title": plan.title,
        "losses": losses,
        "targets": list(dict.fromkeys(map(str, shown))),
        "flags": _flags(shown),
        "notes": preview["warnings"] + preview["notes"],
        "reasons": verdict.reasons,
        "diff": preview["diff"] + "".join(map(_whole_call, plan.actions)),
        # The same for a person who knows the home and not Handrail.
        "summary": words.summary(),
        "says_all": words.says_all(),
        "risks": words.risks() + losses + preview["warnings"],
        "effects": words.effects(),
        "remarks": [note for note in preview["notes"] if note != NOT_UNDOABLE],
        "why": why_it_waits(verdict.causes),
    }
    masked = home.masker.data(view)
    if _adds_a_mask(masked["diff"]):
        masked["flags"].append(_MASKED)
        masked["risks"].append(f"{_MASKED.capitalize()}.")
    if not plan.undoable:
        masked["risks"].append(NOT_UNDOABLE)
    return Judgement(verdict, seal_of(plan, reach, shown), masked)


def _only_reads(plan: Plan) -> bool:
    for step in plan.steps:
        if not isinstance(step, Action) or step.name != RunAction.op:
            return False
        if step.params["action"] not in READING_ACTIONS:
            return False
    return True


def _flags(deeds: list[Deed]) -> list[str]:
    """The deeds whose effect cannot be told, each with the reason."""
    return list(dict.fromkeys(f"{deed}: {deed.opaque}" for deed in deeds if deed.opaque))


def _adds_a_mask(diff: str) -> bool:
    return any(MASK in line for line in diff.split("\n") if line.startswith("+"))


def _is_worth_showing(deed: Deed) -> bool:
    """What merely follows from a deed is left out, unless it is protected."""
    return bool(deed.guard) or not (deed.kind in (FOLLOWS, HAPPENS) or deed.counted)


def _whole_call(action: Action) -> str:
    """An action's summary is cut short, and a guardian must see all of its values."""
    values = {key: item for key, item in action.params.items() if item}
    values.pop("until_waiting", None)  # it says only how long the caller waits
    if hidden := action.private.get("hidden"):
        values["data"] = values.get("data", {}) | dict.fromkeys(hidden, MASK)
    return dump(values) if values else ""
