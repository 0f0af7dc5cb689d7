"""From the Ritz vectors of float32 runs to eigenpairs in float64, with their true residuals."""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Array
from engine.linalg import wide
from engine.linalg.ritz import VALUES_ONLY_SLACK, Goal, rayleigh_ritz, whitening

EPS = float(np.finfo(np.float64).eps)
_NEARLY_ORTHONORMAL = 2e-4  # Its fourth power is round-off.


class Pairs(NamedTuple):
    """Each field may have a first axis for a batch."""

    values: Array  # (k,), leading one first.
    vectors: Array  # (k, padded n)
    residuals: Array


def polished(vectors: Array, images: Array, by_magnitude: bool, most: int) -> Pairs:
    """The `most` leading Ritz pairs in the span of each (k, n) block, which is overwritten."""
    gram, projection = wide.products(vectors, vectors, images)
    values, rotation = rayleigh_ritz(_whitening(gram), projection, by_magnitude)
    values, mixing = values[:, :most], np.ascontiguousarray(rotation.mT[:, :most])

    def squared_errors(columns: slice) -> Array:
        vectors[:, :most, columns] = turned = mixing @ vectors[..., columns]
        turned *= values[..., None]
        turned -= mixing @ images[..., columns]
        return np.vecdot(turned, turned)

    squares = wide.summed(squared_errors, vectors, 2 * values.shape[1])
    return Pairs(values, vectors[:, :most], np.sqrt(squares))


def _whitening(gram: Array) -> Array:
    """Ritz vectors are nearly orthonormal as a rule, and then a series gives gram^-½."""
    identity = np.eye(gram.shape[1])
    excess = gram - identity
    if np.vdot(excess, excess) > _NEARLY_ORTHONORMAL**2:
        return whitening(gram, EPS)
    return identity - excess @ (identity / 2 - excess @ (3 / 8 * identity - 5 / 16 * excess))


def is_accurate(pairs: Pairs, goal: Goal, norms: Array | float) -> Array:
    """Whether the true residuals bear out the runs' estimates. `norms` is a number or (B, 1)."""
    sizes = abs(pairs.values[..., : goal.n_pairs])
    tolerance = goal.tolerance * (2 * VALUES_ONLY_SLACK if goal.values_only else 1)
    limits = tolerance * (sizes if goal.by_magnitude else norms)
    floor = 16 * EPS * math.sqrt(pairs.vectors.shape[-1]) * sizes.max(-1, keepdims=True)
    return (pairs.residuals[..., : goal.n_pairs] <= limits + floor).all(-1)
