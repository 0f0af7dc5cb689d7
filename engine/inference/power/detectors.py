"""From two copies of a graph to one statistic, and a score for each node."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from engine import _kernels as kernels
from engine import user_code
from engine.arrays import Array
from engine.device.selection import batch_slices, choose_gpu
from engine.embedding import methods as embedding_methods
from engine.embedding.methods import Embedder, check_method_name, embedder
from engine.graph.graph import Graph
from engine.inference.cliques.finding import find_clique
from engine.inference.power.copies import Copies, Copy, links_of
from engine.inference.power.embeddings import RandomProjection, Spectral, WarmEncoder
from engine.linalg.alignment import align
from engine.linalg.eigensolver import gpu_for

if TYPE_CHECKING:
    import torch

SEARCH = "find_clique"
BUILT_IN = (*embedding_methods.BUILT_IN, SEARCH)
Method = Embedder | None  # None is the search.

# Roughly the products with one vector that a whole analysis costs, to judge whether a GPU pays.
_PRODUCTS = {"ase": 30_000, "gee": 30_000, "vgae": 3_000_000}
# For each thread: enough copies to share out Python's overhead, unless they are large.
_HOST_BATCH, _HOST_BYTES = 10, 48 << 20


class Detector(Protocol):
    def batches(self, count: int) -> list[slice]:
        """The runs in which to take so many copies."""

    def references(self, batch: Sequence[Copy]) -> list[Any]:
        """What `measure` needs of these first copies."""

    def measure(self, references: list[Any], batch: Sequence[Copy]) -> list[tuple[float, Array]]:
        """Each copy's statistic and (n,) scores. Larger ones speak for a planted group."""


class Movement:
    """The Procrustes distance between two embeddings, and each node's part of its square."""

    def __init__(
        self,
        embed: Callable[[Sequence[Copy]], list[Array]],
        batches: Callable[[int], list[slice]],
    ) -> None:
        self.embed, self._batches = embed, batches

    def batches(self, count: int) -> list[slice]:
        return self._batches(count)

    def references(self, batch: Sequence[Copy]) -> list[Array]:
        return self.embed(batch)

    def measure(self, references: list[Any], batch: Sequence[Copy]) -> list[tuple[float, Array]]:
        moves = align(np.array(references), np.array(self.embed(batch)))[0]
        return [(float(np.sqrt(each.sum())), each) for each in moves]


class DirectSearch:
    """The evidence of the best group that `find_clique` sees in one copy and not in the other."""

    def batches(self, count: int) -> list[slice]:
        return _runs(count, 1)

    def references(self, batch: Sequence[Copy]) -> list[Graph]:
        return [links_of(copy.matrix) for copy in batch]

    def measure(self, references: list[Any], batch: Sequence[Copy]) -> list[tuple[float, Array]]:
        return list(map(self._search, references, batch))

    def _search(self, reference: Graph, copy: Copy) -> tuple[float, Array]:
        graph = links_of(copy.matrix)
        if not (graph.n_edges and reference.n_edges):  # The noise emptied a tiny graph.
            return 0.0, np.zeros(graph.n_nodes)
        found = find_clique(graph, resamples=0, top=1, reference=reference, device="cpu")
        return found.evidence, found.scores


def resolved(methods: Any) -> dict[str, Method]:
    """By name. Imports the users' own, so that a misspelt one stops the run before any work."""
    return {
        name: None
        if isinstance(method, str) and check_method_name(method, BUILT_IN) == SEARCH
        else embedder(method, name)
        for name, method in user_code.named(methods).items()
    }


def detector_for(method: Method, copies: Copies, dim: int | None, device: str) -> Detector:
    """`dim` may be None only for a method that has a dimension of its own."""
    choose_gpu(device, cpu_seconds=0)  # A card that was asked for by name must exist.
    if method is None:
        return DirectSearch()
    kind = _batched_kind(method.method) if method.built_in else None
    if kind is None:

        def embed(batch: Sequence[Copy]) -> list[Array]:
            return [method(Graph(copy.matrix), dim, copy.key, device) for copy in batch]

        return Movement(embed, partial(_runs, length=1))
    assert dim is not None
    graph, products = copies.graph, _PRODUCTS.get(method.method)
    gpu = gpu_for([graph], device, products) if products else None
    bytes_each = 40 * graph.csr.nnz + 64 * (dim + 16) * graph.n_nodes
    if method.method == "vgae":
        bytes_each += 1000 * graph.n_nodes
    return Movement(kind(copies, dim, gpu), partial(_batches, bytes_each=bytes_each, gpu=gpu))


def _batched_kind(name: str) -> Any:
    if name == "vgae":
        from engine.inference.power.autoencoder import WarmAutoencoder

        return WarmAutoencoder
    return {"ase": Spectral, "gee": WarmEncoder, "random": RandomProjection}.get(name)


def _batches(count: int, bytes_each: int, gpu: "torch.device | None") -> list[slice]:
    if gpu:
        return batch_slices(count, bytes_each, gpu)
    length = min(_HOST_BATCH, _HOST_BYTES // bytes_each) * kernels.thread_count()
    return _runs(count, max(1, length))


def _runs(count: int, length: int) -> list[slice]:
    return [slice(start, min(count, start + length)) for start in range(0, count, length)]
