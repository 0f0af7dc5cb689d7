"""graphsweep compare-groups"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import inputs, options
from engine.cli.findings import name_list, significance
from engine.cli.output import Result, check_destinations
from engine.cli.progress import counting, stage

if TYPE_CHECKING:
    import pandas as pd

    from engine.report.page import Section


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, help="a row for each graph: its file, from this folder, and its group")
    add("--group", metavar="COLUMN", help="the groups: a heading or number from 1")
    add("--subject", metavar="COLUMN", help="who was measured, for paired or repeated graphs")
    options.add_many_graphs(parser)
    options.add_outputs(parser, "each node's effect size, and whether it differs")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    stage("loading libraries")
    from engine.inference.populations.groups import compare_groups
    from engine.io.cohort_files import read_cohort
    from engine.io.snapshot_files import read_graphs

    paths, groups, subjects = read_cohort(arguments.table, arguments.group, arguments.subject)
    check_destinations(Namespace(**vars(arguments), **{str(path): path for path in paths}))
    graphs = read_graphs(paths, inputs.reading(arguments), counting("reading", "reading graphs"))
    found = compare_groups(
        graphs,
        groups,
        subjects=subjects,
        progress=counting("comparing the graphs", "testing nodes"),
        **options.given(arguments, *options.MANY_GRAPHS),
    )
    sizes = {group: int((groups == group).sum()) for group in found.groups}
    ranked, count = found.names[found.ranking], len(found.changed)
    listed = ", ".join(f"{group} ({size})" for group, size in sizes.items())
    verdicts = "the groups differ by more than chance", "no evidence that the groups differ"
    lines = [
        inputs.describe_many(arguments.table, graphs, "graph"),
        f"Groups: {listed}; shuffling {found.shuffled}",
        significance(found.p_value, arguments.resamples, *verdicts),
        f"The groups explain {found.effect_size:.1%} of the variation, where chance gives "
        f"{found.chance_effect_size:.1%}",
        f"{inputs.counted(count, 'node')} differ{'s' * (count == 1)}, at a false-discovery rate of "
        f"{arguments.fdr:g}{': ' * bool(count)}{name_list(ranked[:count])}",
    ]
    fields = "p_value", "effect_size", "chance_effect_size", "statistic", "shuffled", "distances"
    facts: dict[str, Any] = {"files": [*map(str, paths)], "groups": sizes, "n_nodes": len(ranked)}
    facts |= {name: getattr(found, name) for name in fields}
    facts |= {"resamples": arguments.resamples, "fdr": arguments.fdr}
    facts |= {"changed": ranked[:count], "ranking": ranked}

    def table() -> pd.DataFrame:
        from engine.report.populations import group_table

        return group_table(graphs, found)

    def sections() -> list[Section]:
        from engine.report.populations import group_sections

        return group_sections(graphs, found)

    return Result(f"The groups of {arguments.table.name}", lines, facts, table, sections)
