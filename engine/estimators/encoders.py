"""Estimators over `gee` and `vgae`."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from engine.arrays import Array
from engine.embedding.encoder import gee
from engine.embedding.rescaling import Rescaling
from engine.estimators.base import GraphEstimator, GraphTransformer, seed_of


class GraphEncoderEmbedding(GraphTransformer):
    """`engine.gee`. `y` holds the labels, −1 where unknown; without it, `n_classes` are found."""

    def __init__(
        self,
        n_classes: int | None = None,
        *,
        unit_rows: bool = False,
        rescale: str | None = None,
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_classes, self.unit_rows, self.rescale = n_classes, unit_rows, rescale
        self.random_state, self.device = random_state, device

    def fit(self, X: Any, y: Any = None) -> Self:
        k, seed = self.n_classes if y is None else None, seed_of(self.random_state)
        graph = self._graph(X)
        found = gee(
            graph,
            y,
            k,
            unit_rows=self.unit_rows,
            rescale=self.rescale,
            seed=seed,
            device=self.device,
        )
        self._rescaling = Rescaling.of(graph, self.rescale)
        self.embedding_, self.labels_, self.classes_ = found.positions, found.labels, found.classes
        return self

    def transform(self, X: Any) -> Array:
        """(k, classes): each node's mean link to the fitted nodes of each class."""
        links = self._links(X)
        links = links if self._rescaling is None else self._rescaling.apply(links)
        (known,) = np.nonzero(self.labels_ >= 0)
        columns = self.labels_[known]
        shares = 1 / np.bincount(columns)[columns], (known, columns)
        weights = sparse.csr_array(shares, self.embedding_.shape)
        positions = safe_sparse_dot(links, weights, dense_output=True)
        return normalize(positions) if self.unit_rows else positions


class VariationalGraphAutoencoder(GraphEstimator):
    """`engine.vgae`. With identity features it cannot place new nodes, so it has no `transform`."""

    _nonnegative = True

    def __init__(
        self,
        n_components: int = 2,
        *,
        epochs: int | None = None,
        hidden: int = 32,
        learning_rate: float = 0.01,
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_components, self.epochs, self.hidden = n_components, epochs, hidden
        self.learning_rate, self.random_state, self.device = learning_rate, random_state, device

    def fit(self, X: Any, y: Any = None) -> Self:
        from engine.embedding.autoencoder import vgae  # Only this estimator needs torch.

        options = self.get_params()
        dim, seed = options.pop("n_components"), seed_of(options.pop("random_state"))
        self.result_ = vgae(self._graph(X), dim, seed=seed, **options)
        self.embedding_ = self.result_.positions
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).embedding_.copy()
