"""The scikit-learn estimator."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from lowfold.algorithm import Progress, Shape
from lowfold.arrays import Array
from lowfold.checking import FLOATS, as_matrix, checked_params, checked_rows
from lowfold.compute import thread_map
from lowfold.errors import InputError
from lowfold.mmi.params import MMIParams, check
from lowfold.mmi.training import train

_DEFAULTS = MMIParams()
# Up to both of these sizes, handing work to threads takes longer than the work.
SMALL_ROWS, SMALL_VALUES = 600, 50_000


class MMIProjection(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Project rows so as to keep the most information about their class, and classify them there.

    Parameters
    ----------
    n_components, criterion, mapping, classifier, sigma, whiten, max_iter
        As described in `lowfold.mmi.params.MMIParams`.
    class_weight : "balanced", dict or None
        A dict gives the weight of one row of each class.
    random_state : int, RandomState or None
        The same integer gives the same model, whatever `n_jobs` is.
    n_jobs : int or None
        Threads for fitting. None means all cores.
    progress : callable or None
        Called during `fit` with the fraction done and the name of the stage.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    mean_ : ndarray of shape (n_features,)
    components_ : ndarray of shape (n_components, n_features)
        A linear mapping is `(X - mean_) @ components_.T`. The "rbf" mapping adds its units' output to that.
    history_ : ndarray of shape (n_iter_,)
        The criterion at each step of the run that gave the projection.
    n_iter_ : int
    model_ : MMIModel
        The plain arrays that answer `transform` and `predict`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> MMIProjection(n_components=2).fit_transform(X, y).shape
    (178, 2)
    """

    def __init__(
        self,
        n_components: int = _DEFAULTS.n_components,
        *,
        criterion: str = _DEFAULTS.criterion,
        mapping: str = _DEFAULTS.mapping,
        classifier: str = _DEFAULTS.classifier,
        class_weight: str | Mapping[Any, float] | None = _DEFAULTS.class_weight,
        sigma: float | None = _DEFAULTS.sigma,
        whiten: bool | str = _DEFAULTS.whiten,
        max_iter: int | None = _DEFAULTS.max_iter,
        random_state: int | np.random.RandomState | None = _DEFAULTS.random_state,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.n_components = n_components
        self.criterion = criterion
        self.mapping = mapping
        self.classifier = classifier
        self.class_weight = class_weight
        self.sigma = sigma
        self.whiten = whiten
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        params = self.checked_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=FLOATS)
        check_classification_targets(y)
        classes, indices = np.unique(y, return_inverse=True)
        check(params, Shape(X.shape[0], X.shape[1], X.size, len(classes)))
        priors = self.class_shares(classes, indices)
        with thread_map(self.n_jobs if X.size > SMALL_VALUES or len(y) > SMALL_ROWS else 1) as map_:
            self.model_, self.history_ = train(
                as_matrix(X), indices, priors, params, map_, self.progress or (lambda *_: None)
            )
        self.classes_ = classes
        self.mean_, self.components_ = self.model_.mapping.mean, self.model_.mapping.weights.T
        self.n_iter_ = len(self.history_)
        return self

    def transform(self, X: Any) -> Array:
        X = checked_rows(self, X)
        return self.model_.transform(X)

    def predict(self, X: Any) -> Array:
        X = checked_rows(self, X)
        return self.classes_[self.model_.predict(X).chosen]

    def predict_proba(self, X: Any) -> Array:
        X = checked_rows(self, X)
        return self.model_.predict(X).probabilities

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The same names as the service gives: mmi0, mmi1 and so on."""
        super().get_feature_names_out(input_features)  # Checks the input's names.
        return np.array(self.model_.feature_names([]), object)

    def checked_params(self) -> MMIParams:
        """The parameters, validated, with a seed drawn if `random_state` is not one."""
        if not isinstance(self.n_jobs, Integral | None):
            raise InputError("n_jobs must be an integer or None.")
        if not (self.progress is None or callable(self.progress)):
            raise InputError("progress must be a function or None.")
        given = self.get_params()
        if isinstance(self.class_weight, Mapping):
            given["class_weight"] = None
        return checked_params(MMIParams, given)

    def class_shares(self, classes: Array, indices: Array) -> Array:
        """Each class's share of the objective under `class_weight`."""
        shares = np.ones(len(classes)) if self.class_weight == "balanced" else np.bincount(indices) * 1.0
        if isinstance(self.class_weight, Mapping):
            shares *= compute_class_weight(dict(self.class_weight), classes=classes, y=classes)
            if not (np.isfinite(shares).all() and shares.min() > 0):
                raise InputError("class_weight must give every class a finite weight above 0.")
        return np.maximum(shares / shares.sum(), 1e-12)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
