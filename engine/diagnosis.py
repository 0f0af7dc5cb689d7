"""Every kernel that has a GPU body, on a device and on the CPU, from the same awkward input."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import to_numpy
from engine.device.adjacency import Adjacency, BitAdjacency, SparseAdjacency
from engine.device.tensors import key_tensor, to_tensor
from engine.embedding.training import Settings, Training
from engine.entropy.evaluate import Scorer
from engine.graph.graph import Graph
from engine.models.rdpg import sample_adjacency
from engine.randomness import generator

NODES = 203  # Several tiles of every kernel, and a multiple of none.


class Inputs:
    """Random input on a device. Two of these give the same values to the same calls."""

    def __init__(self, device: torch.device, n: int) -> None:
        self.device, self.n, self.rng = device, n, generator(0, "diagnosis")

    def put(self, values: Any, dtype: Any = None) -> Tensor:
        return to_tensor(np.asarray(values), self.device, dtype)

    def normal(self, *shape: int, dtype: Any = np.float32) -> Tensor:
        return self.put(self.rng.normal(size=shape), dtype)

    def labels(self, count: int, groups: int) -> Tensor:
        return self.put(self.rng.integers(-1, groups, (count, self.n)))

    def graph(self, weighted: bool = False) -> Graph:
        n, entries = self.n, min(self.n // 3, 40) * self.n // 2
        rows, columns = self.rng.integers(n, size=(2, entries))
        upper = sparse.triu(
            sparse.csr_array((self.rng.random(entries), (rows, columns)), (n, n)), 1
        )
        return Graph(upper + upper.T if weighted else (upper + upper.T).sign())

    def adjacency(self, storage: Any, weighted: bool = False) -> Any:
        return storage.of([self.graph(weighted), self.graph()], self.device)

    def clock(self) -> Tensor:
        return self.put([3], np.int32)[0]

    def keys(self) -> Tensor:
        return key_tensor([1, 2**63 - 1], self.device)


def _sampling(given: Inputs) -> Sequence[Tensor]:
    positions = given.rng.random((2, given.n, 3)) / 2
    return [sample_adjacency(positions, [1, 2**63 - 1], given.device).words]


def _product(given: Inputs, storage: type[Adjacency], dtype: Any) -> Sequence[Tensor]:
    plain = given.adjacency(storage, weighted=storage is SparseAdjacency)
    scale, diagonal = given.normal(2, 2, given.n, dtype=float)
    block, previous = given.normal(2, 2, given.n, 24, dtype=dtype)
    full = replace(plain, scale=scale, diagonal=diagonal)
    factor = given.normal(2, dtype=float)
    return plain.multiply(block[..., :8]), full.multiply(block, factor, previous, rectify=True)


def _large_product(given: Inputs) -> Sequence[Tensor]:
    large = Inputs(given.device, kernels.device.CUSPARSE_NODES + 1)
    return _product(large, SparseAdjacency, np.float32)


def _label_sums(given: Inputs, storage: type[Adjacency]) -> Sequence[Tensor]:
    adjacency = given.adjacency(storage, weighted=storage is SparseAdjacency)
    values = given.normal(2, given.n, dtype=float)
    return adjacency.label_sums(given.labels(2, 19), values, 19), adjacency.degrees()


def _tall(given: Inputs, dtype: Any) -> Sequence[Tensor]:
    left, right, gate = (given.normal(2, 3 * given.n, k, dtype=dtype) for k in (16, 8, 8))
    inner = kernels.device.inner(left, right)
    return inner, kernels.device.mix(left, inner), kernels.device.mix(left, inner, right, gate)


def _latent(given: Inputs) -> Sequence[Tensor]:
    heads, slope = given.normal(2, given.n, 8), given.normal(2, given.n, 3)
    z, sigma = kernels.embedding.sample_latent(heads, 3, given.keys(), given.clock())
    return z, sigma, kernels.embedding.latent_gradient(heads, z, sigma, slope, given.normal(2), 0.1)


def _decoder(given: Inputs, dim: int) -> Sequence[Any]:
    words, z = given.adjacency(BitAdjacency).words, given.normal(2, given.n, dim)
    return kernels.embedding.decode(words, z, given.put([3.5, 0.25], np.float32), True)


def _sampled_decoder(given: Inputs) -> Sequence[Any]:
    graphs, z = given.adjacency(SparseAdjacency), given.normal(2, given.n, 3)
    weight, draws = given.put([3.5, 0.25], np.float32), (given.keys(), given.clock())
    return kernels.embedding.decode_sampled(graphs.indptr, graphs.indices, z, weight, *draws, True)


def _adam(given: Inputs) -> Sequence[Tensor]:
    weights, gradient, mean, root = (given.normal(given.n, 8) for _ in range(4))
    square = root.square()
    kernels.embedding.adam_step(weights, gradient, mean, square, given.clock(), 0.1)
    return weights, mean, square


def _replayed_epochs(given: Inputs) -> Sequence[Tensor]:
    adjacency = given.adjacency(BitAdjacency)
    training = Training.start(adjacency, adjacency.words, [1, 2], Settings())
    training.advance(10)
    return training.positions(), training.clock


def _entropy(given: Inputs) -> Sequence[Tensor]:
    plain, weighted = Scorer(given.graph()), Scorer(given.graph(weighted=True))
    return plain.h2_rows(given.labels(70, 5)), weighted.h2_rows(given.labels(5, 300))


def _contingency(given: Inputs) -> Sequence[Tensor]:
    return [kernels.partitions.contingency_sums(given.labels(3, 7), given.labels(1, 4), 7)]


def _nesting(given: Inputs) -> Sequence[Tensor]:
    n = given.n
    inside, costs = given.normal(2, n, n, dtype=float)
    anchors = given.put([np.linspace(1, n, 16), np.linspace(1, n, 16)], np.int64)
    logs = given.put(np.log2(given.rng.random((2, n)).cumsum(1)))
    return [kernels.hic.inner_bounds(inside, costs, given.put([n, n]), anchors, logs)]


class Check(NamedTuple):
    run: Callable[[Inputs], Sequence[Tensor]]
    tolerance: float  # As a share of the largest value.


CHECKS = {
    "RDPG sampling": Check(_sampling, 0),
    "packed product, float32": Check(partial(_product, storage=BitAdjacency, dtype="f4"), 1e-5),
    "packed product, float64": Check(partial(_product, storage=BitAdjacency, dtype="f8"), 1e-12),
    "sparse product, float32": Check(partial(_product, storage=SparseAdjacency, dtype="f4"), 1e-5),
    "sparse product, float64": Check(partial(_product, storage=SparseAdjacency, dtype="f8"), 1e-12),
    "large sparse product": Check(_large_product, 1e-5),
    "packed label sums": Check(partial(_label_sums, storage=BitAdjacency), 1e-12),
    "sparse label sums": Check(partial(_label_sums, storage=SparseAdjacency), 1e-12),
    "tall products, float32": Check(partial(_tall, dtype="f4"), 1e-5),
    "tall products, float64": Check(partial(_tall, dtype="f8"), 1e-12),
    "VGAE latent draw": Check(_latent, 1e-5),
    "VGAE decoder, narrow": Check(partial(_decoder, dim=3), 1e-5),
    "VGAE decoder, wide": Check(partial(_decoder, dim=20), 1e-5),
    "VGAE sampled decoder": Check(_sampled_decoder, 1e-5),
    "Adam": Check(_adam, 1e-5),
    "VGAE epochs": Check(_replayed_epochs, 1e-2),  # Adam magnifies round-off in small gradients.
    "structural entropy": Check(_entropy, 1e-10),
    "contingency tables": Check(_contingency, 1e-12),
    "nested domains": Check(_nesting, 1e-10),
}


class Finding(NamedTuple):
    kernel: str
    difference: float | None  # None on the CPU, which has no second body to differ from.
    fault: str  # Empty if all is well.


def check_kernel(name: str, device: torch.device, n: int = NODES) -> Finding:
    run, tolerance = CHECKS[name]
    try:
        found = [to_numpy(each).astype(float) for each in run(Inputs(device, n))]
        if not all(np.isfinite(each).all() for each in found):
            return Finding(name, None, "gave NaN or infinite values")
        if device.type == "cpu":
            return Finding(name, None, "")
        expected = [each.numpy().astype(float) for each in run(Inputs(torch.device("cpu"), n))]
    except Exception as error:  # A missing compiler or a wrong driver is what users come for.
        return Finding(name, None, f"{type(error).__name__}: {error}")
    pairs = zip(found, expected, strict=True)
    difference = float(np.max([abs(a - b).max() / abs(b).max() for a, b in pairs]))
    fault = f"differs from its CPU body by {difference:.1e}, above {tolerance:g}"
    return Finding(name, difference, "" if difference <= tolerance else fault)
