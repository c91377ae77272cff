"""How good a model is: the held-out split and the scores."""

from lowfold.evaluation.metrics import Evaluation, Scores, evaluate, prior_baseline
from lowfold.evaluation.split import count_distinct, held_out_rows

__all__ = ["Evaluation", "Scores", "count_distinct", "evaluate", "held_out_rows", "prior_baseline"]
