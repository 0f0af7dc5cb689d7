"""The options that say how to read graphs and labels, and the reading itself."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli.options import given
from engine.cli.progress import stage
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.arrays import Array
    from engine.graph.graph import Graph

GRAPH_HELP = "an edge list or matrix (text, Parquet, Excel, NumPy, MATLAB), or a network file"
MAP_HELP = ".cool, .mcool, .hic, HiCExplorer .h5, HiC-Pro, HOMER, bedGraph2, .npy or other text"
_READING = "directed", "weight", "columns", "header", "separator", "encoding", "sheet", "format"


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading graphs", "By default these follow the file.")
    direction = group.add_mutually_exclusive_group()
    direction.add_argument("--directed", action="store_const", const=True, help="keep directions")
    direction.add_argument(
        "--undirected", dest="directed", action="store_const", const=False, help="drop directions"
    )
    weight = group.add_mutually_exclusive_group()
    weight.add_argument(
        "--weight", metavar="COLUMN", help="the weights: a heading, attribute or number from 1"
    )
    weight.add_argument(
        "--unweighted", dest="weight", action="store_const", const=False, help="ignore weights"
    )
    group.add_argument(
        "--rescale", choices=("rank", "log", "binary"), help="transform the weights before use"
    )
    group.add_argument(
        "--columns", nargs=2, metavar=("SOURCE", "TARGET"), help="the columns that name the nodes"
    )
    _add_layout(group, "--")
    group.add_argument(
        "--format",
        help="table, matrix, workbook, parquet, json, adjlist, sif, mtx, gml, graphml, gexf, "
        "pajek, dimacs, numpy or matlab",
    )


def add_events(parser: ArgumentParser) -> None:
    """For a command that can use `Graph.events`; `load_graph` then reads them."""
    parser.add_argument_group("events").add_argument(
        "--events",
        metavar="COLUMN",
        help="the column that names each row's occasion, such as a paper or a meeting",
    )


def add_labels(parser: ArgumentParser, purpose: str) -> None:
    group = parser.add_argument_group("reading labels")
    group.add_argument("--labels", type=Path, metavar="FILE", help=f"node labels, {purpose}")
    group.add_argument(
        "--label-column", metavar="COLUMN", help="the labels: a heading, attribute or number from 1"
    )
    _add_layout(group, "--label-")


def _add_layout(group: Any, prefix: str) -> None:
    group.add_argument(
        f"{prefix}header", action=BooleanOptionalAction, help="whether there is a row of headings"
    )
    group.add_argument(f"{prefix}separator", metavar="MARK", help="one mark, tab or space")
    group.add_argument(f"{prefix}encoding", metavar="NAME", help="such as cp1252 (default: UTF-8)")
    group.add_argument(f"{prefix}sheet", metavar="NAME", help="of a workbook that has several")


def reading(arguments: Namespace) -> dict[str, Any]:
    """Keywords for `read_graph`."""
    return {name: getattr(arguments, name) for name in _READING}


def load_graph(path: Path, arguments: Namespace, rescale: bool = True) -> Graph:
    """With `rescale` off, applying `arguments.rescale` is left to the caller."""
    stage("loading libraries")
    from engine.io.graph_files import read_graph

    stage(f"reading {path.name}")
    graph = read_graph(path, events=getattr(arguments, "events", None), **reading(arguments))
    return graph.rescaled(arguments.rescale) if rescale else graph


def add_map_options(parser: ArgumentParser) -> None:
    """The options that say how to read a Hi-C map, but for its region."""
    add = parser.add_argument_group(
        "reading maps", "By default these follow the file."
    ).add_argument
    add("--resolution", metavar="BP", help="bin size, such as 25000 or 25kb")
    add("--balance", metavar="NAME", help="weights to apply, or none")
    add(
        "--bins",
        type=Path,
        metavar="FILE",
        help="a BED table of the bins (default: beside the map)",
    )
    add("--first-bin", type=int, metavar="N", help="0 or 1, for three columns of bin numbers")
    add("--encoding", metavar="NAME", help="of a text file (default: UTF-8)")


def map_options(arguments: Namespace) -> dict[str, Any]:
    """Keywords for `read_contacts` and `read_chromosomes`."""
    return given(arguments, "resolution", "balance", "bins", "first_bin", "encoding")


def load_labels(arguments: Namespace, graph: Graph) -> Array | None:
    from engine.io.label_files import read_labels

    names = "column", "header", "separator", "encoding", "sheet"
    options = {name: getattr(arguments, f"label_{name}") for name in names}
    if arguments.labels is None:
        if idle := [name for name in names if options[name] is not None]:
            raise InputError(f"--label-{idle[0]} needs --labels, which may name the graph's file")
        return None
    stage(f"reading {arguments.labels.name}")
    try:
        return read_labels(arguments.labels, graph, **options)
    except InputError as error:
        message = str(error).replace("set the label column", "set --label-column")
        for name in names:  # Here the plain options of these names are the graph's.
            message = message.replace(f"the {name} option", f"--label-{name}")
        raise InputError(message) from None


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def describe(path: Path, graph: Graph) -> str:
    """How the file was understood, so that a wrong reading shows at once."""
    parts = [counted(graph.n_nodes, "node"), counted(graph.n_edges, "edge")]
    parts += [counted(graph.n_loops, "loop")] if graph.n_loops else []
    parts += ["directed" if graph.directed else "undirected"]
    parts += ["weighted" if graph.weighted else "unweighted"]
    return f"{path.name}: {', '.join(parts)}"


def describe_many(path: Path, graphs: list[Graph], thing: str) -> str:
    edges = [graph.n_edges for graph in graphs]
    parts = [f"{counted(len(graphs), thing)} of {counted(graphs[0].n_nodes, 'node')}"]
    parts += [f"{min(edges):,} to {max(edges):,} edges"]
    parts += ["directed" if any(graph.directed for graph in graphs) else "undirected"]
    parts += ["weighted" if any(graph.weighted for graph in graphs) else "unweighted"]
    return f"{path.name}: {', '.join(parts)}"


def graph_facts(graph: Graph) -> dict[str, Any]:
    names = "n_nodes", "n_edges", "n_loops", "directed", "weighted"
    return {name: getattr(graph, name) for name in names}
