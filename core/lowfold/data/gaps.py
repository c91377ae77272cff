"""Finding values that a model cannot take: gaps, and numbers that are infinite or too large to square."""

from collections.abc import Callable

import numpy as np

from lowfold.arrays import Array, Matrix
from lowfold.data.names import cell_error

LARGEST = 1e100
_CLEAN_SQUARES = LARGEST**2


def is_clean(X: Matrix) -> bool:
    """One cheap pass, since NaN and infinity both spoil a sum. False means only that a closer look is due."""
    values = X.ravel("K") if isinstance(X, np.ndarray) else X.data
    return float(np.vdot(values, values)) < _CLEAN_SQUARES


def locate(X: Matrix, test: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The rows and columns of the stored values that pass a test, in row order."""
    if isinstance(X, np.ndarray):
        rows, columns = np.nonzero(test(X))
        return rows, columns
    found = np.flatnonzero(test(X.data))
    return np.searchsorted(X.indptr, found, side="right") - 1, X.indices[found]


def require_in_range(X: Matrix, name_of: Callable[[int], str]) -> None:
    largest = np.float64(LARGEST)
    rows, columns = locate(X, lambda values: (values > largest) | (values < -largest))
    if len(rows):
        raise cell_error(
            int(rows[0]),
            name_of(int(columns[0])),
            f"the number is infinite or beyond {LARGEST:g}. Correct or empty the cell.",
        )
