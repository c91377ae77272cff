import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from lowfold.data import Table
from lowfold.errors import InputError, InvalidModelError
from lowfold.training import TrainingSpec, train
from lowfold_service import plots
from lowfold_service.plots.classes import frame, outside
from lowfold_service.plots.sheet import Sheet

AWKWARD = ["<script>alert(1)</script>", r"$\nonsense{$", "_hidden", "日本語", "a--b & c"]
COLUMNS = [r"$\frac{$", "_first", "]]>", "d", "e"]


def mmi(classes, validation=True, **params):
    codes = np.arange(12 * len(classes)) % len(classes)
    X = np.random.default_rng(0).normal(size=(len(codes), 5)) + 8 * codes[:, None]
    rows = [dict(zip(COLUMNS, x, strict=True), y=classes[k]) for x, k in zip(X.tolist(), codes, strict=True)]
    spec = TrainingSpec(algorithm="mmi", target="y", params={"max_iter": 3, **params}, validation=validation)
    return train(Table.of(rows), spec, n_jobs=1)


def lift(labels, **params):
    random = np.random.default_rng(0)
    rows = [
        dict(zip(COLUMNS, x, strict=True), y=["always", *(name for name in labels if random.random() < 0.4)])
        for x in random.normal(size=(80, 5)).tolist()
    ]
    return train(Table.of(rows), TrainingSpec(algorithm="lift", target="y", params=params), n_jobs=1)


def kinds(model):
    return [plot.kind for plot in plots.plots_of(model)]


def texts(model, kind):
    root = ElementTree.fromstring(plots.choose(model, kind).draw(model, "svg"))
    assert not root.findall(".//{*}script")
    return [element.text for element in root.findall(".//{*}text")]


@pytest.fixture(scope="module")
def projection():
    return mmi(AWKWARD, n_components=3)


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    yield
    logged = [record for record in caplog.get_records("call") if record.levelno >= logging.WARNING]
    assert not [record.message for record in logged if "font cache" not in record.message]


@pytest.mark.parametrize("kind", ["projection", "components", "confusion", "precision_recall"])
def test_class_names_stay_text(projection, kind):
    drawn = texts(projection, kind)
    assert [name for name in AWKWARD if not any(name in text for text in drawn)] == []


def test_column_names_stay_text(projection):
    assert set(COLUMNS) <= set(texts(projection, "weights"))


def test_label_names_stay_text_and_each_cut_is_the_cards():
    model = lift(AWKWARD)
    drawn = texts(model, "gamma")
    assert kinds(model) == ["gamma", "precision_recall"]
    for label in model.card["details"]["labels"]:
        if label["label"] != "always":
            cut = drawn[drawn.index(label["label"]) - 1]
            assert cut == f"{label['features_after']} of {label['features_before']}"
    assert "Labels with no features to draw: 1." in drawn[-1]


def test_a_png_draws_characters_that_its_fonts_lack(projection):
    assert plots.choose(projection, None).draw(projection, "png").startswith(b"\x89PNG")
    assert Sheet("png").names(["\U00013000", "é"]) == [r"\U00013000", "é"]


def test_names_are_short_visible_and_distinct():
    twins = [f"{'a' * 5000}{k}{'z' * 5000}" for k in range(2)]
    names = Sheet("svg").names([*twins, "a\x00\nb", " ", "\u202eab", "長" * 30], 20)
    assert names[:2] == ["aaaaaaaaaaa…zzzzzzzz #1", "aaaaaaaaaaa…zzzzzzzz #2"]
    assert names[2:] == [r"a\x00\nb", "' '", r"\u202eab", "長長長長長…長長長長"]


def test_the_titles_and_cells_hold_the_cards_figures(projection):
    metrics = projection.record.metrics
    scores = metrics.scores, metrics.baselines["pca"], metrics.baselines["lda"]
    shown = [text for text in texts(projection, "projection") if text.startswith("accuracy")]
    assert shown == [f"accuracy {each['accuracy']:.1%}" for each in scores]
    cells = [int(text) for text in texts(projection, "confusion") if text.isdigit()]
    assert cells == [rows for _, _, rows in metrics.confusion]


@pytest.mark.parametrize("width", [1, 2])
def test_two_classes_and_no_metrics(width):
    model = mmi(["yes", "no"], validation=False, n_components=width)
    assert kinds(model) == ["projection", "weights", "convergence"]
    assert {"MMI", "PCA", "LDA", "yes", "no"} <= set(texts(model, "projection"))
    assert "Step" in texts(model, "convergence")


def test_many_classes_and_labels_are_cut_down_and_say_so():
    names = [f"{k} {'WIDE NAME ' * 20}" for k in range(40)]
    model = mmi(names)
    assert "5 others" in texts(model, "projection")
    assert "the 30 most confused of 40 classes" in texts(model, "confusion")[-1]
    assert "All 17 labels" in texts(lift(names[:17], reduction="none"), "gamma")


def test_far_outliers_do_not_squeeze_the_rest():
    values = np.append(np.linspace(0, 1, 500), 1e9)
    assert frame(values) == pytest.approx((-0.04, 1.04))
    assert outside(values[:, None]) == 1
    assert frame(np.zeros(9)) == (-0.04, 0.04)


def test_plots_follow_the_data_and_not_the_algorithm(projection):
    third = replace(projection, algorithm=replace(projection.algorithm, name="third"), sample={})
    assert kinds(third) == ["confusion", "precision_recall"]
    bare = replace(third, record=third.record.model_copy(update={"metrics": None}))
    with pytest.raises(InputError, match=r"has no plots.*no held-out metrics"):
        plots.choose(bare, None)


@pytest.mark.parametrize("cell", [(0, 99, 1), (0, 0, 10**30)])
def test_an_imported_confusion_matrix_may_be_wrong(projection, cell):
    metrics = projection.record.metrics.model_copy(update={"confusion": [cell]})
    model = replace(projection, record=projection.record.model_copy(update={"metrics": metrics}))
    with pytest.raises(InvalidModelError):
        texts(model, "confusion")


def test_threads_draw_the_same_bytes_whatever_the_global_settings(projection):
    plot = plots.choose(projection, "precision_recall")
    alone = plot.draw(projection, "svg")
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True}), ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: plot.draw(projection, "svg"), range(4))) == {alone}
        assert matplotlib.rcParams["text.parse_math"]
