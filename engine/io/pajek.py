"""Pajek networks and partitions.

igraph stops without a word at lines that other programs write, and so loses edges. Here each
line belongs to a section, and is read or refused.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.graph.tables.columns import numerals, numpy_of
from engine.graph.tables.edges import Edges, joined
from engine.io.lines import Lines, lines_of
from engine.io.list_files import numbered_ends
from engine.io.sources import Source

_LINKS = "arcs", "edges", "links", "arcslist", "edgeslist", "matrix"
_AFTER_THE_NETWORK = "partition", "vector", "permutation", "cluster", "hierarchy"
_KEYWORDS = "|".join(("network", "title", "description", "vertices", *_LINKS, *_AFTER_THE_NETWORK))
_VERTEX = r'^(?P<number>\S+)\s*(?:"(?P<quoted>[^"]*)"|(?P<bare>[^\s\[]*))'
# A relation's number before the ends; time stamps or drawing options in place of a weight.
_EXTRAS = r"^\d+:|\s+(\[|[a-zA-Z]\w*\s).*"


def _sections(source: Source) -> Iterator[tuple[str, list[int], Lines]]:
    """Each section's keyword, the counts beside it, and its lines. The first has no keyword."""
    lines = lines_of(source, "%#")
    marks = lines[starts := np.flatnonzero(lines.matching(r"^\*"))]
    marks.refuse(~marks.matching(rf"(?i)^\*({_KEYWORDS})\b"), "this is not a section of Pajek's")
    titles = ["*", *(title.lower().partition(":")[0] for title in marks.text.to_pylist())]
    for title, start, stop in zip(titles, [-1, *starts], [*starts, None], strict=True):
        counts = [int(word) for word in re.findall(r"(?<=\s)\d{1,30}\b", title.partition('"')[0])]
        yield title.split()[0][1:], counts, lines[start + 1 : stop]


def read_pajek(source: Source) -> Edges:
    sections = list(_sections(source))
    if sum(keyword == "network" for keyword, _, _ in sections) > 1:
        raise source.error("this project holds several networks; save the one to read")
    network = list(itertools.takewhile(lambda each: each[0] not in _AFTER_THE_NETWORK, sections))
    if len(vertices := [each for each in network if each[0] == "vertices"]) != 1:
        raise source.error("a Pajek network needs one *Vertices section")
    sizes = vertices[0][1] or [len(vertices[0][2])]
    names = _names(vertices[0][2], source.check_declared(sizes[0]))
    parts = []
    for keyword, counts, lines in network:
        if keyword in _LINKS and len(lines):
            sources, targets, weights = _links(keyword, lines, *sizes[:2])
            source.check_count(keyword, counts[0] if counts else len(sources), len(sources))
            directed = keyword.startswith("arcs") or (keyword == "matrix" and len(sizes) < 2)
            parts.append(Edges(sources, targets, weights, (), directed))
        elif keyword != "vertices":
            lines.refuse(lines.matching(r"^\d+\s+\d+\b"), "an edge must be under *Edges or *Arcs")
    return joined(parts, *names)


def _names(lines: Lines, n_nodes: int) -> tuple[Array, bool]:
    """The labels if they tell the nodes apart, else the numbers; and whether it is the numbers."""
    numbers = numerals(1 + np.arange(n_nodes))
    number, quoted, bare = pc.extract_regex(lines.text, _VERTEX).flatten()
    rows = replace(lines, text=number).table().whole_numbers(0, "vertex", 1, n_nodes) - 1
    labels, names = numpy_of(quoted) + numpy_of(bare), numbers.copy()
    names[rows] = np.where(labels == "", numbers[rows], labels)
    if len(set(names)) == n_nodes:
        return names, not labels.any()
    lines.source.note("some nodes lack a name of their own, so nodes are named by their numbers")
    return numbers, True


def _links(keyword: str, lines: Lines, n_nodes: int, n_rows: int = 0) -> tuple[Array, Array, Any]:
    """`n_rows` counts the first kind of node, in a network of two kinds."""
    if keyword == "matrix":
        entries = lines.words()[0].table().numbers(0, "entry")
        shape = n_rows or n_nodes, n_nodes - n_rows
        if len(entries) != shape[0] * shape[1]:
            raise lines.source.error(f"*Matrix has {len(entries):,} entries, not shape {shape}")
        sources, targets = entries.reshape(shape).nonzero()
        return sources, targets + n_rows, entries[entries != 0]
    lines = lines.without(_EXTRAS)
    if not keyword.endswith("list"):
        return numbered_ends(lines, n_nodes)
    words, places = lines.words()
    nodes, heads = words.table().whole_numbers(0, "node", 1, n_nodes) - 1, places == 0
    return nodes[heads][heads.cumsum()[~heads] - 1], nodes[~heads], None


def read_partition(source: Source) -> pa.Array:
    """One class a vertex, in the order of the network's file."""
    sections = list(_sections(source))
    starts = [at for at, (keyword, _, _) in enumerate(sections) if keyword == "partition"]
    if len(starts) > 1 or not (starts or source.suffix == ".clu"):
        raise source.error(f"it holds {len(starts)} partitions; give a .clu file of one")
    listed = (body for key, _, body in sections[sum(starts) :] if key == "vertices")
    return next(listed, sections[0][2]).words()[0].text.cast(pa.string())
