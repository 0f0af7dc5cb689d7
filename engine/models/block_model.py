"""A block model's parameters, checked."""

from numbers import Real
from typing import Any

import numpy as np

from engine.arrays import Array, to_numpy
from engine.device.selection import check_fits
from engine.errors import InputError
from engine.graph.convert import MAX_NODES

_ROUND_OFF = 1e-12


class BlockModel:
    """Nodes i and j link with probability weights[i] · weights[j] · rate(their blocks).

    The rates are `inside` (K,) and either one number `across` or a whole (K, K) `matrix`.
    """

    matrix: Array | None = None
    across = 0.0

    def __init__(
        self, sizes: Any, p_in: Any, p_out: Any, weights: Any = None, clip: bool = False
    ) -> None:
        self.sizes = check_sizes(sizes)
        k, self.n_nodes = len(self.sizes), int(self.sizes.sum())
        check_fits(f"a graph of {self.n_nodes:,} nodes", 100 * self.n_nodes)
        self.bounds = np.append(0, self.sizes.cumsum())
        self.labels = np.repeat(np.arange(k), self.sizes)
        rates = _non_negative("p_in", p_in, [(), (k,), (k, k)])
        if rates.max() > 1 and weights is None:
            raise InputError(f"p_in must lie in [0, 1], not at {rates.max():g}")
        if rates.ndim == 2:
            if p_out is not None:
                raise InputError("give either a (K, K) matrix or p_in and p_out, not both")
            if not np.allclose(rates, rates.T, rtol=1e-6, atol=0):
                raise InputError("the (K, K) matrix of probabilities must be symmetric")
            self.matrix, self.inside = (rates + rates.T) / 2, rates.diagonal()
        else:
            self.inside = np.broadcast_to(rates, k)
            if weights is None or p_out is None:
                self.across = check_probability("p_out", 0 if p_out is None and k == 1 else p_out)
            else:
                self.across = float(_non_negative("p_out", p_out, [()]))
        self.weights, self.order = np.ones(self.n_nodes), np.arange(self.n_nodes)
        if weights is not None:
            self.weights = _non_negative("weights", weights, [(self.n_nodes,)])
            self.order = np.lexsort((-self.weights, self.labels))  # Each block's heaviest first.
            if not clip and (largest := self._largest_probability()) > 1 + _ROUND_OFF:
                raise InputError(
                    f"edge probabilities must lie in [0, 1], but the heaviest pair has "
                    f"{largest:g}; lower the weights or the rates, or pass clip=True"
                )

    def rates(self) -> Array:
        """(K, K)."""
        if self.matrix is not None:
            return self.matrix
        return np.where(np.eye(len(self.sizes), dtype=bool), self.inside, self.across)

    def _largest_probability(self) -> float:
        ordered, starts = np.append(self.weights[self.order], 0), self.bounds[:-1]
        first, second = ordered[starts], ordered[starts + 1] * (self.sizes > 1)
        if self.matrix is not None:
            across = np.triu(self.matrix * np.outer(first, first), 1).max()
        else:
            across = self.across * np.sort(np.append(first, 0))[-2:].prod()
        return max(across, (self.inside * first * second).max())


def check_probability(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a probability in [0, 1], not {value!r}")
    return float(value)


def check_sizes(sizes: Any) -> Array:
    values = _array(sizes)
    if values.dtype.kind not in "iu" or values.ndim != 1 or not values.size or values.min() < 1:
        raise InputError(f"sizes must list a positive whole number a block, not {sizes!r:.80}")
    if (total := values.sum(dtype=float)) > MAX_NODES:
        raise InputError(f"a graph may have at most {MAX_NODES:,} nodes, not {total:,.0f}")
    return values.astype(np.int64)


def _non_negative(name: str, value: Any, shapes: list[tuple[int, ...]]) -> Array:
    values = _array(value)
    if values.dtype.kind not in "iuf" or values.shape not in shapes:
        allowed = " or ".join(f"of shape {shape}" if shape else "one number" for shape in shapes)
        raise InputError(f"{name} must be {allowed}, not {values.dtype} of shape {values.shape}")
    if (bad := values[~((values >= 0) & np.isfinite(values))]).size:
        raise InputError(f"{name} must be finite and not negative, not {bad[0]:g}")
    return values.astype(np.float64)


def _array(value: Any) -> Array:
    try:
        return to_numpy(value)
    except ValueError:  # Rows of unequal length.
        return np.array(value, object)
