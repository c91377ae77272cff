"""A trained LIFT model as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from lowfold.algorithm import Label, Prediction
from lowfold.arrays import Array, Matrix
from lowfold.errors import InputError, InvalidModelError
from lowfold.lift.blocks import row_blocks, take_block
from lowfold.lift.calibration import Calibration
from lowfold.lift.points import Points, bounded, lay_out
from lowfold.lift.scaling import Scaler
from lowfold.lift.scorer import Scorer
from lowfold.state import State

_BLOCK_VALUES = 2**18  # A block's distances stay in cache, and bound the memory of any batch.


def top_labels(probabilities: Array, k: int) -> Array:
    """Mark each row's k most probable labels. Of equals, the first wins."""
    if not (isinstance(k, int | np.integer) and 1 <= k <= probabilities.shape[1]):
        raise InputError(f"top_k must be from 1 to {probabilities.shape[1]}, the number of labels.")
    chosen = np.zeros(probabilities.shape, bool)
    np.put_along_axis(chosen, np.argsort(-probabilities, axis=1, kind="stable")[:, :k], True, axis=1)
    return chosen


class Facts(NamedTuple):
    """What training found. Prediction needs none of it."""

    counts: Array  # (labels, 3): positive rows, negative rows, features before reduction
    gammas: Array  # (labels, 2): of all features, of the kept ones
    is_positive: Array  # (centres,) the side of its label that a centre stands for

    @classmethod
    def from_state(cls, state: State, kept: Array) -> Self:
        """`kept` counts each label's centres."""
        counts = state.array("counts", np.int64, len(kept), 3)
        gammas = state.array("gammas", np.float64, len(kept), 2)
        if (counts < 0).any() or (counts[:, 2] < kept).any():
            raise InvalidModelError("A label's count of rows or features is too low.")
        if (np.diff(gammas, prepend=1, append=0) > 0).any():
            raise InvalidModelError(
                "A label's dependencies must lie from 0 to 1, that of all features highest."
            )
        return cls(counts, gammas, state.array("is_positive", np.bool_, int(kept.sum())))


@dataclass(frozen=True, eq=False)
class LIFTModel:
    scaler: Scaler
    scorer: Scorer
    calibration: Calibration
    thresholds: Array
    facts: Facts
    _label_points: dict[int, Points] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_columns(self) -> int:
        return len(self.scaler.offset)

    @property
    def n_classes(self) -> int:
        return len(self.thresholds)

    @cached_property
    def _block_rows(self) -> int:
        width = max(self.scorer.points.count, self.n_classes, 0 if self.scaler.sparse else self.n_columns)
        return max(256, _BLOCK_VALUES // width // 4 * 4)

    def transform(self, X: Matrix, label: int | None = None) -> Array:
        """Distances to the kept centres of all labels, or of one."""
        points = self.scorer.points if label is None else self._points_of(label)
        features = np.empty((X.shape[0], points.count))
        for block in row_blocks(X.shape[0], self._block_rows):
            squares = points.squares(self.scaler.apply(take_block(X, block)))
            np.multiply(np.sqrt(squares, out=squares), np.float64(self.scaler.unit), out=features[block])
        return features

    def _points_of(self, label: int) -> Points:
        if (points := self._label_points.get(label)) is None:
            if len(self._label_points) >= 16:
                self._label_points.clear()
            starts = self.scorer.starts
            points = self._label_points[label] = lay_out(
                self.scorer.centres[starts[label] : starts[label + 1]]
            )
        return points

    def log_odds(self, X: Matrix) -> Array:
        log_odds = np.empty((X.shape[0], self.n_classes))
        for block in row_blocks(X.shape[0], self._block_rows):
            scores = self.scorer.scores(self.scaler.apply(take_block(X, block)))
            log_odds[block] = self.calibration.log_odds(scores)
        return log_odds

    def decide(self, log_odds: Array) -> Prediction:
        probabilities = expit(log_odds)
        return Prediction(probabilities, probabilities >= self.thresholds)

    def predict(self, X: Matrix) -> Prediction:
        return self.decide(self.log_odds(X))

    def feature_names(self, classes: Sequence[Label], label: int | None = None) -> list[str]:
        """Such as "calm_pos0": the label, the side of the centre, and its rank within the label."""
        starts = self.scorer.starts
        return [
            f"{classes[index]}_{'pos' if positive else 'neg'}{rank}"
            for index in (range(self.n_classes) if label is None else [label])
            for rank, positive in enumerate(
                self.facts.is_positive[starts[index] : starts[index + 1]].tolist()
            )
        ]

    def details(self, columns: Sequence[str], classes: Sequence[Label]) -> dict[str, Any]:
        counts, gammas = self.facts.counts.tolist(), self.facts.gammas.tolist()
        kept = np.diff(self.scorer.starts).tolist()
        labels = [
            {
                "label": label,
                "support": counts[i][0],
                "features_before": counts[i][2],
                "features_after": kept[i],
                "gamma_all": gammas[i][0],
                "gamma_kept": gammas[i][1],
                "threshold": float(self.thresholds[i]),
            }
            for i, label in enumerate(classes)
        ]
        return {
            "features_before": sum(count[2] for count in counts),
            "features_after": sum(kept),
            "pooled_features": len(self.scorer.pool.centres) if self.scorer.pool else 0,
            "labels": labels,
            "unlearned_labels": [
                {"label": label, "reason": _why_unlearned(*counts[i][:2])}
                for i, label in enumerate(classes)
                if not kept[i]
            ],
        }

    def to_state(self) -> State:
        labels = self.calibration._asdict() | self.facts._asdict() | {"thresholds": self.thresholds}
        return State.join(
            scaler=self.scaler.to_state(), scorer=self.scorer.to_state(), labels=State({}, labels)
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        scaler = Scaler.from_state(state.part("scaler"))
        scorer = Scorer.from_state(state.part("scorer"), scaler)
        labels, n_labels = state.part("labels"), len(scorer.bias)
        calibration = Calibration(
            *(bounded(labels, name, np.float64, n_labels) for name in Calibration._fields)
        )
        thresholds = labels.array("thresholds", np.float64, n_labels)
        if not n_labels or ((thresholds < 0) | (thresholds > 1)).any():
            raise InvalidModelError("A model needs labels, each with a threshold from 0 to 1.")
        if (calibration.slope < 0).any():
            raise InvalidModelError("Probabilities must rise with scores.")
        model = cls(scaler, scorer, calibration, thresholds, Facts.from_state(labels, np.diff(scorer.starts)))
        if extra := state.arrays.keys() - model.to_state().arrays.keys():
            raise InvalidModelError(f"The array {min(extra)[:80]!r} belongs to no part of the model.")
        return model


def _why_unlearned(positives: int, negatives: int) -> str:
    if not positives:
        return "No training row has it."
    if not negatives:
        return "Every training row has it."
    return "Its features are the same in every training row."
