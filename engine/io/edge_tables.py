"""Which columns of a table are an edge's ends, its weight and its direction."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.errors import InputError
from engine.io import headings
from engine.io.edges import Edges, Weight, number_nodes, numerals
from engine.io.layout import is_number
from engine.io.sources import Source
from engine.io.spellings import note_doubtful_spellings
from engine.io.tables import Table, as_text, first_true, is_text

_MAX_UNNAMED_COLUMNS = 4  # KONECT's: two ends, a weight and a time.


def without_dictionaries(source: Source) -> Source:
    """networkx ends each line with a Python dictionary; keep only the weight in it."""
    if not re.match(
        rb"(#.*\s+)*\S+[ \t,]\S+[ \t,]\{.*\}\s*?[\r\n]", source.data[: 1 << 16] + b"\n"
    ):
        return source
    weight = re.compile(rb"['\"]weight['\"]: *(?:np\.\w+\()?([^,)}]+)")
    default = b"1" if weight.search(source.data) else None

    def replace(found: re.Match[bytes]) -> bytes:
        given = weight.search(found[2])
        return found[1] + (given[1] if given else default) if default else b""

    data = re.sub(rb"([ \t,])(\{[^\r\n]*\})", replace, source.data)
    return Source(source.name, source.suffix, data)


def edges_of_table(
    table: Table, columns: Sequence[str | int] | None, weight: Weight, doubt_header: bool = False
) -> Edges:
    """`doubt_header` says that the first row was taken for data on no firm evidence."""
    if columns is None and (matrix := _as_matrix(table)):
        return matrix
    first, second = _ends(table) if columns is None else _chosen_ends(table, columns)
    ends = [table.require(first, "source"), table.require(second, "target")]
    for column in (first, second):
        _check_fractions(table, column)
    preamble = table.layout.preamble if table.layout else ""
    if re.match(r"%\s*bip\b", preamble):  # KONECT numbers each side from 1.
        sides = zip("LR", ends, strict=True)
        ends = [pc.binary_join_element_wise(side, cells, "") for side, cells in sides]
    try:
        sources, targets, spelt = number_nodes(*ends)
    except pa.ArrowException as error:
        raise table.source.error(f"the nodes must be text or whole numbers: {error}") from None
    _refuse_repeated_header(table, (first, second), spelt)
    note_doubtful_spellings(table.source, spelt, "nodes")
    names = spelt.to_numpy(zero_copy_only=False)
    if doubt_header and table.header is None:
        _note_lone_first_row(table, sources, targets, names)
        _note_counts_row(table, (first, second), len(names))
    weights = _weights(table, weight, (first, second), sources, targets)
    directed = None
    if said := re.search(r"^[#%]\s*(asym|sym|bip|directed|undirected)\b", preamble, re.I | re.M):
        directed = said[1].lower() in ("asym", "directed")
    if (arcs := _directed_rows(table)) is not None:
        directed = bool(arcs.any())
        if directed:
            return with_mirrors(Edges(sources, targets, weights, names, True), ~arcs)
    return Edges(sources, targets, weights, names, directed)


def with_mirrors(edges: Edges, undirected: Array) -> Edges:
    """A directed graph in which the rows marked `undirected` run both ways."""
    if not undirected.any():
        return edges
    n, (sources, targets) = len(edges.names), (edges.sources, edges.targets)
    extra = undirected & ~np.isin(targets * np.int64(n) + sources, sources * np.int64(n) + targets)
    weights = None if edges.weights is None else np.r_[edges.weights, edges.weights[extra]]
    return Edges(
        np.r_[sources, targets[extra]], np.r_[targets, sources[extra]], weights, edges.names, True
    )


def _as_matrix(table: Table) -> Edges | None:
    """The edges of a square block of numbers, with or without names along its sides."""
    n, header, width = len(table), table.header, len(table.columns)
    if width - n not in (0, 1) or n < 2 or (header and _named_ends(header) and width < 5):
        return None
    if not all(table.is_numeric(c) or table.columns[c].null_count == n for c in range(1, width)):
        return None
    if width > n:
        names = as_text(table.require(0, "name")).to_pylist()
        if header is None or sorted(header[1:]) != sorted(names) or len(set(names)) < n:
            return None
        order = [1 + index for index in np.argsort(header[1:])[np.argsort(np.argsort(names))]]
    elif table.is_numeric(0):
        names, order = list(header or numerals(np.arange(n))), list(range(n))
    else:
        return None
    zeros = [cells.fill_null("0") if is_text(cells) else cells for cells in table.columns]
    filled = Table(table.source, zeros, header, table.layout, table.line_of)
    could_be_edges = width == n <= _MAX_UNNAMED_COLUMNS  # Three weighted edges make a square too.
    try:
        matrix = np.stack([filled.numbers(column, "entry") for column in order], 1)
    except InputError:
        if could_be_edges:
            return None
        raise
    if could_be_edges and not _looks_like_adjacency(matrix):
        return None
    if len(set(names)) < n:
        raise table.source.error("the matrix has two columns of one name")
    sources, targets = matrix.nonzero()
    return Edges(sources, targets, matrix[sources, targets], names, True)


def _looks_like_adjacency(matrix: Array) -> bool:
    symmetric, hollow = np.array_equal(matrix, matrix.T), not matrix.diagonal().any()
    if len(matrix) == 2:
        return symmetric and hollow and matrix[0, 1] != 1  # "0 1, 1 0" reads alike either way.
    return bool(symmetric or hollow or np.isin(matrix, (0, 1)).all())


def _named_ends(header: Sequence[str]) -> tuple[int, int] | None:
    def best(words: tuple[str, ...]) -> int | None:
        found = headings.find(header, words)
        return min(found, key=lambda c: words.index(headings.key(header[c])), default=None)

    first, second = best(headings.SOURCES), best(headings.TARGETS)
    if first is None or second is None:
        return headings.twins(header)
    # "start" and "end" may be times, beside node1 and node2.
    return (headings.key(header[first]) == "start" and headings.twins(header)) or (first, second)


def _chosen_ends(table: Table, columns: Sequence[str | int]) -> tuple[int, int]:
    if not isinstance(columns, list | tuple) or len(columns) != 2:
        raise InputError(f"columns must name two columns, source and target, not {columns!r}")
    first, second = map(table.pick, columns)
    if first == second:
        raise InputError(f"columns must name two different columns, not {columns!r}")
    return first, second


def _ends(table: Table) -> tuple[int, int]:
    header, advice = table.header, "name the source and target with the columns option"
    if header and (named := _named_ends(header)):
        return named
    free = [c for c in _unused(table, ()) if not _counts_rows(table, c)]
    if header:
        spoken_for = headings.find(header, (*headings.WEIGHTS, *headings.TIMES))
        free = [column for column in free if column not in spoken_for]
    if len(free) < 2:
        if len(table.columns) > 1:
            raise table.source.error(f"two columns of nodes were not found; {advice}")
        problem = "an edge needs two columns, parted by commas, semicolons, tabs or spaces"
        raise table.error(problem, 0)
    if len(free) > _MAX_UNNAMED_COLUMNS and all(map(table.is_numeric, free[1:])):
        shape = f"{len(table):,} rows of {len(table.columns):,} numbers"
        raise table.source.error(f"{shape} are neither a square matrix nor edges; {advice}")
    if len(free) > 2 and header:
        titles = " and ".join(map(table.title, free[:2]))
        table.source.note(f"{titles} were read as the nodes; otherwise {advice}")
    elif len(free) > 2 and table.is_numeric(free[2]) and _is_clock(table, free[0]):
        if not _is_clock(table, free[1]):
            raise table.source.error(f"{table.title(free[0])} may hold times, not nodes; {advice}")
    elif len(free) == 3 and _is_relation(table, *free):
        return free[0], free[2]
    return free[0], free[1]


def _unused(table: Table, used: Sequence[int]) -> list[int]:
    """Columns that hold something. The first two count even if empty, so that this is reported."""
    filled = [c for c, cells in enumerate(table.columns) if cells.null_count < len(table)]
    return [c for c in (filled if len(filled) > 1 else range(len(table.columns))) if c not in used]


def _counts_rows(table: Table, column: int) -> bool:
    """Whether this is the index that pandas or R writes beside the data."""
    if table.header is None or len(table.columns) < 3:
        return False
    if headings.key(table.header[column]) in ("", "unnamed0"):
        return column in (0, len(table.columns) - 1)
    if headings.key(table.header[column]) not in ("id", "index", "edge", "edgeid", "row"):
        return False
    cells = as_text(table.columns[column][:1000]).to_pylist()
    return any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))


def _is_relation(table: Table, first: int, middle: int, last: int) -> bool:
    """Whether rows read "node relation node", as in Cytoscape's SIF and in knowledge graphs."""
    if table.source.suffix == ".sif":
        return True
    if table.is_numeric(middle) or (table.is_numeric(last) and not table.is_numeric(first)):
        return False
    left, centre, right = (
        set(table.columns[c][:10_000].to_pylist()) for c in (first, middle, last)
    )
    if related := bool(left & right) and not centre & (left | right):
        table.source.note("columns 1 and 3 were read as the nodes, and column 2 as a relation")
    return related


