"""graphsweep communities"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import inputs, options
from engine.cli.findings import agreement, group_sizes, label_column
from engine.cli.output import Result
from engine.cli.progress import counting

if TYPE_CHECKING:
    from engine.arrays import Array
    from engine.clustering.scale import Communities, Scale
    from engine.graph.graph import Graph
    from engine.report.page import Section


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", type=Path, help=inputs.GRAPH_HELP)
    options.add_seed(parser)
    options.add_outputs(parser, "each node's community, and its group at each other stable scale")
    inputs.add_labels(parser, "to compare the communities with; they play no part in the choice")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    graph = inputs.load_graph(arguments.graph, arguments)
    labels = inputs.load_labels(arguments, graph)
    progress = counting("clustering", "trying resolutions")
    from engine.clustering.scale import communities

    simple = graph.simple("Finding communities")
    found = communities(simple, seed=arguments.seed, progress=progress)
    lines = [inputs.describe(arguments.graph, graph), *_chosen(found, simple)]
    against, facts = _facts(found, labels)
    lines += [f"Against the labels: {against}"] if against else []
    facts |= {"structured": found.structured, "scales": []}
    columns = {"group": found.labels}
    for number, scale in enumerate(found.scales, 1):
        against, own = _facts(scale, labels)
        facts["scales"].append(own)
        columns[f"scale_{number}"] = scale.labels
        side = "coarser" if scale.resolution < found.resolution else "finer"
        lines.append(
            f"Also stable, {side} (scale_{number}): {inputs.counted(scale.k, 'group')}"
            + (f"; against the labels, {against}" if against else "")
        )

    def table() -> dict[str, Array]:
        return {"node": graph.names, **columns, **label_column(labels, "given_label")}

    def sections() -> list[Section]:
        from engine.report.graphs import group_sections, overlap_section
        from engine.report.scales import scales_section

        overlap = [] if labels is None else [overlap_section(found.labels, labels)]
        return [scales_section(found), *group_sections(simple, found.labels, "group"), *overlap]

    title = f"Communities in {arguments.graph.name}"
    return Result(title, lines, inputs.graph_facts(graph) | facts, table, sections)


def _chosen(found: Communities, graph: Graph) -> list[str]:
    from scipy.sparse.csgraph import connected_components

    from engine.clustering.scale import SETTINGS

    sizes = group_sizes(found.labels)[0]
    if not found.structured:
        return [
            "No communities: the graph divides no better than random graphs of its degrees",
            f"The groups are its connected components: {sizes}",
            *["If a few edges hold most of the weight, try --rescale rank"] * graph.weighted,
        ]
    lines = [f"Communities: {sizes}"]
    if (count := connected_components(graph.csr, directed=False)[0]) > 1:
        lines.append(f"The graph has {count:,} connected components, and no group spans two")
    low, high = found.resolutions
    if found.stability < SETTINGS.same_ari:
        return [
            *lines,
            f"Found at resolution {found.resolution:.3g}. No other run agrees beyond ARI "
            f"{found.stability:.2f}, so the boundaries are uncertain",
        ]
    return [*lines, f"Independent runs find them from resolution {low:.3g} to {high:.3g}"]


def _facts(scale: Scale, labels: Array | None) -> tuple[str, dict[str, Any]]:
    """How it matches the labels, in words; and all about it, as facts."""
    names = "k", "resolution", "resolutions", "stability", "assortativity"
    facts = {name: getattr(scale, name) for name in names} | {"sizes": group_sizes(scale.labels)[1]}
    words, scores = ("", {}) if labels is None else agreement(scale.labels, labels)
    return words, facts | scores
