"""Inner products between graphs, from which every statistic and picture is made."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from engine.arrays import Array, to_numpy
from engine.inference.populations.profiles import Block, Profiles, blocks_of
from engine.inference.resampling import Progress

FLOPS = 5e10  # Roughly, of the host's dense products; it only decides whether a GPU would pay.
DENSE_ENTRIES = 1 << 22  # Of a temporary array.
# A dense product is about 400 times quicker for each term, so it wins for features that are in
# more than one graph in 20.
_DENSE_SHARE = 0.05


def placed(array: Array, gpu: Any) -> Any:
    """On the `gpu`, if there is one. Products are in float64, which TF32 leaves alone."""
    if gpu is None:
        return array
    import torch

    return torch.as_tensor(array, device=gpu)


def graph_gram(profiles: Profiles, gpu: Any, progress: Progress | None = None) -> Array:
    """(m, m) inner products of whole graphs."""
    m, done = len(profiles), 0
    gram, step = np.zeros((m, m)), max(1, DENSE_ENTRIES // m)
    for values, offsets in blocks_of(profiles):
        common = np.diff(values.indptr) > _DENSE_SHARE * m
        rare, rows = values[~common], np.flatnonzero(common)
        gram += (rare.T @ rare).toarray()
        for start in range(0, len(rows), step):
            dense = placed(values[rows[start : start + step]].toarray(), gpu)
            gram += to_numpy(dense.T @ dense)
        done += len(offsets) - 1
        if progress is not None:
            progress(done, profiles[0].shape[0])
    return gram


def node_grams(block: Block) -> Array:
    """(nodes, m, m) inner products of each node's profiles."""
    values, offsets = block
    m, nodes = values.shape[1], len(offsets) - 1
    places = np.repeat(np.arange(nodes) * m, np.diff(values.indptr[offsets])) + values.indices
    apart = sparse.csc_array((values.data, places, values.indptr), (nodes * m, values.shape[0]))
    return (apart @ values.toarray()).reshape(nodes, m, m)


def gram_of(features: Array) -> Array:
    """Of (m, k) features, about their mean."""
    deviations = features - features.mean(0)
    return deviations @ deviations.T


def squared_distances(gram: Array) -> Array:
    """What is only round-off becomes zero, so that equal graphs are equal."""
    norms = gram.diagonal()
    squares = norms[:, None] + norms - gram - gram.T
    return np.where(squares > 1e-12 * norms.max(), squares, 0)


def centred_gram(squares: Array) -> Array:
    """Inner products about the mean, of points at these squared distances."""
    means = squares.mean(0)
    return (means + means[:, None] - means.mean() - squares) / 2


def plane(squares: Array) -> Array:
    """(m, 2) points whose distances are nearest to these: classical multidimensional scaling."""
    m, gram = len(squares), centred_gram(squares)
    values, vectors = linalg.eigh(gram, subset_by_index=(m - 2, m - 1))
    points = (vectors * np.sqrt(values.clip(0)))[:, ::-1]
    return points * np.where(points[0] > 0, -1, 1)
