"""What the estimators share: scikit-learn's conventions for a precomputed square matrix."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from engine.arrays import Array, comes_from
from engine.errors import InputError
from engine.graph.graph import Graph

_GRAPH_LIBRARIES = "engine", "networkx", "igraph", "torch_geometric", "torch", "cupy", "cupyx"


class GraphEstimator(BaseEstimator):
    """`fit` takes an adjacency matrix or any graph that `engine.Graph` does."""

    _nonnegative = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Pairwise, so that cross-validation cuts columns as well as rows.
        tags.input_tags.pairwise = tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._nonnegative
        return tags

    def _matrix(self, X: Any, reset: bool) -> Any:
        matrix = validate_data(self, X, reset=reset, accept_sparse="csr")
        if self._nonnegative:
            check_non_negative(matrix, type(self).__name__)
        return matrix

    def _graph(self, X: Any) -> Graph:
        if comes_from(X, *_GRAPH_LIBRARIES):
            graph = Graph(X)
            self.n_features_in_ = graph.n_nodes
            self.__dict__.pop("feature_names_in_", None)
        else:
            graph = Graph(self._matrix(X, reset=True))
        self.node_names_ = graph.names if graph.named else None
        return graph

    def _links(self, X: Any) -> Any:
        """(k, n) links to the fitted nodes; a named graph's columns are picked by name."""
        check_is_fitted(self)
        if comes_from(X, "torch", "cupy", "cupyx") or not comes_from(X, *_GRAPH_LIBRARIES):
            return self._matrix(X, reset=False)
        graph = Graph(X)
        if self.node_names_ is None or not graph.named:
            return self._matrix(graph.csr, reset=False)
        column_of = {name: column for column, name in enumerate(self.node_names_)}
        if len(column_of) < self.n_features_in_:
            raise InputError("the graphs cannot be matched by name, because names repeat")
        columns = np.array([column_of.get(name, -1) for name in graph.names])
        (known,) = np.nonzero(columns >= 0)
        if not len(known):
            raise InputError("the graph shares no node names with the fitted one")
        shape = graph.n_nodes, self.n_features_in_
        return graph.csr @ sparse.csr_array((np.ones(len(known)), (known, columns[known])), shape)


class GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GraphEstimator):
    """`fit` sets `embedding_`, and `transform` places nodes by their links to the fitted ones."""

    embedding_: Array

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X, y).embedding_.copy()


def seed_of(random_state: Any) -> int:
    """A seed from anything that scikit-learn takes as `random_state`."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
