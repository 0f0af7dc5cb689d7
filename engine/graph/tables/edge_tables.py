"""Which columns of a table are an edge's ends, its weight and its direction."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.errors import InputError
from engine.graph.tables import headings
from engine.graph.tables.columns import (
    arrow_of,
    as_text,
    first_true,
    is_text,
    matches,
    numpy_of,
    strings,
)
from engine.graph.tables.edges import Edges, Weight, number_events, number_nodes
from engine.graph.tables.matrices import USUAL_EDGE_COLUMNS, edges_of_square
from engine.graph.tables.spellings import is_number, note_doubtful_spellings
from engine.graph.tables.table import Table

_CYTOSCAPE_EDGE = r"^(?P<source>.+?) \([^()]+\) (?P<target>.+)$"
_EDGE_NAMES = "id", "sharedname"  # As `headings.key` spells "name" and "shared name".
_ROWS_SAMPLED = 5000
_ADVICE = "name the source and target with the columns option"


class Choices(NamedTuple):
    """What the user said of a table's columns. None leaves it to the table."""

    columns: Sequence[str | int] | None = None
    weight: Weight = None
    events: str | int | None = None
    header: bool | None = None


def edges_of_table(table: Table, choices: Choices, keep_integers: bool = False) -> Edges:
    """Nodes are named by strings, or with `keep_integers` as columns of integers name them."""
    events = None
    if choices.events is not None:
        at = table.pick(choices.events)
        events = number_events(table.require(at, "event"))
        table = table.without(at)
    elif choices.columns is None and (matrix := edges_of_square(table, insist=False)):
        return matrix
    table = _with_cytoscape_ends(table)
    pair = _ends(table) if choices.columns is None else _chosen_ends(table, choices.columns)
    ends = [table.require(pair[0], "source"), table.require(pair[1], "target")]
    for column in pair:
        _check_fractions(table, column)
    if re.match(r"%\s*bip\b", table.preamble):  # KONECT numbers each side from 1.
        sides = zip("LR", ends, strict=True)
        ends = [pc.binary_join_element_wise(side, cells, "") for side, cells in sides]
    try:
        sources, targets, spelt = number_nodes(*ends)
    except pa.ArrowException as error:
        raise table.source.error(f"the nodes must be text or whole numbers: {error}") from None
    _refuse_repeated_header(table, pair, spelt)
    note_doubtful_spellings(table.source, spelt, "nodes")
    names = numpy_of(spelt)
    if table.separator and table.header is None and choices.header is None:
        _note_lone_first_row(table, sources, targets, names)
        _note_counts_row(table, pair, len(names))
    if keep_integers and all(pa.types.is_integer(cells.type) for cells in ends):
        names = np.fromiter(map(int, names), object, len(names))
    weighed = _weight_column(table, choices.weight, pair, sources, targets)
    weights = None if weighed is None else table.numbers(weighed)
    said = re.search(r"(?im)^[#%]\s*(asym|sym|bip|directed|undirected)\b", table.preamble)
    directed = said[1].lower() in ("asym", "directed") if said else None
    edges = Edges(sources, targets, weights, names, directed, events)
    return edges if (arcs := _directed_rows(table)) is None else edges.with_arcs(arcs)


def settled(table: Table, choices: Choices) -> Choices:
    """With the columns that this table leads to, so that every piece of a file is read alike."""
    pair = _ends(table) if choices.columns is None else _chosen_ends(table, choices.columns)
    ends = number_nodes(table.require(pair[0], "source"), table.require(pair[1], "target"))[:2]
    weighed = _weight_column(table, choices.weight, pair, *ends)
    source, target, weight = (
        False if at is None else (table.header and table.header[at]) or at + 1
        for at in (*pair, weighed)
    )
    return Choices((source, target), weight, header=table.header is not None)


def _with_cytoscape_ends(table: Table) -> Table:
    """Cytoscape's edge table has no columns for the ends, but names each edge "a (pp) b"."""
    header = table.header or ()
    for column in () if headings.named_ends(header) else headings.find(header, _EDGE_NAMES):
        cells = table.columns[column]
        if is_text(cells) and matches(cells[:100], _CYTOSCAPE_EDGE).all():
            ends = pc.extract_regex(cells, _CYTOSCAPE_EDGE).flatten()
            return replace(
                table, columns=table.columns + ends, header=(*header, "source", "target")
            )
    return table


def _chosen_ends(table: Table, columns: Sequence[str | int]) -> tuple[int, int]:
    if not isinstance(columns, list | tuple) or len(columns) != 2:
        raise InputError(f"columns must name two columns, source and target, not {columns!r}")
    first, second = map(table.pick, columns)
    if first == second:
        raise InputError(f"columns must name two different columns, not {columns!r}")
    return first, second


