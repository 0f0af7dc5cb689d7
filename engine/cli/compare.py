"""graphsweep compare"""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import inputs, options
from engine.cli.findings import name_list, significance
from engine.cli.output import Result
from engine.cli.progress import counting

if TYPE_CHECKING:
    import pandas as pd

    from engine.report.page import Section

_METHODS_OF = {"labels": ["gee"], "epochs": ["vgae"]}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("before", type=Path, help=inputs.GRAPH_HELP)
    parser.add_argument("after", type=Path, help="another; nodes are matched by name")
    parser.add_argument(
        "--method", choices=("ase", "gee", "vgae"), default="ase", help="default: ase"
    )
    parser.add_argument("--dim", type=int, help="dimensions (default: from the scree plots)")
    parser.add_argument(
        "--resamples", type=int, metavar="N", help="for the p-value (default: 199; 0 skips it)"
    )
    parser.add_argument(
        "--fdr",
        type=float,
        default=0.05,
        metavar="RATE",
        help="false-discovery rate of the changed nodes (default: 0.05)",
    )
    parser.add_argument(
        "--refit",
        action=BooleanOptionalAction,
        help="embed each resample afresh (default: only for small graphs)",
    )
    parser.add_argument("--epochs", type=int, metavar="N", help="for vgae (default: 200)")
    options.add_seed(parser)
    options.add_device(parser)
    options.add_outputs(parser, "how far each node moved, and whether it changed")
    inputs.add_labels(parser, "for gee to embed by")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    chosen = options.method_options(arguments, _METHODS_OF)
    paths = arguments.before, arguments.after
    before, after = (inputs.load_graph(path, arguments) for path in paths)
    lines = [*map(inputs.describe, paths, (before, after))]
    facts: dict[str, Any] = {"before": inputs.graph_facts(before)}
    facts |= {"after": inputs.graph_facts(after), "method": arguments.method}
    import numpy as np

    from engine.inference.comparison.change import compare
    from engine.inference.snapshots import on_same_nodes

    before, after = on_same_nodes(before, after)
    chosen |= {"labels": inputs.load_labels(arguments, before)}
    chosen |= options.given(arguments, "method", "dim", "resamples", "fdr", "refit", "seed")
    progress = counting("embedding both graphs", "resampling")
    found = compare(before, after, progress=progress, device=arguments.device, **chosen)
    order = np.lexsort([-found.per_node[found.changed], found.q_values[found.changed]])
    changed, resamples = found.names[found.changed[order]], len(found.null_distances)
    lines += [
        f"Distance between the aligned {arguments.method.upper()} positions, in "
        f"{inputs.counted(found.dim, 'dimension')}: {found.distance:.4g}",
        significance(
            found.p_value,
            resamples,
            "the embedding moved more than chance explains",
            "no evidence that the embedding as a whole moved",
        ),
        f"{inputs.counted(len(changed), 'node')} changed, at a false-discovery rate of "
        f"{arguments.fdr:g}{f': {name_list(changed)}' if len(changed) else ''}",
    ]
    fields = "dim", "distance", "p_value", "statistic", "refitted"
    facts |= {name: getattr(found, name) for name in fields}
    facts |= {"resamples": resamples, "fdr": arguments.fdr, "changed": changed}

    def table() -> pd.DataFrame:
        from engine.report.changes import change_table

        return change_table(before, after, found)

    def sections() -> list[Section]:
        from engine.report.changes import change_sections

        return change_sections(before, after, found)

    return Result(f"{paths[0].name} against {paths[1].name}", lines, facts, table, sections)
