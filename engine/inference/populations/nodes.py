"""Each node's sum of squares between groups, under the true labels and every relabelling."""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Array, to_numpy
from engine.device.selection import choose_gpu
from engine.inference.populations.grams import DENSE_ENTRIES, FLOPS, node_grams, placed
from engine.inference.populations.profiles import Profiles, blocks_of
from engine.inference.resampling import Progress

# Scores are counted in bins of 0.01 standard deviations, as they are too many to keep.
_BINS_PER_UNIT, _LARGEST_SCORE = 100, 1000


class NodeTests(NamedTuple):
    p_values: Array  # (n,)
    scores: Array  # (n,) standard deviations above the node's own relabellings.
    effects: Array  # (n,) the share of the node's variation that lies between the groups.
    largest: Array  # (labellings,) the highest score of any node.
    gram: Array  # (m, m) of whole graphs.


def between_groups(grams: Any, contrasts: Any) -> Array:
    """(k, labellings) sums of squares from (k, m, m) Gram matrices, by one matrix product."""
    m, labellings, _ = contrasts.shape
    flat = contrasts.reshape(m, -1)
    products = (grams.reshape(-1, m) @ flat).reshape(len(grams), m, -1)
    products *= flat
    return to_numpy(products.sum(1).reshape(len(grams), labellings, -1).sum(2))


def node_tests(
    profiles: Profiles,
    contrasts: Array,
    residuals: Array,
    device: str,
    inflation: float = 1.0,
    progress: Progress | None = None,
) -> NodeTests:
    """A p-value is the share of all nodes' scores, under all labellings, that reach the node's.

    Pooling makes Benjamini–Hochberg the plug-in estimate of the false-discovery rate, and lets one
    node among thousands be found with few relabellings. The true labels' F ratios are divided
    by `inflation`, the factor by which dependence between the graphs would raise them.
    """
    n, (m, labellings, _) = profiles[0].shape[0], contrasts.shape
    gpu = choose_gpu(device, cpu_seconds=2 * n * m * contrasts.size / FLOPS)
    on_device = placed(contrasts, gpu)
    at_once = max(1, DENSE_ENTRIES * (1 if gpu is None else 16) // max(contrasts.size, m * m))
    scores, effects, varies = np.zeros(n), np.zeros(n), np.zeros(n, bool)
    gram, largest = np.zeros((m, m)), np.zeros(labellings)
    counts, done = np.zeros(_LARGEST_SCORE * _BINS_PER_UNIT + 1, int), 0
    for whole in blocks_of(profiles):
        for block in whole.split(at_once, DENSE_ENTRIES // m):
            grams = node_grams(block)
            gram += grams.sum(0)
            totals = grams.reshape(len(grams), -1) @ residuals.ravel()
            live = np.flatnonzero(totals > 1e-12 * grams.trace(0, 1, 2))
            rows, done = done + live, done + len(grams)
            if len(live):
                shares = between_groups(placed(grams[live], gpu), on_device) / totals[live, None]
                effects[rows], varies[rows] = shares[:, 0], True
                shares[:, 0] /= inflation - (inflation - 1) * shares[:, 0]
                shares -= shares.mean(1, keepdims=True)
                shares /= np.maximum(shares.std(1, keepdims=True), 1e-6)
                scores[rows], largest = shares[:, 0], np.maximum(largest, shares.max(0))
                found = np.bincount(_bins(shares).ravel())
                counts[: len(found)] += found
            if progress is not None:
                progress(done, n)
    reaching = counts[::-1].cumsum()[::-1] / max(1, counts.sum())
    return NodeTests(np.where(varies, reaching[_bins(scores)], 1), scores, effects, largest, gram)


def _bins(scores: Array) -> Array:
    return (scores.clip(0, _LARGEST_SCORE) * _BINS_PER_UNIT + 1e-6).astype(int)
