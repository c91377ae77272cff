"""Supervised feature transformations as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lowfold.fuzzy_rough import FuzzyRoughSelector
    from lowfold.lift import LIFTClassifier
    from lowfold.mmi import MMIProjection

__all__ = ["FuzzyRoughSelector", "LIFTClassifier", "MMIProjection"]

_HOMES = {"FuzzyRoughSelector": "fuzzy_rough", "LIFTClassifier": "lift", "MMIProjection": "mmi"}


def __getattr__(name: str) -> Any:
    # On first use, so that `lowfold.limits` and the like load without scikit-learn and numba.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"lowfold.{_HOMES[name]}"), name)
