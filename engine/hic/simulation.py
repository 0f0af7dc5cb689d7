"""Contact maps with known domains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.errors import InputError, check_count, check_positive
from engine.hic.contacts import check_bins
from engine.randomness import generator

_SMALLEST = 4  # Bins in a domain.


@dataclass(frozen=True)
class SimulatedMap:
    contacts: sparse.csr_array  # Symmetric counts.
    levels: Array  # (1, n) labels, or (2, n) with outer domains first.

    @property
    def boundaries(self) -> Array:
        """The first bin of each finest domain but the first."""
        return np.flatnonzero(np.diff(self.levels[-1])) + 1


def block_map(sizes: Sequence[int], within: float, between: float) -> tuple[Array, Array]:
    """The expected map of contiguous blocks, with no decay or diagonal, and its labels."""
    counts = [check_count("a block's size", size) for size in sizes]
    labels = np.repeat(np.arange(len(counts)), counts)
    matrix = np.where(labels[:, None] == labels, float(within), float(between))
    np.fill_diagonal(matrix, 0)
    return matrix, labels


def simulate_contacts(
    n_bins: int,
    *,
    size: float = 20,
    spread: float = 0.5,
    enrichment: float = 2.5,
    outer_enrichment: float = 1.0,
    leak: float = 0.0,
    exponent: float = 1.0,
    reads: float = 50,
    overdispersion: float = 0.0,
    bias: float = 0.0,
    unmappable: float = 0.0,
    reach: int = 400,
    seed: int = 0,
) -> SimulatedMap:
    """Poisson counts with mean reads × (1 + distance)^−exponent, raised inside domains.

    size, spread: domain sizes are log-normal, with this median in bins and s.d. of the logarithm.
    enrichment: the factor inside a domain; each domain's excess over 1 varies by ±1/3.
        At 1 there are no domains.
    outer_enrichment: if above 1, a further factor inside runs of three domains on average.
    leak: each boundary lets a share of the enrichment through, uniform between 0 and this.
    overdispersion: the variance of a gamma factor on each mean, for negative binomial counts.
    bias: s.d. of the logarithm of each bin's visibility, as in an unbalanced map.
    unmappable: the share of bins that are empty.
    reach: bins this far apart or more have no contacts.
    """
    n, reach = check_bins(check_count("n_bins", n_bins, 2)), check_count("reach", reach, 2)
    factors = {"enrichment": enrichment, "outer_enrichment": outer_enrichment}
    for name, value in ({"size": size, "reads": reads} | factors).items():
        check_positive(name, value)
    shares_fit = all(0 <= share < 1 for share in (leak, unmappable))
    spreads_fit = all(each >= 0 for each in (spread, bias, overdispersion))
    if min(factors.values()) < 1 or not (shares_fit and spreads_fit):
        raise InputError(
            "enrichments must be at least 1; spread, bias and overdispersion at least 0; "
            "and leak and unmappable in [0, 1)"
        )
    random = generator(seed, "contacts")
    sizes = np.rint(size * np.exp(spread * random.normal(size=n))).clip(_SMALLEST, n)
    cuts = np.cumsum(sizes)
    inner = np.searchsorted(cuts[cuts <= n - _SMALLEST], np.arange(n), "right")
    strengths = (1 + (enrichment - 1) * random.uniform(2 / 3, 4 / 3, n))[inner]
    outer = np.r_[0, np.cumsum(random.random(n) < 1 / 3)][inner]
    visible = np.exp(bias * random.normal(size=n)) * (random.random(n) >= unmappable)
    barriers = np.cumsum(-np.log(np.maximum(leak * random.random(n), 1e-300)))[inner]
    distances, diagonals = range(1, min(reach, n)), []
    for d in distances:
        mean = reads * (1.0 + d) ** -exponent * visible[:-d] * visible[d:]
        mean *= 1 + (strengths[d:] - 1) * np.exp(np.maximum(barriers[:-d] - barriers[d:], -50))
        mean *= np.where(outer[:-d] == outer[d:], outer_enrichment, 1)
        if overdispersion:
            mean *= random.gamma(1 / overdispersion, overdispersion, len(mean))
        diagonals.append(random.poisson(mean).astype(np.float32))
    upper = sparse.diags_array(diagonals, offsets=list(distances), shape=(n, n), format="csr")
    planted = [
        labels for labels, factor in ((outer, outer_enrichment), (inner, enrichment)) if factor > 1
    ]
    levels = np.stack(planted or [np.zeros_like(inner)])
    return SimulatedMap((upper + upper.T).tocsr(), levels)
