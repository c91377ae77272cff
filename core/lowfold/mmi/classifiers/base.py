"""What every classifier provides, and the checks of stored arrays that they share."""

from typing import ClassVar, Protocol, Self

import numpy as np

from lowfold.arrays import Array
from lowfold.errors import InvalidModelError
from lowfold.state import State

REACH = 1e4  # Points are clipped to this many typical spreads, so that float32 cannot overflow.


class Scorer(Protocol):
    name: ClassVar[str]

    @property
    def size(self) -> int:
        """How many prototypes, terms or rows it holds."""

    def scores(self, points: Array) -> Array:
        """Finite log posteriors (n, classes), up to a constant for each row, of float32 points (n, d)."""

    def arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_state(cls, state: State, d: int, n_classes: int) -> Self: ...


def bounded(state: State, name: str, dtype: type, low: float, high: float, *shape: int | None) -> Array:
    """A stored array that is not empty and whose values are all in range."""
    array = state.array(name, dtype, *shape)
    if not array.size or array.min() < low or array.max() > high:
        raise InvalidModelError(f"The array {name!r} must hold values from {low:g} to {high:g}.")
    return array
