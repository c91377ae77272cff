"""What an algorithm must provide for lowfold to train, store and serve it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

from lowfold.arrays import Array, Matrix
from lowfold.state import State

Label: TypeAlias = str | int | float | bool
Progress: TypeAlias = Callable[[float, str], None]
"""Called during a fit with the fraction done, which never falls, and a short name for the stage."""


class Params(BaseModel):
    """An estimator's parameters, with their types, ranges and descriptions, as a job gives them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Prediction(NamedTuple):
    probabilities: Array  # (rows, classes or labels)
    chosen: Array  # a class index per row, or (rows, labels) booleans


class Shape(NamedTuple):
    """The size of encoded training data."""

    rows: int
    columns: int
    stored_values: int  # rows x columns, or the non-zeros of a sparse matrix
    classes: int


class Fitted(Protocol):
    """A trained model as plain arrays. The estimator and the server both answer through it.

    It knows classes and labels by index alone. Callers have checked that X is finite and of the right width.
    """

    @property
    def n_columns(self) -> int: ...

    @property
    def n_classes(self) -> int: ...

    def transform(self, X: Matrix, label: int | None = None) -> Array: ...

    def predict(self, X: Matrix) -> Prediction: ...

    def feature_names(self, classes: Sequence[Label], label: int | None = None) -> list[str]:
        """Name the columns that `transform` gives."""

    def details(self, columns: Sequence[str], classes: Sequence[Label]) -> dict[str, Any]:
        """The algorithm's own section of the model card, as JSON values."""

    def to_state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check everything, since the state may be an upload. Raises InvalidModelError."""


@dataclass(frozen=True)
class Algorithm:
    """One entry of the catalogue.

    `y` is a class index per row, or for a multi-label algorithm a sparse 0/1 matrix of rows by labels.
    """

    name: str
    summary: str
    multilabel: bool
    params: type[Params]
    estimator: Callable[..., Any]
    """Takes the parameters, `n_jobs` and `progress`. After `fit(X, y)`, its `model_` is a `fitted`."""
    fitted: type[Fitted]
    check: Callable[[Any, Shape], None]
    """Raises InputError if these parameters cannot be fitted to data of this shape."""
    fit_bytes: Callable[[Any, Shape], int]
    """Estimates the peak memory of a fit, the input included."""
    baselines: Callable[[Any, Matrix, Any, Matrix], dict[str, Prediction]]
    """Given an unfitted estimator, X, y and held-out X: what simpler methods predict for those rows."""
    plot_sample: Callable[[Any, Matrix, Any], dict[str, Array]]
    """Given the fitted estimator, X and y: the arrays that plots need, of bounded size."""
    warm_up: Callable[[], None]
    """Compiles every kernel that fitting and serving can call."""
    to_onnx: Callable[[Any, Sequence[str]], bytes] | None = None
    """Given a `fitted` and the names of its columns: its transform as an ONNX graph."""
