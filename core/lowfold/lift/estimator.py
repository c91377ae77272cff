"""LIFT as a scikit-learn classifier and transformer."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.special import log_expit, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lowfold.algorithm import Progress
from lowfold.arrays import Array
from lowfold.checking import FLOATS, as_matrix, checked_params, checked_rows
from lowfold.compute import thread_map
from lowfold.errors import InputError
from lowfold.lift.blocks import row_blocks
from lowfold.lift.model import top_labels
from lowfold.lift.params import LIFTParams
from lowfold.lift.training import train

_DEFAULT = LIFTParams()
_ROWS_PER_TASK = 512


class LIFTClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Multi-label classifier on label-specific features, which FRR-RED thins out.

    Each label gets k-means centres among the rows that have it and among those that do not. Distances to the
    centres that survive fuzzy-rough reduction are its features, and a linear SVM on them scores it.

    Parameters
    ----------
    ratio : float, default=0.1
        Centres per side of a label, as a share of its smaller side.
    reduction : {"frr_red", "frs", "frs_ss", "none"}, default="frr_red"
        Drop features by rank, by greedy search, by greedy search on boundary rows, or not at all.
    epsilon, epsilon_mode, dependency
        As in `FuzzyRoughSelector`.
    pooling : bool, default=True
        Blend each SVM with a ridge model over all labels' kept features.
    threshold : float, "f1" or "margin", default=0.5
        The probability from which a label is predicted. "f1" tunes one per label on held-out rows, and
        "margin" takes the one at which the score is 0.
    scale : {"auto", "standard", "none"}, default="auto"
        "auto" evens out columns if their units differ, and limits the pull of outliers.
    C : float, default=10
        The SVM's cost of errors, with distances of about 1.
    max_centers, max_label_centers : int, default=10000 and 256
        The most centres of all labels together, and of one.
    random_state : int, RandomState or None, default=0
        The same seed gives the same model whatever `n_jobs` is.
    n_jobs : int or None, default=None
        Threads. None and -1 mean all cores.
    progress : callable or None, default=None
        Called with the fraction done and the stage.

    Attributes
    ----------
    model_ : LIFTModel
        The plain arrays that answer. `model_.details([], classes_)` describes each label.
    classes_ : ndarray
        Column numbers for a 0/1 matrix y (0 and 1 if it has one column), or the classes of a 1-D y.
    multilabel_ : bool
        Whether y was a 0/1 matrix.
    reducts_ : list
        Per label, the order of its features, gamma as they are added and how many are kept; or None.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> X, Y = make_multilabel_classification(300, n_classes=4, random_state=0)
    >>> LIFTClassifier().fit(X, Y).predict(X[:2], top_k=2).sum(axis=1).tolist()
    [2, 2]
    """

    def __init__(
        self,
        ratio: float = _DEFAULT.ratio,
        *,
        reduction: str = _DEFAULT.reduction,
        epsilon: float = _DEFAULT.epsilon,
        epsilon_mode: str = _DEFAULT.epsilon_mode,
        dependency: str = _DEFAULT.dependency,
        pooling: bool = _DEFAULT.pooling,
        threshold: float | str = _DEFAULT.threshold,
        scale: str = _DEFAULT.scale,
        C: float = _DEFAULT.C,
        max_centers: int = _DEFAULT.max_centers,
        max_label_centers: int = _DEFAULT.max_label_centers,
        random_state: Any = _DEFAULT.random_state,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.ratio = ratio
        self.reduction = reduction
        self.epsilon = epsilon
        self.epsilon_mode = epsilon_mode
        self.dependency = dependency
        self.pooling = pooling
        self.threshold = threshold
        self.scale = scale
        self.C = C
        self.max_centers = max_centers
        self.max_label_centers = max_label_centers
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """y is a dense or sparse 0/1 matrix of rows by labels, or one class per row."""
        params = checked_params(LIFTParams, self.get_params())
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=FLOATS, multi_output=True)
        self.multilabel_ = y.ndim == 2 and (issparse(y) or y.shape[1] > 1 or np.isin(y, (0, 1)).all().item())
        self.classes_, Y = _label_matrix(y) if self.multilabel_ else _one_against_rest(y.ravel())
        self._answer_dtype = y.dtype
        with thread_map(self.n_jobs) as parallel_map:
            progress = self.progress or (lambda fraction, stage: None)
            self.model_, self.reducts_ = train(as_matrix(X), Y, params, parallel_map, progress)
        return self

    def transform(self, X: Any, label: int | None = None) -> Array:
        """Distances to the kept centres of all labels, or of the label in that column of y."""
        X = checked_rows(self, X)
        if label is not None and not (
            isinstance(label, int | np.integer) and 0 <= label < self.model_.n_classes
        ):
            raise InputError(f"label must be from 0 to {self.model_.n_classes - 1}.")
        return self.model_.transform(X, label)

    def predict(self, X: Any, top_k: int | None = None) -> Array:
        """A 0/1 matrix of the labels at or above their threshold, or of each row's `top_k`.

        After a fit on one class per row, a class per row.
        """
        log_odds = self._log_odds(X)
        probabilities, chosen = self.model_.decide(log_odds)
        if self.multilabel_:
            return (chosen if top_k is None else top_labels(probabilities, top_k)).astype(self._answer_dtype)
        if top_k is not None:
            raise InputError("top_k needs a model that was fitted to a 0/1 matrix of labels.")
        return self.classes_[chosen[:, 0].astype(int) if len(self.classes_) == 2 else log_odds.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, rows by `classes_`."""
        log_odds = self._log_odds(X)
        if self.multilabel_:
            return self.model_.decide(log_odds).probabilities
        return softmax(log_expit(log_odds * [-1, 1] if len(self.classes_) == 2 else log_odds), axis=1)

    def decision_function(self, X: Any) -> Array:
        """Log odds less those of the threshold, so that a predicted label's value is not negative."""
        log_odds = self._log_odds(X)
        if not self.multilabel_ and len(self.classes_) > 2:
            return log_odds
        margins = log_odds - logit(self.model_.thresholds)
        return margins if self.multilabel_ else margins[:, 0]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
            if not np.array_equal(input_features, getattr(self, "feature_names_in_", input_features)):
                raise InputError("input_features is not equal to feature_names_in_.")
        count = self.model_.n_classes
        labels = self.classes_[:count] if self.multilabel_ else self.classes_[-count:]
        return np.array(self.model_.feature_names(labels.tolist()), object)

    def _log_odds(self, X: Any) -> Array:
        X = checked_rows(self, X)
        if X.shape[0] <= _ROWS_PER_TASK:
            return self.model_.log_odds(X)
        with thread_map(self.n_jobs) as parallel_map:
            blocks = row_blocks(X.shape[0], _ROWS_PER_TASK)
            return np.concatenate(list(parallel_map(lambda block: self.model_.log_odds(X[block]), blocks)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags


def _label_matrix(y: Any) -> tuple[Array, csr_array]:
    if issparse(y):
        y = csr_array(y, copy=True)
        y.sum_duplicates()
    if not np.isin(y.data if issparse(y) else y, (0, 1)).all():
        raise InputError("A matrix of labels must hold only 0 and 1, with a column for each label.")
    # scikit-learn's scorers take one column for a binary target, and its last class for the positive one.
    return np.arange(max(2, y.shape[1])), csr_array(y == 1)


def _one_against_rest(y: Array) -> tuple[Array, csr_array]:
    """Each class becomes a label; of two classes, only the second."""
    check_classification_targets(y)
    classes, indices = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("y has only one class; at least two are needed.")
    Y = csr_array((np.ones(len(y), bool), indices, np.arange(len(y) + 1)))
    return classes, Y[:, 1:] if len(classes) == 2 else Y
