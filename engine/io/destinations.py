"""Output files: which format a name asks for, and writing all of them or none."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path, PurePath

from engine.errors import InputError

TABLE_KINDS = ".csv, .tsv, .parquet, .json or .xlsx"
# A name without a suffix, such as a pipe's, asks for nothing and gets CSV.
_TABLE_FORMATS = {
    **dict.fromkeys(("", ".csv"), "csv"),
    **dict.fromkeys((".tsv", ".tab", ".txt"), "tsv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".json": "json",
    ".xlsx": "workbook",
}


def table_format(name: str, kinds: str = TABLE_KINDS) -> str:
    """What a table of this name holds, inside any .gz. `kinds` is offered if it is refused."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if suffix not in _TABLE_FORMATS:
        raise InputError(f"{suffix} files are not written; use {kinds}")
    return _TABLE_FORMATS[suffix]


def is_stream(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def same_file(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {folder}")
    if not all(os.access(each, os.W_OK) for each in (folder, path) if each.exists()):
        raise InputError(f"{path} cannot be written: permission denied")


def write_files(contents: Mapping[Path, bytes]) -> None:
    """A file that is replaced keeps its permissions, and a link its target."""
    from engine.atomic import replacing

    with ExitStack() as stack:
        for path, content in contents.items():
            target = path if is_stream(path) else stack.enter_context(replacing(path.resolve()))
            target.write_bytes(content)
            if path.is_file():
                target.chmod(path.stat().st_mode)
