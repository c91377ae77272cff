"""The parameters of an MMI fit, and what they demand of the data."""

from typing import Literal

from pydantic import Field

from lowfold.algorithm import Params, Shape
from lowfold.errors import InputError


class MMIParams(Params):
    """A projection that keeps as much information about the class as it can, and a classifier on it."""

    n_components: int = Field(2, ge=1, le=2048, description="Output columns; at most the input columns.")
    criterion: Literal["auto", "quadratic", "cauchy_schwarz", "shannon"] = Field(
        "auto",
        description="The measure of information. `quadratic` and `cauchy_schwarz` are the paper's, with "
        "orthonormal weights. `auto` climbs `shannon` from several starts, the quadratic optimum included, "
        "and keeps to LDA where that does as well.",
    )
    mapping: Literal["linear", "rbf"] = Field(
        "linear", description="`rbf` adds Gaussian units, which lets the projection bend."
    )
    classifier: Literal["auto", "lvq", "polynomial", "knn"] = Field(
        "auto", description="What predicts from the output. `auto` chooses on held-out training rows."
    )
    class_weight: Literal["balanced"] | None = Field(
        None, description="`balanced` makes every class count equally, however few rows it has."
    )
    sigma: float | None = Field(
        None,
        ge=1e-12,
        le=1e12,
        description="Width of the Parzen window, in output units. By default the paper's criteria narrow it "
        "as they go. The Shannon criterion learns the scale, so there it only sets the output's unit.",
    )
    whiten: bool | Literal["auto"] = Field(
        "auto",
        description="Whether to rescale the columns first. False keeps their units, so that the paper's "
        "criteria give weights orthonormal in them. `auto` chooses on held-out training rows.",
    )
    max_iter: int | None = Field(
        None, ge=1, le=10_000, description="Most steps in one optimiser run. By default it suits the data."
    )
    random_state: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same model.")

    @property
    def orthonormal(self) -> bool:
        """Whether the criterion is one of the paper's, whose weights are held orthonormal."""
        return self.criterion in ("quadratic", "cauchy_schwarz")


def check(params: MMIParams, shape: Shape) -> None:
    if shape.classes < 2:
        raise InputError("The target has only one class. A projection needs at least two to tell apart.")
    if params.n_components > shape.columns:
        raise InputError(
            f"n_components is {params.n_components}, but the data has only {shape.columns} feature(s). "
            f"Choose from 1 to {shape.columns}."
        )
