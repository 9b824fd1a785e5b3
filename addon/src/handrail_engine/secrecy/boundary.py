"""The one place where an answer is masked on its way out."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from handrail_engine.errors import HandrailError
from handrail_engine.protocol.reports import Preview
from handrail_engine.util.json import Json
from handrail_engine.util.masking import Masker, quotations

Report = TypeVar("Report", bound=Preview)

# In a change's report: what the protocol rests on, and what only repeats the edits and the files.
_PROTOCOL = ("status", "id", "plan", "policy", "warning_codes")
_AUTHORED = ("title", "steps", "diff", "details")


class Boundary:
    """Made for one request. For a `guarded` caller, a mask never shows that a guess was right.

    Their own words are therefore either all masked, if they look like a PIN, or all shown.
    """

    def __init__(self, masker: Masker, *, guarded: bool) -> None:
        self.full = masker
        # The same; for an edit, less the words that the caller wrote in it.
        self.masker = masker
        # What the caller has sent that may be a guess; None if that is too much to keep.
        self.guesses: set[str] | None = set()
        self._guarded = guarded
        self._own_words: set[str] = set()

    def hear(self, said: Any, *, edit: bool = False) -> None:
        """Take note of a guarded caller's own words."""
        from . import guesses

        texts = list(guesses.texts_in(said))
        if self.guesses is not None:
            self.guesses |= guesses.candidates(texts, guesses.shapes_of(self.full.values))
        whole = "\n".join(texts)
        for secret in self.full.values:
            is_said = any(spelling in whole for spelling in quotations(secret))
            if is_said and not guesses.is_guessable(secret):
                self._own_words.add(secret)
        if edit and not self.masker.values.isdisjoint(self._own_words):
            self.masker = self.full.without(self._own_words)

    def learn(self, typed: list[str]) -> None:
        """Also hide values that this request is about to give to a password entity."""
        old = self.masker
        self.masker = type(old)(old.values, [*old.typed, *typed], old.password_ids)

    def answer(self, value: Any, *, is_stored_text: bool = False) -> Any:
        """A read's answer."""
        if isinstance(value, dict) and "diff" in value:  # a change, from the journal
            return self._report(value, authored=("diff",))
        return self.mask(value, is_stored_text=is_stored_text)

    def mask(self, value: Any, *, is_stored_text: bool = False) -> Any:
        """Any data."""
        return self._mask(value, self.masker.for_stored_text if is_stored_text else self.masker)

    def change(self, report: Report) -> Report:
        """A change's preview or result. An admin at a shell sees the diff as it is written."""
        return cast("Report", self._report(report, authored=_AUTHORED))

    def _report(self, report: Mapping[str, Any], authored: tuple[str, ...]) -> Json:
        shown = {}
        for key, value in report.items():
            if key in _PROTOCOL or (key == "diff" and not self._guarded):
                shown[key] = value
            else:
                shown |= self.mask({key: value}, is_stored_text=key in authored)
        return shown

    def error(self, error: HandrailError) -> HandrailError:
        """Mask an error in place."""
        masker = self.full.without(self._own_words) if self._own_words else self.masker
        fields = dict(error.fields)
        preview = fields.pop("preview", None)
        error.message, error.hint = self._mask([error.message, error.hint], masker)
        error.fields = self._mask(fields, masker)
        if preview:
            error.fields["preview"] = self.change(preview)
        return error

    def _mask(self, value: Any, masker: Masker) -> Any:
        value = masker.data(value)
        if self.guesses == set():
            return value
        from .guesses import Lookalikes, shapes_of

        shapes = shapes_of(masker.values)
        if self.guesses is not None:
            shapes = [shape for shape in shapes if any(map(shape.fullmatch, self.guesses))]
        if shapes:
            return Lookalikes(shapes, self.guesses).data(value)
        return value
