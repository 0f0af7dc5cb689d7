"""Stochastic block models, plain and degree-corrected (Karrer and Newman 2011)."""

from typing import Any

import numpy as np

from engine.arrays import Array
from engine.device.selection import check_fits
from engine.errors import InputError, check_count, check_positive
from engine.graph.convert import MAX_NODES
from engine.graph.graph import Graph
from engine.models.block_model import BlockModel, check_probability, check_sizes
from engine.models.block_sampler import sample_blocks
from engine.randomness import generator


def equal_sizes(n: int, k: int) -> list[int]:
    """The sizes of k blocks that share n nodes as evenly as they can."""
    size, extra = divmod(check_count("n", n, 1, MAX_NODES), check_count("k", k, 1, n))
    return [size + 1] * extra + [size] * (k - extra)


def power_law_weights(
    n: int, exponent: float = 2.5, *, largest: float | None = None, seed: int = 0
) -> Array:
    """(n,) weights of mean 1, with density ∝ x^−exponent up to `largest` times the least."""
    check_fits("the weights", 24 * check_count("n", n, 1, MAX_NODES))
    if check_positive("exponent", exponent) < 1.1:
        raise InputError(f"exponent must be at least 1.1, not {exponent!r}")
    if largest is not None and check_positive("largest", largest) < 1:
        raise InputError(f"largest is a ratio to the least weight, so at least 1, not {largest!r}")
    mass = 1.0 if largest is None else 1 - largest ** (1.0 - exponent)
    weights = (1 - mass * generator(seed, "weights").random(n)) ** (1 / (1 - exponent))
    return weights / weights.mean()


def sample_sbm(
    sizes: Any, p_in: Any, p_out: float | None = None, *, seed: int = 0
) -> tuple[Graph, Array]:
    """An undirected, loop-free graph with blocks of the given sizes, and its (n,) labels.

    Pairs link independently, with probability `p_in` (one number, or one a block) inside a block
    and `p_out` across. Or `p_in` is a symmetric (K, K) matrix. O(n + m) time, plus K² for a matrix.
    """
    model = BlockModel(sizes, p_in, p_out)
    return sample_blocks(model, seed), model.labels


def sample_dcsbm(
    sizes: Any,
    p_in: Any,
    p_out: float | None = None,
    *,
    weights: Any,
    clip: bool = False,
    seed: int = 0,
) -> tuple[Graph, Array]:
    """As `sample_sbm`, with each pair's probability multiplied by both nodes' (n,) `weights`.

    A product above 1 is refused unless `clip` is set, which makes that edge certain.
    """
    model = BlockModel(sizes, p_in, p_out, weights, clip)
    return sample_blocks(model, seed), model.labels


def sample_bipartite_groups(
    sizes: Any, p_across: float, p_other: float = 0.0, *, seed: int = 0
) -> tuple[Graph, Array]:
    """Groups in pairs (0 with 1, 2 with 3, …), linked to their partner and not to themselves.

    All other pairs of nodes, those inside a group too, link with `p_other`.
    """
    k = len(check_sizes(sizes))
    if k % 2:
        raise InputError(f"bipartite groups come in pairs, but {k} sizes were given")
    check_fits(f"the matrix of {k:,} groups", 40 * k * k)
    matrix = np.full((k, k), check_probability("p_other", p_other))
    matrix[np.arange(k), np.arange(k) ^ 1] = check_probability("p_across", p_across)
    return sample_sbm(sizes, matrix, seed=seed)