def _check_fractions(table: Table, column: int) -> None:
    cells = table.columns[column]
    if pa.types.is_floating(cells.type):
        inexact = pc.or_(pc.not_equal(pc.floor(cells), cells), pc.greater(pc.abs(cells), 2.0**53))
        if pc.any(inexact).as_py():
            row = first_true(inexact)
            raise table.error(f"the node {cells[row].as_py()!r} is not an exact whole number", row)
    elif is_text(cells) and pc.mean(pc.starts_with(cells[:1000], "0.")).as_py() > 0.5:
        advice = "if those are weights, set the columns option"
        table.source.note(f"{table.title(column)} holds fractions, read as nodes; {advice}")


def _refuse_repeated_header(table: Table, columns: tuple[int, int], names: pa.Array) -> None:
    """As in files that were joined end to end."""
    titles = [table.header[column] for column in columns] if table.layout and table.header else []
    if titles and not is_number(titles[0]) and pc.index(names, titles[0]).as_py() >= 0:
        same = (pc.equal(table.columns[c], title) for c, title in zip(columns, titles, strict=True))
        if pc.any(again := pc.and_(*same)).as_py():
            raise table.error("the header is repeated; delete this row", first_true(again))


def _note_counts_row(table: Table, columns: tuple[int, int], n_nodes: int) -> None:
    top = [table.columns[column][0].as_py() for column in columns]
    # Read as an edge, the row may have added two nodes. Isolated nodes would have been counted.
    counts_nodes = top[0].isdecimal() and float(top[0]) >= n_nodes - 2
    if len(table) > 5 and counts_nodes and top[1] == str(len(table) - 1):
        table.source.note(
            f"the first row, {' '.join(top)}, was read as an edge; if it counts the nodes and "
            "edges, set the header option"
        )


