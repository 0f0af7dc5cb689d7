"""From a command's result to the screen, a table and a page."""

from __future__ import annotations

import json
import math
import os
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli.progress import printable, stage
from engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from engine.report.page import Section

_DESTINATIONS = "output", "report"
_SCREEN = Path("-")
# Any other suffix gets CSV, which under one of these names would fool the next program.
_NOT_WRITTEN = (
    *(".xlsx", ".xls", ".ods", ".npy", ".npz", ".pkl", ".feather", ".h5", ".html", ".pdf"),
    *(".gml", ".graphml", ".gexf", ".zip", ".bz2", ".xz", ".zst", ".lz4"),
)


@dataclass(frozen=True)
class Result:
    """What a command found. The callables run only if their output was asked for."""

    title: str  # Of the page.
    lines: Sequence[str]  # The short answer, which also opens the page.
    facts: Mapping[str, Any]  # What --json prints; NumPy values are fine.
    table: Callable[[], pd.DataFrame] | None = None
    sections: Callable[[], Iterable[Section]] = tuple  # Called inside `plotting.styled()`.
    # Writers of further kinds of -o file, by suffix, such as ".bed".
    formats: Mapping[str, Callable[[], bytes]] | None = None
    failed: bool = False  # The result is delivered, and the exit status is 1.


def check_destinations(arguments: Namespace) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    paths = {key: value for key, value in vars(arguments).items() if isinstance(value, Path)}
    if paths.get("report") == _SCREEN or (paths.get("output") == _SCREEN and arguments.json):
        raise InputError("only one result can be printed: give -o or --report a file name")
    for key in _DESTINATIONS:
        if (path := paths.get(key, _SCREEN)) == _SCREEN or _is_stream(path):
            continue
        folder = path.resolve().parent
        if path.is_dir():
            raise InputError(f"{path} is a folder; give --{key} a file name")
        if not folder.is_dir():
            raise InputError(f"{path} cannot be written: there is no folder {folder}")
        if not all(os.access(each, os.W_OK) for each in (folder, path) if each.exists()):
            raise InputError(f"{path} cannot be written: permission denied")
        if any(other != key and _same_file(path, paths[other]) for other in paths):
            raise InputError(f"--{key} would overwrite {path}, which this command also uses")
        if key == "output" and path.suffix.lower() in _NOT_WRITTEN:
            raise InputError(f"{path.suffix} files are not written; use .csv, .tsv or .parquet")


def _same_file(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def _is_stream(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def deliver(result: Result, arguments: Namespace, command: str, notes: Sequence[str]) -> str:
    """Write the files that were asked for, all or none, and return the text to print."""
    from engine.atomic import replacing

    output, report = (getattr(arguments, key, None) for key in _DESTINATIONS)
    files = {}
    if output:
        stage("writing the table")
        files[output] = _table(result, output)
    if report:
        stage("drawing the report")
        files[report] = _page(result, command, notes).encode(errors="replace")
    printed = files.pop(_SCREEN, None)
    with ExitStack() as stack:
        for path, content in files.items():
            target = path if _is_stream(path) else stack.enter_context(replacing(path.resolve()))
            target.write_bytes(content)
            if path.is_file():
                target.chmod(path.stat().st_mode)
    if printed is not None:
        return printed.decode()
    if arguments.json:
        return json.dumps(_plain({**result.facts, "notes": notes}), indent=2) + "\n"
    lines = [*result.lines, *(f"Wrote {path}" for path in files)]
    return printable("\n".join(lines)) + "\n"


def _table(result: Result, path: Path) -> bytes:
    from engine.report.tables import encode_table

    if writer := (result.formats or {}).get(path.suffix.lower()):
        return writer()
    assert result.table is not None
    return encode_table(result.table(), path.name)


def _page(result: Result, command: str, notes: Sequence[str]) -> str:
    from importlib.metadata import version

    from engine.report.page import render_page
    from engine.report.plotting import styled

    facts = {"command": command, "graphsweep": version("graphsweep")}
    facts |= {f"note {number}": note for number, note in enumerate(notes, 1)}
    introduction = "\n".join(result.lines)
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page's tables show such names.
        return render_page(result.title, introduction, list(result.sections()), facts)


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, no NaN and no infinity."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
