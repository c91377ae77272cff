"""The kinds of plot. A model has those whose data it holds, whatever its algorithm."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal, TypeAlias

from lowfold.data.names import quote
from lowfold.errors import InputError
from lowfold.model import Model

Format: TypeAlias = Literal["png", "svg"]
MEDIA_TYPES: dict[Format, str] = {"png": "image/png", "svg": "image/svg+xml"}


@dataclass(frozen=True)
class Plot:
    kind: str
    title: str
    description: str
    drawer: str
    """`module:function` in this package. It takes a Sheet and the model."""
    applies: Callable[[Model], bool]

    def draw(self, model: Model, form: Format) -> bytes:
        """Safe on any thread."""
        from lowfold_service.plots.sheet import render

        return render(resolve_name(f"{__package__}.{self.drawer}"), model, form)


def _sampled(*arrays: str) -> Callable[[Model], bool]:
    return lambda model: all(name in model.sample and model.sample[name].size for name in arrays)


PLOTS = (
    Plot(
        "projection",
        "Projection",
        "A sample of the training rows by class, in the projection and under PCA and LDA.",
        "projection:compare",
        _sampled("classes", "mmi", "pca", "lda"),
    ),
    Plot(
        "components",
        "Components",
        "The sample in each pair of the first four output columns.",
        "projection:pairs",
        lambda model: _sampled("classes", "mmi")(model) and model.sample["mmi"].shape[1] > 2,
    ),
    Plot(
        "gamma",
        "Reduction",
        "Each label's dependency, gamma, against the number of its features kept. A dot marks the cut.",
        "reduction:gamma",
        _sampled("curve_features", "curve_gamma", "cut_features", "cut_gamma"),
    ),
    Plot(
        "confusion",
        "Confusion",
        "Held-out rows by true and predicted class.",
        "scores:confusion",
        lambda model: bool(model.record.metrics and model.record.metrics.confusion),
    ),
    Plot(
        "precision_recall",
        "Precision and recall",
        "Precision and recall of each class or label on the held-out rows, the most frequent first.",
        "scores:precision_recall",
        lambda model: bool(model.record.metrics and model.record.metrics.per_class),
    ),
    Plot(
        "weights",
        "Column weights",
        "How far each output column moves for a typical change in the most influential input columns.",
        "fit:weights",
        _sampled("weight_columns", "weights"),
    ),
    Plot(
        "convergence",
        "Convergence",
        "The criterion at each step of the optimiser.",
        "fit:convergence",
        _sampled("history", "history_steps"),
    ),
)


def plots_of(model: Model) -> list[Plot]:
    """The first is the default."""
    return [plot for plot in PLOTS if plot.applies(model)]


def choose(model: Model, kind: str | None) -> Plot:
    plots = plots_of(model)
    if chosen := next((plot for plot in plots if kind in (None, plot.kind)), None):
        return chosen
    kinds = ", ".join(plot.kind for plot in plots)
    message = [
        f"This model has no {quote(kind)} plot; it has {kinds}." if plots else "This model has no plots."
    ]
    if not model.sample:
        message.append("An imported model holds no plot sample.")
    if not model.record.metrics:
        message.append("It has no held-out metrics to draw.")
    raise InputError(" ".join(message))
