"""graphsweep report"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.output import Result
from engine.cli.progress import stage


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a folder made by python -m engine.sweep")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: Namespace) -> Result:
    from engine.sweep.rebuild import rebuild_outputs

    stage("drawing the report")
    facts = rebuild_outputs(arguments.folder)
    stored = f"{facts['experiment']}: {facts['cells_done']:,} of {facts['cells']:,} cells done"
    return Result("", [stored, f"Wrote {facts['report']}"], facts)
