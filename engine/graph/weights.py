"""Rescaling weights, so that a few heavy ones do not decide the answer."""

import numpy as np

from engine.arrays import Array
from engine.errors import check_choice

RESCALINGS = ("rank", "log", "binary")


def rescaled_weights(weights: Array, rescale: str, unit: float | None = None) -> Array:
    """Non-zero weights with their sizes transformed and their signs kept.

    "rank" is the share of weights that are smaller, ties counting half. "log" is ln(1 + w / u),
    where u is `unit`, by default the smallest weight.
    """
    check_choice("rescale", rescale, RESCALINGS)
    sizes, signs = np.abs(weights, dtype=np.float64), np.sign(weights, dtype=np.float64)
    if rescale == "binary" or not len(weights):
        return signs
    if rescale == "log":
        return signs * np.logaddexp(0, np.log(sizes) - np.log(unit or sizes.min()))
    _, places, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    return signs * ((counts.cumsum() - counts / 2) / len(sizes))[places]
