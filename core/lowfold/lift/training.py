"""The whole fit: rehearse on part of the rows, learn on all of them, and calibrate by the rehearsal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from lowfold.algorithm import Progress
from lowfold.arrays import Array, Matrix
from lowfold.compute import Map
from lowfold.errors import InputError
from lowfold.fuzzy_rough.search import Reduct
from lowfold.lift import pooling
from lowfold.lift.blocks import map_in_waves, row_blocks
from lowfold.lift.calibration import Calibration, HeldOut, calibrate, f1_thresholds
from lowfold.lift.clustering import Clusterer
from lowfold.lift.labels import LabelFit, LabelLearner, label_groups, working_memory
from lowfold.lift.model import Facts, LIFTModel
from lowfold.lift.params import LIFTParams
from lowfold.lift.scaling import Scaler
from lowfold.lift.scorer import Pool, Scorer

_FOLDS = 5
_BLOCK_ROWS = 512
_ENOUGH_HELD_OUT = 200  # rows, and as many positives
_ENOUGH_FOR_F1 = 5_000
MAX_HELD_OUT_ROWS = 10_000
MAX_HELD_OUT_SCORES = 2_000_000


class Trained(NamedTuple):
    model: LIFTModel
    reducts: list[Reduct | None]


def check_size(params: LIFTParams, n_rows: int, n_labels: int) -> None:
    if n_rows < 2:
        raise InputError("LIFT needs at least 2 rows.")
    if params.max_centers < 2 * n_labels:
        raise InputError(f"max_centers must be at least {2 * n_labels}: two for each of {n_labels} labels.")


def train(X: Matrix, Y: csr_array, params: LIFTParams, parallel_map: Map, progress: Progress) -> Trained:
    """Y is a boolean matrix of rows by labels, with no stored zeros."""
    n_rows, n_labels = Y.shape
    check_size(params, n_rows, n_labels)
    progress(0.0, "scaling")
    scaler = Scaler.fit(X, Y, params.scale)
    X = scaler.apply(X)
    support = np.bincount(Y.indices, minlength=n_labels)
    folds = _held_out_folds(support, n_rows, params)
    clusterer = Clusterer(X, np.random.default_rng([params.random_state, n_labels]), parallel_map)
    run = _Run(X, Y, clusterer, params, parallel_map, progress, len(folds) + 1)

    held, penalties = run.rehearse(folds)
    prior = np.log((support + 0.5) / (n_rows - support + 0.5))
    calibrating = parallel_map(partial(calibrate, held), [prior])  # On a thread, beside the last pass.
    fits, scorer, pools = run.learn(np.arange(n_rows), penalties, len(folds))
    progress(0.99, "calibrating")
    calibration, thresholds = _decision_rule(
        held, next(calibrating), prior, np.diff(scorer.starts) > 0, params
    )
    scorer = replace(scorer, pool=pools[0] if pools else None)
    model = LIFTModel(scaler, scorer, calibration, thresholds, _facts(fits, support, n_rows))
    progress(1.0, "done")
    return Trained(model, [fit.reduct if fit else None for fit in fits])


def _held_out_folds(support: Array, n_rows: int, params: LIFTParams) -> list[Array]:
    """Disjoint fifths of the rows: one for a large table, more where rows or positives are scarce."""
    size = min(-(-n_rows // _FOLDS), MAX_HELD_OUT_ROWS, max(500, MAX_HELD_OUT_SCORES // len(support)))
    evidence = size * min(1, max(1, np.minimum(support, n_rows - support).sum()) / n_rows)
    wanted = _ENOUGH_FOR_F1 if params.threshold == "f1" else _ENOUGH_HELD_OUT
    count = min(_FOLDS, int(np.ceil(wanted / evidence)))
    shuffled = np.random.default_rng(params.random_state).permutation(n_rows)
    return [np.sort(fold[:size]) for fold in np.array_split(shuffled, _FOLDS)[:count] if len(fold)]


@dataclass(frozen=True)
class _Run:
    X: Matrix
    Y: csr_array
    clusterer: Clusterer
    params: LIFTParams
    parallel_map: Map
    progress: Progress
    passes: int

    def learn(
        self, rows: Array, penalties: Sequence[float], index: int
    ) -> tuple[list[LabelFit | None], Scorer, list[Pool]]:
        """Pass number `index`: every label's SVM, and a pooled model for each penalty."""
        X, Y = (self.X, self.Y) if len(rows) == self.X.shape[0] else (self.X[rows], self.Y[rows])
        learner, n_labels = LabelLearner(X, Y, rows, self.clusterer, self.params), Y.shape[1]
        stage = "label" if index == self.passes - 1 else "rehearsing label"
        groups, fits = [], []
        _, at_once = working_memory(len(rows), 2 * learner.per_side.max(), 2 * learner.per_side.sum())
        for group in map_in_waves(self.parallel_map, learner.learn, label_groups(learner.per_side), at_once):
            groups.append(group)
            for fit in group.fits:
                fits.append(fit)
                fraction = (index + 0.9 * len(fits) / n_labels) / self.passes
                self.progress(fraction, f"{stage} {len(fits)} of {n_labels}")
        scorer = Scorer.join(groups, 1 - pooling.SHARE if penalties else 1)
        pools = pooling.fit_pools(scorer, X, Y, penalties, self.parallel_map) if penalties else []
        return fits, scorer, pools

    def rehearse(self, folds: list[Array]) -> tuple[HeldOut, list[float]]:
        """Score each fold by a model of the other rows. Also returns the pool's best penalty, if any."""
        penalties = list(pooling.PENALTIES) if self.params.pooling else []
        scores: list[list[Array]] = []
        usable = []
        for index, fold in enumerate(folds):
            _, scorer, pools = self.learn(np.delete(np.arange(self.X.shape[0]), fold), penalties, index)
            blocks = (self.X[fold[block]] for block in row_blocks(len(fold), _BLOCK_ROWS))
            scores.extend(self.parallel_map(partial(scorer.scores_with_each, pools=pools), blocks))
            usable.append(np.tile(np.diff(scorer.starts) > 0, (len(fold), 1)))
        truth = self.Y[np.concatenate(folds)].toarray()
        candidates = [HeldOut(s.T, truth.T, np.concatenate(usable).T) for s in np.concatenate(scores, axis=1)]
        best = int(np.argmin([_squared_hinge(candidate) for candidate in candidates]))
        return candidates[best], penalties[best : best + 1]


