"""Checks an estimator's parameters against their typed model."""

from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError
from sklearn.utils import check_random_state

from lowfold.algorithm import Params
from lowfold.errors import InputError

P = TypeVar("P", bound=Params)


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
