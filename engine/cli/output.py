"""From a command's result to the screen, a table and a page."""

from __future__ import annotations

import json
import math
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli.progress import printable, stage
from engine.errors import InputError
from engine.io.destinations import (
    TABLE_KINDS,
    check_writable,
    is_stream,
    same_file,
    table_format,
    write_files,
)

if TYPE_CHECKING:
    from engine.io.table_writers import Columns
    from engine.report.page import Section

_DESTINATIONS = "output", "report"
_SCREEN = Path("-")
_PAGES = "", ".html", ".htm"


@dataclass(frozen=True)
class Result:
    """What a command found. The callables run only if their output was asked for."""

    title: str  # Of the page.
    lines: Sequence[str]  # The short answer, which also opens the page.
    facts: Mapping[str, Any]  # What --json prints; NumPy values are fine.
    table: Callable[[], Columns] | None = None
    sections: Callable[[], Iterable[Section]] = tuple  # Called inside `plotting.styled()`.
    # Writers of further kinds of -o file, by suffix, such as ".bed".
    formats: Mapping[str, Callable[[], bytes]] | None = None
    listing: Sequence[str] = ()  # Aligned rows for the screen, which the page shows as a table.
    failed: bool = False  # The result is delivered, and the exit status is 1.


def check_destinations(arguments: Namespace) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    paths = {key: value for key, value in vars(arguments).items() if isinstance(value, Path)}
    if paths.get("report") == _SCREEN or (paths.get("output") == _SCREEN and arguments.json):
        raise InputError("only one result can be printed: give -o or --report a file name")
    for key in _DESTINATIONS:
        if (path := paths.get(key, _SCREEN)) == _SCREEN or is_stream(path):
            continue
        if path.is_dir():
            raise InputError(f"{path} is a folder; give --{key} a file name")
        check_writable(path)
        if any(other != key and same_file(path, paths[other]) for other in paths):
            raise InputError(f"--{key} would overwrite {path}, which this command also uses")
        if key == "report" and path.suffix.lower() not in _PAGES:
            raise InputError(f"--report writes a page; end {path} in .html")
        # A command with formats of its own names them only in its result.
        if key == "output" and arguments.output_kinds == TABLE_KINDS:
            table_format(path.name)


def deliver(result: Result, arguments: Namespace, command: str, notes: Sequence[str]) -> str:
    """Write the files that were asked for, all or none, and return the text to print."""
    output, report = (getattr(arguments, key, None) for key in _DESTINATIONS)
    files = {}
    if output:
        stage("writing the table")
        files[output] = _table(result, output, arguments.output_kinds)
    if report:
        stage("drawing the report")
        files[report] = _page(result, command, notes).encode(errors="replace")
    printed = files.pop(_SCREEN, None)
    write_files(files)
    if printed is not None:
        return printed.decode()
    if arguments.json:
        return json.dumps(_plain({**result.facts, "notes": notes}), indent=2) + "\n"
    lines = [*result.lines, *result.listing, *(f"Wrote {path}" for path in files)]
    return printable("\n".join(lines)) + "\n"


def _table(result: Result, path: Path, kinds: str) -> bytes:
    from engine.io.table_writers import encode_table

    if writer := (result.formats or {}).get(path.suffix.lower()):
        return writer()
    name = "" if is_stream(path) else path.name
    table_format(name, kinds)
    assert result.table is not None
    return encode_table(result.table(), name)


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
