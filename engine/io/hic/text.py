"""Maps in text or NumPy files: a matrix, three columns, or bedGraph2."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from engine.arrays import Array
from engine.errors import InputError, check_count
from engine.graph.tables.columns import as_text, numpy_of
from engine.graph.tables.matrices import holds_entries, with_numbered_header
from engine.graph.tables.origin import Origin
from engine.graph.tables.table import Table
from engine.hic.contacts import Contacts, as_contacts, check_bins
from engine.hic.coordinates import Region, parse_region, spell_length
from engine.io.formats import TABLE_FORMATS, identify
from engine.io.hic import bins as binning
from engine.io.hic.bins import LEAST_STEP, UNNAMED, Bins
from engine.io.hic.containers import HeldMap
from engine.io.matrix_files import load_arrays, matrix_among
from engine.io.sources import open_source
from engine.io.table_files import read_table
from engine.io.text_tables import read_text

_MOST_LABEL_COLUMNS = 4
_CACHED_POSITIONS = 1 << 16
_VALUE_HEADINGS = "count", "counts", "value", "weight", "contacts", "balanced", "score"
_RAW = "false", "none", "raw"


class TextOptions(NamedTuple):
    resolution: int | None
    balance: bool | str | None
    first_bin: int | None
    encoding: str | None
    bins: str | os.PathLike[str] | None


def read_plain(path: Path, regions: Any, options: TextOptions) -> HeldMap | Contacts:
    """A container if the file or its table of bins names chromosomes; else the one map in it."""
    source, format = identify(open_source(path), None, options.encoding)
    table = read_table(source, format) if format in TABLE_FORMATS else None
    if table is not None and _is_bedgraph2(table):
        return HeldMap(path, *_from_bedgraph2(table, options.balance), options.resolution)
    if str(options.balance).lower() not in (*_RAW, "auto"):
        raise InputError(f"{path} has no balancing weights: its values are used as they are")
    listed = _listed_bins(options.bins or binning.table_beside(path), options.encoding)
    if table is not None and (columns := _three_columns(table)) is not None:
        if listed:
            upper = _from_numbered(table, columns, listed[1], options.first_bin)
            return HeldMap(path, listed[0], upper, options.resolution)
        if source.suffix == ".matrix" and options.first_bin is None:
            raise source.error(
                "HiC-Pro numbers bins across the genome, so its table is needed: set bins to the "
                "_abs.bed file, or first_bin if this is one chromosome"
            )
        return _from_positions(path, table, columns, _only(path, regions), options)
    if options.first_bin is not None:
        raise source.error("first_bin is for three columns, and this is a matrix")
    if table is not None:
        matrix, bins = _from_dense(table)
    elif format in ("numpy", "matlab"):
        matrix, bins = matrix_among(source, load_arrays(source, format)), None
    else:
        raise source.error(f"contact maps are not read from the format {format}")
    contacts = as_contacts(matrix)
    if (bins := listed[0] if listed else bins) is None:
        return _placed(source, contacts, _only(path, regions), options.resolution)
    if len(bins.starts) != contacts.n_bins:
        raise source.error(f"it has {contacts.n_bins:,} bins, but its table {len(bins.starts):,}")
    if UNNAMED not in bins.runs:
        return HeldMap(path, bins, sparse.csr_array(matrix), options.resolution)
    return _on_named(path, bins, sparse.csr_array(matrix), _only(path, regions), options.resolution)


def _only(path: Path, regions: Any) -> Region | None:
    if len(places := [parse_region(each) for each in regions or ()]) > 1:
        raise InputError(f"{path} holds one map, so it takes one region")
    return places[0] if places else None


def _on_named(
    path: Path, bins: Bins, matrix: Any, place: Region | None, resolution: int | None
) -> Contacts:
    """A map of one chromosome, which only the region names."""
    chrom, start, end = place or Region("chromosome")
    held = HeldMap(path, replace(bins, runs={chrom: bins.runs[UNNAMED]}), matrix, resolution)
    contacts = held.read((chrom, start, end or max(start + 1, int(bins.ends[-1]))), balance=False)
    return contacts if place else replace(contacts, chrom=None, reopen=None)


def _listed_bins(path: Any, encoding: str | None) -> tuple[Bins, Array] | None:
    """A BED file's bins, and their numbers: those of its fourth column, or else from 0."""
    if path is None:
        return None
    table = read_text(open_source(path).decoded(encoding))
    if len(table.columns) < 3:
        raise table.source.error("a table of bins needs the columns chromosome, start and end")
    numbered = len(table.columns) == 4 and table.is_numeric(3)
    numbers = table.numbers(3, "bin") if numbered else np.arange(len(table))
    if (np.diff(numbers) != 1).any():
        raise table.source.error("the fourth column must number the bins in order")
    return binning.bins_in_columns(table, 0), numbers.astype(np.int64)


