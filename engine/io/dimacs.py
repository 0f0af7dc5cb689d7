"""DIMACS text, the format of the standard clique benchmarks."""

import re

import numpy as np

from engine.io.edges import Edges, check_declared, numerals
from engine.io.sources import Source
from engine.io.tables import read_text


def read_dimacs(source: Source) -> Edges:
    """After `p kind n m` come the edges, `e u v`, or the arcs, `a u v`, with optional weights."""
    data = re.sub(rb"\r\n?", b"\n", source.data)
    if not (problem := re.search(rb"^p[ \t]+\w+[ \t]+(\d{1,18})[ \t]+(\d{1,18})", data, re.M)):
        raise source.error("a DIMACS file needs a line such as 'p edge 200 9876'")
    n_nodes, n_edges = int(problem[1]), int(problem[2])
    check_declared(source, n_nodes)
    # Other lines are emptied, not removed, so that errors name the right line.
    rows = Source(source.name, source.suffix, re.sub(rb"(?m)^[cpn].*", b"", data))
    table = read_text(rows, "space", header=False)
    if len(table.columns) not in (3, 4):
        raise table.error("an edge must read 'e source target', with an optional weight", 0)
    ends = np.stack([table.numbers(column, "node") for column in (1, 2)])
    if (wrong := ((ends < 1) | (ends > n_nodes) | (ends % 1 != 0)).any(0)).any():
        raise table.error(f"nodes must be numbered from 1 to {n_nodes}", int(wrong.argmax()))
    # Some files count an edge in both directions, though they list it once.
    if n_edges not in (len(table), 2 * len(table), len(table) / 2):
        source.note(f"{n_edges:,} edges are declared, but {len(table):,} are listed")
    weights = table.numbers(3) if len(table.columns) == 4 else None
    sources, targets = ends.astype(np.int64) - 1
    directed = table.columns[0][0].as_py() == "a"
    return Edges(sources, targets, weights, numerals(1 + np.arange(n_nodes)), directed)
