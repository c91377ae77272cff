"""Orthonormal weights as d (k - d) plane rotations of the first d unit vectors (the paper's eq. 42)."""

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel


@kernel(inline="always")
def _turn(matrix: Array, a: int, b: int, cos: float, sin: float) -> None:
    for c in range(matrix.shape[1]):
        matrix[a, c], matrix[b, c] = (
            cos * matrix[a, c] - sin * matrix[b, c],
            sin * matrix[a, c] + cos * matrix[b, c],
        )


@kernel()
def rotated_frame(angles: Array) -> Array:
    """The frame (k, d) for angles (d, k - d). Angle (a, b) turns axis a towards axis d + b."""
    d, rest = angles.shape
    frame = np.zeros((d + rest, d))
    for a in range(d):
        frame[a, a] = 1
    for a in range(d):
        for b in range(rest):
            _turn(frame, a, d + b, np.cos(angles[a, b]), np.sin(angles[a, b]))
    return frame


@kernel()
def angle_gradient(angles: Array, frame: Array, gradient: Array) -> Array:
    """Carry a gradient for the frame back to the angles. Undoes both arrays' rotation in place."""
    d, rest = angles.shape
    out = np.zeros((d, rest))
    for a in range(d - 1, -1, -1):
        for b in range(rest - 1, -1, -1):
            for c in range(d):
                out[a, b] += gradient[d + b, c] * frame[a, c] - gradient[a, c] * frame[d + b, c]
            cos, sin = np.cos(angles[a, b]), -np.sin(angles[a, b])
            _turn(frame, a, d + b, cos, sin)
            _turn(gradient, a, d + b, cos, sin)
    return out
