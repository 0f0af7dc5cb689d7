"""The constants of the default domain caller, and their lengths in a map's bins."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine.hic.contacts import Contacts


@dataclass(frozen=True)
class CallerSettings:
    """Chosen on simulated maps and on GM12878 chr20 at 25 kb, thinned and coarsened as well.

    Lengths are in base pairs.
    """

    # A boundary is judged by the contacts this far on each side. Agreement with Arrowhead is
    # level from 150 to 250 kb, and falls beyond, where small domains blur.
    flank: int = 200_000
    least_flank_bins: int = 6  # Of 5, 6 and 8, the best at 50 kb over deep and thinned maps.
    # On a shallow map the flanks grow until a test has this many effective reads, at which a
    # drop in contacts of a third stands four standard errors out.
    least_information: float = 100.0
    # Large, faint domains need longer flanks too. They double if that finds this many times as
    # many boundaries, which it does on simulated maps of that kind and seldom on chr20.
    doubling_gain: float = 1.15
    # Coverage is fitted to the contacts this near, and no flank is longer.
    reach: int = 1_000_000
    min_size: int = 60_000  # About the smallest domain that Arrowhead reports.
    # The null is never exact, so a log ratio is taken to be this uncertain at any depth. With less,
    # very deep simulated maps get faint false boundaries.
    model_error: float = 0.025
    # Unmappable bins over this length, such as a centromere's, end a domain without a test.
    wide_gap: int = 500_000
    assumed_bin: int = 25_000  # For a matrix that states no bin size.


SETTINGS = CallerSettings()
MOST_FLANK_BINS, MOST_REACH_BINS = 200, 400  # They bind only below 2.5 kb, to bound the work.
LONG_GAP = 10  # Unmappable bins. A run this long at a domain's end is left out of it.


class Lengths(NamedTuple):
    """In bins."""

    flank: int
    reach: int
    min_size: int
    wide_gap: int


def bin_size(contacts: Contacts) -> Any:
    if contacts.resolution or not contacts.in_base_pairs:
        return contacts.resolution or SETTINGS.assumed_bin
    return np.median(np.diff(contacts.edges))


def lengths_for(
    contacts: Contacts, min_size: int | None = None, window: int | None = None
) -> Lengths:
    """`min_size` and `window` are in bins. No contact beyond the window is used."""
    size = bin_size(contacts)
    min_size = min_size or max(2, int(np.ceil(SETTINGS.min_size / size)))
    flank = max(SETTINGS.least_flank_bins, round(SETTINGS.flank / size), min_size)
    flank = min(flank, MOST_FLANK_BINS)
    reach = min(max(2 * flank, round(SETTINGS.reach / size)), MOST_REACH_BINS)
    reach = min(reach, window or reach)
    wide_gap = max(LONG_GAP, round(SETTINGS.wide_gap / size))
    return Lengths(min(flank, reach), reach, min_size, wide_gap)
