"""Calling domains: by tested boundaries, or as the exact minimum of structural entropy."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from engine._kernels import hic as kernels
from engine._kernels import thread_count
from engine.arrays import Array, UserArray, converter_for, to_numpy
from engine.device.selection import check_device_name, choose_gpu, free_bytes
from engine.errors import InputError
from engine.hic.boundaries import (
    Evidence,
    cut_places,
    find_boundaries,
    flank_for,
    weigh_boundaries,
)
from engine.hic.contacts import Contacts, as_contacts
from engine.hic.hierarchy import nest
from engine.hic.margins import boundary_margins
from engine.hic.nested import best_nesting
from engine.hic.null import fit_null, tamed_band
from engine.hic.objective import build_objective, inside_weights, streamed_entropy, tree_bits
from engine.hic.options import DEFAULT_FDR, DomainOptions, check_options
from engine.hic.settings import lengths_for

if TYPE_CHECKING:
    import pandas as pd
    import torch

_SECONDS_A_STEP = 1e-9  # Of the bounds for H3 on one core, roughly.


@dataclass(frozen=True, eq=False)
class Domains:
    """Every bin has a label: a run of unmappable bins between domains is shared between them.

    What a call did not need itself is read from the map on first use: the entropy of tested
    boundaries, and the q-values and strengths of a minimum of entropy.
    """

    levels: UserArray  # (depth, n) labels that count up from 0, coarsest level first.
    boundaries: UserArray  # The first bin of each finest domain but the first.
    # For each boundary, its z less the threshold. For a minimum of entropy, the least rise from
    # moving or removing it, in bits.
    margins: UserArray
    mappable: UserArray  # (n,) whether a bin has any contact nearby.
    window: int | None  # In bins; None if the map was taken whole.
    decay: bool  # Whether the boundaries were tested.
    contacts: Contacts = field(repr=False)
    _entropy: float | None = field(default=None, repr=False)
    _evidence: Evidence | None = field(default=None, repr=False)

    @cached_property
    def entropy(self) -> float:
        """H2, H3 and so on of these levels on the whole map, in bits."""
        if self._entropy is not None:
            return self._entropy
        return streamed_entropy(self.contacts, to_numpy(self.levels))

    @cached_property
    def evidence(self) -> Evidence:
        """Each boundary's test, in NumPy arrays."""
        if self._evidence is not None:
            return self._evidence
        lengths, cuts = lengths_for(self.contacts), to_numpy(self.boundaries)
        null = fit_null(tamed_band(self.contacts, lengths.reach), cuts)
        return weigh_boundaries(null, cuts, flank_for(null, lengths.flank))

    @property
    def q_values(self) -> UserArray:
        return converter_for(self.levels)(self.evidence.q_values)

    @property
    def strengths(self) -> UserArray:
        """log₂ of the contacts beside each boundary over those across it, at equal distances."""
        return converter_for(self.levels)(self.evidence.strengths)

    def table(self) -> "pd.DataFrame":
        """A row a domain: chrom, start, end, name, start_margin, end_margin, level, score,
        start_q and end_q."""
        from engine.hic.tables import domain_table

        return domain_table(self)

    def boundary_table(self) -> "pd.DataFrame":
        """A row a boundary: chrom, start, end, name, score, position, strength, z, p_value,
        q_value, margin and level."""
        from engine.hic.tables import boundary_table

        return boundary_table(self)


def call_domains(
    contacts: Any,
    depth: int = 1,
    k: int | None = None,
    window: int | str | None = None,
    decay: bool | None = None,
    device: "str | torch.device" = "auto",
    fdr: float = DEFAULT_FDR,
    min_size: int | str | None = None,
) -> Domains:
    """Cut a contact map into runs of adjacent bins.

    By default every boundary is significant under a null of distance decay, coverage and the map's
    own dispersion, and a region read from a file gets the boundaries of its whole chromosome.
    `window="whole"`, `decay=False` or a `k` minimises H2 (depth 1) or H3 (depth 2) instead.

    contacts: from `read_contacts`, a path, or a square matrix (symmetric, or one triangle).
        The diagonal is ignored and NaN is no contact.
    depth: the most levels of nested domains.
    k: the number of domains, or of outer domains, of a minimum of entropy.
    window: a number of bins, a length such as "2Mb", or "whole". Contacts beyond it are not used,
        and no outer domain is longer. By default 200 bins or 4 Mb, whichever is more, up to 1,000
        bins; entropy is minimised over the whole of a map of up to 400 bins.
    decay: True to test boundaries, or False to minimise entropy.
    device: where the bounds for H3 are computed; all else runs on the CPU.
    fdr: the false discovery rate among the boundaries of a chromosome.
    min_size: the smallest domain, such as "100kb" or "4bins"; by default 60 kb and two bins.
        A number is in base pairs, or in bins if the map has no positions.

    Each optimum is exact, and takes time in proportion to the number of bins at a given window.
    """
    own = load_map(contacts)
    options = check_options(own, depth, k, window, decay, fdr, min_size)
    found = _solve(own, options, check_device_name(device), converter_for(contacts))
    if found is None:
        name = f"the map of {own.chrom}" if own.chrom else "the map"
        raise InputError(f"{name} has no contacts between different bins within the window")
    return found


