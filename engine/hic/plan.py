"""Choosing the window, and refusing a job that is too large before any contact is read."""

import re
from dataclasses import dataclass
from typing import Any

import torch

from engine.device.selection import check_fits
from engine.errors import InputError, check_count
from engine.hic.contacts import Contacts
from engine.hic.coordinates import base_pairs, spell_length

SHORT_MAP = 400  # Bins. By default a map up to this size is taken whole.
DEFAULT_BINS, DEFAULT_BASE_PAIRS, DEFAULT_MOST_BINS = 200, 4_000_000, 1000
MAX_CANDIDATES = 10**9  # Bins × window.
MAX_NESTED_STEPS = 2 * 10**10
MAX_FIXED_STEPS = 2 * 10**11


@dataclass(frozen=True)
class Plan:
    depth: int
    k: int | None
    window: int | None  # In bins; None for the whole map.
    decay: bool
    n_bytes: int


def plan_call(contacts: Contacts, depth: Any, k: Any, window: Any, decay: Any) -> Plan:
    n = contacts.n_bins
    depth = check_count("depth", depth, 1, 2)
    k = None if k is None else check_count("k", k, 1, n)
    if not (decay is None or isinstance(decay, bool)):
        raise InputError(f"decay must be True, False or None, not {decay!r}")
    width = min(n, _default_window(contacts, k) if window is None else _bins(window, contacts))
    decay = width < n if decay is None else decay
    steps = n * width**2 / 2 - width**3 / 3
    job = f"{n:,} bins " + (f"in a window of {width:,}" if width < n else "taken whole")
    remedy = "use a smaller window, a smaller region or a coarser resolution"
    if n * width > MAX_CANDIDATES:
        raise InputError(f"{job} are too many: bins × window may be 10⁹ at most; {remedy}")
    if depth == 2 and steps > MAX_NESTED_STEPS:
        widest = int((2 * MAX_NESTED_STEPS / n) ** 0.5)
        raise InputError(
            f"{job} are too many for nested domains; use a window of at most {widest:,} bins, "
            "a smaller region, a coarser resolution or depth 1"
        )
    if k and n * width * k * (1 if depth == 1 else 10) > MAX_FIXED_STEPS:
        raise InputError(f"{job} are too many for k = {k:,}; leave k free, or {remedy}")
    held = callable(contacts.source) or width < n or decay
    n_bytes = n * width * (8 * held + 8 * decay + 25 * (depth - 1)) + (k or 0) * (4 * n + 8 * width)
    try:
        check_fits(f"a map of {job}", n_bytes, torch.device("cpu"))
    except InputError as error:
        raise InputError(f"{error}; {remedy}") from None
    return Plan(depth, k, width if width < n else None, decay, n_bytes)


def _default_window(contacts: Contacts, k: int | None) -> int:
    n, bins = contacts.n_bins, DEFAULT_BINS
    if contacts.resolution:
        bins = min(max(bins, DEFAULT_BASE_PAIRS // contacts.resolution), DEFAULT_MOST_BINS)
    # A small k asks for domains that the window would cut short.
    whole = n <= SHORT_MAP or (k is not None and n / k > bins / 4)
    return n if whole else min(bins, n - 1)


def _bins(window: Any, contacts: Contacts) -> int:
    size = contacts.resolution
    if not isinstance(window, str):
        bins = check_count("window (in bins)", window, 2)
        if size and size > 1 and bins > contacts.n_bins and bins % size == 0:
            raise InputError(
                f"window={bins} counts bins, and the map has {contacts.n_bins:,}; "
                f"write '{spell_length(bins)}' for a length, or 'whole' for no window"
            )
        return bins
    if window.strip().lower() == "whole":
        return contacts.n_bins
    counted = re.fullmatch(r"\s*(-?\d{1,15})\s*(bins?)?\s*", window, re.IGNORECASE)
    if counted and (counted[2] or not contacts.in_base_pairs):
        return check_count("window (in bins)", int(counted[1]), 2)
    length = base_pairs("window", window)
    if not size:
        raise InputError(
            f"window={window!r} needs one bin size, which this map does not state; "
            "give a resolution, or the window in bins, as in 200bins"
        )
    if length < 2 * size:
        raise InputError(
            f"a window of {spell_length(length)} is narrower than two bins of "
            f"{spell_length(size)}; use at least {spell_length(2 * size)}, or bins, as in 200bins"
        )
    return length // size
