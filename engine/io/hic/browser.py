"""The files that genome browsers take: BED, BEDPE and bedGraph. Zero-based and half-open."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from engine.errors import InputError


def to_bed(table: pd.DataFrame, extra: Sequence[str]) -> bytes:
    """BED6 with no strand, then the `extra` columns."""
    return _lines(table, ["chrom", "start", "end", "name", "score", "strand", *extra])


def to_bedpe(table: pd.DataFrame, extra: Sequence[str]) -> bytes:
    """Each row paired with itself, then the `extra` columns."""
    place = "chrom", "start", "end"
    return _lines(table, [*place, *place, "name", "score", "strand", "strand", *extra])


def to_bedgraph(table: pd.DataFrame, value: str) -> bytes:
    return _lines(table, ["chrom", "start", "end", value])


def _lines(table: pd.DataFrame, columns: list[str]) -> bytes:
    options = {"na_rep": ".", "float_format": "%.6g", "lineterminator": "\n"}
    chosen = table.assign(strand=".")[columns]
    return chosen.to_csv(sep="\t", header=False, index=False, **options).encode()


def read_bed(path: Path) -> pd.DataFrame:
    """The columns chrom, start and end of a BED or narrowPeak file, which may be compressed."""
    names = ["chrom", "start", "end"]
    try:
        table = pd.read_csv(path, sep=r"\s+", comment="#", names=names, usecols=range(3), dtype=str)
        rows = table[~table["chrom"].isin(["track", "browser"])]
        return rows.astype({"start": int, "end": int})
    except (ValueError, EOFError, OverflowError) as error:
        raise InputError(
            f"{path} is not a BED file of chromosome, start and end: {error}"
        ) from None
