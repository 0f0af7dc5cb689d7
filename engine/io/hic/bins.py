"""Where a map's bins lie: from a table of them, or from their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from engine.arrays import Array
from engine.graph.tables.columns import numpy_of, strings
from engine.graph.tables.origin import Origin
from engine.graph.tables.table import Table
from engine.hic.contacts import check_bins

UNNAMED = ""  # The chromosome of a file that names none.
LEAST_STEP = 50  # Base pairs. Positions that are closer together are bin numbers.
_POSITION = r"\d[\d,]*(?:\.\d+)?(?:e[+.]?\d+)?"
# chr1-800 (HOMER), bin2|hg19|chr1:801-1200 (Dekker), chr1_800_1200, and R's 8e+06 or X800.
_BIN_NAME = (
    rf"^(?:X?|(?:.*\|)?(?P<chrom>[^|]+?)[-:_.])(?P<start>{_POSITION})"
    rf"(?:[-_.](?P<end>{_POSITION}))?$"
)


@dataclass(frozen=True)
class Bins:
    """Zero-based and half-open, in order along each chromosome. There may be gaps."""

    runs: dict[str, slice]  # Each chromosome's bins.
    starts: Array
    ends: Array

    @property
    def sizes(self) -> dict[str, int]:
        return {chrom: int(self.ends[run.stop - 1]) for chrom, run in self.runs.items()}

    @property
    def resolution(self) -> int | None:
        """The size of every bin, but that a chromosome's last may be short."""
        lengths = self.ends - self.starts
        inner = np.delete(lengths, [run.stop - 1 for run in self.runs.values()])
        return int(lengths.max()) if (inner == lengths.max()).all() else None


def bins_of(source: Origin, chroms: Array, starts: Array, ends: Array | None) -> Bins:
    """From coordinates in any usual convention. Without `ends`, all bins are of one size."""
    firsts = np.flatnonzero(np.r_[True, chroms[1:] != chroms[:-1]]).tolist()
    stops = [*firsts[1:], len(chroms)]
    runs = {str(chroms[a]): slice(a, b) for a, b in zip(firsts, stops, strict=True)}
    follows = chroms[1:] == chroms[:-1]
    steps = np.diff(starts)[follows]
    step = int(steps.min()) if len(steps) else 0
    if len(runs) < len(firsts) or (len(steps) and step <= 0):
        raise source.error("bins must be in order along each chromosome, and each listed once")
    ends = starts + step if ends is None else ends
    closed = len(steps) > 0 and (starts[1:] - ends[:-1])[follows].min() == 1
    if closed and starts[0] % step == 0:  # 0-99, 100-199
        ends = ends + 1
    elif closed:  # 1-100, 101-200
        starts = starts - 1
    elif step > 1 and (starts % step == 1).all():  # 1-101, 101-201
        starts, ends = starts - 1, ends - (ends % step == 1)
    if (ends <= starts).any() or (starts[1:] < ends[:-1])[follows].any() or starts.min() < 0:
        raise source.error("bins must end after they start, and must not overlap")
    return Bins(runs, starts, ends)


def bins_in_columns(table: Table, chrom: int) -> Bins:
    """From the three columns that start at `chrom`, as in BED."""
    starts, ends = (table.whole_numbers(chrom + at, "position", 0) for at in (1, 2))
    return bins_of(table.source, numpy_of(table.require(chrom, "chromosome")), starts, ends)


def bins_in_names(source: Origin, names: Sequence[str]) -> Bins | None:
    """None unless every name holds a position."""
    found = pc.extract_regex(strings(names), _BIN_NAME)
    if found.null_count or len(names) < 2:
        return None
    chroms, *written = found.flatten()
    bare = [pc.replace_substring_regex(cells, r",|(e)\.", r"\1") for cells in written]
    starts, ends = (np.array([x or 0 for x in c.to_pylist()], float).clip(0, 2**53) for c in bare)
    if np.median(abs(np.diff(starts))) < LEAST_STEP:
        return None
    known_ends = ends.astype(int) if ends.all() else None
    return bins_of(source, numpy_of(chroms), starts.astype(int), known_ends)


def table_beside(path: Path) -> Path | None:
    """The bin table that HiC-Pro or TADtool keeps with a map."""
    stem = path.name.removesuffix(".gz").rpartition(".")[0].removesuffix("_iced")
    folders = [folder := path.absolute().parent]
    if folder.parent.name == "iced":  # HiC-Pro writes the table only beside the raw counts.
        folders.append(folder.parent.parent / "raw" / folder.name)
    endings = "_abs.bed", "_abs.bed.gz", "_regions.bed", "_regions.bed.gz"
    tables = (each / f"{stem}{ending}" for each in folders for ending in endings)
    return next(filter(Path.is_file, tables), None)


def fill_gaps(starts: Array, ends: Array, resolution: int | None) -> tuple[Array, Array | None]:
    """The edges of consecutive bins, and each given bin's place among them if there were gaps.

    A gap becomes empty bins, so that distances stay true and no domain is stretched over it.
    """
    gaps = np.r_[starts[1:] - ends[:-1], 0]
    if not gaps.any():
        return np.r_[starts, ends[-1]], None
    size = resolution or int(np.median(ends - starts))
    counts = 1 + -(-gaps // size)
    places = counts.cumsum() - counts
    since = np.arange(check_bins(int(counts.sum()))) - np.repeat(places, counts)
    edges = np.repeat(ends, counts) + (since - 1) * size
    edges[places] = starts
    return np.r_[edges, ends[-1]], places
