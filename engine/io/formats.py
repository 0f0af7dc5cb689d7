"""Deciding a file's format: the user's word, else its suffix, else how it opens."""

import re
from typing import NamedTuple

from engine.errors import check_choice
from engine.io.sources import Source


class _Format(NamedTuple):
    suffixes: str
    opening: bytes = b"(?!)"
    binary: bool = False  # Or XML, which names its own encoding.


# Programs also write plain tables under .net, .mat and .xls, so those go by their content.
_FORMATS = {
    "parquet": _Format(".parquet .pq", rb"PAR1\x15", binary=True),
    "numpy": _Format(".npy .npz", rb"\x93NUMPY", binary=True),
    "matlab": _Format("", rb"MATLAB \d\.\d MAT-file", binary=True),
    "workbook": _Format(".xlsx .xlsm .xlsb .ods", rb"\xd0\xcf\x11\xe0|PK\x03\x04", binary=True),
    "json": _Format(".json"),
    "mtx": _Format(".mtx", rb"\s*%+MatrixMarket"),
    "gexf": _Format(".gexf", rb"\s*(<\?xml[^>]*>\s*)?<gexf", binary=True),
    "graphml": _Format(".graphml", rb"\s*<(\?xml|graphml)", binary=True),
    "gml": _Format(".gml", rb"\s*((Creator|Version|#)[^\r\n]*[\r\n]\s*+)*graph\s*\["),
    "pajek": _Format(".paj .clu", rb"([^*]*+\*)+?(?<!\S\*)(network|vertices|partition)\s"),
    "dimacs": _Format(".clq", rb"\s*(c(?=\s)[^\r\n]*+\s++)*p\s+(edges?|col|clq|sp|max)(\s+\d+){2}"),
    "sif": _Format(".sif"),
    "adjlist": _Format(".adjlist"),
    "matrix": _Format(""),
    "table": _Format("", b""),
}
# What a failed download or a wrong suffix leaves, which could otherwise pass for a table.
_NOT_TABLES = {
    "a web page, not a graph or a table": rb"\s*<(!doctype html|html)\b",
    "a Git LFS pointer, not a graph or a table": rb"version \S+git-lfs",
    "JSON; end its name in .json": rb'\s*(\[\s*[{\[]|\{\s*")',
}
FORMATS = tuple(_FORMATS)
TABLE_FORMATS = "table", "matrix", "parquet", "workbook", "json"


def identify(source: Source, format: str | None, encoding: str | None) -> tuple[Source, str]:
    """The file's content, decoded if it is text, and its format."""
    if format is not None:
        check_choice("format", format, FORMATS)
    if not _FORMATS[format or _format_of(source)].binary:
        source = source.decoded(encoding)
    for kind, opening in _NOT_TABLES.items():
        if format is None and source.suffix != ".json" and _opens(source, opening):
            raise source.error(f"this is {kind}")
    return source, format or _format_of(source)


def _opens(source: Source, opening: bytes) -> bool:
    return bool(re.match(opening, source.data[: 1 << 16].removeprefix(b"\xef\xbb\xbf"), re.I))


def _format_of(source: Source) -> str:
    named = (name for name, each in _FORMATS.items() if source.suffix in each.suffixes.split())
    opened = (name for name, each in _FORMATS.items() if _opens(source, each.opening))
    return next(named, None) or next(opened)
