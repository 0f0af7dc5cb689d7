"""Options that several commands share. Give input files the type `Path`, to keep them safe."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.io.destinations import TABLE_KINDS

MANY_GRAPHS = "method", "dim", "resamples", "fdr", "rescale", "seed", "device"


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")


def add_many_graphs(parser: ArgumentParser) -> None:
    """What the tests of many graphs share. `MANY_GRAPHS` names it."""
    add = parser.add_argument
    add(
        "--method",
        help="compare nodes by their positions under omnibus, ase, lse, gee, vgae or "
        "module:function (default: by their links)",
    )
    add("--dim", type=int, help="dimensions of the method (default: from the scree plot)")
    add("--resamples", type=int, default=999, metavar="N", help="for p-values (default: 999)")
    add(
        "--fdr",
        type=float,
        default=0.05,
        metavar="RATE",
        help="false-discovery rate of the named nodes (default: 0.05)",
    )
    add_seed(parser)
    add_device(parser)


def add_outputs(parser: ArgumentParser, table: str, kinds: str = TABLE_KINDS) -> None:
    """`table` says what -o writes."""
    parser.set_defaults(output_kinds=kinds)
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=f"write {table} ({kinds}; - to print it)"
    )
    group.add_argument("--json", action="store_true", help="print the result as JSON")
    group.add_argument("--report", type=Path, metavar="FILE", help="write an HTML page")


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults serve for the rest."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def method_options(arguments: Namespace, methods: Mapping[str, Collection[str]]) -> dict[str, Any]:
    """Like `given`, for options that only some methods take. No option is silently ignored."""
    options = given(arguments, *methods)
    for name in options:
        if arguments.method not in methods[name]:
            flag, takers = name.replace("_", "-"), " or ".join(methods[name])
            raise InputError(f"--{flag} is for --method {takers}, not {arguments.method}")
    return options
