"""graphsweep entropy"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli import inputs, options
from engine.cli.findings import label_column
from engine.cli.output import Result
from engine.cli.progress import stage

if TYPE_CHECKING:
    from engine.arrays import Array
    from engine.report.page import Section


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", type=Path, help=inputs.GRAPH_HELP)
    options.add_device(parser)
    options.add_outputs(parser, "each node's part of the entropy")
    inputs.add_labels(parser, "whose H2 is measured")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    graph = inputs.load_graph(arguments.graph, arguments)
    labels = inputs.load_labels(arguments, graph)
    stage("measuring entropy")
    from engine.entropy.evaluate import structural_entropy
    from engine.partitions.labels import encode_labels

    simple = graph.simple("Structural entropy")
    h1 = structural_entropy(simple, device=arguments.device)
    facts = inputs.graph_facts(graph) | {"h1": h1}
    lines = [inputs.describe(arguments.graph, graph), f"H1 = {h1:.4f} bits"]
    if labels is not None:
        codes, classes = encode_labels(labels, graph.n_nodes)
        h2, unknown = structural_entropy(simple, codes, arguments.device), int((codes < 0).sum())
        facts |= {"h2": h2, "k": len(classes), "n_unlabelled": unknown}
        groups = inputs.counted(len(classes), "group")
        groups += f" and one of {inputs.counted(unknown, 'unlabelled node')}" if unknown else ""
        lines.append(f"H2 = {h2:.4f} bits, {h1 - h2:z.4f} below H1, with {groups}")

    def table() -> dict[str, Array]:
        from engine.report.shares import node_shares

        return {"node": graph.names, **label_column(labels), **node_shares(simple, labels)}

    def sections() -> list[Section]:
        from engine.report.graphs import degree_section, group_sections

        grouped = [] if labels is None else group_sections(simple, labels, "label")
        return [*grouped, degree_section(simple)]

    return Result(f"Structural entropy of {arguments.graph.name}", lines, facts, table, sections)
