"""Any embedding, built in or a user's, as one callable with checked output."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from engine import user_code
from engine.arrays import Array, to_numpy
from engine.embedding.encoder import gee
from engine.embedding.laplacian import lse
from engine.embedding.spectral import ase
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.randomness import generator
from engine.user_code import MethodError

BUILT_IN = ("ase", "lse", "gee", "vgae", "random")


@dataclass(frozen=True)
class Embedder(user_code.NamedMethod):
    @property
    def takes_dim(self) -> bool:
        """Whether `dim` has any effect. An estimator keeps its own settings."""
        return self.built_in or "dim" in self._arguments()

    @property
    def needs_dim(self) -> bool:
        """Whether it has no dimension of its own, so that graphs to be compared must share one."""
        dim = self._arguments().get("dim")
        return self.built_in or (dim is not None and dim.default in (dim.empty, None))

    def _arguments(self) -> dict[str, Any]:
        is_function = not (self.built_in or _is_estimator(self.method))
        return user_code.open_arguments(self.method) if is_function else {}

    def __call__(
        self, graph: Graph, dim: int | None = None, seed: int = 0, device: str = "auto"
    ) -> Array:
        """(n, d) finite float64 positions. Without `dim`, one that needs it gets ASE's choice.

        ASE and LSE of a directed graph give the out-positions and then the in-positions.
        """
        if dim is None and self.needs_dim:
            dim = ase(graph, device=device).dim
        if self.built_in:
            assert dim is not None
            return np.asarray(_built_in(self.method, graph, dim, seed, device), np.float64)
        subject = f"the embedding {self.name}"
        with user_code.blamed(subject):
            matrix = own_copy(graph)
            if _is_estimator(self.method):
                result = user_code.fresh_estimator(self.method, seed).fit_transform(matrix)
            else:
                options = user_code.seed_argument(self.method, seed)
                if dim is not None and self.takes_dim:
                    options["dim"] = dim
                result = self.method(matrix, **options)
        return _checked(subject, result, graph.n_nodes)


def embedder(method: Any, name: str | None = None) -> Embedder:
    """From a built-in name, `module:function`, a function of a CSR matrix or an estimator.

    A function is given `seed` and `dim` if it has arguments of those names.
    """
    if isinstance(method, Embedder):
        return Embedder(name or method.name, method.method)
    name = name or user_code.name_of(method)
    if isinstance(method, str) and check_method_name(method) in BUILT_IN:
        return Embedder(name, method)
    return Embedder(name, user_code.runnable(method, f"the embedding {name}", "fit_transform"))


def embedders(methods: Any) -> dict[str, Embedder]:
    """By name, from one method, a list, or a dict that names them."""
    return {name: embedder(method, name) for name, method in user_code.named(methods).items()}


def check_method_name(text: str, built_in: tuple[str, ...] = BUILT_IN) -> str:
    """Checks a method in a config or a command without importing it."""
    if text not in built_in and not user_code.is_reference(text):
        raise InputError(
            f"a method must be one of {', '.join(built_in)}, or module:function, not {text!r}"
        )
    return text


def projection(n_nodes: int, dim: int, seed: int) -> Array:
    """The (n, d) matrix R of the random projection A R, which keeps lengths on average."""
    return generator(seed, "projection", dim).normal(0, 1 / math.sqrt(dim), (n_nodes, dim))


def _built_in(method: str, graph: Graph, dim: int, seed: int, device: str) -> Array:
    if method == "random":
        return graph.csr @ projection(graph.n_nodes, dim, seed)
    if method == "gee":
        return gee(graph, k=dim, seed=seed, device=device).positions
    if method == "vgae":
        from engine.embedding.autoencoder import vgae

        return vgae(graph, dim, seed=seed, device=device).positions
    found = (ase if method == "ase" else lse)(graph, dim, device=device)
    if found.in_positions is None:
        return found.positions
    return np.hstack([found.positions, found.in_positions])


def _is_estimator(method: Any) -> bool:
    return hasattr(method, "fit_transform")


def own_copy(graph: Graph) -> sparse.csr_array:
    """The function may write to it. scikit-learn refuses 64-bit indices."""
    matrix = graph.to_scipy()
    index = sparse.get_index_dtype(maxval=max(matrix.nnz, graph.n_nodes))
    parts = matrix.data, matrix.indices.astype(index), matrix.indptr.astype(index)
    return sparse.csr_array(parts, matrix.shape)


def _checked(subject: str, result: Any, n_nodes: int) -> Array:
    wanted = f"not positions of shape ({n_nodes}, d)"
    result = getattr(result, "positions", result)  # The package's own records.
    try:
        positions = result.toarray() if sparse.issparse(result) else to_numpy(result)
    except (TypeError, ValueError, RuntimeError):
        positions = np.array(None)
    if positions.dtype == object and not positions.ndim:
        kind = "None" if result is None else f"a {type(result).__name__}"
        raise MethodError(f"{subject} returned {kind}, {wanted}")
    if positions.ndim != 2 or len(positions) != n_nodes or not positions.size:
        raise MethodError(f"{subject} returned shape {positions.shape}, {wanted}")
    if positions.dtype.kind not in "biuf":
        raise MethodError(f"{subject} returned {positions.dtype} values, not real numbers")
    if len(rows := np.flatnonzero(~np.isfinite(positions).all(1))):
        kind = "NaN" if np.isnan(positions).any() else "infinite values"
        raise MethodError(
            f"{subject} returned {kind} for {len(rows):,} of {n_nodes:,} nodes, such as row "
            f"{rows[0]}"
        )
    return np.array(positions, np.float64)  # A copy, since the function may reuse its array.