def _squared_hinge(held: HeldOut) -> float:
    return float((np.maximum(0, 1 - np.where(held.truth, 1, -1) * held.scores) ** 2 * held.usable).sum())


def _decision_rule(
    held: HeldOut, fitted: Calibration, prior: Array, learned: Array, params: LIFTParams
) -> tuple[Calibration, Array]:
    """A label that was not learned gets its smoothed frequency as its probability."""
    slope, intercept = fitted
    calibration = Calibration(slope * learned, np.where(learned, intercept, prior))
    if params.threshold == "margin":
        return calibration, np.where(learned, expit(intercept), 0.5)
    if params.threshold == "f1":
        return calibration, np.where(learned, f1_thresholds(held, calibration), 0.5)
    return calibration, np.full(len(prior), float(params.threshold))


def _facts(fits: Sequence[LabelFit | None], support: Array, n_rows: int) -> Facts:
    before = [len(fit.reduct.order) if fit else 0 for fit in fits]
    gammas = [fit.reduct.curve[[-1, fit.reduct.size - 1]] if fit else (0.0, 0.0) for fit in fits]
    is_positive = np.concatenate([np.zeros(0, bool), *(fit.is_positive for fit in fits if fit)])
    return Facts(np.column_stack([support, n_rows - support, before]), np.array(gammas), is_positive)
