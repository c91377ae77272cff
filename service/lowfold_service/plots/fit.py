"""How a projection was found, and which columns drive it."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from lowfold.model import Model
from lowfold_service.plots.sheet import BLUE, INK, ORANGE, Sheet

_MOST_COLUMNS = 24


def convergence(sheet: Sheet, model: Model) -> None:
    history = model.sample["history"]
    axes = sheet.size(4.4).subplots()
    axes.plot(
        model.sample["history_steps"], history, color=BLUE, marker="o" if len(history) < 60 else "", ms=4
    )
    axes.set(title="The criterion during the fit", xlabel="Step", ylabel="Criterion (higher is better)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid()


def weights(sheet: Sheet, model: Model) -> None:
    columns, shown = model.sample["weight_columns"][:_MOST_COLUMNS], model.sample["weights"][:_MOST_COLUMNS]
    names = sheet.names(model.schema.feature_names[column] for column in columns)
    panels = sheet.size(1.4 + 0.21 * len(names)).subplots(1, shown.shape[1], squeeze=False)[0]
    reach = 1.08 * (np.abs(shown).max() or 1)
    for axes, values, title in zip(panels, shown.T, model.feature_names(), strict=False):
        axes.barh(range(len(names)), values, 0.72, color=np.where(values < 0, ORANGE, BLUE))
        axes.axvline(0, color=INK, lw=0.7)
        axes.set_title(title, loc="center")
        axes.set(xlim=(-reach, reach), ylim=(len(names) - 0.4, -0.6))
        axes.set_yticks(range(len(names)), names)
        axes.tick_params(axis="y", length=0, labelleft=axes is panels[0])
        axes.spines["left"].set_visible(False)
        axes.grid()
    total = model.schema.n_features
    sheet.footnote(
        "The effect of a typical change in a column.",
        f"These are the strongest {len(names)} of {total:,} columns." if total > len(names) else "",
    )
