"""GML, GraphML and Pajek, through igraph.

igraph forgets which way an undirected edge was written, and would so double one that is listed
both ways. Each file is therefore handed over as directed.
"""

import re
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.io.edge_tables import weight_name, with_mirrors
from engine.io.edges import Edges, Weight, check_declared, numerals
from engine.io.sources import Source
from engine.io.tables import table_of

_SECTION = re.compile(rb"^[ \t]*\*([a-z]+)", re.I | re.M)
_PAJEK_SECTIONS = b"network vertices arcs edges arcslist edgeslist matrix".split()
_GML_TROUBLE = re.compile(
    rb'(?P<text>"[^"]*")|#.*|\bdirected\s+(?P<flag>\d+)|(?P<graph>\bgraph\s*\[)'
    rb"|\b(?:id|source|target)\s+(?P<id>\d{16,})|(?P<point>\.(?<=\d\.)(?=[eE\s]))"
)


@dataclass(frozen=True)
class Network:
    source: Source
    names: list[str] | Array
    node_fields: dict[str, list[Any]]  # Other than the names.
    ends: Array  # (m, 2)
    edge_fields: dict[str, list[Any]]
    arcs: Array  # (m,): whether each edge is directed.

    def edges(self, weight: Weight) -> Edges:
        fields = self.edge_fields
        if weight is None or weight is True:
            numeric = [name for name, cells in fields.items() if _is_numeric(cells)]
            weight = weight_name(self.source, list(fields), numeric, weight) or False
        elif weight is not False and weight not in fields:
            have = ", ".join(fields) or "none"
            raise self.source.error(f"edges have no attribute {weight!r}; they have {have}")
        weights = None
        if weight is not False and len(self.ends):
            written = fields[str(weight)]
            given = [1 if cell in (None, "") or cell != cell else cell for cell in written]
            cells = given if _is_numeric(written) else [str(cell) for cell in given]
            weights = table_of(self.source, [cells]).numbers(0)
        edges = Edges(self.ends[:, 0], self.ends[:, 1], weights, self.names, bool(self.arcs.any()))
        return with_mirrors(edges, ~self.arcs) if edges.directed else edges


def read_gml(source: Source) -> Network:
    directed, opened = False, False
    stand_ins: dict[bytes, int] = {}

    def mend(found: re.Match[bytes]) -> bytes:
        nonlocal directed, opened
        if found["text"]:  # igraph knows the named entities only; networkx writes numbered ones.
            return re.sub(rb"&#(\d{1,7}|x[0-9a-fA-F]{1,5});", _entity, found[0])
        if found["flag"]:
            directed = found["flag"] != b"0"
            return b"\n" * found[0].count(b"\n")
        if found["graph"] and not opened:
            opened = True
            return found[0] + b" directed 1 "
        if found["id"]:  # igraph would round it to a double.
            number = stand_ins.setdefault(found["id"], -(10**15) + len(stand_ins))
            return found[0].replace(found["id"], b"%d" % number)
        return found[0] + b"0" if found["point"] else found[0]

    graph = _load(source, "GML", _GML_TROUBLE.sub(mend, source.data))
    fields = _fields(graph.vs)
    if stand_ins and "id" in fields:
        written = {number: digits.decode() for digits, number in stand_ins.items()}
        fields["id"] = [written.get(number, number) for number in fields["id"]]
    return _network(source, graph, fields, ("label", "name", "id"), directed)


def read_graphml(source: Source) -> Network:
    default = rb"""(<(?:\w+:)?graph\b[^>]*?)edgedefault\s*=\s*["']undirected["']"""
    data, undirected = re.subn(default, rb'\1edgedefault="directed"', source.data)
    if len(re.findall(rb"<(?:\w+:)?graph[\s>]", data)) > 1:
        raise source.error("several or nested graphs are not read; save one flat graph")
    graph = _load(source, "GraphML", _one_key_a_name(data))
    fields = _fields(graph.vs)
    ids = fields.get("id", ())
    if ids and isinstance(ids[0], str):  # igraph's parser leaves this one entity in attributes.
        fields["id"] = ids = [each.replace("&#38;", "&") for each in ids]
    serial = all(isinstance(x, float) or re.fullmatch(r"n?\d+", x) for x in ids)
    order = ("name", "label", "id") if serial else ("id",)
    network = _network(source, graph, fields, order, not undirected)
    tags = (
        re.findall(rb"<(?:\w+:)?edge\s[^>]*>", data) if re.search(rb"\sdirected\s*=", data) else []
    )
    if len(tags) == graph.ecount():
        for index, tag in enumerate(tags):
            if own := re.search(rb"""\sdirected\s*=\s*["'](\w+)""", tag):
                network.arcs[index] = own[1] in (b"true", b"1")
    return network


def _one_key_a_name(data: bytes) -> bytes:
    """networkx declares a weight twice if some values are whole, which igraph refuses."""
    first: dict[tuple[bytes, ...], bytes] = {}
    for tag in re.findall(rb"<key\s[^>]*/>", data):
        given = dict(re.findall(rb'([\w.]+)="([^"]*)"', tag))
        if {b"id", b"attr.name", b"for"} <= given.keys():
            kept = first.setdefault((given[b"for"], given[b"attr.name"]), given[b"id"])
            wide = re.sub(rb'attr.type="(int|long)"', b'attr.type="double"', tag)
            data = data.replace(tag, wide if kept == given[b"id"] else b"", 1)
            if kept != given[b"id"]:
                data = data.replace(b'key="%s"' % given[b"id"], b'key="%s"' % kept)
    return data


