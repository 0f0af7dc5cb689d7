"""Any clustering method, built in or a user's, as one callable with checked output."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine import user_code
from engine.arrays import Array, to_numpy
from engine.clustering.panel import CHOOSE_K, METHODS, cluster
from engine.clustering.scale import communities
from engine.embedding import methods as embedding_methods
from engine.graph.graph import Graph
from engine.partitions.rows import by_size, one_row
from engine.user_code import MethodError

BUILT_IN = ("communities", *METHODS)


@dataclass(frozen=True)
class Clusterer(user_code.NamedMethod):
    @property
    def takes_k(self) -> bool:
        """Whether `k` has any effect. An estimator keeps its own settings."""
        if self.built_in:
            return self.method not in ("communities", *CHOOSE_K)
        return not _is_estimator(self.method) and "k" in user_code.open_arguments(self.method)

    def __call__(
        self, graph: Graph, k: int | None = None, seed: int = 0, **cluster_options: Any
    ) -> Array:
        """(n,) labels from 0, the largest group first. A node that a user's method leaves out
        (−1 or None) is alone, so that leaving out the hard ones gains nothing."""
        k = k if self.takes_k else None
        if self.built_in and self.method == "communities":
            return communities(graph, seed=seed).labels
        if self.built_in:
            return cluster(graph, self.method, k, seed=seed, **cluster_options).labels
        subject = f"the clustering method {self.name}"
        with user_code.blamed(subject):
            matrix = embedding_methods.own_copy(graph)
            if _is_estimator(self.method):
                result = user_code.fresh_estimator(self.method, seed).fit_predict(matrix)
            else:
                options = user_code.seed_argument(self.method, seed)
                result = self.method(matrix, **options | ({} if k is None else {"k": k}))
        return _checked(subject, result, graph.n_nodes)


def clusterer(method: Any, name: str | None = None) -> Clusterer:
    """From a built-in name, `module:function`, a function of a CSR matrix or an estimator.

    A function is given `seed` and `k` if it has arguments of those names.
    """
    name = name or user_code.name_of(method)
    if isinstance(method, str) and check_method_name(method) in BUILT_IN:
        return Clusterer(name, method)
    return Clusterer(
        name, user_code.runnable(method, f"the clustering method {name}", "fit_predict")
    )


def clusterers(methods: Any) -> dict[str, Clusterer]:
    """By name, from one method, a list, or a dict that names them."""
    return {name: clusterer(method, name) for name, method in user_code.named(methods).items()}


def check_method_name(text: str) -> str:
    """Checks a method in a config or a command without importing it."""
    return embedding_methods.check_method_name(text, BUILT_IN)


def _is_estimator(method: Any) -> bool:
    return hasattr(method, "fit_predict")


def _checked(subject: str, result: Any, n_nodes: int) -> Array:
    wanted = f"not one label for each of {n_nodes:,} nodes"
    result = getattr(result, "labels", result)  # The package's own records.
    try:
        shape = to_numpy(result).shape
        codes = one_row(result, n_nodes) if shape == (n_nodes,) else None
    except (TypeError, ValueError, RuntimeError):
        shape, codes = (), None
    if codes is None:
        kind = "None" if result is None else f"a {type(result).__name__}"
        raise MethodError(f"{subject} returned {f'shape {shape}' if shape else kind}, {wanted}")
    values = to_numpy(result)
    if (
        values.dtype.kind == "f"
        and (unfit := values[np.isinf(values) | (values != values.round())]).size
    ):
        raise MethodError(f"{subject} returned {unfit[0]:g} for a node, which is not a label")
    return by_size(np.where(codes < 0, n_nodes + np.arange(n_nodes), codes))
