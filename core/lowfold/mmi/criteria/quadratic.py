"""The paper's two criteria, built from the information potentials V_in, V_all and V_btw.

Rows carry weights that sum to 1 where the paper has 1/N. The Gaussian's constant factor is left out: it
does not move the optimum, and it underflows in many dimensions.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import Map, kernel
from lowfold.mmi.gaussian import LANES, VECTOR_MATH, decay, f32

QUADRATIC = np.array([1.0, 1.0, -2.0])  # I = V_in + V_all - 2 V_btw
ROWS_PER_TASK = 1024


class Block(NamedTuple):
    """Rows whose pairs are summed. Their number is a multiple of LANES, made up with rows of weight 0."""

    classes: Array  # (n,) int32
    weights: Array  # (n,) float32
    shares: Array  # (n,) float32: P of the row's class
    collision: float  # the sum of P^2 over classes

    @classmethod
    def of(cls, classes: Array, weights: Array) -> Self:
        shares = np.bincount(classes, weights)
        own = shares[classes].astype(f32)
        return cls(classes.astype(np.int32), weights.astype(f32), own, float(shares @ shares))


def information(
    name: str, outputs: Sequence[Array], blocks: Sequence[Block], sigma: float, map_: Map
) -> tuple[float, list[Array]]:
    """The criterion over blocks of projected rows (d, n), and its gradient for each block."""
    scaled = [np.ascontiguousarray(Y / (2 * sigma), np.float32) for Y in outputs]
    potentials, forces = _sum_blocks(scaled, blocks, QUADRATIC, map_)
    if name == "quadratic":
        return float(QUADRATIC @ potentials), [force / (2 * sigma) for force in forces]
    _, forces = _sum_blocks(scaled, blocks, QUADRATIC / potentials, map_)
    return float(QUADRATIC @ np.log(potentials)), [force / (2 * sigma) for force in forces]


def _sum_blocks(
    outputs: Sequence[Array], blocks: Sequence[Block], mix: Array, map_: Map
) -> tuple[Array, list[Array]]:
    """The mean potentials, and the gradient of `mix @ potentials`. The split into tasks ignores n_jobs."""
    stride = max(1, len(blocks[0].classes) // ROWS_PER_TASK // len(blocks))
    tasks = [(b, first) for b in range(len(blocks)) for first in range(stride)]
    mix = mix / len(blocks)
    parts = list(map_(lambda task: _pairs(outputs[task[0]], *blocks[task[0]], mix, task[1], stride), tasks))
    forces = [np.sum([f for _, f in parts[b : b + stride]], axis=0) for b in range(0, len(parts), stride)]
    return np.sum([potentials for potentials, _ in parts], axis=0) / len(blocks), forces


@kernel(fastmath=VECTOR_MATH)
def _pairs(
    Y: Array,
    classes: Array,
    weights: Array,
    shares: Array,
    collision: float,
    mix: Array,
    first: int,
    stride: int,
) -> tuple[Array, Array]:
    """One pass over half the pairs, for every `stride`-th tile of rows, in O(n d) memory."""
    d, n = Y.shape
    potentials, forces = np.zeros(3), np.zeros((d, n), np.float32)
    buffer, partner_weights = np.empty(n, np.float32), np.empty(n, np.float32)
    for tile in range(first * LANES, n, stride * LANES):
        pull, partner = buffer[: n - tile], partner_weights[: n - tile]
        other_classes, other_shares = classes[tile:], shares[tile:]
        for j in range(n - tile):  # Pairs within the tile are met twice, later ones once.
            partner[j] = weights[tile + j] * (1 if j < LANES else 2)
        for i in range(tile, tile + LANES):
            pull[:] = 0
            for k in range(d):
                here, others = Y[k, i], Y[k, tile:]
                for j in range(len(pull)):
                    pull[j] += (others[j] - here) * (others[j] - here)
            own, gain = classes[i], 2 * weights[i]
            alike, per_share = f32(gain * mix[0]), f32(gain * mix[2] / 2)
            base = f32(gain * (mix[1] * collision + mix[2] * shares[i] / 2))
            same = total = shared = f32(0)
            for j in range(len(pull)):
                window = partner[j] * decay(pull[j])
                in_class = window if other_classes[j] == own else f32(0)
                same += in_class
                total += window
                shared += window * other_shares[j]
                pull[j] = alike * in_class + window * (base + per_share * other_shares[j])
            potentials[0] += weights[i] * same
            potentials[1] += weights[i] * collision * total
            potentials[2] += weights[i] * (shared + shares[i] * total) / 2
            for k in range(d):
                here, others, reactions, net = Y[k, i], Y[k, tile:], forces[k, tile:], f32(0)
                for j in range(len(pull)):
                    force = pull[j] * (others[j] - here)
                    reactions[j] -= force
                    net += force
                forces[k, i] += net
    return potentials, forces
