"""Matching values to known categories or classes, whichever format they come in."""

import re
from collections.abc import Sequence
from functools import cached_property

from lowfold.algorithm import Label
from lowfold.data import spelling

# No leading zeros, since 007 is a code, and no more digits than int64 holds.
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(?:[.,]([0-9]+))?")


def meaning(value: Label) -> Label:
    """The number or truth value that a text spells, or else the value itself."""
    if not isinstance(value, str):
        return value
    if found := _PLAIN_NUMBER.fullmatch(value):
        if not (found[2] or "").strip("0"):
            return int(value[: found.end(1)])
        return float(value.replace(",", "."))
    return spelling.TRUTH.get(value.lower(), value)


class Vocabulary:
    def __init__(self, values: Sequence[Label]) -> None:
        self.exact = {value: i for i, value in enumerate(values)}

    @cached_property
    def _meanings(self) -> dict[Label, int]:
        return {meaning(value): i for value, i in self.exact.items()}

    def find(self, value: Label) -> int | None:
        found = self.exact.get(value)
        return self._meanings.get(meaning(value)) if found is None else found
