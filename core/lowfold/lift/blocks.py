"""Cuts work into pieces of bounded memory."""

from collections.abc import Callable, Iterator, Sequence

from lowfold.arrays import Matrix
from lowfold.compute import Map, R, T


def row_blocks(n_rows: int, size: int) -> Iterator[slice]:
    return (slice(low, low + size) for low in range(0, n_rows, size))


def map_in_waves(parallel_map: Map, function: Callable[[T], R], items: Sequence[T], size: int) -> Iterator[R]:
    """At most `size` items are at work or waiting to be taken, however many threads there are."""
    for wave in row_blocks(len(items), size):
        yield from parallel_map(function, items[wave])


def take_block(X: Matrix, block: slice) -> Matrix:
    """Slicing copies a sparse matrix, so a block that is all of it is not sliced."""
    return X if block.start == 0 and block.stop >= X.shape[0] else X[block]
