"""Fuzzy-rough reduction as a scikit-learn feature selector."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lowfold.arrays import Array
from lowfold.checking import checked_params
from lowfold.errors import InputError
from lowfold.fuzzy_rough.search import ReductParams, find_reduct
from lowfold.fuzzy_rough.table import MAX_ROWS, DecisionTable, stratified_rows

_MAX_VALUES = 50_000_000
_MIN_SAMPLE = 100


class _SelectorParams(ReductParams):
    search: Literal["ranked", "greedy"]
    max_rows: Annotated[int, Field(ge=2)]
    random_state: Annotated[int, Field(ge=0)]


class FuzzyRoughSelector(SelectorMixin, BaseEstimator):
    """Keep few columns that set the classes almost as far apart as all columns do.

    Parameters
    ----------
    search : {"ranked", "greedy"}, default="ranked"
        "ranked" is FRR-RED: the shortest prefix of the columns in order of their own dependency. "greedy"
        adds the column that raises the dependency most, then drops those that became redundant.
    epsilon : float, default=0.05
        How much dependency the kept columns may lose.
    epsilon_mode : {"relative", "absolute"}, default="relative"
        Whether `epsilon` is a share of `dependency_` or an amount of it.
    dependency : {"both", "positive"}, default="both"
        Whether the rows of all classes count, or only those of the greater of two classes.
    max_rows : int, default=5000
        Above this, dependencies are measured on a stratified sample of about this size. A table of
        over 10,000 columns gets a smaller sample, of about 50 million values.
    random_state : int, RandomState or None, default=0
        Seeds that sample.

    Attributes
    ----------
    dependency_ : float
        gamma(A), the dependency of the classes on all columns.
    reduct_ : ndarray of shape (n_kept,)
        The kept columns, in the order of their choice.
    dependency_curve_ : ndarray of shape (n_features_in_,)
        gamma as columns are added, those of `reduct_` first.

    Examples
    --------
    >>> X = [[0.0, 0.4], [0.1, 0.6], [0.9, 0.5], [1.0, 0.4]]
    >>> FuzzyRoughSelector().fit(X, [0, 0, 1, 1]).get_support().tolist()
    [True, False]
    """

    def __init__(
        self,
        search: str = "ranked",
        *,
        epsilon: float = 0.05,
        epsilon_mode: str = "relative",
        dependency: str = "both",
        max_rows: int = MAX_ROWS,
        random_state: Any = 0,
    ) -> None:
        self.search = search
        self.epsilon = epsilon
        self.epsilon_mode = epsilon_mode
        self.dependency = dependency
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Choose columns from X, of shape (rows, columns), and a class per row."""
        params = checked_params(_SelectorParams, self.get_params())
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32])
        check_classification_targets(y)
        names, classes = np.unique(y, return_inverse=True)
        if len(names) < 2:
            raise InputError("y has only one class; at least two are needed.")
        if params.dependency == "positive" and len(names) > 2:
            raise InputError(f"dependency='positive' needs two classes, and y has {len(names)}. Use 'both'.")
        limit = min(params.max_rows, max(_MIN_SAMPLE, _MAX_VALUES // X.shape[1]))
        rows = stratified_rows(classes, limit, np.random.default_rng(params.random_state))
        sample = X[rows].T.astype(np.float64)
        features = sample.toarray(order="C") if issparse(sample) else np.ascontiguousarray(sample)
        table = DecisionTable.build(features, classes[rows], params.dependency, np.int32)
        reduct = find_reduct(table, params.search, params)
        self.reduct_, self.dependency_curve_ = reduct.kept, reduct.curve
        self.dependency_ = float(reduct.curve[-1])
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.reduct_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
