"""Maps as a dense matrix or as three columns, in text or NumPy files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from engine.arrays import Array
from engine.errors import InputError, check_count
from engine.hic.contacts import Contacts, as_contacts, check_bins
from engine.hic.coordinates import Region, parse_region, plain_name, spell_length
from engine.io.layout import MISSING, is_number
from engine.io.matrix_files import load_arrays, matrix_among
from engine.io.sources import Source, open_source
from engine.io.tables import Table, read_text

_MOST_LABEL_COLUMNS = 4
_NO_CONTACT = *MISSING, "-nan"
_LEAST_INFERRED = 50  # Base pairs. Positions with a smaller common step are bin numbers.
_VALUE_HEADINGS = "count", "counts", "value", "weight", "contacts", "balanced", "score"


def read_plain(
    path: Path, regions: Any, resolution: int | None, first_bin: int | None, encoding: str | None
) -> list[Contacts]:
    """A file of one chromosome, which it need not name."""
    places = [parse_region(each) for each in regions or ()]
    if len(places) > 1:
        raise InputError(f"{path} holds one map, so it takes one region")
    place, source = places[0] if places else None, open_source(path)
    if source.suffix in (".npy", ".npz"):
        contacts = as_contacts(matrix_among(source, load_arrays(source)))
    else:
        table = _read_table(source.decoded(encoding))
        if (columns := _three_columns(table)) is not None:
            return [_from_pixels(table, columns, place, resolution, first_bin)]
        contacts = _from_dense(table)
    if first_bin is not None:
        raise source.error("first_bin is for three columns, and this is a matrix")
    return [_placed(source, contacts, place, resolution)]


def _read_table(source: Source) -> Table:
    """Only its cells tell a header from the first row of a symmetric matrix with a blank corner."""
    table = read_text(source)
    if len(table.columns) <= 4:
        return table
    top = (table.header or [column[0].as_py() or "" for column in table.columns])[1:]
    numbers = [float(cell.replace(",", ".")) for cell in top if is_number(cell)]
    words = len(top) - len(numbers) - sum(cell.lower() in _NO_CONTACT for cell in top)
    is_header = words == len(top) or (len(numbers) == len(top) and (np.diff(numbers) > 0).all())
    if 0 < words < len(top) or is_header == (table.header is not None):
        return table
    return read_text(source, header=bool(is_header))


def _values(table: Table, columns: list[int] | range) -> Array:
    """(columns, rows) contacts; NaN, NA or an empty cell is none."""
    cells = pa.chunked_array([chunk for at in columns for chunk in table.columns[at].chunks])
    if not (table.layout and table.layout.separator == ";"):  # There, a point may mark thousands.
        try:
            return np.array(cells.cast(pa.float64())).reshape(-1, len(table))
        except pa.ArrowInvalid:
            pass
    missing = pc.is_in(pc.utf8_lower(cells.fill_null("")), pa.array(_NO_CONTACT))
    stacked = replace(table, columns=[pc.if_else(missing, "0", cells)])
    if line_of := table.line_of:
        stacked = replace(stacked, line_of=lambda row: line_of(row % len(table)))
    return np.array(stacked.numbers(0, "contact")).reshape(-1, len(table))


def _three_columns(table: Table) -> list[int] | None:
    """The columns of the two positions and the contact, unless the table is a matrix."""
    header = [name.lower() for name in table.header or ()]
    columns = list(range(len(table.columns)))
    if len(columns) == 4 and header and not header[0] and len(table) != 3:
        columns = columns[1:]  # Row numbers from pandas or R.
    if len(columns) != 3:
        return None
    if len(table) == 3 and not header:
        square = np.nan_to_num(_values(table, columns))
        if np.array_equal(square, square.T):
            return None
    if header and len(named := [at for at in columns if header[at] in _VALUE_HEADINGS]) == 1:
        return [at for at in columns if at not in named] + named
    return columns


def _from_dense(table: Table) -> Contacts:
    n, width = len(table), len(table.columns)
    filled = [at for at, cells in enumerate(table.columns) if cells.null_count < n]
    if len(filled) == n < width and not _labels(table, filled[0]):
        # A bin whose cells are all empty has kept its column, but its row was skipped as blank.
        matrix = np.zeros((width, width))
        matrix[:, filled] = np.nan_to_num(_values(table, range(width)), posinf=np.inf)
        if not np.allclose(matrix, matrix.T, atol=0):
            raise table.source.error("some rows are blank; write 0 or NaN in the empty cells")
        return as_contacts(matrix)
    labels = width - n
    if not 0 <= labels <= _MOST_LABEL_COLUMNS or not all(
        _labels(table, at) for at in range(labels)
    ):
        raise table.source.error(
            f"{n:,} rows of {width:,} columns are neither a square matrix nor the three columns "
            "position, position and contact"
        )
    contacts = as_contacts(_values(table, range(labels, width)).T)
    if labels < 3 or not (table.is_numeric(labels - 2) and table.is_numeric(labels - 1)):
        return contacts
    # TopDom's layout: chromosome, start and end before each row.
    starts, ends = _positions(table, labels - 2), _positions(table, labels - 1)
    names = table.require(labels - 3, "chromosome").unique()
    if len(names) > 1 or not np.array_equal(starts[1:], ends[:-1]):
        raise table.source.error(
            "rows must be of one chromosome, each starting where the last ends"
        )
    sizes = np.unique((ends - starts)[: max(1, n - 1)])
    size = int(sizes[0]) if len(sizes) == 1 else None
    edges = np.r_[starts, ends[-1]]
    return replace(
        contacts, edges=edges, chrom=names[0].as_py(), resolution=size, in_base_pairs=True
    )


def _labels(table: Table, column: int) -> bool:
    """Whether a column names the rows. If not, the matrix has lost a row."""
    if not table.is_numeric(column):
        return True
    steps = np.diff(_values(table, [column])[0])
    return bool((steps > 0).all() or (column == 0 and not steps.any()))


def _positions(table: Table, column: int) -> Array:
    values = table.numbers(column, "position")
    whole = values.clip(0, 2**53).astype(np.int64)
    if (wrong := whole != values).any():
        row = int(wrong.argmax())
        raise table.error(f"the position {values[row]:g} is not a whole number from 0", row)
    return whole


def _placed(source: Source, contacts: Contacts, place: Region | None, size: int | None) -> Contacts:
    """A matrix, where `place` and `size` say that it lies."""
    n = contacts.n_bins
    if contacts.in_base_pairs:
        start, end, own = contacts.edges[0], contacts.edges[-1], str(contacts.chrom)
        moved = place and (
            plain_name(place.chrom) != plain_name(own)
            or (place.start, place.end) not in ((0, None), (start, end))
        )
        if moved or size not in (None, contacts.resolution):
            raise source.error(
                f"it states its own {n:,} bins, {own}:{start}-{end}; give no region or resolution"
            )
        return contacts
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


def _from_pixels(
    table: Table, columns: list[int], place: Region | None, size: int | None, first_bin: int | None
) -> Contacts:
    bins = np.stack([_positions(table, column) for column in columns[:2]])
    bins, size = _as_bins(table, bins, size, first_bin)
    values = _values(table, columns[2:])[0]
    values = np.where(np.isnan(values), 0, values)
    chrom, start, end = place or (None, 0, None)
    if size is None and (start or end):
        raise table.source.error("it has bin numbers, so a region needs a resolution")
    step = size or 1
    first = start // step if start or end or first_bin is not None else int(bins.min())
    stop = int(bins.max()) + 1 if end is None else -(-end // step)
    low, high = np.minimum(*bins), np.maximum(*bins)
    if not (kept := (low >= first) & (high < stop)).any():
        have = f"{bins.min() * step:,} to {(bins.max() + 1) * step:,}"
        raise table.source.error(f"there are no contacts in the region; it covers {have}")
    n = check_bins(stop - first)
    low, high = ((each[kept] - first).astype(np.int32) for each in (low, high))
    upper = _each_pair_once(table, kept, low, high, (bins[0] > bins[1])[kept], values[kept], n)
    edges = (step * np.arange(first, stop + 1)).clip(0, end)
    return replace(
        as_contacts(upper), edges=edges, chrom=chrom, resolution=size, in_base_pairs=bool(size)
    )


def _as_bins(
    table: Table, ends: Array, size: int | None, first_bin: int | None
) -> tuple[Array, int | None]:
    """Positions are base pairs, as Juicer writes them, or bin numbers, as HiC-Pro does."""
    error, least = table.source.error, int(ends.min())
    if first_bin is not None:
        if least < check_count("first_bin", first_bin, 0):
            raise error(f"first_bin is {first_bin}, but there is a bin {least}")
        return ends - first_bin, size
    step = _common_step(ends)
    if size and step % size == 0:
        if step > size and len(np.unique(ends)) > 10:
            raise error(f"its resolution is {spell_length(step)}, not {spell_length(size)}")
        return ends // size, size
    if step >= _LEAST_INFERRED:
        if size:
            raise error(f"its resolution is {spell_length(step)}, not {spell_length(size)}")
        return ends // step, step
    if (apart := _common_step(ends - least)) >= _LEAST_INFERRED:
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
    if step == 1 or (step and np.array_equal(positions // step * step, positions)):
        return step
    return int(np.gcd.reduce(positions, None))


def _each_pair_once(
    table: Table, kept: Array, low: Array, high: Array, swapped: Array, values: Array, n: int
) -> Any:
    """The upper triangle. A pair may be listed in either order, or in both with one value."""
    if not ((low[1:] > low[:-1]) | (low[1:] == low[:-1]) & (high[1:] > high[:-1])).all():
        keys = 2 * (low * np.int64(n) + high) + swapped
        order = np.argsort(keys, kind="stable")
        keys, low, high, values = keys[order], low[order], high[order], values[order]
        again = np.diff(keys >> 1) == 0
        differs = again & ~np.isclose(values[1:], values[:-1], 1e-5, 0)
        if (wrong := differs | (np.diff(keys) == 0)).any():
            at = wrong.argmax()
            problem = "this pair is listed twice" + " with different values" * bool(differs[at])
            row = int(np.flatnonzero(kept)[order[at : at + 2].max()])
            raise table.error(f"{problem}; give one chromosome, and each pair once", row)
        low, high, values = (each[np.r_[True, ~again]] for each in (low, high, values))
    return sparse.coo_array((values, (low, high)), (n, n))
