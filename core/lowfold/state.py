"""The plain form of anything fitted: JSON values and numeric arrays, with no objects of ours."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from lowfold.arrays import Array
from lowfold.errors import InvalidModelError


@dataclass(frozen=True)
class State:
    meta: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def join(cls, **parts: "State") -> Self:
        """Nest several states in one. `part` takes them out again."""
        arrays = {
            f"{name}.{key}": array for name, part in parts.items() for key, array in part.arrays.items()
        }
        return cls({name: part.meta for name, part in parts.items()}, arrays)

    def part(self, name: str) -> "State":
        meta = self.meta.get(name)
        if not isinstance(meta, dict):
            raise InvalidModelError(f"The part {name!r} is missing.")
        prefix = f"{name}."
        return State(
            meta, {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}
        )

    def array(self, name: str, dtype: type, *shape: int | None) -> Array:
        """Return an array once its type, shape (None is any length) and finiteness are checked."""
        array = self.arrays.get(name)
        if array is None:
            raise InvalidModelError(f"The array {name!r} is missing.")
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise InvalidModelError(
                f"The array {name!r} is {array.dtype} {array.shape}; expected {np.dtype(dtype)} {shape}."
            )
        if not np.isfinite(array).all():
            raise InvalidModelError(f"The array {name!r} holds a value that is not finite.")
        return np.require(array, requirements=["C", "A", "W"])
