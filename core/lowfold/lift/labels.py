"""Learns one label: centres on each side, distances to them, a reduct of those, and an SVM."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.fuzzy_rough.search import Reduct, Search, find_reduct
from lowfold.fuzzy_rough.table import MAX_ROWS, DecisionTable, stratified_rows
from lowfold.lift.blocks import row_blocks, take_block
from lowfold.lift.clustering import Clusterer, Clusters
from lowfold.lift.kernels import roots_transposed
from lowfold.lift.params import LIFTParams
from lowfold.lift.points import lay_out
from lowfold.lift.svm import fit_svm

SPARSE_VALUES = 10_000_000
"""The most non-zeros in all the sparse centres of a model."""

_GROUP_CENTRES = 192
_WORKING_BYTES = 8 * 2**30
_BLOCK_ROWS = 2_048
_SEARCHES: dict[str, Search] = {
    "frr_red": "ranked",
    "frs": "greedy",
    "frs_ss": "greedy_boundary",
    "none": "none",
}


class LabelFit(NamedTuple):
    reduct: Reduct
    is_positive: Array  # per kept centre
    weights: Array
    bias: float


class Group(NamedTuple):
    fits: list[LabelFit | None]  # None for a label with nothing to tell apart
    centres: Matrix  # the kept ones, label by label and best first


class _Task(NamedTuple):
    label: int
    positive: Array
    sides: list[Clusters]
    rng: np.random.Generator


def centres_per_side(support: Array, n_rows: int, params: LIFTParams) -> Array:
    """The paper's m for each label (eq. 2), under the highest common cap that meets the budgets."""
    wanted = np.ceil(np.round(params.ratio * np.minimum(support, n_rows - support), 9)).astype(np.int64)
    caps = range(params.max_label_centers // 2, 1, -1)
    cap = next((cap for cap in caps if 2 * np.minimum(wanted, cap).sum() <= params.max_centers), 1)
    return np.minimum(wanted, cap)


def label_groups(per_side: Array) -> list[Array]:
    """Runs of labels whose distances are measured together, since few centres would not fill the vectors."""
    before = np.cumsum(2 * per_side) - 2 * per_side
    size = min(_GROUP_CENTRES, max(64, int(per_side.sum()) // 4))
    return np.split(np.arange(len(per_side)), np.flatnonzero(np.diff(before // size)) + 1)


def working_memory(n_rows: int, label_centres: int, all_centres: int) -> tuple[int, int]:
    """The bytes that a group of labels takes while it is learned, and how many may be learned at once."""
    features = n_rows * (12 * label_centres + 4 * min(all_centres, _GROUP_CENTRES))
    size = features + 8 * min(n_rows, MAX_ROWS) ** 2
    return size, max(1, _WORKING_BYTES // size)


class LabelLearner:
    """Learns labels from some `rows` of a table. X and Y hold those rows alone."""

    def __init__(
        self, X: Matrix, Y: csr_array, rows: Array, clusterer: Clusterer, params: LIFTParams
    ) -> None:
        self._blocks = [(block, take_block(X, block)) for block in row_blocks(len(rows), _BLOCK_ROWS)]
        self._Y, self._rows, self._clusterer, self._params = Y.tocsc(), rows, clusterer, params
        self.per_side = centres_per_side(np.diff(self._Y.indptr), len(rows), params)

    def learn(self, labels: Array) -> Group:
        tasks = [self._cluster(label) for label in labels if self.per_side[label]]
        if not tasks:
            return Group([None] * len(labels), self._blocks[0][1][:0])
        centres = self._clusterer.means([side for task in tasks for side in task.sides])
        if not isinstance(centres, np.ndarray):
            _keep_largest(centres, SPARSE_VALUES // (2 * int(self.per_side.sum())))
        features = self._distances(centres)
        ends = accumulate((sum(len(side.sizes) for side in task.sides) for task in tasks), initial=0)
        fits: dict[int, LabelFit] = {}
        kept: list[int] = []
        for task, (low, high) in zip(tasks, pairwise(ends), strict=True):
            if fit := self._fit(task, features[low:high]):
                fits[task.label] = fit
                kept.extend(low + fit.reduct.kept)
        return Group([fits.get(label) for label in labels], centres[np.array(kept, np.intp)])

    def _cluster(self, label: int) -> _Task:
        positive = np.zeros(len(self._rows), bool)
        positive[self._Y.indices[self._Y.indptr[label] : self._Y.indptr[label + 1]]] = True
        rng = np.random.default_rng([self._params.random_state, label])
        count = int(self.per_side[label])
        sides = [self._clusterer.clusters(self._rows[side], count, rng) for side in (positive, ~positive)]
        return _Task(label, positive, sides, rng)

    def _distances(self, centres: Matrix) -> Array:
        """(centres, rows)"""
        points = lay_out(centres)
        features = np.empty((points.count, len(self._rows)), np.float32)
        for block, X in self._blocks:
            roots_transposed(points.squares(X), features, block.start)
        return features

    def _fit(self, task: _Task, features: Array) -> LabelFit | None:
        if not any((feature != feature[0]).any() for feature in features):
            return None
        classes = task.positive.view(np.int8)
        sample = stratified_rows(classes, MAX_ROWS, task.rng)
        sampled = features if len(sample) == len(classes) else features.take(sample, axis=1)
        table = DecisionTable.build(sampled, classes[sample], self._params.dependency, np.int16)
        reduct = find_reduct(table, _SEARCHES[self._params.reduction], self._params)
        weights, bias = fit_svm(features[reduct.kept], task.positive, self._params.C)
        is_positive = reduct.kept < len(task.sides[0].sizes)
        return LabelFit(reduct, is_positive, weights, bias)


def _keep_largest(centres: csr_array, limit: int) -> None:
    """Keep, in place, each centre's `limit` values of greatest magnitude."""
    for row in np.flatnonzero(np.diff(centres.indptr) > limit):
        values = centres.data[centres.indptr[row] : centres.indptr[row + 1]]
        values[np.argpartition(np.abs(values), -limit)[:-limit]] = 0
    centres.eliminate_zeros()
