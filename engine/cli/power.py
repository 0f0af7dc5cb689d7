"""graphsweep power"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli import inputs, options
from engine.cli.output import Result
from engine.cli.progress import counting
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.inference.power.analysis import Power
    from engine.report.page import Section

_METHODS = "ase", "gee", "vgae", "random", "find_clique"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("graph", type=Path, help=inputs.GRAPH_HELP)
    add(
        "--methods",
        nargs="+",
        default=_METHODS,
        metavar="METHOD",
        help=f"any of lse, {', '.join(_METHODS)}, or your own as [NAME=]module:function "
        "(default: the last five)",
    )
    add(
        "--sizes",
        nargs="+",
        type=int,
        metavar="N",
        help="nodes in the planted group (default: search for the smallest that is noticed)",
    )
    add("--fill", type=float, default=1.0, metavar="SHARE", help="of its pairs linked (default: 1)")
    add("--noise", type=float, default=0.1, metavar="SHARE", help="of edges lost (default: 0.1)")
    add("--dim", type=int, help="dimensions (default: the elbow of the graph's singular values)")
    add("--replicates", type=int, default=40, metavar="N", help="for each size (default: 40)")
    add(
        "--null-draws",
        type=int,
        metavar="N",
        help="pairs with nothing planted (default: 2.5 for each replicate, and at least 100)",
    )
    options.add_seed(parser)
    options.add_device(parser)
    options.add_outputs(parser, "each method's power at each size")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    methods = _named(arguments.methods)
    graph = inputs.load_graph(arguments.graph, arguments)
    progress = counting("fitting the graph", "comparing noisy copies")
    from engine.inference.power.analysis import power
    from engine.inference.power.curves import verdict

    names = "sizes", "fill", "noise", "dim", "replicates", "null_draws", "seed", "device"
    found = power(graph, methods, progress=progress, **options.given(arguments, *names))
    finished = found.table[found.table["method"].isin(found.smallest)]
    design = [f"noise {arguments.noise:g}", f"{arguments.replicates:,} replicates"]
    design += [f"dimension {found.dim}"] if found.dim else []
    lines = [inputs.describe(arguments.graph, graph)]
    lines += [verdict(finished, arguments.fill)] if len(finished) else []
    lines += [f"With {', '.join(design)}:", *_listing(found)]
    if graph.weighted and not arguments.rescale and None in found.smallest.values():
        lines.append("The heaviest edges may hide a group of median ones; try --rescale rank")
    facts = inputs.graph_facts(graph) | options.given(arguments, "fill", "noise", "replicates")
    facts |= {"dim": found.dim, "smallest": found.smallest, "failures": found.failures}
    facts |= {"table": found.table.to_dict("records")}

    def sections() -> list[Section]:
        from engine.report.power import power_sections

        return power_sections(found.table)

    title = f"What would be noticed in {arguments.graph.name}"
    return Result(title, lines, facts, lambda: found.table, sections, failed=bool(found.failures))


def _named(words: list[str]) -> dict[str, str]:
    methods: dict[str, str] = {}
    for word in words:
        name, _, method = word.partition("=")
        if methods.setdefault(name, method or name) != (method or name):
            raise InputError(f"two methods are called {name}")
    return methods


def _listing(found: Power) -> list[str]:
    """Each method at its smallest noticed size, or else at the largest that was tried."""
    width = max(map(len, ["method", *found.smallest, *found.failures]))
    lines = [f"{'method':{width}}   size  power  95% interval   AUC"]
    for name, size in found.smallest.items():
        rows = found.table[found.table["method"] == name].set_index("size")
        row = rows.loc[size or rows.index.max()]
        auc = f"{row['auc']:.2f}" if row.name else ""
        interval = f"{row['low']:.2f} to {row['high']:.2f}"
        lines.append(f"{name:{width}}  {row.name:5,}   {row['power']:.2f}  {interval}  {auc}")
    return lines + [f"{name:{width}}  failed: {cause}" for name, cause in found.failures.items()]
