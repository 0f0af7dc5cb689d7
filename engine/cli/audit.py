"""graphsweep audit"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import inputs, options
from engine.cli.findings import label_column
from engine.cli.output import Result
from engine.cli.progress import counting

if TYPE_CHECKING:
    from engine.arrays import Array
    from engine.inference.audit.auditing import Audit
    from engine.report.page import Section

_MARGIN_FIELDS = (
    "k",
    "eta",
    "value",
    "witness_vi",
    "entropy",
    "score",
    "radius",
    "gamma",
    "sampled_gamma",
)
_OBJECTIVES = "entropy", "modularity", "cpm", "infomap"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", type=Path, help=inputs.GRAPH_HELP)
    parser.add_argument(
        "--objective",
        choices=_OBJECTIVES,
        default="entropy",
        help="cpm is the constant Potts model, and infomap the map equation (default: entropy)",
    )
    parser.add_argument(
        "--resolution", type=float, help="of modularity (default: 1) or cpm (default: the density)"
    )
    parser.add_argument(
        "--radius",
        type=float,
        metavar="BITS",
        help="the variation of information (VI) from the labels at which a partition counts as "
        "different (default: a quarter of their Shannon entropy)",
    )
    parser.add_argument(
        "--resamples",
        type=int,
        metavar="N",
        help="random graphs to compare with (default: 19, fewer for a large graph; 0 skips them)",
    )
    options.add_seed(parser)
    options.add_device(parser)
    options.add_outputs(parser, "each node's group in the best partition and in the witnesses")
    inputs.add_labels(parser, "to audit; without them, only the test against chance is run")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    graph = inputs.load_graph(arguments.graph, arguments)
    labels = inputs.load_labels(arguments, graph)
    progress = counting("searching for partitions", "clustering random graphs")
    from engine.inference.audit.auditing import audit

    simple = graph.simple("An audit")
    chosen = options.given(
        arguments, "objective", "resolution", "radius", "resamples", "seed", "device"
    )
    found = audit(simple, labels, progress=progress, **chosen)
    lines = [inputs.describe(arguments.graph, graph), *found.summary.splitlines()]

    best = "lowest entropy" if found.objective == "entropy" else "best partition"

    def table() -> dict[str, Array]:
        columns = {"node": graph.names, **label_column(labels)}
        columns[best.replace(" ", "_")] = found.partition
        for name, margin in found.margins.items():
            columns |= label_column(margin.witness, f"witness_{name}")
        return columns

    def sections() -> list[Section]:
        from engine.report.graphs import partitions_section
        from engine.report.margins import audit_sections

        orders = {} if labels is None else {"The labels": labels}
        orders[f"The {best} found"] = found.partition
        return [*audit_sections(found), partitions_section(simple, orders)]

    facts = inputs.graph_facts(graph) | _facts(found)
    return Result(f"Audit of {arguments.graph.name}", lines, facts, table, sections)


def _facts(found: Audit) -> dict[str, Any]:
    margins = {
        name: {field: getattr(margin, field) for field in _MARGIN_FIELDS}
        for name, margin in found.margins.items()
    }
    return {
        "objective": found.objective,
        "score": found.score,
        "recovery": {name: each._asdict() for name, each in found.recovery.items()},
        "verdicts": found.verdicts,
        "summary": found.summary,
        "h1": found.h1,
        "h2": found.h2,
        "margins": margins,
        "structure": vars(found.structure),
        "fixed_structure": found.fixed_structure and vars(found.fixed_structure),
        "failure_modes": {code: vars(mode) for code, mode in found.failure_modes.items()},
    }
