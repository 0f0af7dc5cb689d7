"""GML through igraph, and GraphML and GEXF through ElementTree: nodes and edges with attributes."""

import io
import re
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from engine.arrays import Array
from engine.graph.tables import headings
from engine.graph.tables.columns import numerals
from engine.graph.tables.edges import Edges, Weight
from engine.graph.tables.spellings import is_number
from engine.graph.tables.table import table_of
from engine.io.sources import Source
from engine.io.table_files import cell_text

Fields = dict[str, list[Any]]  # By attribute, a value or None for each node or edge.
_GML_TROUBLE = re.compile(
    rb'(?P<text>"[^"]*")|#.*|\bdirected\s+(?P<flag>\d+)|(?P<graph>\bgraph\s*\[)'
    rb'|\b(?:id|source|target)\s+(?P<id>\d{16,}|"[^"]*"|[A-Za-z_][^\s\]]*)'
    rb"|(?P<point>\.(?<=\d\.)(?=[eE\s]))"
)
_FIRST_STAND_IN = -(10**15)


@dataclass(frozen=True)
class Network:
    source: Source
    names: list[str] | Array
    node_fields: Fields  # Other than the names.
    ends: Array  # (m, 2)
    edge_fields: Fields
    arcs: Array  # (m,): whether each edge is directed.

    def edges(self, weight: Weight) -> Edges:
        fields, weights = self.edge_fields, None
        numeric = [name for name, cells in fields.items() if _is_numeric(cells)]
        name = headings.weight_attribute(self.source, list(fields), numeric, weight)
        if name and len(self.ends):
            given = [1 if cell in (None, "") or cell != cell else cell for cell in fields[name]]
            cells = [*map(str, given)] if any(isinstance(x, str) for x in given) else given
            weights = table_of(self.source, [cells]).numbers(0)
        sources, targets = self.ends.T
        return Edges(sources, targets, weights, self.names, None).with_arcs(self.arcs)


def _is_numeric(cells: list[Any]) -> bool:
    first = next((cell for cell in cells if cell not in (None, "")), "")
    return isinstance(first, float) or is_number(str(first).strip())


def _names(source: Source, fields: Fields, order: tuple[str, ...], n: int) -> list[str] | Array:
    """The first field in `order` that tells every node apart. It is taken out of `fields`."""
    for field in filter(fields.__contains__, order):
        names = [*map(cell_text, fields[field])]
        if (distinct := len(set(names) - {""})) == n:
            del fields[field]
            return names
        if 2 * distinct > n:  # With fewer, it is a class and was never meant as a name.
            source.note(f"some nodes lack a {field} of their own, so nodes are named by their ids")
    return numerals(np.arange(n))


def read_gml(source: Source) -> Network:
    """igraph forgets which way an undirected edge was written, so it is given a directed graph."""
    flags, graphs = [], []
    stand_ins: dict[bytes, int] = {}

    def mend(found: re.Match[bytes]) -> bytes:
        if found["text"]:  # igraph knows the named entities only; networkx writes numbered ones.
            return re.sub(rb"&#(\d{1,7}|x[0-9a-fA-F]{1,5});", _entity, found[0])
        if found["flag"]:
            flags.append(found["flag"] != b"0")
            return b"is" + found[0]
        if found["graph"]:
            graphs.append(found.start())
            return found[0] + b" directed 1 "
        if found["id"]:  # igraph's ids are doubles.
            number = stand_ins.setdefault(found["id"].strip(b'"'), _FIRST_STAND_IN + len(stand_ins))
            return found[0][: -len(found["id"])] + b"%d" % number
        return found[0] + b"0" if found["point"] else found[0]

    graph = _load_gml(source, _GML_TROUBLE.sub(mend, source.data))
    if len(graphs) > 1:
        raise source.error("several graphs are not read; save one")
    nodes, edges = ({name: s[name] for name in s.attributes()} for s in (graph.vs, graph.es))
    if stand_ins and "id" in nodes:
        written = {number: text.decode() for text, number in stand_ins.items()}
        nodes["id"] = [written.get(number, number) for number in nodes["id"]]
    own = np.array(edges.pop("isdirected", [np.nan] * graph.ecount()))
    directed = sum(flags) > (own > 0).sum()  # A flag that no edge holds is the graph's.
    names = _names(source, nodes, ("label", "name", "id"), graph.vcount())
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    return Network(source, names, nodes, ends, edges, np.where(np.isnan(own), directed, own > 0))


def _entity(found: re.Match[bytes]) -> bytes:
    code = int(found[1][1:], 16) if found[1].startswith(b"x") else int(found[1])
    if not 0 < code <= 0x10FFFF:
        return found[0]
    return {34: b"&quot;", 38: b"&amp;"}.get(code) or chr(code).encode(errors="replace")


def _load_gml(source: Source, data: bytes) -> Any:
    import igraph

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        (path := Path(folder, "graph")).write_bytes(data)  # igraph reads only real files.
        try:
            graph = igraph.Graph.Read_GML(str(path))
        except (igraph.InternalError, NotImplementedError, ValueError) as error:
            reason = re.sub(r"^Error at \S+: | -- [\w ]+$", "", str(error)).strip()
            raise source.error(f"not a readable GML file: {reason}") from None
    for remark in dict.fromkeys(str(each.message).partition(" Location:")[0] for each in caught):
        # Drawing details are no part of the graph, and a bare & is rightly kept.
        if not re.search("graphics|returned verbatim", remark, re.I):
            source.note(remark)
    return graph


