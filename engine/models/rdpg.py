"""Random dot product graphs: independent edges with probability X[i] · X[j]."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array, to_numpy
from engine.device.selection import check_fits, resolve_device
from engine.errors import InputError, check_count, check_positive
from engine.randomness import generator, stream_key

if TYPE_CHECKING:
    import torch

    from engine.device.adjacency import BitAdjacency

_ROUND_OFF = 1e-6
_LONGEST_ROW = 4.0  # Fixed point must fit 32 bits, and sums of products 64.


def unlabeled_positions(n: int, seed: int = 0) -> Array:
    """(n, 2): the first two coordinates of Dirichlet(1, 1, 1) rows."""
    return generator(seed, "positions").dirichlet(np.ones(3), check_count("n", n))[:, :2]


def labeled_positions(n: int, seed: int = 0, concentration: float = 8.0) -> tuple[Array, Array]:
    """(n, 2) positions and (n,) labels from three equally likely Dirichlet components.

    A node of class c has parameter `concentration` in coordinate c and 1 in the other two.
    """
    rng = generator(seed, "positions")
    labels = rng.integers(3, size=check_count("n", n))
    shapes = 1 + (check_positive("concentration", concentration) - 1) * np.eye(3)
    draws = rng.standard_gamma(shapes[labels])
    return (draws / draws.sum(1, keepdims=True))[:, :2], labels


def sample_rdpg(positions: Any, seed: int = 0, device: str = "auto") -> Any:
    """An undirected, loop-free `Graph` from (n, d) positions, or a list from (B, n, d).

    The same seed gives the same graph on every device. Dot products outside [0, 1] are
    refused, never clipped or rescaled. Takes O(n² d) time and n²/8 bytes a graph.
    """
    chosen = resolve_device(device)
    checked = check_positions(positions)
    stack = checked if checked.ndim == 3 else checked[None]
    keys = [stream_key(seed, "edges", index) for index in range(len(stack))]
    graphs = sample_adjacency(stack, keys, chosen).graphs()
    return graphs if checked.ndim == 3 else graphs[0]


def sample_adjacency(
    positions: Array, keys: Sequence[int], device: "torch.device"
) -> "BitAdjacency":
    """Graphs from trusted (B, n, d) positions. Graphs with one key threshold the same draws."""
    from engine.device.adjacency import BitAdjacency
    from engine.device.tensors import key_tensor, to_tensor

    batch, n, _ = positions.shape
    check_fits(f"sampling {batch} dense graphs of {n:,} nodes", batch * n * n / 8, device)
    fixed_point = np.rint(positions.transpose(0, 2, 1) * 2.0**kernels.device.FRACTION_BITS)
    columns = to_tensor(fixed_point, device, np.int32)
    return BitAdjacency(kernels.device.sample_dot_product(columns, key_tensor(keys, device)))


def check_positions(positions: Any) -> Array:
    values = to_numpy(positions)
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3) or not values.size:
        found = f"{values.dtype} of shape {values.shape}"
        raise InputError(f"positions must be real, of shape (n, d) or (B, n, d), not {found}")
    values = values.astype(np.float64, copy=False)
    longest = np.sqrt(np.einsum("...k,...k->...", values, values).max())
    if not np.isfinite(longest):
        raise InputError("positions must be finite")
    if values.min() < 0 or longest > 1:  # Otherwise every product is a probability.
        for matrix in values.reshape(-1, *values.shape[-2:]):
            _check_probabilities(matrix)
    if longest > _LONGEST_ROW:
        raise InputError(f"no position may be longer than {_LONGEST_ROW:g}, but one is {longest:g}")
    return values


def _check_probabilities(positions: Array) -> None:
    step = max(1, 2**20 // len(positions))
    for first in range(0, len(positions), step):
        products = np.triu(positions[first : first + step] @ positions[first:].T, 1)
        if products.min() < -_ROUND_OFF or products.max() > 1 + _ROUND_OFF:
            i, j = np.unravel_index(np.abs(products - 0.5).argmax(), products.shape)
            raise InputError(
                f"edge probabilities must lie in [0, 1], but nodes {first + i} and {first + j} "
                f"have {products[i, j]:g}"
            )
