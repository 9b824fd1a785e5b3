"""A request in words, for a guardian. Nothing that an agent or a name supplies can pose as ours."""

import re

from handrail_engine.errors import HandrailError
from handrail_engine.protocol.reports import Ending, Outcome, RequestStatus, ending_of
from handrail_engine.util.json import Json

# Control codes, and the invisible characters that reorder or hide text.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]"
)
# Words in a right-to-left script, with the numbers among and after them.
# The same as in the panel's `bidi.js`.
_RTL = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RTL_RUN = re.compile(f"[{_RTL}](?:[ '\u200c\u200d-]*[{_RTL}0-9])*")
_STATUS_WORDS = {
    RequestStatus.APPROVED: "Running",
    RequestStatus.REFUSED: "Not run",
    RequestStatus.UNKNOWN: "OUTCOME UNKNOWN",
}
_ENDINGS = {
    Ending.UNCHECKED: "Written, but Home Assistant has not checked it",
    Ending.RUNS_ON: "Started, but not followed to its end",
    Ending.AFTER_RESTART: "Written, but in effect only after a restart",
    Ending.IN_PART: "Done in part: the rest needs a restart",
}
_SECTIONS = {
    "risks": "\N{WARNING SIGN} BEFORE YOU DECIDE",
    "effects": "It can also",
    "remarks": "Notes",
    "backtest": "Tried on the past",
}


def visible(text: str) -> str:
    """The text with what cannot be seen spelled out."""
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def line(text: str, most: int | None = None) -> str:
    """The text on one line, cut to so many characters."""
    text = visible(text).replace("\n", "\\n")
    return text if most is None or len(text) <= most else f"{text[:most]}..."


def isolated(text: str) -> str:
    """Visible text in which a right-to-left name cannot reorder the words around it."""
    return _RTL_RUN.sub("\N{RIGHT-TO-LEFT ISOLATE}\\g<0>\N{POP DIRECTIONAL ISOLATE}", text)


def in_plain_words(view: Json, title: str) -> Json:
    """A view that has the parts for an owner, also if an earlier release stored it."""
    if "summary" in view:
        return view
    flags = [f"Handrail cannot check this: {flag}" for flag in view.get("flags", ())]
    return view | {
        "summary": title,
        "risks": [*view.get("losses", ()), *flags],
        "effects": view.get("targets", []),
        "remarks": view.get("notes", []),
        "why": "; ".join(view.get("reasons", ())),
    }


def details(view: Json, *, most: int | None = None) -> str:
    """All that a guardian is shown; with `most`, so many short lines of each part and no diff."""
    view = in_plain_words(view, view.get("title", ""))
    lines = [line(view["summary"], most and 300)]
    for key, heading in _SECTIONS.items():
        if items := view.get(key):
            lines += [
                "",
                f"{heading}:",
                *(f"- {line(item, most and 160)}" for item in items[:most]),
            ]
            lines += [f"- and {len(items) - most} more"] if most and len(items) > most else []
    if view["why"]:
        lines += ["", line(view["why"], most and 200)]
    lines = list(map(isolated, lines))
    if view.get("diff") and not most:
        lines += ["", visible(view["diff"]).rstrip("\n")]
    return "\n".join(lines)


def short_of_done(result: Outcome, foretold: list[str]) -> str | None:
    """What to say in place of a plain "Done", if that would be too much."""
    ending = _ENDINGS.get(ending_of(result))
    news = [warning for warning in result["warnings"] if warning not in foretold]
    if not news:
        return ending
    return f"{ending or 'Done'}, with a warning: {' '.join(news).removesuffix('.')}"


def failure(error: HandrailError) -> str:
    """Why it failed and what it has left behind, without the advice that needs a terminal."""
    advice = [sentence for sentence in error.hint.split(". ") if sentence and "`" not in sentence]
    return ". ".join([error.message, *advice]).removesuffix(".")


def standing(row: Json) -> str:
    """How a request stands, in a line."""
    status = row["status"]
    approver = line(row["approver"] or "", 80)
    if status == RequestStatus.PENDING:
        outdated = row["view"].get("outdated")
        return f"Out of date. {line(outdated, 150)}." if outdated else "Waiting."
    if status == RequestStatus.DENIED:
        return f"Denied by {approver}."
    words = _STATUS_WORDS.get(status, status.capitalize())
    reason = f": {line(row['outcome'], 150)}" if row["outcome"] else ""
    allowed = f"Allowed by {approver}. " if approver else ""
    if status == RequestStatus.DONE and row["outcome"]:
        return f"{allowed}{line(row['outcome'], 150)}."
    return f"{allowed}{words}{reason}."
