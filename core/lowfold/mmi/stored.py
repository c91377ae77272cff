"""Checks of stored arrays. The kernels index by them without checking bounds."""

import numpy as np

from lowfold.arrays import Array
from lowfold.errors import InvalidModelError
from lowfold.state import State


def bounded(state: State, name: str, dtype: type, low: float, high: float, *shape: int | None) -> Array:
    """A stored array that is not empty and whose values are all in range."""
    array = state.array(name, dtype, *shape)
    if not array.size or array.min() < low or array.max() > high:
        raise InvalidModelError(f"The array {name!r} must hold values from {low:g} to {high:g}.")
    return array


def class_indices(state: State, n_classes: int, most: int) -> Array:
    """The class of each prototype or row: every class at least once, and `most` more entries at most."""
    classes = bounded(state, "classes", np.int32, 0, n_classes - 1, None)
    if len(classes) > most + n_classes or not np.bincount(classes, minlength=n_classes).all():
        raise InvalidModelError("The classifier lacks a class, or is larger than any that a fit gives.")
    return classes
