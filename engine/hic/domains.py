"""Domains as the exact contiguous minimum of structural entropy."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from engine._kernels import hic as kernels
from engine._kernels import thread_count
from engine.arrays import Array, UserArray, converter_for
from engine.device.selection import free_bytes, resolve_device
from engine.errors import InputError
from engine.hic.contacts import Contacts, as_contacts
from engine.hic.margins import boundary_margins
from engine.hic.nested import best_nesting
from engine.hic.objective import build_objective, true_entropy
from engine.hic.plan import Plan, plan_call

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Domains:
    """Every bin has a label: a run of unmappable bins between domains is shared between them."""

    levels: UserArray  # (depth, n) labels that count up from 0, coarsest level first.
    entropy: float  # H2 or H3 of these levels on the whole map, in bits.
    boundaries: UserArray  # The first bin of each finest domain but the first.
    margins: UserArray  # For each boundary, the least rise from moving or removing it, in bits.
    mappable: UserArray  # (n,) whether a bin has any contact within the window.
    window: int | None  # In bins; None if the map was taken whole.
    decay: bool
    contacts: Contacts = field(repr=False)

    def table(self) -> "pd.DataFrame":
        """A row a domain: chrom, start, end, name, start_margin, end_margin, level."""
        from engine.hic.tables import domain_table

        return domain_table(self)


def call_domains(
    contacts: Any,
    depth: int = 1,
    k: int | None = None,
    window: int | str | None = None,
    decay: bool | None = None,
    device: str | torch.device = "auto",
) -> Domains:
    """Cut a contact map into runs of adjacent bins, minimising H2 (depth 1) or H3 (depth 2).

    contacts: from `read_contacts`, a path, or a square matrix (symmetric, or one triangle).
        The diagonal is ignored and NaN is no contact.
    k: the number of domains, or of outer domains; free by default.
    window: a number of bins, a length such as "2Mb", or "whole". No domain is longer, and each
        is compared with the volume within a window of its middle in place of the map's. By
        default maps of up to 400 bins are taken whole, and longer ones get 200 bins or 4 Mb,
        whichever is more, up to 1,000 bins.
    decay: count only the contacts beyond what distance and coverage predict, and charge for each
        boundary. By default, on exactly when there is a window.
    device: where the bounds for depth 2 are computed; all else runs on the CPU.

    The minimum is exact in every mode. Takes O(n × window) time, k times that at a given k, and
    O(n × window²) at depth 2.
    """
    if isinstance(contacts, str | os.PathLike):
        from engine.hic.files import read_contacts

        contacts = read_contacts(contacts)
    own = as_contacts(contacts)
    found = _solve(own, plan_call(own, depth, k, window, decay), resolve_device(device), contacts)
    if found is None:
        name = f"the map of {own.chrom}" if own.chrom else "the map"
        raise InputError(f"{name} has no contacts between different bins within the window")
    return found


def call_chromosomes(
    maps: Sequence[Any],
    depth: int = 1,
    k: int | None = None,
    window: int | str | None = None,
    decay: bool | None = None,
    device: str | torch.device = "auto",
) -> list[Domains | None]:
    """`call_domains` on each map, in parallel; None for a map with no contacts."""
    maps, chosen = list(maps), resolve_device(device)
    own = [as_contacts(each) for each in maps]
    plans = []
    for each in own:
        try:
            plans.append(plan_call(each, depth, k, window, decay))
        except InputError as error:
            raise InputError(f"{each.chrom or f'map {len(plans)}'}: {error}") from None
    largest = max((plan.n_bytes for plan in plans), default=0)
    workers = min(thread_count(), free_bytes(torch.device("cpu")) // (2 * largest + 1))
    pool = ThreadPoolExecutor(max(1, workers))
    try:
        longest_first = sorted(range(len(own)), key=lambda at: -own[at].n_bins)
        jobs = {
            at: pool.submit(_solve, own[at], plans[at], chosen, maps[at]) for at in longest_first
        }
        return [jobs[at].result() for at in range(len(own))]
    finally:
        pool.shutdown(cancel_futures=True)


def _solve(contacts: Contacts, plan: Plan, device: torch.device, source: Any) -> Domains | None:
    objective = build_objective(contacts, plan)
    chain, n = objective.chain, contacts.n_bins
    if not len(chain.bins):
        return None
    if plan.k is not None:
        _check_k(plan, chain, contacts.chrom or "the map")
    if plan.depth == 1:
        edges = [kernels.best_chain(chain, plan.k)]
    else:
        edges = best_nesting(chain, plan.k, device)
    # Nothing says where in a gap a boundary lies, so it goes in the middle.
    cuts = [(chain.bins[each[1:-1] - 1] + chain.bins[each[1:-1]] + 2) // 2 for each in edges]
    levels = np.stack([np.searchsorted(each, np.arange(n), "right") for each in cuts])
    mappable = np.zeros(n, bool)
    mappable[chain.bins] = True
    margins = boundary_margins(chain, edges, plan.k is not None)

    def give(array: Array) -> UserArray:
        return converter_for(source)(torch.from_numpy(array))

    entropy = true_entropy(objective.observed, edges, levels)
    return Domains(
        *(give(levels), entropy, give(cuts[-1]), give(margins), give(mappable)),
        *(plan.window, plan.decay, contacts),
    )


def _check_k(plan: Plan, chain: kernels.Chain, name: str) -> None:
    assert plan.k is not None
    fewest = covered = 0
    while covered < len(chain.bins):
        fewest, covered = fewest + 1, covered + chain.reach[covered]
    if plan.k > len(chain.bins):
        raise InputError(f"k = {plan.k}, but {name} has {len(chain.bins):,} bins with contacts")
    if plan.k < fewest:
        raise InputError(
            f"k = {plan.k}, but {name} needs {fewest:,} domains if none is longer than the "
            f"window of {plan.window:,} bins; raise k or the window"
        )
