"""Scores of predictions against the truth, overall and per class or label."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt
from scipy import sparse
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from lowfold.algorithm import Label, Prediction
from lowfold.arrays import Array
from lowfold.errors import InputError

Scores: TypeAlias = dict[str, FiniteFloat]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]

_LEAST_PROBABILITY = 1e-15  # Keeps log loss finite.
_SPARE_LABELS = 100
_CHUNK_VALUES = 1 << 20


class ClassScores(BaseModel):
    label: Label
    support: NonNegativeInt = Field(description="Rows that truly have it.")
    precision: Share | None = Field(description="Null if it was never predicted.")
    recall: Share | None = Field(description="Null if no row has it.")
    f1: Share | None


class Evaluation(BaseModel):
    rows: NonNegativeInt = Field(description="Rows scored.")
    scores: Scores = Field(description="A score that these rows leave undefined is absent.")
    per_class: list[ClassScores]
    confusion: list[tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt]] | None = Field(
        description="Single-label models: [true, predicted, rows] a cell. Classes index `per_class`."
    )


def evaluate(y: Any, prediction: Prediction, classes: Sequence[Label]) -> Evaluation:
    """Score a prediction. `classes` may go on past those of the model, which then never predicts them."""
    if not sparse.issparse(y):
        return _single_label(y, *prediction, classes)
    known = prediction.probabilities.shape[1]
    if (unseen := len(classes) - known) > known + _SPARE_LABELS:
        raise InputError(
            f"The rows have {unseen:,} labels that the model lacks, against its {known:,}. "
            "Is the target in the right column?"
        )
    probabilities, chosen = (np.pad(part, ((0, 0), (0, unseen))) for part in prediction)
    return _multi_label((y > 0).toarray(), probabilities, chosen, classes)


def prior_baseline(y: Any, n_rows: int) -> dict[str, Prediction]:
    """What the training frequencies alone predict."""
    if sparse.issparse(y):
        shares = np.tile((y > 0).sum(axis=0) / y.shape[0], (n_rows, 1))
        return {"label_frequency": Prediction(shares, shares >= 0.5)}
    shares = np.tile(np.bincount(y) / len(y), (n_rows, 1))
    return {"majority_class": Prediction(shares, shares.argmax(axis=1))}


def _single_label(y: Array, probabilities: Array, chosen: Array, classes: Sequence[Label]) -> Evaluation:
    hits, support, predicted = (np.bincount(v, minlength=len(classes)) for v in (y[y == chosen], y, chosen))
    known = y < probabilities.shape[1]
    given_to_truth = probabilities[np.arange(len(y)), y * known] * known
    scores = {
        "accuracy": hits.sum() / len(y),
        "balanced_accuracy": np.mean(hits[support > 0] / support[support > 0]),
        "log_loss": -np.log(np.maximum(given_to_truth, _LEAST_PROBABILITY)).mean(),
    }
    if len(classes) == probabilities.shape[1] == 2 and support.all():
        scores["auc"] = roc_auc_score(y, probabilities[:, 1])
    cells, counts = np.unique(y.astype(np.int64) * len(classes) + chosen, return_counts=True)
    confusion = np.column_stack([*np.divmod(cells, len(classes)), counts]).tolist()
    per_class = _per_class(classes, hits, support, predicted)
    return Evaluation(rows=len(y), scores=scores, per_class=per_class, confusion=confusion)


def _multi_label(truth: Array, probabilities: Array, chosen: Array, classes: Sequence[Label]) -> Evaluation:
    hits, support, predicted = ((truth & chosen).sum(axis=0), truth.sum(axis=0), chosen.sum(axis=0))
    scores = _ranking_scores(truth, probabilities) | {"hamming_loss": np.mean(truth != chosen)}
    if (seen := support + predicted).any():
        scores["micro_f1"] = 2 * hits.sum() / seen.sum()
        scores["macro_f1"] = np.mean(2 * hits[seen > 0] / seen[seen > 0])
    per_class = _per_class(classes, hits, support, predicted)
    return Evaluation(rows=len(truth), scores=scores, per_class=per_class, confusion=None)


def _ranking_scores(truth: Array, probabilities: Array) -> Scores:
    """Means over the rows that have a label. A tie counts against the true label, as in scikit-learn."""
    labelled = np.flatnonzero(truth.any(axis=1))
    if not len(labelled):
        return {}
    chunks = np.array_split(labelled, 1 + len(labelled) * truth.shape[1] // _CHUNK_VALUES)
    per_row = np.hstack([_rank_rows(truth[rows], probabilities[rows]) for rows in chunks])
    names = "average_precision", "ranking_loss", "coverage", "one_error"
    return dict(zip(names, per_row.mean(axis=1), strict=True))


def _rank_rows(truth: Array, probabilities: Array) -> Array:
    rank = rankdata(-probabilities, "max", axis=1)
    rank_among_true = rankdata(np.where(truth, -probabilities, np.inf), "max", axis=1)
    n_true = truth.sum(axis=1)
    pairs = np.maximum(n_true * (truth.shape[1] - n_true), 1)
    return np.stack(
        [
            (rank_among_true / rank).sum(axis=1, where=truth) / n_true,
            (rank - rank_among_true).sum(axis=1, where=truth) / pairs,
            rank.max(axis=1, where=truth, initial=1) - 1,
            ~truth[np.arange(len(truth)), probabilities.argmax(axis=1)],
        ]
    )


def _per_class(classes: Sequence[Label], hits: Array, support: Array, predicted: Array) -> list[ClassScores]:
    return [
        ClassScores(
            label=label,
            support=true,
            precision=hit / claimed if claimed else None,
            recall=hit / true if true else None,
            f1=2 * hit / (true + claimed) if true + claimed else None,
        )
        for label, hit, true, claimed in zip(
            classes, hits.tolist(), support.tolist(), predicted.tolist(), strict=True
        )
    ]
