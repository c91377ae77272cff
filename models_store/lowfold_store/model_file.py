"""The stored form of a model: a joblib file of JSON text and plain arrays, with no object of ours in it."""

import io
import json
from typing import TYPE_CHECKING

import joblib

from lowfold.state import State

if TYPE_CHECKING:
    from lowfold.model import Model

FORMAT_VERSION = 1


def dump(model: "Model") -> bytes:
    state = model.to_state()
    file = io.BytesIO()
    joblib.dump(
        {"format_version": FORMAT_VERSION, "meta": json.dumps(state.meta), "arrays": state.arrays}, file
    )
    return file.getvalue()


def load(data: bytes) -> "Model":
    """This unpickles, so it is only for bytes that `dump` made and whose checksum holds."""
    content = joblib.load(io.BytesIO(data))
    return from_state(State(json.loads(content["meta"]), content["arrays"]))


def from_state(state: State) -> "Model":
    # Imported here, so that a worker's supervisor starts without scikit-learn and numba.
    from lowfold.model import Model

    return Model.from_state(state)
