"""Drawing a block model's edges, in pieces that do not depend on the number of threads."""

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.device.selection import check_fits
from engine.graph.graph import Graph
from engine.models.block_model import BlockModel
from engine.randomness import generator, stream_key

_BAND_HEIGHT = 512
_EDGES_PER_PIECE = 50_000
_BYTES_PER_EDGE = 48


def sample_blocks(model: BlockModel, seed: int) -> Graph:
    key, weights, everyone = stream_key(seed, "blocks"), model.weights, np.empty(0)
    if model.matrix is None:
        rates = sparse.diags_array(model.inside, format="csr")
    else:
        rates = sparse.csr_array(np.triu(model.matrix))
    layers = [_Walk(model.order, weights, model.bounds, rates, everyone)]
    if model.across and len(model.sizes) > 1:
        # All nodes as one block, less the pairs inside blocks: no cost for each pair of blocks.
        order, bounds = np.argsort(-weights, kind="stable"), model.bounds[[0, -1]]
        rate = sparse.csr_array([[model.across]])
        layers.append(_Walk(order, weights, bounds, rate, model.labels[order]))
    n_edges = sum(walk.expected.sum() for walk in layers)
    check_fits(f"sampling {n_edges:,.0f} edges", _BYTES_PER_EDGE * n_edges)
    ends = np.concatenate(
        [edges for at, walk in enumerate(layers) for edges in walk.sample(stream_key(key, at))]
    )
    return graph_of_edges(ends, model.n_nodes)


def graph_of_edges(ends: Array, n_nodes: int) -> Graph:
    """From (m, 2) int32 edges that are distinct and no loops."""
    indptr, indices = kernels.models.symmetric_csr(ends, n_nodes)
    indptr = indptr.astype(sparse.get_index_dtype(maxval=len(indices)))
    return Graph(sparse.csr_array((np.ones(len(indices)), indices, indptr), (n_nodes, n_nodes)))


class _Walk:
    """One layer of pairs, cut into the bands that the kernel walks."""

    def __init__(
        self, order: Array, weights: Array, bounds: Array, rates: sparse.csr_array, excluded: Array
    ) -> None:
        weights = weights[order]
        starts = np.zeros(len(order) + 1, bool)
        starts[bounds] = starts[::_BAND_HEIGHT] = True
        starts[1:-1] |= np.diff(np.frexp(weights * weights)[1]) != 0  # Within a factor of √2.
        bands = np.flatnonzero(starts)
        blocks = np.searchsorted(bounds, bands[:-1], "right") - 1
        self.layer = kernels.models.Layer(
            order.astype(np.int32),
            weights,
            excluded.astype(np.int32),
            bounds,
            bands,
            blocks,
            rates.indptr.astype(np.int64),
            rates.indices.astype(np.int64),
            rates.data,
        )
        sums = np.append(0, weights.cumsum())
        reach = (rates @ np.diff(sums[bounds]))[blocks]
        reach -= rates.diagonal()[blocks] * (sums[bands[:-1]] - sums[bounds[blocks]])
        pairs = np.diff(bands) * (len(order) - bands[:-1])
        # For each band, a little above the mean number of its edges.
        self.expected = np.clip(np.nan_to_num(np.diff(sums[bands]) * reach), 0, pairs)

    def sample(self, key: int) -> list[Array]:
        before = np.append(0, self.expected.cumsum())
        firsts = np.unique(before[:-1] // _EDGES_PER_PIECE, return_index=True)[1]
        cuts = [*firsts.tolist(), len(self.expected)]
        pieces: dict[int, Array] = {}

        def body(start: int, stop: int) -> None:
            for index in range(start, stop):
                first, last = cuts[index], cuts[index + 1]
                count = int(1.05 * (before[last] - before[first])) + 16
                out = np.empty((0, 2), np.int32)
                while count > len(out):  # Twice if there was too little room, with equal draws.
                    out, rng = np.empty((count, 2), np.int32), generator(key, index)
                    count = kernels.models.sample_bands(self.layer, first, last, rng, out)
                pieces[index] = out[:count]

        kernels.run_tasks(body, len(firsts), 20 * before[-1])
        return [pieces[index] for index in range(len(firsts))]