def read_pajek(source: Source) -> Network:
    # igraph takes an empty line for the end of the network.
    data = re.sub(rb"\r\n?", b"\n", source.data).rstrip()
    data = re.sub(rb"^[ \t]*(?=\n)", b"%", data, flags=re.M) + b"\n"
    if declared := re.search(rb"^\s*\*vertices\s+(\d{1,30})", data, re.I | re.M):
        check_declared(source, int(declared[1]))
    marks = list(_SECTION.finditer(data))
    if sum(mark[1].lower() == b"network" for mark in marks) > 1:
        raise source.error("this project holds several networks; save the one to read")

    def only(wanted: Callable[[bytes], bool]) -> bytes:
        """The file with other edges commented out, since igraph gives all edges one direction."""
        parts = [data[: marks[0].start()] if marks else data]
        for mark, stop in zip(marks, [*(m.start() for m in marks[1:]), None], strict=False):
            kind, body = mark[1].lower(), data[mark.end() : stop]
            if kind in (b"partition", b"vector", b"permutation", b"cluster", b"hierarchy"):
                break
            _check_section(source, data, mark, body)
            body = re.sub(rb"^[ \t]*:\d+.*", b"", body)  # The name of one of several relations.
            if kind.startswith((b"arcs", b"edges", b"matrix")) and not wanted(kind):
                parts.append(b"%\n" * body.count(b"\n"))
            else:
                parts.append(b"*" + kind.replace(b"edges", b"arcs") + body)
        return b"".join(parts)

    graphs = [
        _load(source, "Pajek", only(lambda kind: not kind.startswith(b"edges"))),
        _load(source, "Pajek", only(lambda kind: kind.startswith(b"edges"))),
    ]
    fields = _fields(graphs[0].vs)
    if "name" in fields:
        fields["name"] = [name or str(row) for row, name in enumerate(fields["name"], 1)]
    names = _names(source, fields, ("name",), graphs[0].vcount(), first=1)
    weights = {}
    if any(graph.is_weighted() for graph in graphs):
        parts = (g.es["weight"] if g.is_weighted() else [1.0] * g.ecount() for g in graphs)
        weights["weight"] = [weight for part in parts for weight in part]
    arcs = np.repeat([True, False], [graph.ecount() for graph in graphs])
    return Network(source, names, fields, np.concatenate([*map(_ends, graphs)]), weights, arcs)


def _check_section(source: Source, data: bytes, mark: re.Match[bytes], body: bytes) -> None:
    """igraph stops at a line that it does not expect, without a word, and loses later edges."""
    kind = mark[1].lower()
    stray = rb"\n[ \t]*[^\s\d%.+-]" if kind == b"matrix" else rb"\n[ \t]*[^\s\d%]"
    if kind not in _PAJEK_SECTIONS:
        problem, offset = f"*{mark[1].decode()} is not a section of a Pajek network", 0
    elif kind != b"network" and (found := re.search(stray, body)):
        problem, offset = f"a row under *{mark[1].decode()} must start with a number", found.end()
    else:
        return
    raise source.error(problem, data.count(b"\n", 0, mark.end() + offset) + 1)


def _entity(found: re.Match[bytes]) -> bytes:
    code = int(found[1][1:], 16) if found[1].startswith(b"x") else int(found[1])
    if not 0 < code <= 0x10FFFF:
        return found[0]
    return {34: b"&quot;", 38: b"&amp;"}.get(code) or chr(code).encode(errors="replace")


def _load(source: Source, kind: str, data: bytes) -> Any:
    import igraph

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Of drawing details that igraph skips.
        (path := Path(folder, "graph")).write_bytes(data)  # igraph reads only real files.
        try:
            return getattr(igraph.Graph, f"Read_{kind}")(str(path))
        except (igraph.InternalError, NotImplementedError, ValueError) as error:
            reason = re.sub(r"^Error at \S+: | -- [\w ]+$", "", str(error)).strip()
            line = _broken_xml_line(source.data) if kind == "GraphML" else None
            raise source.error(f"not a readable {kind} file: {reason}", line) from None


def _broken_xml_line(data: bytes) -> int | None:
    from xml.parsers import expat

    try:
        expat.ParserCreate().Parse(data, True)
    except expat.ExpatError as error:
        return error.lineno
    return None


def _fields(sequence: Any) -> dict[str, list[Any]]:
    return {name: sequence[name] for name in sequence.attributes()}


def _ends(graph: Any) -> Array:
    return np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)


def _is_numeric(cells: list[Any]) -> bool:
    return bool(cells) and isinstance(cells[0], float)


def _network(
    source: Source, graph: Any, fields: dict[str, Any], order: tuple[str, ...], directed: bool
) -> Network:
    names = _names(source, fields, order, graph.vcount(), first=0)
    arcs = np.full(graph.ecount(), directed)
    return Network(source, names, fields, _ends(graph), _fields(graph.es), arcs)


def _names(
    source: Source, fields: dict[str, Any], order: tuple[str, ...], n_nodes: int, first: int
) -> list[str] | Array:
    """The first field in `order` that tells every node apart. It is taken out of `fields`."""
    for field in filter(fields.__contains__, order):
        names = [
            f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() else str(cell)
            for cell in fields[field]
        ]
        distinct = len(set(names) - {""})
        if distinct == n_nodes == len(names):
            del fields[field]
            return names
        if 2 * distinct > n_nodes:  # With fewer, it is a class and was never meant as a name.
            source.note(f"some nodes lack a {field} of their own, so nodes are named by their ids")
    return numerals(first + np.arange(n_nodes))
