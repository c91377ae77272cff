"""Points by class. Colour, shape and a tag each tell the classes apart, so none has to do it alone."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from lowfold.arrays import Array
from lowfold.model import Model
from lowfold_service.plots.sheet import INK, Sheet

MOST_CLASSES = 35  # Seven colours by five shapes.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#3a3a3a")  # Okabe and Ito
_SHAPES = ("o", "^", "s", "v", "D")
_OTHERS: dict[str, Any] = {"color": "#c9ced6", "marker": "."}
_LAYERS = 4  # Classes are drawn in turns, so that the last does not bury the rest.


class Classes:
    """The sample's most frequent classes, each with its look. Any others are grey."""

    def __init__(self, sheet: Sheet, model: Model) -> None:
        codes = model.sample["classes"]
        counts = np.bincount(codes)
        shown = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_CLASSES, np.count_nonzero(counts))])
        self.rows = [np.flatnonzero(codes == code) for code in shown]
        self.names = sheet.names(model.class_names[code] for code in shown)
        self._other_rows = np.flatnonzero(~np.isin(codes, shown))
        self.n_others = int(np.count_nonzero(counts)) - len(shown)
        self._numbered = max(map(len, self.names)) > 3
        self.tags = [str(k + 1) for k in range(len(shown))] if self._numbered else self.names
        self._size = float(np.clip(200 / np.sqrt(len(codes)), 3.4, 7))

    def scatter(self, axes: Axes, points: Array, scale: float = 1) -> None:
        """`scale` is the panel's size, as a share of the largest panel's."""
        dots: dict[str, Any] = {"ls": "", "ms": self._size * scale**0.5, "mew": 0, "rasterized": True}
        axes.plot(*points[self._other_rows].T, **dots | _OTHERS)
        for layer in range(_LAYERS):
            for k, rows in enumerate(self.rows):
                axes.plot(*points[rows[layer::_LAYERS]].T, alpha=0.75, **dots, **_look(k))
        limits = np.array([frame(column) for column in points.T])
        axes.set(xlim=limits[0], ylim=limits[1])
        self._tag(axes, (points - limits[:, 0]) / np.ptp(limits, axis=1), scale)

    def strips(self, axes: Axes, values: Array, labels: list[str] | None) -> None:
        """One column of values, with a band for each class."""
        random = np.random.default_rng(0)
        for k, rows in enumerate(self.rows):
            heights = k + random.uniform(-0.33, 0.33, len(rows))
            axes.plot(
                values[rows], heights, ls="", ms=self._size, mew=0, alpha=0.6, rasterized=True, **_look(k)
            )
        axes.set(xlim=frame(values), ylim=(len(self.rows) - 0.5, -0.5))
        axes.set_yticks(range(len(self.rows)), labels)
        axes.tick_params(axis="y", length=0, labelleft=labels is not None)
        axes.grid(axis="y")

    def _tag(self, axes: Axes, places: Array, scale: float) -> None:
        """Put each tag where its class is densest and no other tag is. Places run from 0 to 1."""
        size = 10 * scale**0.4  # In points; the largest panel is about 420 across.
        gap = 1.65 * size / (420 * scale)
        taken = np.full((1, 2), np.inf)
        for k, rows in enumerate(self.rows):
            own = places[rows]
            reach = KDTree(own).query(own, [1 + len(own) // 5])[0][:, 0]
            core = own[np.argsort(reach, kind="stable")[: 1 + len(own) * 2 // 3]]
            clear = np.abs(core[:, None] - taken).max(axis=2).min(axis=1) > gap
            if len(free := core[clear & (np.abs(core - 0.5).max(axis=1) < 0.5)]):
                taken = np.vstack([taken, free[0]])
                box = {"boxstyle": "round,pad=0.25", "fc": "white", "ec": INK, "lw": 0.6}
                text: dict[str, Any] = {"ha": "center", "va": "center", "size": size, "in_layout": False}
                axes.text(free[0, 0], free[0, 1], self.tags[k], transform=axes.transAxes, bbox=box, **text)

    @property
    def legend_height(self) -> float:
        """In inches."""
        return 0.21 * -(-len(self._entries) // self._legend_columns)

    @property
    def _entries(self) -> list[str]:
        named = [f"{k + 1}: {name}" for k, name in enumerate(self.names)] if self._numbered else self.names
        return named + [f"{self.n_others:,} others"] * bool(self.n_others)

    @property
    def _legend_columns(self) -> int:
        lengths = [len(entry) + 7 for entry in self._entries]
        return len(lengths) if sum(lengths) < 125 else 115 // max(lengths)

    def legend(self, sheet: Sheet) -> None:
        looks = [*map(_look, range(len(self.rows))), _OTHERS][: len(self._entries)]
        sheet.figure.legend(
            [Line2D([], [], ls="", ms=6.5, mew=0, **look) for look in looks],
            self._entries,
            loc="outside upper center",
            ncols=self._legend_columns,
            handletextpad=0.1,
            columnspacing=1,
        )


def _look(k: int) -> dict[str, Any]:
    return {"color": _COLOURS[k % len(_COLOURS)], "marker": _SHAPES[k % len(_SHAPES)]}


def frame(values: Array) -> tuple[float, float]:
    """An axis's limits: all values but far outliers, which would squeeze the rest into a dot."""
    low, high = np.quantile(values, [0.01, 0.99], method="nearest")
    near = values[np.abs(values - (low + high) / 2) <= 1.25 * (high - low)] if high > low else values
    margin = 0.04 * (np.ptp(near) or abs(high) or 1)
    return near.min() - margin, near.max() + margin


def outside(*views: Array) -> int:
    """The number of rows that fall outside the frame of any of these views."""
    points = np.hstack(views)
    low, high = np.array([frame(column) for column in points.T]).T
    return int(((points < low) | (points > high)).any(axis=1).sum())
