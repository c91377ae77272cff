"""Building blocks of the Gaussian kernels, written so that the compiler vectorises their loops.

They are compiled into their callers. After editing this file, delete the `__pycache__` folders.
"""

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel

# Sums may be reordered and fused. Infinities and NaN keep their meaning.
VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}
LANES = 32  # Loops of a multiple of this length have no scalar remainder.

f32 = np.float32


@kernel(fastmath={"contract"})
def decay(x: np.float32) -> np.float32:
    """exp(-x) for x >= 0, to float32 precision. It stops at exp(-50), since denormal products are slow."""
    power = (x if x < f32(50) else f32(50)) * f32(-1.4426950408889634)
    whole = np.rint(power)
    t = power - whole
    tail = f32(0.05550327) + t * (f32(0.009676036) + t * f32(0.001340043))
    fraction = f32(1) + t * (f32(0.6931472) + t * (f32(0.24022107) + t * tail))
    return fraction * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel(fastmath=VECTOR_MATH, inline="always")
def squared_distances(point: Array, columns: Array, out: Array) -> None:
    """From one point (d,) to each point of `columns` (d, n)."""
    for j in range(len(out)):
        out[j] = (columns[0, j] - point[0]) * (columns[0, j] - point[0])
    for k in range(1, len(point)):
        here = point[k]
        for j in range(len(out)):
            out[j] += (columns[k, j] - here) * (columns[k, j] - here)


def padded(length: int) -> int:
    return -(-length // LANES) * LANES