def _note_lone_first_row(table: Table, sources: Array, targets: Array, names: Array) -> None:
    pair = sources[0], targets[0]
    if len(table) < 4 or any(is_number(names[node]) for node in pair):
        return
    if not any((ends[1:] == node).any() for node in pair for ends in (sources, targets)):
        table.source.note(
            f"the first row was read as an edge, but {names[pair[0]]!r} and {names[pair[1]]!r} "
            "occur nowhere else; if they are headings, set the header option"
        )


def _weights(
    table: Table, weight: Weight, ends: tuple[int, int], sources: Array, targets: Array
) -> Array | None:
    if weight is False:
        return None
    if weight is not None and weight is not True:
        return table.numbers(table.pick(weight))
    others = [c for c in _unused(table, ends) if not _counts_rows(table, c)]
    advice = "to use it, set the weight option to it"
    if table.header is not None:
        numeric = {table.header[c]: c for c in others if table.is_numeric(c)}
        named = {name: c for c, name in enumerate(table.header) if c not in ends}
        chosen = weight_name(table.source, list(named), list(numeric), weight)
        return None if chosen is None else table.numbers(named[chosen])
    others = [column for column in others if table.is_numeric(column)]
    if not others:
        if weight:
            raise table.source.error("there is no column of weights")
        return None
    values = table.numbers(others[0])
    if not weight and (_are_dates(values) or _are_events(values, sources, targets)):
        table.source.note(f"{table.title(others[0])} looks like times, not weights; {advice}")
        return None
    if len(others) > 1:
        table.source.note(f"{table.title(others[0])} was read as the weight, and no later one")
    return values


def weight_name(source: Source, names: list[str], numeric: list[str], weight: Any) -> str | None:
    """Which of an edge's named fields is its weight. `weight` is None, or True if one must be."""
    exact = [name for name in names if headings.key(name) in headings.WEIGHTS[:3]]
    likely = exact or [name for name in numeric if headings.key(name) in headings.WEIGHTS]
    spare = [name for name in numeric if headings.key(name) not in ("id", "key", "index", "")]
    likely = likely or (spare if weight else [])
    if len(likely) > 1:
        raise source.error(f"{' or '.join(likely)} could be the weight; set the weight option")
    if weight and not likely:
        raise source.error("the edges have no weights")
    if spare and not likely:
        listed = ", ".join(map(repr, spare[:5]))
        source.note(f"edges are unweighted; to weigh them by {listed}, set the weight option")
    return likely[0] if likely else None


def _is_clock(table: Table, column: int) -> bool:
    cells = as_text(table.columns[column][:1000])
    clock = r"^(1\d{9}(\d{3})?(\.\d+)?$|\d{4}-\d\d-\d\d)"
    return bool(pc.all(pc.match_substring_regex(cells, clock)).as_py())


def _are_dates(values: Array) -> bool:
    """Unix times from 1980 on, in any unit; dates written as 20240131; or years."""
    low, high = values.min(), values.max()
    if low > 3e8:
        return True
    if not (1900 <= low <= high <= 2100 or 19000101 <= low <= high <= 21001231):
        return False
    valid = high <= 2100 or ((values % 100 <= 31) & (values % 10_000 < 1232)).all()
    return bool(valid and (values % 1 == 0).all())


def _are_events(values: Array, sources: Array, targets: Array) -> bool:
    """Whether the same pairs come again and again while the numbers only rise."""
    if values[0] == values[-1] or (values[1:] < values[:-1]).any():
        return False
    pairs = sources * np.int64(max(sources.max(), targets.max()) + 1) + targets
    return len(values) >= 10 and len(np.unique(pairs)) < 0.9 * len(pairs)


def _directed_rows(table: Table) -> Array | None:
    """From Gephi's Type column."""
    for column in headings.find(table.header or (), ("type",)):
        if is_text(cells := table.columns[column]):
            kinds = pc.utf8_lower(cells)
            if set(kinds.unique().to_pylist()) <= {"directed", "undirected"}:
                return pc.equal(kinds, "directed").to_numpy()
    return None
