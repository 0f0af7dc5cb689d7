"""graphsweep survey"""

from __future__ import annotations

import re
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli import inputs, options
from engine.cli.output import Result
from engine.cli.progress import counting
from engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from engine.report.page import Section

_READING = "weight", "rescale", "columns", "header", "separator", "encoding", "sheet", "format"
_LABELLING = "label_column", "label_header", "label_separator", "label_encoding", "label_sheet"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", type=Path, help=inputs.GRAPH_HELP)
    for flag, built_in in (
        ("--clusterings", "communities, any method of the cluster command"),
        ("--embeddings", "ase, lse, gee, vgae, random"),
    ):
        parser.add_argument(
            flag,
            nargs="*",
            metavar="METHOD",
            help=f"{built_in}, or module:function; the flag alone leaves this kind out",
        )
    parser.add_argument(
        "--dims", nargs="+", type=int, metavar="D", help="to embed in (default: 2, 4, ... 128)"
    )
    options.add_seed(parser)
    options.add_device(parser)
    options.add_outputs(parser, "each method's scores")
    inputs.add_labels(parser, "to recover (required)")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    if arguments.labels is None:
        raise InputError("a survey needs --labels; without labels, use graphsweep communities")
    graph = inputs.load_graph(arguments.graph, arguments)
    labels = inputs.load_labels(arguments, graph)
    progress = counting("scoring methods", "scoring methods")
    from engine.inference.survey.entries import GRAPH, LABELS
    from engine.inference.survey.surveying import survey

    chosen = options.given(arguments, "clusterings", "embeddings", "dims", "seed", "device")
    found = survey(graph, labels, progress=progress, **chosen)
    direction = {True: ["--directed"], False: ["--undirected"], None: []}[arguments.directed]
    files = {
        GRAPH: shlex.join([str(arguments.graph), *direction, *_flags(arguments, _READING)]),
        LABELS: shlex.join([str(arguments.labels), *_flags(arguments, _LABELLING)]),
    }

    def with_files(text: str) -> str:
        return re.sub(rf"(?<= )({GRAPH}|{LABELS})\b", lambda word: files[word[0]], text)

    table = found.table.assign(command=found.table.command.map(with_files))
    summary = with_files(found.summary)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    facts = {"summary": summary, "majority": found.majority, "best": rows[0], "table": rows}

    def sections() -> list[Section]:
        from engine.report.survey import survey_sections

        return survey_sections(table)

    return Result(
        f"Survey of {arguments.graph.name}",
        [inputs.describe(arguments.graph, graph), *summary.splitlines(), *_ranking(table)],
        inputs.graph_facts(graph) | facts,
        lambda: table,
        sections,
        failed=bool(table.error.any()),
    )


def _flags(arguments: Namespace, names: tuple[str, ...]) -> list[str]:
    """The options that were given, so that a recommended command reads the files alike."""
    words = []
    for name, value in options.given(arguments, *names).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append("--unweighted" if name == "weight" else f"--{'no-' * (not value)}{flag}")
        else:
            words += [f"--{flag}", *(value if isinstance(value, list) else [value])]
    return words


def _ranking(table: pd.DataFrame) -> list[str]:
    """Each method at its best dimension."""
    lines = ["Each method at its best:"]
    for row in table[table.error == ""].drop_duplicates(["kind", "method"]).to_dict("records"):
        size = f"d = {row['dim']}" if row["k"] is None else f"k = {row['k']}"
        lines.append(
            f"  ARI {row['ari']:z5.2f}  accuracy {row['accuracy']:.2f}  {row['kind']:10}  "
            f"{row['method']}, {size}"
        )
    return lines