def _ends(table: Table) -> tuple[int, int]:
    header = table.header
    named = header and headings.named_ends(header)
    if header and named and (headings.name_edges(header) or len(header) <= USUAL_EDGE_COLUMNS):
        return named
    free = [c for c in _unused(table, ()) if not _counts_rows(table, c)]
    if header:
        spoken_for = headings.find(header, (*headings.WEIGHTS, *headings.TIMES))
        free = [column for column in free if column not in spoken_for]
    if len(free) < 2:
        if len(table.columns) > 1:
            raise table.source.error(f"two columns of nodes were not found; {_ADVICE}")
        problem = "an edge needs two columns, parted by commas, semicolons, tabs or spaces"
        raise table.error(problem, 0)
    if len(free) > USUAL_EDGE_COLUMNS and all(map(table.is_numeric, free[1:])):
        shape = f"{len(table):,} rows of {len(table.columns):,} columns"
        raise table.source.error(f"{shape} are neither a square matrix nor edges; {_ADVICE}")
    return (free[0], free[1]) if len(free) == 2 else _ends_among(table, *free[:3])


def _ends_among(table: Table, first: int, middle: int, last: int) -> tuple[int, int]:
    """The two ends of an edge draw on one set of names. A time or a relation does not."""
    rows = arrow_of(np.arange(0, len(table), -(-len(table) // _ROWS_SAMPLED)))
    left, centre, right = (
        set(map(str, table.columns[c].take(rows).to_pylist())) for c in (first, middle, last)
    )

    def shared(one: set[str], other: set[str]) -> float:
        return len(one & other) / len(one | other)

    alike = len(table) > 5 and len(centre) / 3 < len(right) < 3 * len(centre)
    later_pair = alike and shared(centre, right) > max(0.01, 4 * shared(left, centre))
    timed = table.is_numeric(last) and is_clock(table, first) and not is_clock(table, middle)
    if later_pair or timed:
        raise table.source.error(
            f"{table.title(first)} may hold times or events, with the nodes in the next two; "
            f"{_ADVICE}"
        )
    wordy = not table.is_numeric(middle) and table.is_numeric(first) >= table.is_numeric(last)
    if wordy and left & right and not centre & (left | right):
        titles = f"{table.title(first)} and {table.title(last)}"
        table.source.note(f"{titles} were read as the nodes, and the one between as a relation")
        return first, last
    if table.header:
        titles = f"{table.title(first)} and {table.title(middle)}"
        table.source.note(f"{titles} were read as the nodes; otherwise {_ADVICE}")
    return first, middle


def _unused(table: Table, used: Sequence[int]) -> list[int]:
    """Columns that hold something. The first two count even if empty, so that this is reported."""
    filled = table.filled()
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
    if not (table.separator and table.header):
        return
    titles = strings([table.header[column] for column in columns])
    if not is_number(titles[0].as_py()) and pc.any(pc.equal(names, titles[0])).as_py():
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


def _weight_column(
    table: Table, weight: Weight, ends: tuple[int, int], sources: Array, targets: Array
) -> int | None:
    if weight is False:
        return None
    if weight is not None and weight is not True:
        return table.pick(weight)
    others = [c for c in _unused(table, ends) if not _counts_rows(table, c)]
    advice = "to use it, set the weight option to it"
    if table.header is not None:
        numeric = {table.header[c]: c for c in others if table.is_numeric(c)}
        named = {name: c for c, name in enumerate(table.header) if c not in ends}
        chosen = headings.weight_name(table.source, list(named), list(numeric), weight)
        return None if chosen is None else named[chosen]
    others = [column for column in others if table.is_numeric(column)]
    if not others:
        if weight:
            raise table.source.error("there is no column of weights")
        return None
    values = table.numbers(others[0])
    leads = others[0] < ends[0] and (np.diff(values) >= 0).all()
    if not weight and (leads or _are_dates(values) or _are_events(values, sources, targets)):
        table.source.note(f"{table.title(others[0])} looks like times, not weights; {advice}")
        return None
    if len(others) > 1:
        table.source.note(f"{table.title(others[0])} was read as the weight, and no later one")
    return others[0]


def is_clock(table: Table, column: int) -> bool:
    cells = as_text(table.columns[column][:1000])
    clock = r"^(1\d{9}(\d{3})?(\.\d+)?$|\d{4}-\d\d-\d\d)"
    return bool(matches(cells, clock).all())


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
                return numpy_of(pc.starts_with(kinds, "directed"))
    return None
