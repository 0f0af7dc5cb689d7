"""Domains, boundaries and their changes in genome coordinates: zero-based and half-open."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from engine.arrays import Array, to_numpy
from engine.hic.contacts import Contacts
from engine.hic.spans import domain_spans

if TYPE_CHECKING:
    from engine.hic.comparison import DomainChanges
    from engine.hic.domains import Domains

UNNAMED = "unknown"


def _score(log2_ratios: Array) -> Array:
    """BED's 0 to 1,000: the contacts missing across a boundary, in thousandths."""
    return np.rint(1000 * (1 - 2 ** -np.fmax(log2_ratios, 0))).astype(int)


def _around(contacts: Contacts, cuts: Array) -> dict[str, Any]:
    """From the middle of the bin before each cut to the middle of the one after."""
    middles = (contacts.edges[:-1] + contacts.edges[1:] + 1) // 2
    if not contacts.in_base_pairs:
        middles = contacts.edges[1:]  # Bin numbers have no middles: the bin after the cut.
    return {"chrom": contacts.chrom or UNNAMED, "start": middles[cuts - 1], "end": middles[cuts]}


def domain_table(domains: "Domains") -> pd.DataFrame:
    """Sorted by start, an outer domain before its inner ones."""
    contacts, spans, evidence = domains.contacts, domain_spans(domains), domains.evidence
    chrom = contacts.chrom or UNNAMED
    by_edge = np.full((3, contacts.n_bins + 1), np.nan)
    margins = to_numpy(domains.margins)
    by_edge[:, to_numpy(domains.boundaries)] = margins, evidence.strengths, evidence.q_values
    before, after = by_edge[:, spans.first_cut], by_edge[:, spans.last_cut]
    numbers: list[int] = []
    names = []
    for level in spans.level.tolist():
        numbers = [*numbers, 0][:level]
        numbers[-1] += 1
        names.append(f"{chrom}_{'.'.join(map(str, numbers))}")
    columns = {"chrom": chrom, "start": contacts.edges[spans.start]}
    columns |= {"end": contacts.edges[spans.stop], "name": names}
    columns |= {"start_margin": before[0], "end_margin": after[0], "level": spans.level}
    columns |= {"score": _score(np.fmin(before[1], after[1]))}
    return pd.DataFrame(columns | {"start_q": before[2], "end_q": after[2]})


def boundary_table(domains: "Domains") -> pd.DataFrame:
    contacts, evidence, spans = domains.contacts, domains.evidence, domain_spans(domains)
    cuts, outermost = to_numpy(domains.boundaries), np.full(contacts.n_bins + 1, spans.level.max())
    np.minimum.at(outermost, np.r_[spans.first_cut, spans.last_cut], np.tile(spans.level, 2))
    columns = _around(contacts, cuts)
    columns["name"] = [f"{columns['chrom']}_b{number + 1}" for number in range(len(cuts))]
    columns |= {"score": _score(evidence.strengths), "position": contacts.edges[cuts]}
    columns |= {"strength": evidence.strengths, "z": evidence.z, "p_value": evidence.p_values}
    columns |= {"q_value": evidence.q_values, "margin": to_numpy(domains.margins)}
    return pd.DataFrame(columns | {"level": outermost[cuts]})


def strength_table(domains: "Domains") -> pd.DataFrame:
    """The strength of a cut at every edge between bins where it can be measured."""
    track = domains.evidence.track
    cuts = 1 + np.flatnonzero(np.isfinite(track[1:-1]))
    return pd.DataFrame(_around(domains.contacts, cuts) | {"strength": track[cuts]})


def change_table(changes: "DomainChanges") -> pd.DataFrame:
    contacts, cuts = changes.first[0], to_numpy(changes.boundaries)
    before, after = to_numpy(changes.strengths)
    columns = _around(contacts, cuts) | {"change": changes.kinds}
    columns |= {"score": _score(abs(after - before)), "position": contacts.edges[cuts]}
    columns |= {"first_strength": before, "second_strength": after, "z": to_numpy(changes.z)}
    columns |= {"p_value": to_numpy(changes.p_values), "q_value": to_numpy(changes.q_values)}
    return pd.DataFrame(columns)
