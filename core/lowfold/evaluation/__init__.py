"""How good a model is: the held-out split and the scores."""

from lowfold.evaluation.metrics import Evaluation, Scores, evaluate, prior_baseline
from lowfold.evaluation.split import held_out_rows

__all__ = ["Evaluation", "Scores", "evaluate", "held_out_rows", "prior_baseline"]
