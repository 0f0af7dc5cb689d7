"""Square tables of numbers, with or without names along their sides."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.errors import InputError
from engine.graph.tables import headings
from engine.graph.tables.columns import as_text, is_text, matches, numerals, numpy_of
from engine.graph.tables.edges import Edges
from engine.graph.tables.origin import Origin
from engine.graph.tables.spellings import MISSING, is_number
from engine.graph.tables.table import Table

USUAL_EDGE_COLUMNS = 4  # KONECT's: two ends, a weight and a time.
_MOST_EDGE_COLUMNS = 12  # A wider square of numbers is a matrix, whatever it holds.


def edges_of_matrix(source: Origin, matrix: Any, names: Any = None, first: int = 0) -> Edges:
    """Of a NumPy or SciPy matrix. Without `names`, nodes are numbered from `first`."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise source.error(f"an adjacency matrix must be square, not of shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise source.error(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    if sparse.issparse(matrix):
        entries = matrix.tocoo()
        (sources, targets), values = entries.coords, entries.data
    else:
        sources, targets = matrix.nonzero()
        values = matrix[sources, targets]
    kept = values != 0  # A stored zero is no edge, even when weights are ignored.
    if not (finite := np.isfinite(values)).all():
        # Correlation matrices have NaN or infinity on the diagonal, and R leaves NA in a triangle.
        kept &= finite | (sources != targets)
        for side in sources < targets, sources > targets:
            if np.isnan(values[side]).sum() == math.comb(matrix.shape[0], 2) > 1:
                kept &= ~side
    if not kept.all():
        sources, targets, values = sources[kept], targets[kept], values[kept]
    triangle = bool((sources < targets).any() != (sources > targets).any())
    numbered = names is None
    names = numerals(first + np.arange(matrix.shape[0])) if numbered else names
    weights = values.astype(np.float64, copy=False)
    return Edges(sources, targets, weights, names, True, numbered=numbered, triangle=triangle)


def is_counter(names: Sequence[Any]) -> bool:
    """Whether these only count, as 0, 1, 2 and R's V1, V2, V3 do."""
    if not (first := re.fullmatch(r"(V|X|Var|Column ?|)([01])", str(names[0]))):
        return False
    return all(str(name) == f"{first[1]}{at}" for at, name in enumerate(names, int(first[2])))


def match_sides(source: Origin, rows: list[Any], columns: list[Any]) -> tuple[list[Any], Any]:
    """The nodes' names, and an index that puts the columns in the rows' order."""
    if rows == columns:
        return rows, slice(None)
    for spell in str, _as_r_heading, _folded:
        place = {spell(name): at for at, name in enumerate(columns)}
        if len(place) == len(rows) and place.keys() == set(map(spell, rows)):
            return rows, [place[spell(name)] for name in rows]
    if is_counter(columns) or is_counter(rows):
        return (rows if is_counter(columns) else columns), slice(None)
    known = set(map(str, columns))
    odd = next((name for name in rows if str(name) not in known), None)
    problem = "a name is repeated" if odd is None else f"row {odd!r} has no column"
    raise source.error(f"a matrix needs the same names along its top and its side, but {problem}")


def _as_r_heading(name: Any) -> str:
    """R turns the headings "1 a" and "1-a" into "X1.a"."""
    return re.sub(r"^X(?=[\d._])", "", re.sub(r"\W", ".", str(name)))


def _folded(name: Any) -> str:
    return unicodedata.normalize("NFKC", str(name)).casefold()


def with_numbered_header(table: Table) -> Table:
    """Only the count of rows shows that a first row of evenly spaced numbers heads a matrix."""
    width = len(table.columns)
    if table.header or len(table) != width + 1 or width <= USUAL_EDGE_COLUMNS:
        return table
    top = tuple(str(cells[0].as_py()) for cells in table.columns)
    if not all(map(str.isdecimal, top)):
        return table
    steps = np.diff(np.array(top, float))
    if steps[0] <= 0 or (steps != steps[0]).any():
        return table
    line_of = table.line_of or (lambda row: row + 1)
    rest = [cells[1:] for cells in table.columns]
    return replace(table, columns=rest, header=top, line_of=lambda row: line_of(row + 1))


def holds_entries(table: Table, column: int) -> bool:
    """Whether a column is numbers, or has nothing but marks for their absence."""
    absent = f"(?i)^({'|'.join(MISSING)}|[+-]?inf)$"
    cells = as_text(table.columns[column][:1000].drop_null())
    return (
        bool(matches(cells, absent + r"|^[+−-]?[\d.,]*\d\.?(e[+-]?\d+)?$").mean() >= 0.5)
        if len(cells)
        else True
    )


def edges_of_square(table: Table, insist: bool) -> Edges | None:
    """None unless the table is a matrix. With `insist` the user has said that it is."""
    table = _columns_that_rows_name(with_numbered_header(table))
    n, width = len(table), len(table.columns)
    sides = width - n  # Columns of names.
    if sides not in (0, 1) or (n < 2 and not insist):
        return None
    top = list(table.header[sides:]) if table.header else None
    side = as_text(table.columns[0]).to_pylist() if sides else None
    same_names = top is not None and side is not None and set(top) == set(side)
    if side and top is None and table.is_numeric(0) and not (insist or is_counter(side)):
        return None  # Rather than names, this may be the first column of a matrix that lost a row.
    certain = insist or same_names or width > _MOST_EDGE_COLUMNS
    if not certain and top and headings.name_edges(top if sides == 0 else table.header or ()):
        return None
    probed = range(sides, min(width, _MOST_EDGE_COLUMNS))
    if not insist and not all(holds_entries(table, column) for column in probed):
        return None
    try:
        matrix = table.block(range(sides, width), "entry")
    except InputError:
        if not certain and width <= USUAL_EDGE_COLUMNS:
            return None
        raise
    for column in range(n):
        if (cells := table.columns[sides + column]).null_count:
            matrix[numpy_of(cells.is_null()), column] = 0
    if not (certain or _settles_as_matrix(table, matrix, sides)):
        return None
    names = top or side
    if side is not None:
        table.require(0, "name")
    if top and side:
        names, order = match_sides(table.source, side, top)
        matrix = matrix[:, order]
    if names and len(set(names)) < n:
        raise table.source.error("the matrix has two rows or columns of one name")
    if names and str(names[-1]).casefold() in ("total", "sum", "all", "grand total"):
        table.source.note(f"{names[-1]!r} was read as a node; delete it if it sums the others")
    edges = edges_of_matrix(table.source, matrix, names)
    return replace(edges, numbered=names is None or is_counter(names))


def _columns_that_rows_name(table: Table) -> Table:
    """Headings that name the rows make a matrix, whatever else the table holds."""
    place = {name: at for at, name in enumerate(table.header or ()) if not is_number(name)}
    for side in (0, len(table.columns) - 1) if 2 < len(table) < 2 * len(place) else ():
        names = table.columns[side].to_pylist() if is_text(table.columns[side]) else []
        found = [place[name] for name in dict.fromkeys(names) if name in place]
        if len(found) < max(3, len(table) / 2) or (
            side == 0 and len(table) + 1 == len(table.columns)
        ):
            continue
        if len(found) < len(table):
            odd = next((row for row, name in enumerate(names) if name not in place), len(found))
            raise table.error("this row of the matrix has no column of its own", odd)
        for idle in sorted({*table.filled()} - {side, *found}):
            if table.is_numeric(idle):
                raise table.source.error(f"{table.title(idle)} of the matrix has no row")
            table.source.note(f"{table.title(idle)} is no part of the matrix, and was left out")
        columns = [table.columns[at] for at in (side, *found)]
        return replace(table, columns=columns, header=("", *names))
    return table


def _settles_as_matrix(table: Table, matrix: Array, sides: int) -> bool:
    """A short edge list can be square too: three weighted edges are."""
    values, width = np.nan_to_num(matrix, posinf=0), len(table.columns)
    symmetric, hollow = np.array_equal(values, values.T), not values.diagonal().any()
    if sides and table.header is None and width <= USUAL_EDGE_COLUMNS:
        return False
    if len(values) == 2:  # "0 1, 1 0" reads alike either way.
        return symmetric and hollow and (values[0, 1] != 1 or bool(sides))
    if symmetric or hollow or np.isin(values, (0, 1)).all():
        return True
    if width <= USUAL_EDGE_COLUMNS:
        return False
    if not sides and (values[:, :2] % 1 == 0).all():
        raise table.source.error(
            f"{width} rows of {width} numbers may be a matrix or edges; set the format option to "
            "matrix, or name the source and target with the columns option"
        )
    return True
