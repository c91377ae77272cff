"""The classes in a learned projection."""

from itertools import combinations

from matplotlib.axes import Axes

from lowfold.arrays import Array
from lowfold.model import Model
from lowfold_service.plots.classes import Classes, outside
from lowfold_service.plots.sheet import MUTED, Sheet

_METHODS = ("mmi", "pca", "lda")


def compare(sheet: Sheet, model: Model) -> None:
    """Beside PCA and LDA."""
    classes, width = Classes(sheet, model), len(model.feature_names())
    views = {method: model.sample[method][:, : min(width, 2)] for method in _METHODS}
    if width == 1:
        panels = sheet.size(2.6 + 0.19 * len(classes.rows)).subplot_mosaic([list(_METHODS)])
    else:
        figure = sheet.size(6.7 + classes.legend_height)
        panels = figure.subplot_mosaic([["mmi", "pca"], ["mmi", "lda"]], width_ratios=[2.1, 1])
        classes.legend(sheet)
    for method, points in views.items():
        axes, leading = panels[method], method == "mmi"
        if points.shape[1] == 2:
            classes.scatter(axes, points, 1 if leading else 0.48)
            axes.set(xticks=[], yticks=[])
        else:
            classes.strips(
                axes, points[:, 0], classes.tags if width > 1 else classes.names if leading else None
            )
            axes.set(xticks=[])
        _title(axes, method, model)
    _label(panels["mmi"], model.feature_names()[:2])
    sheet.footnote(
        _about(classes, *views.values()),
        f"The first 2 of {width} columns are drawn." if width > 2 else "",
        _about_accuracy(width) if model.record.metrics else "",
    )


def pairs(sheet: Sheet, model: Model) -> None:
    classes, points, names = Classes(sheet, model), model.sample["mmi"], model.feature_names()
    chosen = list(combinations(range(points.shape[1]), 2))
    rows = len(chosen) // 3
    panels = sheet.size(0.7 + 3.2 * rows + classes.legend_height).subplots(rows, 3, squeeze=False)
    for axes, pair in zip(panels.flat, chosen, strict=True):
        classes.scatter(axes, points[:, pair], 0.48)
        axes.set(xticks=[], yticks=[])
        _label(axes, [names[k] for k in pair])
    classes.legend(sheet)
    sheet.footnote(_about(classes, points))


def _label(axes: Axes, names: list[str]) -> None:
    axes.set(**dict(zip(("xlabel", "ylabel"), names, strict=False)))


def _title(axes: Axes, method: str, model: Model) -> None:
    axes.set_title(method.upper())
    if metrics := model.record.metrics:
        scores = metrics.scores if method == "mmi" else metrics.baselines.get(method, {})
        if "accuracy" in scores:
            axes.set_title(f"accuracy {scores['accuracy']:.1%}", loc="right", color=MUTED)


def _about(classes: Classes, *views: Array) -> str:
    far = outside(*views)
    notes = [f"{len(views[0]):,} training rows"]
    notes += [f"{far:,} of them outside a frame"] * bool(far)
    notes += [f"the {len(classes.rows)} largest classes named"] * bool(classes.n_others)
    return ", ".join(notes) + "."


def _about_accuracy(width: int) -> str:
    return "Accuracy is on held-out rows" + (", with all columns." if width > 2 else ".")