def _three_columns(table: Table) -> list[int] | None:
    """The columns of the two positions and the contact, unless the table is a matrix."""
    header = [name.lower() for name in table.header or ()]
    columns = list(range(len(table.columns)))
    if len(columns) == 4 and header and not header[0] and len(table) != 3:
        columns = columns[1:]  # Row numbers from pandas or R.
    if len(columns) != 3:
        return None
    if len(table) == 3 and not header:
        square = np.nan_to_num(table.block(columns, "contact"))
        if np.array_equal(square, square.T):
            return None
    if header and len(named := [at for at in columns if header[at] in _VALUE_HEADINGS]) == 1:
        return [at for at in columns if at not in named] + named
    return columns


def _from_dense(table: Table) -> tuple[Array, Bins | None]:
    table = with_numbered_header(table)
    n, width, filled = len(table), len(table.columns), table.filled()
    if len(filled) == n < width and not _labels(table, filled[0]):
        # A bin whose cells are all empty has kept its column, but its row was skipped as blank.
        matrix = np.zeros((width, width))
        matrix[filled] = np.nan_to_num(table.block(range(width), "contact"), posinf=np.inf)
        if not np.allclose(matrix, matrix.T, atol=0):
            raise table.source.error("some rows are blank; write 0 or NaN in the empty cells")
        return matrix, None
    labels = width - n
    if not 0 <= labels <= _MOST_LABEL_COLUMNS or not all(_labels(table, c) for c in range(labels)):
        raise table.source.error(
            f"{n:,} rows of {width:,} columns are neither a square matrix, nor bedGraph2, nor the "
            "three columns position, position and contact"
        )
    matrix = table.block(range(labels, width), "contact")
    if labels >= 3 and table.is_numeric(labels - 2) and table.is_numeric(labels - 1):
        return matrix, binning.bins_in_columns(table, labels - 3)  # TopDom's layout.
    if labels == 2 and table.is_numeric(1):
        starts = table.whole_numbers(1, "position", 0)
        return matrix, binning.bins_of(table.source, _text(table, 0), starts, None)
    if table.header is None and not labels and n > 4 and (np.diff(matrix[0, 1:]) > 0).all():
        # Contacts fall with distance, so a row that only rises names the columns.
        return matrix[1:, 1:], binning.bins_in_names(table.source, _text(table, 0)[1:].tolist())
    names = _text(table, labels - 1).tolist() if labels else table.header
    return matrix, binning.bins_in_names(table.source, names) if names else None


def _text(table: Table, column: int) -> Array:
    return numpy_of(as_text(table.require(column, "name")))


def _labels(table: Table, column: int) -> bool:
    """Whether a column names the rows. If not, the matrix has lost a row."""
    if not holds_entries(table, column):
        return True
    steps = np.diff(table.block([column], "contact")[:, 0])
    # Positions start again with each chromosome, which a column before them names.
    rising = (steps > 0).mean() > 0.5 and not holds_entries(table, 0)
    return bool(rising or (steps > 0).all() or (column == 0 and not steps.any()))


