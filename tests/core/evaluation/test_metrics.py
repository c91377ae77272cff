import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

from lowfold.algorithm import Prediction
from lowfold.evaluation import evaluate, prior_baseline


@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 3), (2, 7)])
def test_single_label_scores_match_scikit_learn(seed, n_classes):
    random = np.random.default_rng(seed)
    y = random.integers(n_classes, size=300)
    probabilities = random.dirichlet(np.ones(n_classes), size=300)
    chosen = probabilities.argmax(axis=1)
    result = evaluate(y, Prediction(probabilities, chosen), list(range(n_classes)))

    expected = {
        "accuracy": metrics.accuracy_score(y, chosen),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, chosen),
        "log_loss": metrics.log_loss(y, probabilities),
    }
    if n_classes == 2:
        expected["auc"] = metrics.roc_auc_score(y, probabilities[:, 1])
    assert result.scores == pytest.approx(expected)
    per_class = [(c.precision, c.recall, c.f1, c.support) for c in result.per_class]
    np.testing.assert_allclose(per_class, np.transpose(metrics.precision_recall_fscore_support(y, chosen)))
    true, predicted, counts = np.transpose(result.confusion)
    assert (
        sparse.coo_array((counts, (true, predicted))).toarray() == metrics.confusion_matrix(y, chosen)
    ).all()


@pytest.mark.parametrize("seed", range(3))
def test_multi_label_scores_match_scikit_learn_with_ties(seed):
    random = np.random.default_rng(seed)
    truth = random.random((200, 4)) < 0.45
    probabilities = random.random(truth.shape).round(1)
    chosen = probabilities >= 0.5
    scores = evaluate(sparse.csr_array(truth), Prediction(probabilities, chosen), list("abcd")).scores

    ranked = truth[truth.any(axis=1)], probabilities[truth.any(axis=1)]
    assert scores == pytest.approx(
        {
            "average_precision": metrics.label_ranking_average_precision_score(*ranked),
            "ranking_loss": metrics.label_ranking_loss(*ranked),
            "coverage": metrics.coverage_error(*ranked) - 1,
            "one_error": np.mean(
                [not row[best] for row, best in zip(ranked[0], ranked[1].argmax(1), strict=True)]
            ),
            "hamming_loss": metrics.hamming_loss(truth, chosen),
            "micro_f1": metrics.f1_score(truth, chosen, average="micro"),
            "macro_f1": metrics.f1_score(truth, chosen, average="macro"),
        }
    )


def test_a_class_the_model_never_saw_counts_as_an_error():
    probabilities = np.array([[1.0, 0], [0, 1], [1, 0]])
    result = evaluate(np.array([0, 1, 2]), Prediction(probabilities, np.array([0, 1, 0])), ["a", "b", "new"])
    assert result.scores["accuracy"] == pytest.approx(2 / 3)
    assert (result.per_class[2].recall, result.per_class[2].precision) == (0, None)


def test_scores_that_the_rows_leave_undefined_are_absent():
    nothing = np.zeros((3, 2), dtype=bool)
    result = evaluate(sparse.csr_array(nothing), Prediction(nothing * 0.0, nothing), ["a", "b"])
    assert result.scores == {"hamming_loss": 0}


def test_the_prior_baselines_follow_the_training_frequencies():
    majority = prior_baseline(np.array([0, 1, 1, 1]), 2)["majority_class"]
    assert (majority.chosen.tolist(), majority.probabilities[0].tolist()) == ([1, 1], [0.25, 0.75])
    frequency = prior_baseline(sparse.csr_array([[1, 0], [1, 0], [0, 1]]), 1)["label_frequency"]
    assert frequency.chosen.tolist() == [[True, False]]
