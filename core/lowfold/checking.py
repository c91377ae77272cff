"""Checks that the estimators share: of their parameters, and of the rows given once they are fitted."""

from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError
from scipy.sparse import csr_array, issparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from lowfold.algorithm import Params
from lowfold.arrays import Matrix
from lowfold.errors import InputError

P = TypeVar("P", bound=Params)

FLOATS = [np.float64, np.float32]
_FEW_VALUES = 2**20


def checked_params(model: type[P], given: dict[str, Any]) -> P:
    """Accepts NumPy scalars, and for `random_state` all that scikit-learn does."""
    values = {name: given[name] for name in model.model_fields}
    values = {
        name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()
    }
    if isinstance(values["random_state"], np.random.RandomState | None):
        values["random_state"] = int(check_random_state(values["random_state"]).randint(2**31))
    try:
        return model.model_validate(values, strict=True)
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        reasons = " or ".join(problem["msg"] for problem in error.errors() if problem["loc"][0] == name)
        raise InputError(f"{name}={values[str(name)]!r} is not allowed. {reasons}.") from None


def as_matrix(X: Any) -> Matrix:
    return csr_array(X) if issparse(X) else X


def checked_rows(estimator: Any, X: Any) -> Matrix:
    if _is_clean(estimator, X):
        return X
    check_is_fitted(estimator, "model_")
    return as_matrix(validate_data(estimator, X, accept_sparse="csr", dtype=FLOATS, reset=False))


def _is_clean(estimator: Any, X: Any) -> bool:
    """Whether X can skip scikit-learn's checks, which cost more than a row's answer."""
    if type(X) not in (np.ndarray, csr_array) or not hasattr(estimator, "model_"):
        return False
    return bool(
        X.dtype in FLOATS
        and X.shape[1:] == (estimator.n_features_in_,)
        and X.shape[0] > 0
        and X.size <= _FEW_VALUES
        and not hasattr(estimator, "feature_names_in_")
        and np.isfinite(X if isinstance(X, np.ndarray) else X.data).all()
    )
