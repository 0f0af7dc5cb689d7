"""Options that several commands share. Give input files the type `Path`, to keep them safe."""

from argparse import ArgumentParser
from pathlib import Path


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")


def add_outputs(parser: ArgumentParser, table: str, kinds: str = ".csv, .tsv or .parquet") -> None:
    """`table` says what -o writes."""
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=f"write {table} ({kinds}; - to print it)"
    )
    group.add_argument("--json", action="store_true", help="print the result as JSON")
    group.add_argument("--report", type=Path, metavar="FILE", help="write an HTML page")