class _XmlNetwork:
    """Gathers the nodes and edges of GraphML or GEXF."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.ids: list[str] = []
        self.ends: list[str | None] = []
        self.arcs: list[bool] = []
        self.values: dict[str, dict[str, dict[int, str | None]]] = {
            kind: defaultdict(dict) for kind in ("node", "edge")
        }
        self.defaults: dict[tuple[str, str], str | None] = {}

    def elements(self, root: str) -> Iterator[tuple[str, Any]]:
        """Each element as it opens if it is a graph or a list of attributes, else once whole."""
        tags: dict[str, str] = {}
        n_graphs = 0
        try:
            for event, element in ElementTree.iterparse(
                io.BytesIO(self.source.data.lstrip()), ("start", "end")
            ):
                if (tag := tags.get(element.tag)) is None:
                    tag = tags[element.tag] = element.tag.rpartition("}")[2]
                    if len(tags) == 1 and tag != root:
                        raise self.source.error(f"this XML holds <{tag}>, not <{root}>")
                    if tag == "hyperedge":
                        raise self.source.error(
                            "hyperedges are not read; save an edge for each pair"
                        )
                if (event == "start") == (tag in ("graph", "nodes", "attributes")):
                    n_graphs += tag == ("graph" if root == "graphml" else "nodes")
                    if n_graphs > 1:
                        raise self.source.error("several or nested graphs are not read; save one")
                    yield tag, element
        except (ElementTree.ParseError, LookupError, UnicodeError) as error:
            line = getattr(error, "position", (None,))[0]
            raise self.source.error(f"not readable XML: {error}", line) from None

    def add(self, kind: str, element: Any, values: Any, is_arc: bool) -> None:
        row = len(self.ids if kind == "node" else self.arcs)
        for name, value in values:
            self.values[kind][name][row] = value
        if kind == "node":
            self.ids.append(element.get("id", ""))
        else:
            self.ends += element.get("source"), element.get("target")
            self.arcs.append(is_arc)
        element.clear()

    def network(self, name_fields: tuple[str, ...]) -> Network:
        row_of = {name: row for row, name in enumerate(self.ids)}
        if len(row_of) < len(self.ids):
            twice = next(name for row, name in enumerate(self.ids) if row_of[name] != row)
            raise self.source.error(f"node {twice!r} is declared twice")
        if None in self.ends:
            raise self.source.error("an edge lacks its source or its target")
        ends = [row_of.setdefault(str(name), len(row_of)) for name in self.ends]
        if undeclared := list(row_of)[len(self.ids) :]:
            self.source.note(
                f"{len(undeclared):,} nodes, such as {undeclared[0]!r}, are undeclared"
            )
        nodes, edges = self._fields("node", len(row_of)), self._fields("edge", len(self.arcs))
        nodes["id"] = list(row_of)
        serial = all(re.fullmatch(r"n?\d+", name) for name in row_of)
        names = _names(self.source, nodes, (*name_fields * serial, "id"), len(row_of))
        pairs = np.array(ends, np.int64).reshape(-1, 2)
        return Network(self.source, names, nodes, pairs, edges, np.array(self.arcs, bool))

    def _fields(self, kind: str, count: int) -> Fields:
        values = self.values[kind]
        names = dict.fromkeys([*values, *(name for of, name in self.defaults if of == kind)])
        return {
            name: [values[name].get(row, self.defaults.get((kind, name))) for row in range(count)]
            for name in names
        }


def read_graphml(source: Source) -> Network:
    found, directed = _XmlNetwork(source), True
    titles: dict[str, str] = {}
    for tag, element in found.elements("graphml"):
        if tag in ("node", "edge"):
            values = [
                (titles.get(key, key), data.text)
                for data in element
                if (key := data.get("key")) and not len(data)  # Not a drawing.
            ]
            own = element.get("directed")
            found.add(tag, element, values, directed if own is None else own in ("true", "1"))
        elif tag == "key":
            title = titles[element.get("id")] = element.get("attr.name") or element.get("id")
            if (default := element.findtext("{*}default")) is not None:
                kinds = [k for k in ("node", "edge") if element.get("for", "all") in (k, "all")]
                found.defaults |= {(kind, title): default for kind in kinds}
        elif tag == "graph":
            directed = element.get("edgedefault") != "undirected"
    return found.network(("name", "label"))


def read_gexf(source: Source) -> Network:
    found, usual, kind = _XmlNetwork(source), "undirected", "node"
    titles: dict[tuple[str, str], str] = {}
    for tag, element in found.elements("gexf"):
        if tag in ("node", "edge"):
            values = [(n, element.get(n)) for n in ("label", "weight") if n in element.attrib]
            for each in element.iterfind("{*}attvalues/{*}attvalue") if len(element) else ():
                key = each.get("for") or each.get("id")
                values.append((titles.get((tag, key), key), each.get("value")))
                if each.get("start") or each.get("timestamp"):
                    source.note(f"{values[-1][0]!r} changes with time, and keeps its last value")
            found.add(tag, element, values, element.get("type", usual) == "directed")
        elif tag == "attribute":
            title = titles[kind, element.get("id")] = element.get("title") or element.get("id")
            if (default := element.findtext("{*}default")) is not None:
                found.defaults[kind, title] = default
        elif tag == "attributes":
            kind = element.get("class", "node")
        elif tag == "graph":
            usual = element.get("defaultedgetype", usual)
    return found.network(("label",))


NETWORK_READERS = {"gml": read_gml, "graphml": read_graphml, "gexf": read_gexf}
