"""graphsweep find-clique"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli import inputs, options
from engine.cli.findings import name_list
from engine.cli.output import Result
from engine.cli.progress import counting
from engine.inference import LEVEL

if TYPE_CHECKING:
    import pandas as pd

    from engine.inference.cliques.finding import Clique, DenseGroup
    from engine.report.page import Section

_FIELDS = "kind", "p_value", "evidence", "density", "expected_density", "relatedness"
_NAMES_A_ROW = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", type=Path, help=inputs.GRAPH_HELP)
    parser.add_argument("--size", type=int, help="nodes in each group (default: chosen too)")
    parser.add_argument("--top", type=int, metavar="N", help="groups to list (default: 10)")
    parser.add_argument(
        "--resamples",
        type=int,
        metavar="N",
        help="also test against N rewired graphs; 0 leaves the p-values out",
    )
    parser.add_argument(
        "--reference", type=Path, metavar="GRAPH", help="the same nodes without the clique"
    )
    parser.add_argument("--max-dim", type=int, metavar="N", help="the background's highest rank")
    parser.add_argument(
        "--min-fill",
        type=float,
        metavar="SHARE",
        help="sparser groups are background (default: 0.1, and up to 0.5 in a dense graph)",
    )
    options.add_seed(parser)
    options.add_device(parser)
    options.add_outputs(parser, "each node's group and score")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    graph = inputs.load_graph(arguments.graph, arguments)
    lines, reference = [inputs.describe(arguments.graph, graph)], None
    if arguments.reference:
        reference = inputs.load_graph(arguments.reference, arguments)
        lines.append(f"Reference {inputs.describe(arguments.reference, reference)}")
    progress = counting("searching", "searching rewired graphs")
    import numpy as np

    from engine.inference.cliques.finding import find_clique

    simple = graph.simple("The clique search", keep_weights=False)
    names = "size", "top", "resamples", "max_dim", "min_fill", "seed", "device"
    chosen = options.given(arguments, *names)
    found = find_clique(simple, reference=reference, progress=progress, **chosen)
    members = found.nodes[np.argsort(-found.scores[found.nodes], kind="stable")]
    lines += [
        _verdict(found),
        f"Group 1, of {len(members):,} nodes: {name_list(graph.names[members])}",
    ]
    facts = inputs.graph_facts(graph) | _facts(found) | {"nodes": graph.names[members]}
    facts |= {"dim": found.dim, "resamples": len(found.null_evidence)}
    facts |= {"groups": [_facts(group) for group in found.groups]}

    def table() -> pd.DataFrame:
        from engine.report.node_tables import clique_table

        return clique_table(simple, found)

    def sections() -> list[Section]:
        from engine.report.cliques import clique_sections

        return clique_sections(simple, found)

    title = f"Dense groups in {arguments.graph.name}"
    return Result(title, lines, facts, table, sections, listing=_listing(found))


def _facts(group: DenseGroup) -> dict[str, object]:
    fields = {name: getattr(group, name) for name in _FIELDS}
    return {"size": len(group.nodes), "nodes": group.names} | fields


def _verdict(found: Clique) -> str:
    if found.p_value is None:
        return "Not tested against chance, as --resamples is 0"
    if 1 / (len(found.null_evidence) + 1) > LEVEL and len(found.null_evidence):
        return f"p = {found.p_value:.2g}: there are too few resamples to reach {LEVEL}"
    count = sum(group.p_value is not None and group.p_value <= LEVEL for group in found.groups)
    if not count:
        return "Nothing looks planted: chance or the graph's communities explain every group"
    groups = "1 group of strangers is" if count == 1 else f"{count} groups of strangers are"
    return f"{groups} denser than chance or communities explain (p = {found.p_value:.2g})"


def _listing(found: Clique) -> list[str]:
    rows = ["group  nodes  linked  expected  evidence  p-value  kind       members"]
    for place, group in enumerate(found.groups, 1):
        p_value = "" if group.p_value is None else f"{group.p_value:.2g}"
        names = ", ".join(map(str, group.names[:_NAMES_A_ROW]))
        rows.append(
            f"{place:5}  {len(group.nodes):5,}  {group.density:6.1%}  "
            f"{group.expected_density:8.1%}  {group.evidence:8,.0f}  {p_value:>7}  "
            f"{group.kind:9}  {names}{', …' * (len(group.names) > _NAMES_A_ROW)}"
        )
    return rows
