"""graphsweep find-clique"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli import inputs, options
from engine.cli.findings import name_list, significance
from engine.cli.output import Result
from engine.cli.progress import counting

if TYPE_CHECKING:
    import pandas as pd

    from engine.report.page import Section


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", type=Path, help=inputs.GRAPH_HELP)
    parser.add_argument("--size", type=int, help="nodes in the clique (default: chosen too)")
    parser.add_argument(
        "--resamples", type=int, metavar="N", help="for the p-value (default: 99; 0 skips it)"
    )
    parser.add_argument(
        "--reference", type=Path, metavar="GRAPH", help="the same nodes without the clique"
    )
    parser.add_argument("--max-dim", type=int, metavar="N", help="the background's highest rank")
    parser.add_argument(
        "--min-fill",
        type=float,
        metavar="SHARE",
        help="a sparser group counts as a community of the background (default: 0.5)",
    )
    options.add_seed(parser)
    options.add_device(parser)
    options.add_outputs(parser, "each node's score and membership")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    graph = inputs.load_graph(arguments.graph, arguments)
    lines, reference = [inputs.describe(arguments.graph, graph)], None
    if arguments.reference:
        reference = inputs.load_graph(arguments.reference, arguments)
        lines.append(f"Reference {inputs.describe(arguments.reference, reference)}")
    progress = counting("searching", "searching resampled graphs")
    import numpy as np

    from engine.inference.cliques.finding import find_clique

    simple = graph.simple("The clique search", keep_weights=False)
    chosen = options.given(arguments, "size", "resamples", "max_dim", "min_fill", "seed", "device")
    found = find_clique(simple, reference=reference, progress=progress, **chosen)
    members = found.nodes[np.argsort(-found.scores[found.nodes], kind="stable")]
    resamples = len(found.null_evidence)
    lines += [
        f"Best set, of {len(members):,} nodes: {name_list(graph.names[members])}",
        f"{found.density:.1%} of its pairs are linked; a background of rank {found.dim} expects "
        f"{found.expected_density:.1%}",
        significance(
            found.p_value,
            resamples,
            "the set is denser than the background explains",
            "no evidence of a clique, as chance gives such sets",
        ),
    ]
    fields = "p_value", "evidence", "density", "expected_density", "dim"
    facts = inputs.graph_facts(graph) | {"size": len(members), "nodes": graph.names[members]}
    facts |= {name: getattr(found, name) for name in fields} | {"resamples": resamples}

    def table() -> pd.DataFrame:
        from engine.report.cliques import clique_table

        return clique_table(simple, found)

    def sections() -> list[Section]:
        from engine.report.cliques import clique_sections

        return clique_sections(simple, found)

    return Result(f"Clique search in {arguments.graph.name}", lines, facts, table, sections)
