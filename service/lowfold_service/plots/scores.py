"""How a model did on held-out rows, class by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from lowfold.errors import InvalidModelError
from lowfold.evaluation.metrics import ClassScores
from lowfold.model import Model, label_text
from lowfold_service.plots.sheet import BLUE, INK, ORANGE, Sheet

_MOST_CONFUSED = 30
_PANEL_ROWS, _MOST_PANELS = 60, 3


def confusion(sheet: Sheet, model: Model) -> None:
    metrics = model.record.metrics
    assert metrics
    assert metrics.confusion
    n_classes = len(metrics.per_class)
    if any(max(true, guess) >= n_classes or rows > 2**53 for true, guess, rows in metrics.confusion):
        raise InvalidModelError("The model's confusion matrix does not fit its classes.")
    true, guess, rows = np.array(metrics.confusion).T
    wrong = rows * (true != guess)
    errors = np.bincount(true, wrong, n_classes) + np.bincount(guess, wrong, n_classes)
    shown = np.sort(np.argsort(-errors, kind="stable")[:_MOST_CONFUSED])
    drawn = np.isin(true, shown) & np.isin(guess, shown)
    counts = np.zeros((len(shown), len(shown)), np.int64)
    counts[shown.searchsorted(true[drawn]), shown.searchsorted(guess[drawn])] = rows[drawn]
    shares = counts / np.maximum(np.bincount(true, rows, n_classes), 1)[shown, None]

    names = sheet.names(label_text(metrics.per_class[k].label) for k in shown)
    longest = max(map(len, names))
    slanted = longest * len(names) > 80
    axes = sheet.size(np.clip(2.6 + 0.3 * len(names), 3.6, 8.6) + slanted * 0.05 * longest).subplots()
    mesh = axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white", lw=1)
    size = min(10, 640 / len(names) / len(str(counts.max())))  # The longest count must fit its cell.
    for i, j in np.argwhere(counts):
        colour = "white" if shares[i, j] > 0.55 else INK
        axes.text(
            j + 0.5,
            i + 0.5,
            str(counts[i, j]),
            color=colour,
            size=size,
            ha="center",
            va="center",
            in_layout=False,
        )
    middles = np.arange(len(names)) + 0.5
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(middles, names, minor=False, **slant)
    axes.set_yticks(middles, names)
    axes.set(xlabel="Predicted class", ylabel="True class", ylim=(len(names), 0), frame_on=False)
    axes.tick_params(length=0)
    bar = sheet.figure.colorbar(
        mesh, label="Share of the true class", format=PercentFormatter(1), pad=0.02, aspect=30
    )
    bar.ax.set_frame_on(False)
    sheet.footnote(
        f"{metrics.rows:,} held-out rows.",
        f"These are the {len(shown)} most confused of {n_classes:,} classes."
        if n_classes > len(shown)
        else "",
    )


def precision_recall(sheet: Sheet, model: Model) -> None:
    metrics = model.record.metrics
    assert metrics
    ranked = sorted(metrics.per_class, key=lambda scores: -scores.support)[: _PANEL_ROWS * _MOST_PANELS]
    n_panels = min(_MOST_PANELS, -(-len(ranked) // (_PANEL_ROWS // 2)))
    height = -(-len(ranked) // n_panels)
    names = sheet.names((label_text(scores.label) for scores in ranked), 20 if n_panels == 3 else 28)
    figure = sheet.size(1.4 + height * (0.28 if height < 20 else 0.19))
    panels = figure.subplots(1, n_panels, squeeze=False)[0]
    for k, axes in enumerate(panels):
        part = slice(k * height, (k + 1) * height)
        _dumbbells(axes, ranked[part], names[part])
        axes.set_ylim(height - 0.4, -0.6)
        axes.tick_params(labeltop=height > 30)
        axes.set_xticks(np.linspace(0, 1, 11 if n_panels == 1 else 3))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    total = len(metrics.per_class)
    sheet.footnote(
        f"In brackets: how many of the {metrics.rows:,} held-out rows have it.",
        "No precision means never predicted." if any(s.precision is None for s in ranked) else "",
        f"These are the {len(ranked)} most frequent of {total:,}." if total > len(ranked) else "",
    )


def _dumbbells(axes: Axes, scores: list[ClassScores], names: list[str]) -> None:
    precision, recall = np.array([(each.precision, each.recall) for each in scores], float).T
    rows = np.arange(len(scores))
    axes.hlines(rows, precision, recall, color="#9aa4b1", lw=1.5)
    axes.plot(precision, rows, "o", color=BLUE, ms=5.5, label="Precision")
    axes.plot(recall, rows, "D", mec=ORANGE, mfc="none", mew=1.3, ms=5.5, label="Recall")
    axes.set_yticks(rows, [f"{name} ({each.support:,})" for name, each in zip(names, scores, strict=True)])
    axes.set_xlim(-0.04, 1.04)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid()
