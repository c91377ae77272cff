"""Multi-label classification on label-specific features (LIFT), reduced by fuzzy-rough dependency."""

from lowfold.lift.algorithm import ALGORITHM
from lowfold.lift.estimator import LIFTClassifier
from lowfold.lift.model import top_labels

__all__ = ["ALGORITHM", "LIFTClassifier", "top_labels"]
