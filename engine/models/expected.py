"""Expected graphs of block models, and what a merge or a split costs on them."""

import math
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.device.selection import check_fits
from engine.errors import InputError, check_count
from engine.graph.graph import Graph
from engine.models.block_model import BlockModel, check_probability


def expected_sbm(sizes: Any, p_in: Any, p_out: float | None = None) -> tuple[Graph, Array]:
    """The dense, loop-free graph weighted by `sample_sbm`'s probabilities, and its labels."""
    return _expected(BlockModel(sizes, p_in, p_out))


def expected_dcsbm(
    sizes: Any, p_in: Any, p_out: float | None = None, *, weights: Any, clip: bool = False
) -> tuple[Graph, Array]:
    """The same for `sample_dcsbm`."""
    return _expected(BlockModel(sizes, p_in, p_out, weights, clip))


def _expected(model: BlockModel) -> tuple[Graph, Array]:
    n, labels = model.n_nodes, model.labels
    check_fits(f"the expected graph of {n:,} nodes", 48 * n * n)
    matrix = np.outer(model.weights, model.weights) * model.rates()[labels][:, labels]
    np.fill_diagonal(matrix, 0)
    return Graph(np.minimum(matrix, 1, out=matrix)), labels


def merge_cost(k: int, p_in: float, p_out: float) -> float:
    """The rise in H2, in bits, from merging two of k equal blocks of a large expected SBM."""
    degree = _degree(k, p_in, p_out)
    return 2 / k * (p_in - p_out * math.log2(k / 2)) / degree


def split_cost(k: int, p_in: float, p_out: float) -> float:
    """The same from halving one block."""
    degree = _degree(k, p_in, p_out)
    return p_in * (math.log2(k) - 1) / (2 * k * degree)


def _degree(k: int, p_in: float, p_out: float) -> float:
    others = check_count("k", k, 2) - 1
    if not (degree := check_probability("p_in", p_in) + others * check_probability("p_out", p_out)):
        raise InputError("p_in and p_out are both 0, so the graph has no edges")
    return degree
