"""GraphML and GEXF, through ElementTree.

igraph and networkx each lose something without a word: an edge's own direction, a key that is
for all elements, a hyperedge.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np

from engine.io.networks import Fields, Network, take_names
from engine.io.sources import Source

# Small, so that elements die young and do not set off full garbage collections.
_CHUNK_BYTES = 1 << 12
ValuesOf = Callable[[Any], Iterable[tuple[str, str | None]]]


class _Items:
    """The nodes or the edges: their XML attributes, and by key the values that they hold."""

    def __init__(self, *attributes: str) -> None:
        self.count = 0
        self.attributes: Fields = {name: [] for name in attributes}
        self.values: dict[str, dict[int, str | None]] = defaultdict(dict)

    def add(self, elements: list[Any], values_of: ValuesOf) -> None:
        for name, cells in self.attributes.items():
            cells += [element.get(name) for element in elements]
        for row, element in enumerate(elements, self.count):
            for key, value in values_of(element) if len(element) else ():
                self.values[key][row] = value
        self.count += len(elements)

    def fields(self, declarations: Iterable[Any], title: str) -> Fields:
        """By title. networkx declares a title twice if only some of its values are whole."""
        given: dict[str, dict[int, str | None]] = defaultdict(dict)
        defaults = {}
        for each in declarations:
            name = each.get(title) or each.get("id")
            given[name] |= self.values.pop(each.get("id"), {})
            defaults[name] = each.findtext("{*}default")
        return {
            name: [cells.get(row, defaults.get(name)) for row in range(self.count)]
            for name, cells in (given | self.values).items()
            if cells or defaults.get(name)
        }


def _growing_tree(source: Source, kind: str) -> Iterator[tuple[Any, bool]]:
    """The root after each chunk, and whether it is whole."""
    builder = ElementTree.TreeBuilder()
    holder = builder.start("file", {})  # The builder shows its own root only at the end.
    parser, data, root = ElementTree.XMLParser(target=builder), source.data.lstrip(), None
    try:
        for at in range(0, len(data), _CHUNK_BYTES):
            parser.feed(data[at : at + _CHUNK_BYTES])
            if (root := next(iter(holder), None)) is not None:
                yield root, False
        parser.close()
        root = next(iter(holder), None)  # Expat may hold back a short file until now.
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        line = getattr(error, "position", (None,))[0]
        raise source.error(f"not readable XML: {error}", line) from None
    if root is None or root.tag.rpartition("}")[2] != kind or len(root.findall("{*}graph")) != 1:
        raise source.error(f"this XML must hold one <graph>, inside <{kind}>")
    yield root, True


def _gather(source: Source, kind: str, lists: str, values_of: ValuesOf, **items: _Items) -> Any:
    """Move nodes and edges out of the tree as it grows, since it is many times the file's size."""
    nested = "graph" if kind == "graphml" else "nodes"
    for root, whole in _growing_tree(source, kind):
        prefix = root.tag.removesuffix(kind)
        for parent in root.iterfind(lists):
            done = parent[: None if whole else -1]
            if parent.find(f"{prefix}hyperedge") is not None:
                raise source.error("hyperedges are not read; save an edge for each pair")
            if any(
                node.find(prefix + nested) is not None for node in parent.findall(prefix + "node")
            ):
                raise source.error("nested graphs are not read; save one flat graph")
            for tag, each in items.items():
                full = prefix + tag
                each.add([element for element in done if element.tag == full], values_of)
            if not parent.tag.endswith("attributes"):
                del parent[: len(done)]
    return root


def _network(source: Source, nodes: Fields, edges: Fields, ids: list[str], ends: Any) -> Network:
    row_of = {name: row for row, name in enumerate(ids)}
    if len(row_of) < len(ids) or None in row_of:
        twice = next((name for row, name in enumerate(ids) if row_of[name] != row), None)
        raise source.error(f"each node needs an id of its own, not {twice!r}")
    sources, targets, arcs = ends
    rows = [[row_of.setdefault(name, len(row_of)) for name in end] for end in (sources, targets)]
    if None in row_of:
        raise source.error("an edge lacks its source or its target")
    if extra := list(row_of)[len(ids) :]:
        source.note(f"{len(extra):,} nodes, such as {extra[0]!r}, occur only in edges")
    nodes = {name: cells + [None] * len(extra) for name, cells in nodes.items()}
    nodes["id"] = list(row_of)
    serial = all(re.fullmatch(r"n?\d+", name) for name in row_of)
    names = take_names(source, nodes, ("name", "label", "id") if serial else ("id",), len(row_of))
    return Network(source, names, nodes, np.array(rows, np.int64).T, edges, np.array(arcs, bool))


def read_graphml(source: Source) -> Network:
    def values_of(element: Any) -> list[tuple[str, str | None]]:
        # Data with elements inside is a drawing.
        return [(key, data.text) for data in element if (key := data.get("key")) and not len(data)]

    def keys(kind: str) -> list[Any]:
        return [key for key in root.iterfind("{*}key") if key.get("for", "all") in (kind, "all")]

    nodes, edges = _Items("id"), _Items("source", "target", "directed")
    root = _gather(source, "graphml", "{*}graph", values_of, node=nodes, edge=edges)
    usual = root.find("{*}graph").get("edgedefault") != "undirected"
    sources, targets, own = edges.attributes.values()
    arcs = [usual if flag is None else flag in ("true", "1") for flag in own]
    fields = nodes.fields(keys("node"), "attr.name"), edges.fields(keys("edge"), "attr.name")
    return _network(source, *fields, nodes.attributes["id"], (sources, targets, arcs))


def read_gexf(source: Source) -> Network:
    def values_of(element: Any) -> list[tuple[str, str | None]]:
        found = element.findall("{*}attvalues/{*}attvalue")
        values = [(each.get("for") or each.get("id"), each.get("value")) for each in found]
        if len(dict(values)) < len(values):
            changing.append(element.get("id"))
        return values

    def fields(kind: str, items: _Items, built_in: str) -> Fields:
        declared = root.iterfind(f"{{*}}graph/{{*}}attributes[@class='{kind}']/{{*}}attribute")
        cells = items.attributes[built_in]
        return ({built_in: cells} if any(cells) else {}) | items.fields(declared, "title")

    changing: list[str] = []
    nodes, edges = _Items("id", "label"), _Items("source", "target", "type", "weight")
    root = _gather(source, "gexf", "{*}graph/*", values_of, node=nodes, edge=edges)
    if changing:
        source.note(f"{len(changing):,} attributes change with time, and keep their last value")
    usual = root.find("{*}graph").get("defaultedgetype")
    sources, targets, kinds, _ = edges.attributes.values()
    ends = sources, targets, [(kind or usual) == "directed" for kind in kinds]
    both = fields("node", nodes, "label"), fields("edge", edges, "weight")
    return _network(source, *both, nodes.attributes["id"], ends)
