"""How well boundaries agree with others, or with marks such as CTCF peaks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Array, to_numpy
from engine.errors import check_count
from engine.hic.contacts import Contacts
from engine.hic.coordinates import plain_name
from engine.randomness import generator


class Agreement(NamedTuple):
    precision: float
    recall: float
    f1: float


def label_boundaries(labels: Any) -> Array:
    """The bins whose label differs from the one before."""
    labels = to_numpy(labels)
    return np.flatnonzero(labels[1:] != labels[:-1]) + 1


def boundary_agreement(found: Any, reference: Any, tolerance: int = 1) -> Agreement:
    """From a largest one-to-one matching within `tolerance` bins. A share of nothing is NaN."""
    check_count("tolerance", tolerance, 0)
    found, reference = (np.unique(to_numpy(each)).tolist() for each in (found, reference))
    i = j = matched = 0
    # On a line, taking the earliest possible pair is never a mistake.
    while i < len(found) and j < len(reference):
        if abs(found[i] - reference[j]) <= tolerance:
            i, j, matched = i + 1, j + 1, matched + 1
        elif found[i] < reference[j]:
            i += 1
        else:
            j += 1
    counts = len(found), len(reference), (len(found) + len(reference)) / 2
    return Agreement(*(matched / count if count else np.nan for count in counts))


def peak_bins(peaks: Any, contacts: Contacts) -> Array:
    """The middles of a table's intervals that lie on the map, in bins with fractions."""
    own = peaks[peaks["chrom"].map(plain_name) == plain_name(str(contacts.chrom))]
    middles = (own["start"] + own["end"]).to_numpy(float) / 2
    bins = np.interp(middles, contacts.edges, np.arange(len(contacts.edges)), np.nan, np.nan)
    return bins[np.isfinite(bins)]


def marked_share(boundaries: Any, marks: Any, tolerance: float = 1) -> float:
    """The share of boundaries within `tolerance` bins of a mark. Marks may lie between edges."""
    boundaries, marks = to_numpy(boundaries), np.sort(to_numpy(marks))
    first = np.searchsorted(marks, boundaries - tolerance, "left")
    near = np.searchsorted(marks, boundaries + tolerance, "right") > first
    return float(near.mean()) if len(near) else np.nan


def against_random(
    score: Callable[[Array], float], boundaries: Any, n_bins: int, resamples: int, seed: int = 0
) -> tuple[float, float]:
    """The mean score of random boundaries, and the p-value of scoring as well as `boundaries`.

    The null keeps the domains' sizes: it shuffles their order and rotates them around the map.
    """
    boundaries = to_numpy(boundaries)
    observed = score(boundaries)
    if not len(boundaries) or np.isnan(observed):
        return np.nan, np.nan
    random = generator(seed, "random boundaries")
    # On a circle of the n − 1 places, so that every draw has the same number of boundaries.
    steps = np.diff(np.r_[boundaries, boundaries[0] + n_bins - 1])
    scores = np.empty(check_count("resamples", resamples))
    for draw in range(resamples):
        places = np.cumsum(random.permutation(steps)) + random.integers(n_bins - 1)
        scores[draw] = score(np.sort(places % (n_bins - 1)) + 1)
    return float(scores.mean()), float((np.sum(scores >= observed - 1e-12) + 1) / (resamples + 1))
