"""graphsweep change-points"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import inputs, options
from engine.cli.findings import name_list
from engine.cli.output import Result
from engine.cli.progress import counting, stage
from engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from engine.arrays import Array
    from engine.inference.series.changes import ChangePoints
    from engine.report.page import Section

_LEADERS = 5


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("series", type=Path, help="an edge list with a column of times, or a folder of graphs")
    add("--every", metavar="LENGTH", help="of a window, such as 20min, 1d, 1mo or a plain number")
    add("--time", metavar="COLUMN", help="the times: a heading or number from 1")
    add(
        "--level",
        type=float,
        default=0.05,
        metavar="RATE",
        help="the chance of any false change (default: 0.05)",
    )
    options.add_many_graphs(parser)
    options.add_outputs(parser, "each snapshot's regime, and the nodes behind each change")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    path = arguments.series
    for output in arguments.output, arguments.report:
        if output and str(output) != "-" and output.resolve().parent == path.resolve():
            raise InputError(f"{output} would lie among the snapshots; write it elsewhere")
    stage("loading libraries")
    from engine.inference.series.changes import change_points
    from engine.io.snapshot_files import read_snapshots

    snapshots = read_snapshots(
        path,
        arguments.every,
        time=arguments.time,
        progress=counting(f"reading {path.name}", f"reading {path.name}"),
        **inputs.reading(arguments),
    )
    found = change_points(
        snapshots,
        progress=counting("comparing snapshots", "comparing snapshots"),
        **options.given(arguments, "level", *options.MANY_GRAPHS),
    )
    times = snapshots.labels
    empty = int(snapshots.windows[-1]) + 1 - len(snapshots)
    gaps = f", without {inputs.counted(empty, 'empty window')}" * bool(empty)
    lines = [
        inputs.describe_many(path, snapshots.graphs, "snapshot"),
        f"From {times[0]} to {times[-1]}{' UTC' * (snapshots.times.dtype.kind == 'M')}{gaps}",
        *_verdict(found, times, arguments.level),
    ]
    facts: dict[str, Any] = {"n_nodes": len(found.names), "times": times}
    fields = "points", "p_values", "strengths", "doubtful", "anomalies", "anomaly_p_values"
    facts |= {name: getattr(found, name) for name in (*fields, "regimes", "mirror")}
    facts |= {"changed": [found.names[rows] for rows in found.changed]}
    facts |= options.given(arguments, "level", "fdr", "resamples")

    def table() -> pd.DataFrame:
        from engine.report.series import snapshot_table

        return snapshot_table(snapshots, found)

    def sections() -> list[Section]:
        from engine.report.series import series_sections

        return series_sections(snapshots, found)

    return Result(f"Changes in {path.name}", lines, facts, table, sections)


def _verdict(found: ChangePoints, times: Array, level: float) -> list[str]:
    count = len(found.points)
    lines = [
        f"{inputs.counted(count, 'lasting change')}, at the level {level:g}{':' * bool(count)}"
    ]
    for place, (point, changed) in enumerate(zip(found.points, found.changed, strict=True)):
        leaders = name_list(found.names[found.rankings[place, :_LEADERS]])
        nodes = f"no single node stands out, but most of all {leaders}"
        if len(changed):
            nodes = f"{inputs.counted(len(changed), 'node')}: {name_list(found.names[changed])}"
        evidence = f"p = {found.p_values[place]:.3g}, strength {found.strengths[place]:.1f}"
        lines.append(f"  {times[point]}: {evidence}; {nodes}")
    if len(found.doubtful):
        lines.append(f"Steps that slow swings could explain: {name_list(times[found.doubtful])}")
    if len(found.anomalies):
        lines.append(f"One-off anomalies: {name_list(times[found.anomalies])}")
    return lines
