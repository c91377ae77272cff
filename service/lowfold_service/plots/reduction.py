"""What fuzzy-rough reduction kept of each label's features."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lowfold.arrays import Array
from lowfold.model import Model
from lowfold_service.plots.sheet import BLUE, MUTED, ORANGE, Sheet

_COLUMNS = 4
_MOST_PANELS = 16
_PANELS_UNDER_OVERVIEW = 8


def gamma(sheet: Sheet, model: Model) -> None:
    """A panel for each label; or for many labels one of them all, and then the most frequent."""
    sample = model.sample
    support = np.array([label["support"] for label in model.card["details"]["labels"]])
    labels = np.flatnonzero(sample["cut_features"])
    overview = len(labels) > _MOST_PANELS
    shown = labels[np.argsort(-support[labels], kind="stable")][
        : _PANELS_UNDER_OVERVIEW if overview else None
    ]
    columns = int(np.clip(len(shown), 1, _COLUMNS))
    heights = [3.6] * overview + [1.9 if len(shown) > columns else 3] * max(1, -(-len(shown) // columns))
    figure = sheet.size(0.5 + sum(heights))
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    if overview:
        _all_labels(figure.add_subplot(grid[0, :]), sample, labels)
    names = sheet.names((model.class_names[label] for label in shown), 26)
    for k, (label, name) in enumerate(zip(shown, names, strict=True)):
        axes = figure.add_subplot(grid[overview + k // columns, k % columns])
        _one_label(axes, sample, label)
        axes.set_title(name, size=9.5)
        axes.set_ylabel("" if k % columns else "Gamma")
        axes.set_xlabel("Features kept" if k // columns == (len(shown) - 1) // columns else "")
    unlearned = len(support) - len(labels)
    sheet.footnote(
        f"The dots mark the cuts, which keep {sample['cut_features'].sum():,} "
        f"of {sample['curve_features'][:, -1].sum():,} features.",
        f"The small panels are the {len(shown)} most frequent labels." if overview else "",
        f"Labels with no features to draw: {unlearned:,}." if unlearned else "",
    )


def _one_label(axes: Axes, sample: dict[str, Array], label: int) -> None:
    counts, gammas = sample["curve_features"][label], sample["curve_gamma"][label]
    cut = sample["cut_features"][label]
    axes.plot(counts[counts >= cut], gammas[counts >= cut], color=MUTED, lw=1, ls=":")
    axes.plot(counts[counts <= cut], gammas[counts <= cut], color=BLUE)
    axes.plot(cut, sample["cut_gamma"][label], "o", color=ORANGE, clip_on=False)
    axes.text(0.98, 0.06, f"{cut} of {counts[-1]}", transform=axes.transAxes, ha="right", color=MUTED)
    axes.set(xlim=(0, counts[-1]), ylim=(0, 1.1 * (gammas.max() or 1)))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(3))


def _all_labels(axes: Axes, sample: dict[str, Array], labels: Array) -> None:
    counts, gammas = sample["curve_features"][labels], sample["curve_gamma"][labels]
    totals = counts[:, -1]
    curves = list(np.stack([counts / totals[:, None], gammas], axis=2))
    axes.add_collection(LineCollection(curves, color=BLUE, lw=0.7, alpha=0.3, rasterized=True))
    cuts = sample["cut_features"][labels] / totals, sample["cut_gamma"][labels]
    axes.plot(*cuts, "o", color=ORANGE, ms=4.5, mec="white", mew=0.4, clip_on=False, rasterized=True)
    axes.set(title=f"All {len(labels):,} labels", xlabel="Share of the label's features kept", ylabel="Gamma")
    axes.set(xlim=(0, 1), ylim=(0, 1.05 * (gammas.max() or 1)))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
