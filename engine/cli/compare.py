"""graphsweep compare"""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import inputs, options
from engine.cli.findings import name_list, significance
from engine.cli.output import Result
from engine.cli.progress import counting
from engine.inference import LEVEL

if TYPE_CHECKING:
    import pandas as pd

    from engine.arrays import Array
    from engine.inference.comparison.change import Comparison
    from engine.report.page import Section

_METHODS_OF = {"labels": ["gee"], "epochs": ["vgae"]}
_LEADERS = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("before", type=Path, help=inputs.GRAPH_HELP)
    parser.add_argument("after", type=Path, help="another; nodes are matched by name")
    parser.add_argument(
        "--method",
        default="ase",
        help="for the distance: ase, lse, gee, vgae, random, or module:function (default: ase)",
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
        "--n-samples",
        type=int,
        nargs="+",
        metavar="N",
        help="for correlation matrices: the samples behind both, or behind each",
    )
    parser.add_argument("--refit", action=BooleanOptionalAction, help=SUPPRESS)
    parser.add_argument("--epochs", type=int, metavar="N", help="for vgae (default: 200)")
    options.add_seed(parser)
    options.add_device(parser)
    options.add_outputs(parser, "how far each node moved, and whether it changed")
    inputs.add_labels(parser, "for gee to embed by")
    inputs.add_events(parser)
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    chosen = options.method_options(arguments, _METHODS_OF)
    from engine.embedding.methods import embedder

    method = embedder(arguments.method)  # Before reading, so that a misspelt one is named at once.
    title = method.name.upper() if method.built_in else method.name
    paths = arguments.before, arguments.after
    before, after = (inputs.load_graph(path, arguments, rescale=False) for path in paths)
    lines = [*map(inputs.describe, paths, (before, after))]
    facts: dict[str, Any] = {"before": inputs.graph_facts(before)}
    facts |= {"after": inputs.graph_facts(after), "method": arguments.method}
    from engine.graph.collection import on_shared_nodes
    from engine.inference.comparison.change import compare

    before, after = on_shared_nodes([before, after], [path.name for path in paths])
    chosen |= {"labels": inputs.load_labels(arguments, before)}
    chosen |= options.given(arguments, "method", "dim", "resamples", "fdr", "rescale", "seed")
    if sizes := arguments.n_samples:
        chosen["n_samples"] = sizes[0] if len(sizes) == 1 else sizes
    progress = counting("embedding both graphs", "resampling")
    found = compare(
        before, after, refit=arguments.refit, progress=progress, device=arguments.device, **chosen
    )
    ranked = found.names[found.ranking]
    lines += [
        f"Distance between the aligned {title} positions, in "
        f"{inputs.counted(found.dim, 'dimension')}: {found.distance:.4g}",
        *_verdict(found, ranked, arguments.fdr),
    ]
    fields = "dim", "distance", "p_value", "withheld", "resampled", "statistic"
    facts |= {name: getattr(found, name) for name in fields}
    facts |= {"refitted": False, "resamples": len(found.null_distances), "fdr": arguments.fdr}
    facts |= {"changed": ranked[: len(found.changed)], "ranking": ranked}

    def table() -> pd.DataFrame:
        from engine.report.node_tables import change_table

        return change_table(before, after, found)

    def sections() -> list[Section]:
        from engine.report.changes import change_sections

        return change_sections(before, after, found)

    return Result(f"{paths[0].name} against {paths[1].name}", lines, facts, table, sections)


def _verdict(found: Comparison, ranked: Array, fdr: float) -> list[str]:
    from engine.inference.comparison.verdict import RESAMPLINGS

    leaders = name_list(ranked[:_LEADERS])
    if found.resampled is None:
        return [f"No verdict: {found.withheld}", f"Nodes whose links differ most: {leaders}"]
    count, resamples = len(found.changed), len(found.null_distances)
    doubt = "weak evidence of change" if count else "no evidence of change"
    lines = [significance(found.p_value, resamples, "the graphs differ by more than chance", doubt)]
    lines += [RESAMPLINGS[found.resampled]] if found.resampled != "pairs" else []
    rate = f"at a false-discovery rate of {fdr:g}"
    if count:
        named = name_list(ranked[:count])
        return [*lines, f"{inputs.counted(count, 'node')} changed, {rate}: {named}"]
    if found.p_value is not None and found.p_value <= LEVEL:
        return [
            *lines,
            f"No single node stands out, {rate}; the evidence is strongest at {leaders}",
        ]
    return [*lines, f"0 nodes changed, {rate}"]
