"""What every classifier provides."""

from typing import ClassVar, Protocol, Self

from lowfold.arrays import Array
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
