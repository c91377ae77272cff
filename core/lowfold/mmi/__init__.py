"""Projections that maximise mutual information with the class (Torkkola and Campbell, ICML 2000)."""

from lowfold.mmi.entry import ALGORITHM
from lowfold.mmi.estimator import MMIProjection

__all__ = ["ALGORITHM", "MMIProjection"]
