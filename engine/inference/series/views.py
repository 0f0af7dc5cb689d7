"""Squared distances between snapshots, each of which is most sensitive to one kind of change."""

import numpy as np

from engine.arrays import Array
from engine.device.selection import choose_gpu
from engine.inference.populations.grams import FLOPS, graph_gram, squared_distances
from engine.inference.populations.profiles import Profiles, strengths
from engine.inference.resampling import Progress
from engine.inference.series.settings import SETTINGS
from engine.randomness import generator


def views_of(
    profiles: Profiles, links: bool, seed: int, device: str, progress: Progress | None
) -> Array:
    """(views, m, m). The first is of whole profiles, which shows a small group that forms.

    Profiles that are `links` are also summed by node and by community, where a slight change in
    many links stands out from their noise. All these are scaled to length 1, so that a busy hour
    does not hide who meets whom. The last view is of the length itself.
    """
    flops = len(profiles) * sum(each.nnz for each in profiles)
    grams = [graph_gram(profiles, choose_gpu(device, cpu_seconds=flops / FLOPS), progress)]
    if links:
        totals = strengths(profiles)
        grams += [sums @ sums.T for sums in (totals, _between_communities(profiles, totals, seed))]
    lengths = np.sqrt(grams[0].diagonal())
    scaled = [*map(_cosines, grams), np.outer(lengths, lengths)]
    return np.stack([squared_distances(gram) for gram in scaled])


def _cosines(gram: Array) -> Array:
    lengths = np.sqrt(gram.diagonal()).clip(1e-100)
    return gram / np.outer(lengths, lengths)


def _between_communities(profiles: Profiles, totals: Array, seed: int) -> Array:
    """Uᵀ A U of each snapshot, for the leading directions U of the mean regularised Laplacian.

    The mean graph is never formed, as it may be as large as all the snapshots together.
    """
    n, width = profiles[0].shape
    sides, degrees = width // n, abs(totals).mean(0)[:, None]
    scale = (degrees + (degrees.mean() or 1)) ** -0.5
    basis = generator(seed, "directions").standard_normal((n, min(n, SETTINGS.directions)))
    for _ in range(SETTINGS.power_steps):
        block = np.tile(scale * basis, (sides, 1))
        basis = np.linalg.qr(scale * sum(each @ block for each in profiles))[0]
    basis *= scale
    outward = np.pad(basis, ((0, width - n), (0, 0)))
    return np.stack([(basis.T @ (each @ outward)).ravel() for each in profiles])
