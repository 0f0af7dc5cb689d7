"""Adjacency lists, Cytoscape's SIF, DIMACS, and networkx's edge lists with dictionaries."""

import re

import numpy as np

from engine.arrays import Array
from engine.graph.tables import headings
from engine.graph.tables.columns import numerals, numpy_of
from engine.graph.tables.edges import Edges, Weight, number_nodes
from engine.graph.tables.spellings import note_doubtful_spellings
from engine.io.lines import Lines, lines_of
from engine.io.sources import Source

_FIELD = rb"['\"](%s)['\"]: *(?:np\.\w+\()?(%s)"


def read_lists(source: Source, format: str, separator: str | None) -> Edges:
    """Each line is a node and then its neighbours. SIF puts a relation between the two."""
    is_sif = format == "sif"
    lines = lines_of(source) if is_sif else lines_of(source, "#").without(r"\s#\s.*")
    # By Cytoscape's rule, names hold spaces only if the file has a tab.
    marks = (mark for mark in ("\t" if is_sif else "\t ;,") if lines.matching(mark).any())
    words, places = lines.words(separator or next(marks, None))
    words.refuse(is_sif & (places == 1) & (np.r_[places[1:], 0] == 0), "a relation needs a target")
    if not len(words):
        raise source.error("there are no rows, only comments or empty lines")
    heads, listed = places == 0, places > is_sif
    nodes, targets, names = number_nodes(*(words[at].table().columns[0] for at in (heads, listed)))
    note_doubtful_spellings(source, names, "nodes")
    return Edges(nodes[heads.cumsum()[listed] - 1], targets, None, numpy_of(names), None)


def numbered_ends(lines: Lines, n_nodes: int) -> tuple[Array, Array, Array | None]:
    """Of lines that read "source target", with or without a weight, and nodes from 1."""
    words, places = lines.words()
    words.refuse((places == 0) & (np.r_[places[1:], 0] == 0), "an edge needs two nodes")
    ends = words[places < 2].table().whole_numbers(0, "node", 1, n_nodes) - 1
    weights = None
    if (given := places == 2).any():
        weights = np.ones(len(ends) // 2)
        weights[(places == 0).cumsum()[given] - 1] = words[given].table().numbers(0)
    return ends[::2], ends[1::2], weights


def read_dimacs(source: Source) -> Edges:
    """After `p kind n m` come the edges, `e u v`, or the arcs, `a u v`, with optional weights."""
    if not (problem := re.search(rb"(?m)(?:^|\r)p\s+\w+\s+(\d{1,18})\s+(\d{1,18})", source.data)):
        raise source.error("a DIMACS file needs a line such as 'p edge 200 9876'")
    n_nodes, lines = source.check_declared(int(problem[1])), lines_of(source, "cp")
    # The others give the nodes' weights and places.
    lines.refuse(~lines.matching(r"^[eanvdx]\s"), "a line must start with c, p, e, a, n, v, d or x")
    lines = lines[lines.matching("^[ea]")]
    source.check_count("edges", int(problem[2]), len(lines))
    names = numerals(1 + np.arange(n_nodes))
    edges = Edges(*numbered_ends(lines.without("^."), n_nodes), names, None, numbered=True)
    return edges.with_arcs(lines.matching("^a"))


def without_dictionaries(source: Source, weight: Weight) -> tuple[Source, Weight]:
    """networkx ends each line with a Python dictionary. Only the weight in it is kept."""
    opening = rb"(#.*\s++)*\S+[ \t,]\S+[ \t,]\{.*\}\s*?[\r\n]"
    if not re.match(opening, source.data[: 1 << 16] + b"\n"):
        return source, weight
    fields = re.findall(_FIELD % (rb"[^'\"]+", rb"[-\d.]"), source.data)
    numeric = [name.decode() for name in dict(fields)]
    name = headings.weight_attribute(source, numeric, numeric, weight)
    weighed = (
        rb"\{[^\r\n]*?" + _FIELD % (re.escape(name or "").encode(), rb"[^,)}]+") + rb"[^\r\n]*"
    )
    data = re.sub(rb"\{[^\r\n]*\}", b"1" if name else b"", re.sub(weighed, rb"\2", source.data))
    return Source(source.name, source.suffix, data), bool(name)