def _placed(source: Origin, contacts: Contacts, place: Region | None, size: int | None) -> Contacts:
    """A matrix, where `place` and `size` say that it lies."""
    n = contacts.n_bins
    chrom, start, end = place or (None, 0, None)
    if size is None and end is not None:
        size, rest = divmod(end - start, n)
        if rest:
            raise source.error(f"{n:,} equal bins do not fill the region; give the resolution")
    if size is None:
        if start:
            raise source.error("a region with no end needs a resolution")
        return replace(contacts, chrom=chrom)
    if end is not None and (needed := -(-(end - start) // size)) != n:
        raise source.error(
            f"the matrix has {n:,} bins, but the region has {needed:,} of {spell_length(size)}; "
            "the region must say where the whole matrix lies"
        )
    edges = (start + size * np.arange(n + 1)).clip(0, end)
    return replace(contacts, edges=edges, chrom=chrom, resolution=size, in_base_pairs=True)


def _is_bedgraph2(table: Table) -> bool:
    """Two bins, each as chromosome, start and end; a count; perhaps a balanced count."""
    if len(table.columns) not in (7, 8) or not all(map(table.is_numeric, (1, 2, 4, 5))):
        return False
    return not table.is_numeric(3) or len(table) > len(table.columns)


def _from_bedgraph2(table: Table, balance: Any) -> tuple[Bins, Any]:
    raw = str(balance).lower() in _RAW and balance is not None
    if len(table.columns) == 7 and str(balance).lower() not in (*_RAW, "auto"):
        raise table.source.error("it has no balancing weights: its values are used as they are")
    chunks = (chunk for c in (0, 3) for chunk in as_text(table.require(c, "chromosome")).chunks)
    named = pa.chunked_array([*chunks]).combine_chunks().dictionary_encode()
    chroms = numpy_of(named.indices).astype(np.int64)
    starts, ends = (
        np.concatenate([table.whole_numbers(c, "position", 0, 2**40) for c in pair])
        for pair in ((1, 4), (2, 5))
    )
    _, firsts, numbers = np.unique(chroms << 41 | starts, return_index=True, return_inverse=True)
    if (other := ends[firsts][numbers] != ends).any():
        raise table.error("two bins start here, with different ends", other.argmax() % len(table))
    names = numpy_of(named.dictionary)[chroms[firsts]]
    bins = binning.bins_of(table.source, names, starts[firsts], ends[firsts])
    column = 6 if raw else len(table.columns) - 1
    return bins, _upper_triangle(table, numbers.reshape(2, -1), column, len(firsts))


def _from_numbered(table: Table, columns: list[int], numbers: Array, first_bin: int | None) -> Any:
    first = int(numbers[0]) if first_bin is None else check_count("first_bin", first_bin, 0)
    pairs = np.stack([table.whole_numbers(column, "bin", 0) for column in columns[:2]]) - first
    if (outside := ((pairs < 0) | (pairs >= len(numbers))).any(0)).any():
        problem = f"the table of bins numbers them from {first} to {first + len(numbers) - 1}"
        raise table.error(
            f"{problem}; if the map counts otherwise, set first_bin", outside.argmax()
        )
    return _upper_triangle(table, pairs, columns[2], len(numbers))


def _from_positions(
    path: Path, table: Table, columns: list[int], place: Region | None, options: TextOptions
) -> Contacts:
    pairs = np.stack([table.whole_numbers(column, "position", 0) for column in columns[:2]])
    pairs, size = _as_bins(table, pairs, options.resolution, options.first_bin)
    chrom, start, end = place or (None, 0, None)
    if size is None and (start or end):
        raise table.source.error("it has bin numbers, so a region needs a resolution")
    step, low, high = size or 1, int(pairs.min()), int(pairs.max()) + 1
    if start >= high * step or (end or np.inf) <= low * step:
        have = f"{low * step:,} to {high * step:,}"
        raise table.source.error(f"there are no contacts in the region; it covers {have}")
    first = min(low, start // step) if start or end or options.first_bin is not None else low
    n = check_bins(max(high, -(-(end or 0) // step)) - first)
    pairs -= first
    upper = _upper_triangle(table, pairs, columns[2], n)
    if size is None:
        return replace(as_contacts(upper), edges=np.arange(first, first + n + 1), chrom=chrom)
    starts = size * np.arange(first, first + n)
    contacts = _on_named(
        path, Bins({UNNAMED: slice(0, n)}, starts, starts + size), upper, place, size
    )
    return replace(contacts, edges=contacts.edges.clip(0, end))


def _as_bins(
    table: Table, ends: Array, size: int | None, first_bin: int | None
) -> tuple[Array, int | None]:
    """Positions are base pairs, as Juicer writes them, or bin numbers, as HiC-Pro does.

    `ends` may be overwritten.
    """
    error, least = table.source.error, int(ends.min())
    if first_bin is not None:
        if least < check_count("first_bin", first_bin, 0):
            raise error(f"first_bin is {first_bin}, but there is a bin {least}")
        return ends - first_bin, size
    step = _common_step(ends)
    if size and step % size == 0:
        if step > size and len(np.unique(ends)) > 10:
            raise error(f"its resolution is {spell_length(step)}, not {spell_length(size)}")
        return np.floor_divide(ends, size, out=ends), size
    if step >= LEAST_STEP:
        if size:
            raise error(f"its resolution is {spell_length(step)}, not {spell_length(size)}")
        return np.floor_divide(ends, step, out=ends), step
    if (apart := _common_step(ends - least)) >= LEAST_STEP:
        if size not in (None, apart):
            raise error(f"its resolution is {spell_length(apart)}, not {spell_length(size or 0)}")
        if least % apart == 1:  # Bins' starts, counted from 1.
            return ends // apart, apart
    if size and least:
        raise error(
            f"bins are numbered from {least}, so their positions are not clear; "
            "set first_bin to the number of the chromosome's first bin, such as 0 or 1"
        )
    return ends, size


def _common_step(positions: Array) -> int:
    """Their greatest common divisor. Checking a sample's is far quicker than finding it."""
    step = int(np.gcd.reduce(positions[:, :1000], None))
    parts = np.array_split(positions, 1 + positions.size // _CACHED_POSITIONS, 1)
    if step == 1 or (step and all(np.array_equal(part // step * step, part) for part in parts)):
        return step
    return int(np.gcd.reduce(positions, None))


def _upper_triangle(table: Table, pairs: Array, column: int, n: int) -> sparse.csr_array:
    """A pair may be listed in either order, or in both with one value."""
    values = table.block([column], "contact")[:, 0]
    values[np.isnan(values)] = 0
    low, high = pairs if (pairs[0] <= pairs[1]).all() else (pairs.min(0), pairs.max(0))
    if not ((low[1:] > low[:-1]) | (low[1:] == low[:-1]) & (high[1:] > high[:-1])).all():
        keys = 2 * (low * n + high) + (pairs[0] > pairs[1])
        order = np.argsort(keys, kind="stable")
        keys, low, high, values = keys[order], low[order], high[order], values[order]
        again = np.diff(keys >> 1) == 0
        differs = again & ~np.isclose(values[1:], values[:-1], 1e-5, 0)
        if (wrong := differs | (np.diff(keys) == 0)).any():
            at = wrong.argmax()
            problem = "this pair is listed twice" + " with different values" * bool(differs[at])
            row = int(order[at : at + 2].max())
            raise table.error(f"{problem}; give one chromosome, and each pair once", row)
        low, high, values = (each[np.r_[True, ~again]] for each in (low, high, values))
    return sparse.csr_array((values, high, low.searchsorted(np.arange(n + 1))), (n, n))
