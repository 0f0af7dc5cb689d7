"""The entry point.

A command is a module with `add_arguments(parser)` and `run(arguments) -> Result`. It imports
anything heavy inside `run`, so that `--help` and a mistyped option answer at once.
"""

import argparse
import gc
import importlib
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from engine.cli.output import check_destinations, deliver
from engine.cli.progress import printable, showing_progress, tell
from engine.errors import ConvergenceWarning, GraphWarning, InputError

COMMANDS = {
    "power": "find the smallest dense group that each embedding would notice in a graph",
    "communities": "find communities, at a scale chosen without labels",
    "survey": "rank clustering methods and embeddings by how well they recover labels",
    "embed": "give each node a position, by ASE, LSE, GEE or VGAE",
    "cluster": "optimise one named objective; for the groups alone, see communities",
    "entropy": "measure the structural entropy of a graph, and of its labels",
    "audit": "test whether an objective, such as structural entropy, tracks the labels",
    "find-clique": "list cliques and other dense groups, and say if one looks planted",
    "compare": "test whether a graph changed between two snapshots, and where",
    "compare-groups": "test whether groups of graphs differ, and at which nodes",
    "change-points": "find when a series of graphs changed, and at which nodes",
    "domains": "call domains in a Hi-C contact map",
    "compare-domains": "find the domain boundaries that changed between Hi-C maps",
    "report": "rebuild the figures and report of a sweep's folder",
    "doctor": "name the device, and check every kernel on it",
}
FAILED, INTERRUPTED = 1, 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # Slow to import.

        print(f"graphsweep {version('graphsweep')}")
        parser.exit()


def build_parser(command: str | None) -> argparse.ArgumentParser:
    """Lists every command, and knows the options of `command`."""
    parser = argparse.ArgumentParser(
        prog="graphsweep",
        description="Does this embedding, or this objective, see the structure in my graph?",
        epilog="graphsweep COMMAND --help lists a command's options. "
        "Whole studies run with python -m engine.sweep.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        own = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name == command:
            module = importlib.import_module(f"engine.cli.{name.replace('-', '_')}")
            module.add_arguments(own)
            own.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    arguments = build_parser(words[0]).parse_args(words)
    notes: list[str] = []

    def note(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            tell(f"note: {printable(str(message))}")

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", GraphWarning)
            warnings.simplefilter("always", ConvergenceWarning)
            warnings.showwarning = note
            check_destinations(arguments)
            with showing_progress():
                result = arguments.run(arguments)
                text = deliver(result, arguments, shlex.join(["graphsweep", *words]), notes)
        print(text, end="", flush=True)
    except BrokenPipeError:  # As after `| head`; Python would complain again while exiting.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError, MemoryError) as error:
        tell(f"error: {printable(str(error) or 'out of memory')}")
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return FAILED if result.failed else 0


def program() -> int:
    """`main` as a whole process, which need not search its libraries' objects for garbage."""
    gc.set_threshold(2000, 10, 1_000_000)  # Young objects are still collected.
    status = main()
    gc.freeze()  # Or Python searches them several times more as it exits.
    return status
