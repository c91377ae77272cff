"""The parameters of LIFT, as the estimator and a job take them."""

from typing import Annotated, Literal

from pydantic import Field

from lowfold.fuzzy_rough.search import ReductParams

MAX_CENTRES = 100_000


class LIFTParams(ReductParams):
    ratio: Annotated[
        float, Field(gt=0, le=1, description="Centres per side of a label, as a share of its smaller side.")
    ] = 0.1
    reduction: Annotated[
        Literal["frr_red", "frs", "frs_ss", "none"],
        Field(description="How features are dropped: by rank, greedily, greedily on boundary rows, or not."),
    ] = "frr_red"
    pooling: Annotated[
        bool, Field(description="Blend each label's SVM with a model over all labels' kept features.")
    ] = True
    threshold: Annotated[
        Annotated[float, Field(gt=0, lt=1)] | Literal["f1", "margin"],
        Field(
            description="The probability from which a label is predicted; 'f1' to tune one per label on "
            "held-out rows; or 'margin' for the one at which the score is 0, as in the paper."
        ),
    ] = 0.5
    scale: Annotated[
        Literal["auto", "standard", "none"],
        Field(description="'auto' evens out columns if their units differ, and limits the pull of outliers."),
    ] = "auto"
    C: Annotated[
        float, Field(ge=1e-4, le=1e4, description="The SVM's cost of errors. Smaller values smooth more.")
    ] = 10.0
    max_centers: Annotated[
        int,
        Field(
            ge=2, le=MAX_CENTRES, description="The most centres of all labels together; two each at least."
        ),
    ] = 10_000
    max_label_centers: Annotated[
        int, Field(ge=2, le=2_048, description="The most centres of one label, both sides together.")
    ] = 256
    random_state: Annotated[int, Field(ge=0, lt=2**32, description="Seeds k-means and sampling.")] = 0
