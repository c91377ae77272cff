"""A stratified split that keeps identical rows, and the rows of a group, on one side."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lowfold.arrays import Array, Matrix

MIN_HELD_OUT = 5  # Fewer distinct rows than this say nothing about a model.
MAX_HELD_OUT = 20_000  # Enough to know an accuracy to a third of a point.
_MOST_HELD_OUT = 0.75  # Large groups can overshoot the fraction.
_CHUNK_VALUES = 1 << 16


def held_out_rows(X: Matrix, y: Any, groups: Array | None, fraction: float, seed: int) -> Array | None:
    """Choose about `fraction` of the rows, as a mask, or None if no useful split exists.

    Every class or label keeps at least one row on the training side. A useful split holds out two classes,
    or one label, since any model would get less than that right.
    """
    hashes = _row_hashes(X)
    unit_of_row = _units(hashes, groups)
    multilabel = sparse.issparse(y)
    counts = _one_hot(unit_of_row).T.tocsr() @ (y if multilabel else _one_hot(y))  # units x classes
    sizes = np.bincount(unit_of_row)
    fraction = min(fraction, MAX_HELD_OUT / len(unit_of_row))
    by_class = _rarest_class(counts)
    # A few large groups can each be a stratum of their own, so try without strata too.
    for strata, one_of_each in (by_class, not multilabel), (by_class, multilabel), (0 * by_class, False):
        held = _draw(strata, sizes, fraction, one_of_each, np.random.default_rng(seed))
        untrained = counts.T @ ~held == 0
        held &= counts @ untrained == 0
        mask = held[unit_of_row]
        varied = np.count_nonzero(counts.T @ held) >= (1 if multilabel else 2)
        if varied and len(np.unique(hashes[mask])) >= MIN_HELD_OUT and mask.mean() <= _MOST_HELD_OUT:
            return mask
    return None


def count_distinct(X: Matrix) -> int:
    return len(np.unique(_row_hashes(X)))


def _one_hot(codes: Array) -> sparse.csr_array:
    return sparse.csr_array(
        (np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), codes.max() + 1)
    )


def _units(hashes: Array, groups: Array | None) -> Array:
    """Number the sets of rows that must stay together, in order of first appearance."""
    rows = np.arange(len(hashes))
    keys = [hashes] if groups is None else [hashes, groups]
    firsts = []
    for key in keys:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    ends = np.tile(rows, len(keys)), np.concatenate(firsts)
    links = sparse.coo_array((np.ones(len(ends[0])), ends), (len(rows), len(rows)))
    return connected_components(links, directed=False)[1]


def _row_hashes(X: Matrix) -> Array:
    """64 bits a row. A zero adds nothing, so the dense and sparse forms of a row agree."""
    keys: Array = np.random.default_rng(0).integers(2**64, size=(X.shape[1],), dtype=np.uint64) | 1
    if isinstance(X, np.ndarray):
        chunks = np.array_split(X, 1 + X.size // _CHUNK_VALUES)
        return np.concatenate([_mix(chunk, keys).sum(axis=1) for chunk in chunks])
    totals = np.cumulative_sum(_mix(X.data, keys[X.indices]), include_initial=True)
    return np.diff(totals[X.indptr])


def _mix(values: Array, keys: Array) -> Array:
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    bits ^= bits >> np.uint64(32)
    bits *= keys
    bits ^= bits >> np.uint64(29)
    return bits


def _rarest_class(counts: sparse.csr_array) -> Array:
    """Each unit's stratum: the rank of its rarest class or label, or 0 if it has none."""
    rarity = 1 + np.argsort(np.argsort(-counts.sum(axis=0), kind="stable"))
    return ((counts > 0) * rarity).max(axis=1).toarray().ravel()


def _draw(
    strata: Array, sizes: Array, fraction: float, one_of_each: bool, random: np.random.Generator
) -> Array:
    """Shuffle each stratum's units, and hold out those centred within its first `fraction` of rows."""
    order = np.lexsort((random.random(len(sizes)), strata))
    totals = np.bincount(strata, sizes)
    cuts = np.cumsum(totals) - (1 - fraction) * totals
    held = np.empty(len(sizes), dtype=bool)
    held[order] = np.cumsum(sizes[order]) - sizes[order] / 2 < cuts[strata[order]]
    if one_of_each:  # Of those that have two units to share.
        units = np.bincount(strata)
        held[order[(np.cumsum(units) - units)[units > 1]]] = True
    return held
