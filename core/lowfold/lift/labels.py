"""Learns one label: centres on each side, distances to them, a reduct of those, and an SVM."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.fuzzy_rough.search import Reduct, Search, find_reduct
from lowfold.fuzzy_rough.table import MAX_ROWS, DecisionTable, stratified_rows
from lowfold.lift.clustering import Clusterer
from lowfold.lift.params import LIFTParams
from lowfold.lift.points import lay_out
from lowfold.lift.svm import fit_svm

SPARSE_VALUES = 10_000_000
"""The most non-zeros in all the sparse centres of a model."""

_SEARCHES: dict[str, Search] = {
    "frr_red": "ranked",
    "frs": "greedy",
    "frs_ss": "greedy_boundary",
    "none": "none",
}


@dataclass(frozen=True)
class LabelFit:
    centres: Matrix  # the kept ones, best first
    is_positive: Array  # per kept centre
    weights: Array
    bias: float
    reduct: Reduct


def centres_per_side(support: Array, n_rows: int, params: LIFTParams) -> Array:
    """The paper's m for each label (eq. 2), under the highest common cap that meets the budgets."""
    wanted = np.ceil(np.round(params.ratio * np.minimum(support, n_rows - support), 9)).astype(np.int64)
    caps = range(params.max_label_centers // 2, 1, -1)
    cap = next((cap for cap in caps if 2 * np.minimum(wanted, cap).sum() <= params.max_centers), 1)
    return np.minimum(wanted, cap)


@dataclass(frozen=True)
class LabelLearner:
    """Learns labels from some `rows` of a table; `X` holds those rows alone."""

    X: Matrix
    rows: Array
    clusterer: Clusterer
    params: LIFTParams
    values_per_centre: int

    def learn(self, positive: Array, per_side: int, rng: np.random.Generator) -> LabelFit | None:
        """None if there is nothing to tell apart."""
        if per_side == 0:
            return None
        sides = [self.clusterer.clusters(self.rows[side], per_side, rng) for side in (positive, ~positive)]
        centres = self.clusterer.means(sides[0] + sides[1])
        if not isinstance(centres, np.ndarray):
            centres = _largest_values(centres, self.values_per_centre)
        features = lay_out(centres).squares(self.X)
        np.sqrt(features, out=features)
        if (features == features[0]).all():
            return None
        reduct = self._reduce(features, positive.astype(np.intp), rng)
        features = features.take(reduct.kept, axis=1)
        weights, bias = fit_svm(features, positive, self.params.C)
        return LabelFit(centres[reduct.kept], reduct.kept < len(sides[0]), weights, bias, reduct)

    def _reduce(self, features: Array, classes: Array, rng: np.random.Generator) -> Reduct:
        sample = stratified_rows(classes, MAX_ROWS, rng)
        table = DecisionTable.build(features[sample].T, classes[sample], self.params.dependency, np.int16)
        return find_reduct(table, _SEARCHES[self.params.reduction], self.params)


def _largest_values(centres: csr_array, limit: int) -> csr_array:
    """Keep, in place, each centre's `limit` values of greatest magnitude."""
    for row in np.flatnonzero(np.diff(centres.indptr) > limit):
        values = centres.data[centres.indptr[row] : centres.indptr[row + 1]]
        values[np.argpartition(np.abs(values), -limit)[:-limit]] = 0
    centres.eliminate_zeros()
    return centres
