"""graphsweep cluster"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli import inputs, options
from engine.cli.findings import agreement, group_sizes, label_column
from engine.cli.output import Result
from engine.cli.progress import stage
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.arrays import Array
    from engine.graph.graph import Graph
    from engine.report.page import Section

METHODS = (
    *("entropy", "se_free", "se_hybrid", "se_pure", "spectral"),
    *("leiden_modularity", "leiden_cpm", "infomap", "greedy_modularity"),
)
_FLAT_OPTIONS = "k", "resolution", "alpha"


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = (
        "Optimise one named objective, by default structural entropy. Each has a scale of its own, "
        "and entropy's groups are often small. If you just want the graph's groups, use "
        "graphsweep communities, which chooses the scale."
    )
    parser.add_argument("graph", type=Path, help=inputs.GRAPH_HELP)
    parser.add_argument(
        "--method",
        choices=METHODS,
        default="entropy",
        metavar="NAME",
        help=f"{', '.join(METHODS)} (default: entropy)",
    )
    parser.add_argument("-k", "--k", type=int, help="exactly this many groups (default: any)")
    parser.add_argument(
        "--effort", choices=("default", "high"), default="default", help="high searches longer"
    )
    parser.add_argument(
        "--depth", type=int, default=1, help="nested levels, for --method entropy (default: 1)"
    )
    parser.add_argument("--resolution", type=float, help="of the Leiden methods")
    parser.add_argument("--alpha", type=float, help="degree correction of the entropy methods")
    options.add_seed(parser)
    options.add_device(parser)
    options.add_outputs(parser, "each node's group")
    inputs.add_labels(parser, "to compare the groups with")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    nested = arguments.depth != 1
    if nested and (arguments.method != "entropy" or options.given(arguments, *_FLAT_OPTIONS)):
        raise InputError("--depth is for --method entropy, without -k, --resolution or --alpha")
    graph = inputs.load_graph(arguments.graph, arguments)
    labels = inputs.load_labels(arguments, graph)
    stage("clustering")
    from engine.entropy.evaluate import structural_entropy

    simple = graph.simple("Clustering")
    h1 = structural_entropy(simple, device=arguments.device)
    levels, entropy = _search(simple, arguments)
    lines, found = [inputs.describe(arguments.graph, graph)], []
    for number, level in enumerate(levels, 1):
        shown, sizes = group_sizes(level)
        lines.append(f"{f'Level {number}' if nested else f'Method {arguments.method}'}: {shown}")
        found.append({"k": len(sizes), "sizes": sizes})
        if labels is not None:
            words, scores = agreement(level, labels)
            lines.append(f"Against the labels: {words}")
            found[-1] |= scores
    lines.append(f"H{len(levels) + 1} = {entropy:.4f} bits, {h1 - entropy:z.4f} below H1")
    facts = inputs.graph_facts(graph) | {"method": arguments.method, "h1": h1, "entropy": entropy}
    facts |= {"levels": found} if nested else found[0]

    def table() -> dict[str, Array]:
        headings = [f"level_{number + 1}" for number in range(len(levels))] if nested else ["group"]
        groups = dict(zip(headings, levels, strict=True))
        return {"node": graph.names, **groups, **label_column(labels, "given_label")}

    def sections() -> list[Section]:
        from engine.report.graphs import group_sections, overlap_section

        overlap = [] if labels is None else [overlap_section(levels[0], labels)]
        return [*group_sections(simple, levels[0], "group", levels[1:]), *overlap]

    return Result(f"Clustering of {arguments.graph.name}", lines, facts, table, sections)


def _search(graph: Graph, arguments: Namespace) -> tuple[list[Array], float]:
    """The levels, coarsest first, and their entropy."""
    common = {"effort": arguments.effort, "seed": arguments.seed}
    if arguments.depth == 1:
        from engine.clustering.panel import cluster

        own = options.given(arguments, "method", "device", *_FLAT_OPTIONS)
        flat = cluster(graph, **own, **common)
        return [flat.labels], flat.entropy
    from engine.clustering.encoding_tree import encoding_tree

    tree = encoding_tree(graph, arguments.depth, **common)
    return list(tree.levels), tree.entropy
