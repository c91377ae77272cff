"""Matching values to known categories or classes, whichever format they come in."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from lowfold.algorithm import Label
from lowfold.arrays import Array
from lowfold.data import spelling

# No leading zeros, since 007 is a code, and no more digits than int64 holds.
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(?:[.,]([0-9]+))?")
_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]+[eE][-+][0-9][0-9]")  # as numpy.savetxt writes every number
_SYMBOL_LENGTH = 2  # Letter case tells short codes apart: a and A, or Aa and AA.
_COMPARED_VALUES = 20_000


def wording(text: str) -> str:
    """Text without what varies as people type it: spacing, Unicode form, letter case and a full stop."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if len(text) <= _SYMBOL_LENGTH and text.lower() not in spelling.TRUTH:
        return text
    usual_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return (text.casefold() if usual_case else text).removesuffix(".")


def meaning(value: Label) -> Label:
    """The number or truth value that a text spells, or else its wording."""
    if not isinstance(value, str):
        return value
    if found := _PLAIN_NUMBER.fullmatch(value):
        if not (found[2] or "").strip("0"):
            return int(value[: found.end(1)])
        return float(value.replace(",", "."))
    if _SCIENTIFIC.fullmatch(value):
        number = float(value)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return spelling.TRUTH.get(value.lower(), wording(value))


def respellings(values: Sequence[Label], counts: Array) -> dict[Label, Label]:
    """For each text that is a rarer spelling of another, that other."""
    if len(values) > _COMPARED_VALUES:
        return {}
    usual: dict[str, str] = {}
    ranked = sorted(
        (-n, text) for n, text in zip(counts.tolist(), values, strict=True) if isinstance(text, str)
    )
    return {text: kept for _, text in ranked if (kept := usual.setdefault(wording(text), text)) != text}


class Vocabulary:
    def __init__(self, values: Sequence[Label]) -> None:
        self.exact = {value: i for i, value in enumerate(values)}

    @cached_property
    def _meanings(self) -> dict[Label, int | None]:
        """None where several values mean the same, since only the exact one can then be told."""
        meanings: dict[Label, int | None] = {}
        for value, i in self.exact.items():
            meant = meaning(value)
            meanings[meant] = None if meant in meanings else i
        return meanings

    def find(self, value: Label) -> int | None:
        found = self.exact.get(value)
        return self._meanings.get(meaning(value)) if found is None else found