def load_map(contacts: Any) -> Contacts:
    if isinstance(contacts, str | os.PathLike):
        from engine.hic.files import read_contacts

        return read_contacts(contacts)
    return as_contacts(contacts)


def call_chromosomes(
    maps: Sequence[Any],
    depth: int = 1,
    k: int | None = None,
    window: int | str | None = None,
    decay: bool | None = None,
    device: "str | torch.device" = "auto",
    fdr: float = DEFAULT_FDR,
    min_size: int | str | None = None,
) -> list[Domains | None]:
    """`call_domains` on each map, in parallel; None for a map with no contacts."""
    maps, chosen = list(maps), check_device_name(device)
    own = [as_contacts(each) for each in maps]
    options = []
    for each in own:
        try:
            options.append(check_options(each, depth, k, window, decay, fdr, min_size))
        except InputError as error:
            raise InputError(f"{each.chrom or f'map {len(options)}'}: {error}") from None
    largest = max((each.n_bytes for each in options), default=0)
    pool = ThreadPoolExecutor(max(1, min(thread_count(), free_bytes() // (2 * largest + 1))))
    try:
        jobs = {
            at: pool.submit(_solve, own[at], options[at], chosen, converter_for(maps[at]))
            for at in sorted(range(len(own)), key=lambda at: -own[at].n_bins)
        }
        return [jobs[at].result() for at in range(len(own))]
    finally:
        pool.shutdown(cancel_futures=True)


def _solve(
    contacts: Contacts, options: DomainOptions, device: str, give: Callable[[Array], UserArray]
) -> Domains | None:
    steps = contacts.n_bins * (options.window or contacts.n_bins) ** 2
    seconds = steps * _SECONDS_A_STEP / thread_count() * (options.depth == 2 and not options.decay)
    gpu = choose_gpu(device, cpu_seconds=seconds)
    solve = _tested_domains if options.decay else partial(_least_entropy, gpu=gpu)
    if (found := solve(contacts, options)) is None:
        return None
    arrays = "levels", "boundaries", "margins", "mappable"
    return replace(found, **{name: give(getattr(found, name)) for name in arrays})


def _labels(cuts: list[Array], n: int) -> Array:
    return np.stack([np.searchsorted(each, np.arange(n), "right") for each in cuts])


def _tested_domains(contacts: Contacts, options: DomainOptions) -> Domains | None:
    wide, first = contacts.surroundings()
    stop, lengths = first + contacts.n_bins, lengths_for(wide, options.min_size, options.window)
    widest = 0 if options.depth == 1 else min(options.window or 0, wide.n_bins)
    counts = tamed_band(wide, max(lengths.reach, widest))
    found = find_boundaries(np.ascontiguousarray(counts[:, : lengths.reach]), lengths, options.fdr)
    mappable = found.null.mappable[first:stop]
    if not mappable.any():
        return None
    # A cut beside the region's first or last mappable bin would leave an empty domain.
    low, high = first + np.flatnonzero(mappable)[[0, -1]]
    inside = (found.cuts > low) & (found.cuts <= high)
    evidence = weigh_boundaries(found.null, found.cuts, found.flank).within(inside, first, stop)
    levels = nest(counts, found.cuts, options.depth, found.null.noise, options.fdr)
    cuts = [each[(each > low) & (each <= high)] - first for each in levels]
    return Domains(
        levels=_labels(cuts, contacts.n_bins),
        boundaries=cuts[-1],
        margins=evidence.z - found.threshold,
        mappable=mappable,
        window=options.window,
        decay=True,
        contacts=contacts,
        _evidence=evidence,
    )


def _least_entropy(
    contacts: Contacts, options: DomainOptions, gpu: "torch.device | None"
) -> Domains | None:
    objective = build_objective(contacts, options.window)
    chain, n = objective.chain, contacts.n_bins
    if not len(chain.bins):
        return None
    if options.k is not None:
        _check_k(options.k, options.window, chain, contacts.chrom or "the map")
    if options.depth == 1:
        edges = [kernels.best_chain(chain, options.k)]
    else:
        edges = best_nesting(chain, options.k, gpu)
    mappable = np.zeros(n, bool)
    mappable[chain.bins] = True
    cuts = [cut_places(mappable)[each[1:-1] - 1] for each in edges]
    levels, inside = _labels(cuts, n), [inside_weights(chain, each) for each in edges]
    return Domains(
        levels=levels,
        boundaries=cuts[-1],
        margins=boundary_margins(chain, edges, options.k is not None),
        mappable=mappable,
        window=options.window,
        decay=False,
        contacts=contacts,
        _entropy=tree_bits(objective.degrees, levels, inside),
    )


def _check_k(k: int, window: int | None, chain: kernels.Chain, name: str) -> None:
    fewest = covered = 0
    while covered < len(chain.bins):
        fewest, covered = fewest + 1, covered + chain.reach[covered]
    if k > len(chain.bins):
        raise InputError(f"k = {k}, but {name} has {len(chain.bins):,} bins with contacts")
    if k < fewest:
        raise InputError(
            f"k = {k}, but {name} needs {fewest:,} domains if none is longer than the "
            f"window of {window:,} bins; raise k or the window"
        )
