"""A call's options, checked and in bins. A job that is too large is refused before any reading."""

import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

from engine.device.selection import check_fits
from engine.errors import InputError, check_count
from engine.hic.contacts import Contacts
from engine.hic.coordinates import base_pairs, spell_length
from engine.hic.settings import lengths_for

DEFAULT_FDR = 0.05
SHORT_MAP = 400  # Bins. By default, entropy is minimised over the whole of a map up to this size.
DEFAULT_BINS, DEFAULT_BASE_PAIRS, DEFAULT_MOST_BINS = 200, 4_000_000, 1000
MAX_DEPTH = 100
MAX_CANDIDATES = 10**9  # Bins × window.
MAX_NESTED_STEPS = 2 * 10**10
MAX_FIXED_STEPS = 2 * 10**11
_REMEDY = "use a smaller window, a smaller region or a coarser resolution"
BYTES_PER_PIXEL = 72  # While a null model is fitted and an earlier one is still held.


@dataclass(frozen=True)
class DomainOptions:
    depth: int
    k: int | None
    window: int | None  # In bins; None for the whole map.
    decay: bool  # Boundaries are tested. If not, entropy is minimised.
    fdr: float
    min_size: int | None  # In bins.
    n_bytes: int


def check_options(
    contacts: Contacts,
    depth: Any = 1,
    k: Any = None,
    window: Any = None,
    decay: Any = None,
    fdr: Any = DEFAULT_FDR,
    min_size: Any = None,
) -> DomainOptions:
    depth, fdr = check_count("depth", depth, 1, MAX_DEPTH), check_fdr(fdr)
    k = None if k is None else check_count("k", k, 1, contacts.n_bins)
    if not (decay is None or isinstance(decay, bool)):
        raise InputError(f"decay must be True, False or None, not {decay!r}")
    whole = isinstance(window, str) and window.strip().lower() == "whole"
    width = contacts.n_bins if whole else None if window is None else _window(window, contacts)
    if not (k is None and not whole if decay is None else decay):
        if fdr != DEFAULT_FDR or min_size is not None:
            raise InputError(
                "fdr and min_size are for tested boundaries; with k, a whole window or no decay, "
                "entropy is minimised instead"
            )
        return _entropy_options(contacts, depth, k, width)
    if k is not None:
        raise InputError("with decay, fdr sets the number of domains; give k or decay, not both")
    width, min_size = width or _default_window(contacts), check_min_size(min_size, contacts)
    n = contacts.surroundings()[0].n_bins
    held = lengths_for(contacts, min_size, width).reach if depth == 1 else min(width, n)
    n_bytes = BYTES_PER_PIXEL * n * held
    _check_size(f"{n:,} bins in a window of {held:,}", n * held, n_bytes)
    return DomainOptions(depth, None, width, True, fdr, min_size, n_bytes)


def check_fdr(fdr: Any) -> float:
    if not isinstance(fdr, Real) or not 0 < float(fdr) < 1:
        raise InputError(f"fdr must be a number between 0 and 1, such as 0.05, not {fdr!r}")
    return float(fdr)


def check_min_size(min_size: Any, contacts: Contacts) -> int | None:
    """In bins, rounded up. A bare number is in the map's own units."""
    if min_size is None:
        return None
    if (bins := _counted_bins(min_size, contacts)) is not None:
        return check_count("min_size (in bins)", bins, 2)
    length, size = base_pairs("min_size", min_size), _stated_size("min_size", min_size, contacts)
    if length < size:
        raise InputError(
            f"a min_size of {spell_length(length)} is less than a bin of {spell_length(size)}; "
            "give a length such as 100kb, or bins, as in 4bins"
        )
    return max(2, -(-length // size))


def _entropy_options(
    contacts: Contacts, depth: int, k: int | None, width: int | None
) -> DomainOptions:
    if depth > 2:
        raise InputError(f"entropy is minimised at a depth from 1 to 2, not {depth}")
    n, usual = contacts.n_bins, _default_window(contacts)
    if width is None:
        # A small k asks for domains that the window would cut short.
        whole = n <= SHORT_MAP or (k is not None and n / k > usual / 4)
        width = n if whole else min(usual, n - 1)
    width = min(n, width)
    job = f"{n:,} bins " + (f"in a window of {width:,}" if width < n else "taken whole")
    if depth == 2 and n * width**2 / 2 - width**3 / 3 > MAX_NESTED_STEPS:
        widest = int((2 * MAX_NESTED_STEPS / n) ** 0.5)
        raise InputError(
            f"{job} are too many for nested domains; use a window of at most {widest:,} bins, "
            "a smaller region, a coarser resolution or depth 1"
        )
    if k and n * width * k * (1 if depth == 1 else 10) > MAX_FIXED_STEPS:
        raise InputError(f"{job} are too many for k = {k:,}; leave k free, or {_REMEDY}")
    held = callable(contacts.source) or width < n
    n_bytes = n * width * (8 * held + 25 * (depth - 1)) + (k or 0) * (4 * n + 8 * width)
    _check_size(job, n * width, n_bytes)
    return DomainOptions(depth, k, width if width < n else None, False, DEFAULT_FDR, None, n_bytes)


def _check_size(job: str, n_pixels: int, n_bytes: int) -> None:
    if n_pixels > MAX_CANDIDATES:
        raise InputError(f"{job} are too many: bins × window may be 10⁹ at most; {_REMEDY}")
    try:
        check_fits(f"a map of {job}", n_bytes)
    except InputError as error:
        raise InputError(f"{error}; {_REMEDY}") from None


def _default_window(contacts: Contacts) -> int:
    if not contacts.resolution:
        return DEFAULT_BINS
    return min(max(DEFAULT_BINS, DEFAULT_BASE_PAIRS // contacts.resolution), DEFAULT_MOST_BINS)


def _counted_bins(value: Any, contacts: Contacts) -> int | None:
    counted = re.fullmatch(r"\s*(-?\d{1,15})\s*(bins?)?\s*", str(value), re.IGNORECASE)
    return int(counted[1]) if counted and (counted[2] or not contacts.in_base_pairs) else None


def _stated_size(name: str, value: Any, contacts: Contacts) -> int:
    if not contacts.resolution:
        raise InputError(
            f"{name}={value!r} needs one bin size, which this map does not state; "
            "give a resolution, or a number of bins, as in 20bins"
        )
    return contacts.resolution


def _window(window: Any, contacts: Contacts) -> int:
    if not isinstance(window, str):
        bins, size = check_count("window (in bins)", window, 2), contacts.resolution
        if size and size > 1 and bins > contacts.n_bins and bins % size == 0:
            raise InputError(
                f"window={bins} counts bins, and the map has {contacts.n_bins:,}; "
                f"write '{spell_length(bins)}' for a length, or 'whole' for no window"
            )
        return bins
    if (counted := _counted_bins(window, contacts)) is not None:
        return check_count("window (in bins)", counted, 2)
    length, size = base_pairs("window", window), _stated_size("window", window, contacts)
    if length < 2 * size:
        raise InputError(
            f"a window of {spell_length(length)} is narrower than two bins of "
            f"{spell_length(size)}; use at least {spell_length(2 * size)}, or bins, as in 200bins"
        )
    return length // size
