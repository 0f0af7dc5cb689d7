"""What a domain is worth.

H2 = H1 − Σ (W/V) log₂(V/V_c) over domains of inside weight W and volume V_c. So the minimum
maximises a sum of gains W log₂(V/V_c), one for each domain. With a window, V is the volume near
the domain. With `decay`, W is the excess over what distance and coverage predict, which makes the
sum the entropy of the predicted map less that of the observed, and each boundary pays a price.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from engine._kernels import hic as kernels
from engine.arrays import Array
from engine.hic.contacts import Contacts
from engine.hic.plan import Plan

# A boundary's price: this share of a bin's contacts, plus this many times their noise.
PRICE_SHARE, PRICE_NOISES = 0.1, 18.0
_COVERAGE_STEPS = 1.0, 0.5, 0.5  # Damped, since a bias enters its neighbours' degrees too.
_NOISE_DIAGONALS = 50


@dataclass(frozen=True)
class Objective:
    chain: kernels.Chain  # What is maximised.
    observed: kernels.Chain  # The map's own contacts and degrees, for its true entropy.


def build_objective(contacts: Contacts, plan: Plan) -> Objective:
    width = plan.window or contacts.n_bins
    if plan.window or plan.decay:
        band, degrees = contacts.band(width)
        # Contacts beyond the window are left out, so that far bins cannot move a boundary.
        weights, stride, near = band.ravel(), width, kernels.band_degrees(band)
    else:
        weights, stride, degrees = contacts.flat()
        near = degrees
    bins = np.flatnonzero(near)
    reach = np.searchsorted(bins, bins + width) - np.arange(len(bins))
    volumes = _local_volumes(near[bins], width)
    chain = kernels.Chain(
        weights, stride, bins, reach, near[bins], np.log2(volumes), np.zeros(len(bins))
    )
    observed = chain._replace(degrees=degrees)
    if plan.decay and len(bins):
        excess = _excess(band, near, width)
        coverage = volumes / min(2 * width, len(bins))
        noise = np.sqrt(_dispersion(band, excess, width)[bins] * coverage)
        price = PRICE_SHARE * coverage + PRICE_NOISES * noise
        chain = chain._replace(weights=excess.ravel(), price=price)
    return Objective(chain, observed)


def _local_volumes(degrees: Array, radius: int) -> Array:
    """The volume of the 2 × radius bins around each, moved inward at the ends of the map."""
    size = min(2 * radius, len(degrees))
    first = np.clip(np.arange(len(degrees)) - radius, 0, len(degrees) - size)
    totals = np.r_[0, np.cumsum(degrees)]
    return np.maximum(totals[first + size] - totals[first], degrees)


def _excess(band: Array, degrees: Array, radius: int) -> Array:
    """Observed less b_i b_j f(|i − j|), with f local and b fitted to the degrees."""
    bias = np.r_[degrees > 0, np.zeros(band.shape[1])]
    expected = np.empty_like(band)
    for step in _COVERAGE_STEPS:
        fitted = kernels.expected_band(band, bias, radius, expected)
        bias[: len(band)] *= (
            np.divide(degrees, fitted, np.ones(len(band)), where=fitted > 0) ** step
        )
    kernels.expected_band(band, bias, radius, expected)
    return np.subtract(band, expected, out=expected)


def _dispersion(band: Array, excess: Array, radius: int) -> Array:
    """A contact's variance over its mean: 1 for raw counts, and in proportion after scaling.

    Taken from the diagonal outward, since noise beyond Poisson's is largest where counts are.
    """
    sums = kernels.row_roughness(band, excess, min(_NOISE_DIAGONALS, radius))
    squares, contacts = uniform_filter1d(sums, 2 * radius + 1, mode="constant")
    return np.divide(squares.clip(0), contacts, np.zeros(len(band)), where=contacts > 0)


def log_volumes(chain: kernels.Chain, starts: Array, stops: Array) -> Array:
    """log₂ of each run's volume; some finite value for an empty run."""
    totals = np.r_[0, np.cumsum(chain.degrees)]
    return np.log2(np.maximum(totals[stops] - totals[starts], chain.degrees[stops - 1]))


def inside_weights(chain: kernels.Chain, edges: Array) -> Array:
    return kernels.split_weights(chain, edges[:-1], edges[1:])[0][edges[1:] - 1]


def true_entropy(observed: kernels.Chain, edges: list[Array], levels: Array) -> float:
    """H2 or H3 of the whole map, from each level's edges among mappable bins and its labels."""
    degrees = observed.degrees
    total, present = degrees.sum(), degrees[degrees > 0]
    bits, parents = present @ np.log2(total / present), np.full(len(degrees), total)
    for own, labels in zip(edges, levels, strict=True):
        volumes = np.bincount(labels, degrees)
        ratios = parents[observed.bins[own[:-1]]] / volumes
        bits -= inside_weights(observed, own) @ np.log2(ratios)
        parents = volumes[labels]
    return float(bits / total)
