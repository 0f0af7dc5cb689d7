"""Pajek networks and partitions.

igraph stops without a word at lines that other programs write, and so loses edges. Here each
line belongs to a section, and is read or refused.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.graph.tables.columns import numerals, numpy_of
from engine.graph.tables.edges import Edges
from engine.io.lines import Lines, lines_of
from engine.io.list_files import numbered_ends
from engine.io.sources import Source

_REMARKS = "", "network", "title", "description"
_LINKS = "arcs", "edges", "links", "arcslist", "edgeslist", "matrix"
_AFTER_THE_NETWORK = "partition", "vector", "permutation", "cluster", "hierarchy"
_VERTEX = r'^(?P<number>\S+)\s*(?:"(?P<quoted>[^"]*)"|(?P<bare>[^\s\[]*))'
# A relation's number before the ends; time stamps or drawing options in place of a weight.
_RELATION, _EXTRAS = r"^\d+:", r"\s+(\[|[a-zA-Z]\w*\s).*"


def _sections(source: Source) -> Iterator[tuple[str, list[int], Lines]]:
    """Each section's keyword, the counts beside it, and its lines. The first has no keyword."""
    lines = lines_of(source, "%#")
    starts = np.flatnonzero(numpy_of(pc.starts_with(lines.text, "*"))).tolist()
    yield "", [], lines[: starts[0] if starts else None]
    for start, stop in zip(starts, [*starts[1:], None], strict=False):
        keyword, *rest = lines.text[start].as_py().lower().replace(":", " :").split()
        if keyword[1:] not in (*_REMARKS, "vertices", *_LINKS, *_AFTER_THE_NETWORK):
            problem = f"{lines.text[start].as_py()} is not a section of a Pajek network"
            raise source.error(problem, int(lines.numbers[start]))
        counts = [int(word) for word in rest if word.isdecimal() and len(word) < 30]
        yield keyword[1:], counts if rest and rest[0].isdecimal() else [], lines[start + 1 : stop]


def read_pajek(source: Source) -> Edges:
    sections = list(_sections(source))
    if sum(keyword == "network" for keyword, _, _ in sections) > 1:
        raise source.error("this project holds several networks; save the one to read")
    names, sizes, parts = None, [], []
    for keyword, counts, lines in sections:
        if keyword in _AFTER_THE_NETWORK:
            break
        if keyword in _REMARKS:
            lines.refuse(lines.matching(r"^\d+\s+\d+\b"), "an edge must be under *Edges or *Arcs")
        elif (keyword == "vertices") != (names is None):
            raise source.error("a Pajek network needs one *Vertices section, before its edges")
        elif names is None:
            sizes = [source.check_declared(counts[0] if counts else len(lines)), *counts[1:]]
            names = _names(lines, sizes[0])
        elif len(lines):
            sources, targets, weights = _links(keyword, lines, *sizes[:2])
            if counts:
                source.check_count(keyword, counts[0], len(sources))
            is_arc = np.full(len(sources), keyword.startswith(("arcs", "matrix")))
            parts.append(
                (sources, targets, weights, is_arc & (len(sizes) < 2 or keyword != "matrix"))
            )
    if names is None:
        raise source.error("there is no *Vertices section")
    weighted = any(part[2] is not None for part in parts)
    filled = [(s, t, np.ones(len(s)) if w is None else w, arcs) for s, t, w, arcs in parts]
    nothing = [np.empty(0, kind) for kind in (int, int, float, bool)]
    sources, targets, weights, arcs = map(np.concatenate, zip(nothing, *filled, strict=True))
    edges = Edges(sources, targets, weights if weighted else None, names[0], None)
    return replace(edges, numbered=names[1]).with_arcs(arcs)


def _names(lines: Lines, n_nodes: int) -> tuple[Array, bool]:
    """The labels if they tell the nodes apart, else the numbers; and whether it is the numbers."""
    numbers = numerals(1 + np.arange(n_nodes))
    if not len(lines):
        return numbers, True
    number, quoted, bare = pc.extract_regex(lines.text, _VERTEX).flatten()
    rows = replace(lines, text=number).table().whole_numbers(0, "vertex", 1, n_nodes) - 1
    labels, names = numpy_of(quoted) + numpy_of(bare), numbers.copy()
    names[rows] = np.where(labels == "", numbers[rows], labels)
    if len(set(names)) == n_nodes:
        return names, bool((labels == "").all())
    lines.source.note("some nodes lack a name of their own, so nodes are named by their numbers")
    return numbers, True


def _links(
    keyword: str, lines: Lines, n_nodes: int, n_first_mode: int = 0
) -> tuple[Array, Array, Array | None]:
    if keyword == "matrix":
        entries = lines.words()[0].table().numbers(0, "entry")
        shape = n_first_mode or n_nodes, n_nodes - n_first_mode
        if len(entries) != shape[0] * shape[1]:
            problem = f"the matrix has {len(entries):,} entries, not {shape[0]} by {shape[1]}"
            raise lines.source.error(problem, int(lines.numbers[0]))
        sources, targets = entries.reshape(shape).nonzero()
        return sources, targets + n_first_mode, entries[entries != 0]
    if lines.matching(r"[^\d\s.]").any():
        lines = lines.without(_RELATION).without(_EXTRAS)
    if not keyword.endswith("list"):
        return numbered_ends(lines, n_nodes)
    words, places = lines.words()
    nodes, heads = words.table().whole_numbers(0, "node", 1, n_nodes) - 1, places == 0
    return nodes[heads][heads.cumsum()[~heads] - 1], nodes[~heads], None


def read_partition(source: Source) -> pa.Array:
    """One class a vertex, in the order of the network's file."""
    sections = list(_sections(source))
    keywords = [keyword for keyword, _, _ in sections]
    if "partition" not in keywords and source.suffix != ".clu":
        raise source.error("there is no *Partition; give the .clu file")
    if keywords.count("partition") > 1:
        source.note("the first of several partitions was read")
    start = keywords.index("partition") if "partition" in keywords else 0
    lines = next((body for key, _, body in sections[start:] if key == "vertices"), sections[0][2])
    return lines.words()[0].text.cast(pa.string())
