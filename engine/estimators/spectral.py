"""Estimators over `ase`, `lse` and `omnibus`."""

from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from engine.arrays import Array
from engine.device.batch import as_batch
from engine.embedding.laplacian import lse
from engine.embedding.omnibus import omnibus
from engine.embedding.out_of_sample import embed_new_nodes
from engine.embedding.spectral import SpectralEmbedding, ase
from engine.estimators.base import GraphTransformer
from engine.linalg.eigensolver import TOLERANCE


class _Spectral:
    def _keep(self, result: SpectralEmbedding) -> Self:
        self.result_, self.n_components_ = result, result.dim
        self.embedding_, self.in_embedding_ = result.positions, result.in_positions
        self.eigenvalues_ = result.eigenvalues
        return self


class _OutOfSample(_Spectral, GraphTransformer):
    device: str

    def transform(self, X: Any) -> Array:
        """(k, d) positions from (k, n) links; out-positions, if the graph was directed."""
        links = self._links(X)
        return embed_new_nodes(self.result_, links, device=self.device)


class AdjacencySpectralEmbedding(_OutOfSample):
    """`engine.ase`, with `n_components` for `dim`. `result_` is its whole record."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        select: str = "elbow",
        augment_diagonal: bool = False,
        rescale: str | None = None,
        tolerance: float = TOLERANCE,
        device: str = "auto",
    ) -> None:
        self.n_components, self.select, self.rescale = n_components, select, rescale
        self.augment_diagonal, self.tolerance, self.device = augment_diagonal, tolerance, device

    def fit(self, X: Any, y: Any = None) -> Self:
        options = self.get_params()
        return self._keep(ase(self._graph(X), options.pop("n_components"), **options))


class LaplacianSpectralEmbedding(_OutOfSample):
    """`engine.lse`, with `n_components` for `dim`. `result_` is its whole record."""

    _nonnegative = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        regulariser: float | str = "mean",
        rescale: str | None = None,
        tolerance: float = TOLERANCE,
        device: str = "auto",
    ) -> None:
        self.n_components, self.regulariser, self.rescale = n_components, regulariser, rescale
        self.tolerance, self.device = tolerance, device

    def fit(self, X: Any, y: Any = None) -> Self:
        options = self.get_params()
        return self._keep(lse(self._graph(X), options.pop("n_components"), **options))


class OmnibusEmbedding(_Spectral, BaseEstimator):
    """`engine.omnibus`: X is a list or a stack of m graphs, and `embedding_` is (m, n, d)."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        augment_diagonal: bool = False,
        rescale: str | None = None,
        tolerance: float = TOLERANCE,
        device: str = "auto",
    ) -> None:
        self.n_components, self.augment_diagonal = n_components, augment_diagonal
        self.rescale, self.tolerance, self.device = rescale, tolerance, device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        options = self.get_params()
        return self._keep(omnibus(as_batch(X).graphs, options.pop("n_components"), **options))

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).embedding_.copy()
