"""GML, through igraph."""

import html
import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from engine.io.networks import Network, take_names
from engine.io.sources import Source

_GML_TROUBLE = re.compile(
    rb'"[^"]*"|#.*|\bdirected\s+(?P<flag>\d+)|(?P<graph>\bgraph\s*\[)'
    rb'|\b(?:id|source|target)\s+(?P<id>\d{16,}|"[^"]*"|[A-Za-z_][^\s\]]*)'
    rb"|(?P<point>\.(?<=\d\.)(?=[eE\s]))"
)
_FIRST_STAND_IN = -(10**15)


def read_gml(source: Source) -> Network:
    """igraph forgets which way an undirected edge was written, so it is given a directed graph."""
    flags, graphs = [], []
    stand_ins: dict[bytes, int] = {}

    def mend(found: re.Match[bytes]) -> bytes:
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
    if len(graphs) > 1:  # igraph would read the first alone.
        raise source.error("several graphs are not read; save one")
    nodes, edges = ({name: s[name] for name in s.attributes()} for s in (graph.vs, graph.es))
    nodes = {name: [*map(_unescaped, cells)] for name, cells in nodes.items()}
    if stand_ins and "id" in nodes:
        written = {number: text.decode() for text, number in stand_ins.items()}
        nodes["id"] = [written.get(number, number) for number in nodes["id"]]
    own = np.array(edges.pop("isdirected", [np.nan] * graph.ecount()))
    directed = sum(flags) > (own > 0).sum()  # A flag that no edge holds is the graph's.
    names = take_names(source, nodes, ("label", "name", "id"), graph.vcount())
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    return Network(source, names, nodes, ends, edges, np.where(np.isnan(own), directed, own > 0))


def _unescaped(cell: Any) -> Any:
    """igraph knows the named entities only; networkx writes numbered ones."""
    return re.sub(r"&#\w+;", lambda x: html.unescape(x[0]), cell) if isinstance(cell, str) else cell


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
