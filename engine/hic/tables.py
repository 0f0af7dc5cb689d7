"""Domains in genome coordinates, and as BED and BEDPE."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from engine.arrays import Array, to_numpy

if TYPE_CHECKING:
    from engine.hic.domains import Domains

LONG_GAP = 10  # Unmappable bins. A run this long, such as a centromere, is in no domain.
UNNAMED = "unknown"


def domain_spans(labels: Array, mappable: Array) -> tuple[Array, Array]:
    """Each domain's first bin and the one after its last, less any long gap at its ends."""
    bins = np.flatnonzero(mappable)
    edges = np.r_[0, np.flatnonzero(np.diff(labels)) + 1, len(labels)]
    place = np.searchsorted(bins, edges)
    gap_start, gap_stop = np.r_[0, bins + 1][place], np.r_[bins, len(labels)][place]
    long = gap_stop - gap_start >= LONG_GAP
    return np.where(long, gap_stop, edges)[:-1], np.where(long, gap_start, edges)[1:]


def domain_table(domains: "Domains") -> pd.DataFrame:
    """Zero-based and half-open; sorted by start, an outer domain before its inner ones."""
    contacts, levels = domains.contacts, to_numpy(domains.levels)
    chrom = contacts.chrom or UNNAMED
    margins = np.full(contacts.n_bins + 1, np.nan)
    margins[to_numpy(domains.boundaries)] = to_numpy(domains.margins)
    tables, names = [], np.array([f"{chrom}_"], object)
    for level, labels in enumerate(levels, 1):
        edges = np.r_[0, np.flatnonzero(np.diff(labels)) + 1, len(labels)]
        starts, stops = domain_spans(labels, to_numpy(domains.mappable))
        parents = levels[level - 2][edges[:-1]] if level > 1 else np.zeros(len(starts), int)
        numbers = np.arange(len(starts)) - np.searchsorted(parents, parents) + 1
        names = names[parents] + ("." if level > 1 else "") + numbers.astype(str).astype(object)
        columns = {"chrom": chrom, "start": contacts.edges[starts], "end": contacts.edges[stops]}
        columns |= {"name": names, "start_margin": margins[edges[:-1]]}
        tables.append(pd.DataFrame(columns | {"end_margin": margins[edges[1:]], "level": level}))
    return pd.concat(tables).sort_values(["start", "level"], ignore_index=True)


def to_bed(table: pd.DataFrame) -> bytes:
    """BED6+3: score 0 and no strand, then the two margins and the level."""
    return _lines(table.assign(score=0, strand="."), "chrom start end name score strand")


def to_bedpe(table: pd.DataFrame) -> bytes:
    """Each domain paired with itself, then the same three columns."""
    columns = "chrom start end chrom start end name score strand strand"
    return _lines(table.assign(score=0, strand="."), columns)


def _lines(table: pd.DataFrame, columns: str) -> bytes:
    chosen = table[[*columns.split(), "start_margin", "end_margin", "level"]]
    options = {"na_rep": ".", "float_format": "%.6g", "lineterminator": "\n"}
    return chosen.to_csv(sep="\t", header=False, index=False, **options).encode()
