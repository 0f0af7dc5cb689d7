"""Deciding the separator, title and header of a text table, from its first lines."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array
from engine.errors import InputError
from engine.graph.tables import headings
from engine.graph.tables.matrices import is_counter
from engine.graph.tables.spellings import MISSING, is_number
from engine.io.sources import Source

_SAMPLE_LINES, _SAMPLE_BYTES, _TITLE_LINES = 200, 1 << 18, 10
_LINE = rb"[^\r\n]*+(?:\r\n?|\n|\Z)"
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    separator: str  # " " stands for any run of spaces and tabs.
    header: tuple[str, ...] | None  # One heading a column.
    width: int
    offset: int  # In bytes, of the first row of data.
    line: int  # Of that row, from 1.
    hashtags: bool  # Whether "#word" is a cell. Other lines that start with # or % are comments.


def recognise(
    source: Source, separator: str | None = None, header: bool | None = None, hashtags: bool = False
) -> Layout:
    """How the table in a decoded `source` is laid out. Options that are not None are believed."""
    separator = checked_separator(separator)
    hashtags = hashtags or _has_hashtags(source.data)
    head = _head(source.data)
    if hint := re.match(rb'(?i)"?sep=(.)"?[^\w\r\n]*(?=[\r\n])', head):  # Excel's.
        separator, head = separator or hint[1].decode(), head[hint.end() :]
    separator = separator or _separator(source, head, hashtags)
    sample = _sample(head, separator, hashtags)
    if not sample:
        raise source.error("there are no rows, only comments or empty lines")
    lines, rows = list(sample), list(sample.values())
    width = _usual([len(row) for row in rows])
    top = _top(rows, width)
    if header is None:
        header = _is_header(rows[top], rows[top + 1 :])
    if top:
        title = separator.join(rows[0]).strip(separator)[:60]
        skipped = (
            f"line {lines[0]} was" if top == 1 else f"lines {lines[0]} to {lines[top - 1]} were"
        )
        source.note(f"{skipped} skipped as a title: {title!r}")
    if len(rows) == top + header:
        raise source.error("there is a header, but no rows below it")
    line, body = lines[top + header], rows[top + header :]
    offset = _after_lines(source.data, line - 1)
    names = rows[top] if header else _commented(source, offset, separator, body)
    if names is not None:
        if len(names) == width - 1 and all(row[-1] for row in body):
            names = ["", *names]  # R leaves the column of row names without a heading.
        width = max(width, _filled(names))
        names = [*names, *[""] * width][:width]
    width = max(_filled(row[:width]) for row in [names or [], *rows[top:]])
    found = None if names is None else tuple(names[:width])
    return Layout(separator, found, width, offset, line, hashtags)


def checked_separator(separator: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and not re.fullmatch(r"[\t !$&'*+,./:;=@^|~-]", str(separator)):
        raise InputError(f"the separator must be one mark, tab or space, not {separator!r}")
    return separator


def numbered_rows(tidied: Array, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on, from 1. Unlike Arrow, this takes ragged rows."""
    reader = csv.reader(io.StringIO(tidied.tobytes().decode(), newline=""), delimiter=separator)
    line = 1
    with contextlib.suppress(csv.Error):  # A cell above its limit, as under a wrong separator.
        for row in reader:
            if row:
                yield line, row
            line = reader.line_num + 1


def _after_lines(data: bytes, count: int, start: int = 0) -> int:
    found = re.compile(rb"(?:%s){0,%d}+" % (_LINE, count)).match(data, start)
    return found.end() if found else start


def _head(data: bytes) -> bytes:
    """The opening comments, and enough lines below them to judge by."""
    comments = re.match(rb"(?:[ \t]*(?:[#%]|(?=[\r\n]))" + _LINE + rb")*+", data)
    start = comments.end() if comments else 0
    stop = _after_lines(data, _TITLE_LINES + 2, start)
    if (stop - start) * _SAMPLE_LINES > _SAMPLE_BYTES * _TITLE_LINES:
        return data[:stop]
    return data[: _after_lines(data, _SAMPLE_LINES, start)]


def _sample(text: bytes, separator: str, hashtags: bool) -> dict[int, list[str]]:
    tidied = kernels.io.text.tidy(np.frombuffer(text, np.uint8), ord(separator), 2**31, hashtags)
    return dict(itertools.islice(numbered_rows(tidied.text, separator), _SAMPLE_LINES))


def _has_hashtags(data: bytes) -> bool:
    """Whether "#word" occurs where no comment could, or starts every line."""
    if (last := data.rfind(b"#", 0, 1 << 20)) < 0:
        return False
    later_cell = rb"(?:^|(?<=[\r\n]))(?!%|#\W)[^\r\n]*?[,;|\t ]#(?![0-9a-fA-F]{6}\b|N/A)[^\s#!-/]"
    if re.search(later_cell, data[: last + 8]):
        return True
    lines = [line for line in data[: 1 << 16].splitlines()[1:] if line.strip()]
    return bool(lines) and all(re.match(rb"#[^\s#!-/]", line) for line in lines[:100])


def _commented(source: Source, offset: int, separator: str, body: Rows) -> list[str] | None:
    """The headings in the comment above the first row, as NumPy and SNAP write them."""
    above = source.data[:offset].rstrip().splitlines()[-1:]
    if not above or not above[0].lstrip().startswith((b"#", b"%")):
        return None
    words = _sample(above[0].lstrip(b"#% \t"), separator, True).get(1, [])
    if len(words) != len(body[0]):
        return None
    if re.match(rb"[#%][^\W\d]", above[0]) and _recurs(words, body):
        source.note(f"{above[0].decode()!r} was skipped as a comment; quote a name that starts so")
    return words if _mostly_known(words) else None


def _filled(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _usual(widths: list[int]) -> int:
    """The commonest width; of two as common, that of the earlier row with several cells."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width > 1))


def _separator(source: Source, head: bytes, hashtags: bool) -> str:
    unquoted = re.sub(rb'"[^"\r\n]*"', b"", head)
    rows = {
        mark: list(_sample(head, mark, hashtags).values())
        for mark in "\t;,| "
        if mark.encode() in unquoted
    }
    fits, widths = {}, {}
    for mark, each in rows.items():
        counts = [len(row) for row in each] or [0]
        widths[mark] = _usual(counts)
        if 2 * sum(count > 1 for count in counts) >= len(counts) and widths[mark] > 1:
            fits[mark] = counts.count(widths[mark]) / len(counts)
    if not fits:
        return ","
    # Spaces and bars occur inside names far more often than the other three do.
    if strong := [mark for mark in "\t;," if mark in fits]:
        best = max(strong, key=fits.__getitem__)
    else:
        best = max(fits, key=lambda mark: (fits[mark], -widths[mark]))
    if " " in fits and widths[" "] > widths[best] and all(map(is_number, rows[" "][-1])):
        return " "  # Numbers parted by both spaces and tabs, or with decimal commas.
    if best == ";" and fits.get(",") == fits[";"]:
        wordy = [cell for cell in rows[";"][-1] if not re.fullmatch(r"[\d.,\s+eE-]+", cell)]
        if any(re.search(r",\S", cell) for cell in wordy):
            raise source.error("both ; and , could part the columns; set the separator option")
    return best


def _mostly_known(row: list[str]) -> bool:
    known = sum(map(headings.is_known, row))
    return known >= min(2, len(row)) and not any(map(is_number, row))


def _top(rows: Rows, width: int) -> int:
    """The first row of the table, header included."""
    for index, row in enumerate(rows[:_TITLE_LINES]):
        below = rows[index + 1 :]
        if _heads_a_matrix(row, below):
            return index
        if _recurs(row, below) or all(is_number(cell) for cell in row if cell):
            break
        if len(row) >= width - 1 and _mostly_known(row) and _is_header(row, below):
            return index
    for index, row in enumerate(rows[:_TITLE_LINES]):
        below = rows[index + 1 :]
        shaped = len(row) == width and sum(map(bool, row)) >= min(2, _filled(rows[-1]))
        # A broken first row is an error to report, not a title to skip.
        broken = all(is_number(cell) for cell in row if cell) or (
            len(row) < width and _recurs(row, below)
        )
        if shaped or broken or _filled(row) == width:
            return index
    return 0


def _recurs(row: list[str], below: Rows) -> bool:
    return not set(filter(None, row[:2])).isdisjoint(
        itertools.chain.from_iterable(each[:2] for each in below)
    )


def _is_header(row: list[str], below: Rows) -> bool:
    if _heads_a_matrix(row, below):
        return True
    over_numbers = [
        cell
        for column, cell in enumerate(row)
        if cell.casefold() not in MISSING
        and not is_number(cell)
        and (cells := [each[column] for each in below if len(each) > column and each[column]])
        and sum(map(is_number, cells)) >= 0.9 * len(cells)
    ]
    if any(map(is_number, row)):  # pandas leaves no heading over the index, and counts columns.
        numbers = [*filter(is_number, row)]
        return not row[0] and is_counter(numbers) and all(each[0] for each in below or [[""]])
    if len(over_numbers) > 2 or (not row[0] and (over_numbers or not below)):  # Of a matrix.
        return True
    if any(headings.key(cell) in (*headings.WEIGHTS, *headings.TIMES) for cell in over_numbers):
        return True
    if headings.find(row, headings.SOURCES) and headings.find(row, headings.TARGETS):
        others = [each for each in below if each != row]
        return not all(_recurs([cell], others) for cell in row[:2])
    if _recurs(row, below):
        return False
    if over_numbers:
        return True
    # Nodes may well be called n1 and n2, or x and y; then others are called the like.
    shapes = {_shape(cell) for each in below for cell in each[:2]}
    known = _mostly_known(row) or any(map(headings.names_a_thing, row[:2]))
    return bool(below) and known and _shape(row[0]) not in shapes


def _shape(cell: str) -> str:
    return re.sub(r"\d+$|[a-zA-Z]$", "*", cell)


def _heads_a_matrix(row: list[str], below: Rows) -> bool:
    """Whether the same names run along the top and down the side of a block of numbers."""
    if not below or len(row) < 3 or not all(map(_is_entry, below[0][1:])):
        return False
    corner = _filled(row) == _filled(below[0]) or len(row) >= len(below[0])  # R writes none.
    top, side = row[corner : _filled(row)], [each[0] for each in below]
    if not min(len(top), _TITLE_LINES) <= len(side) <= len(top) or len(set(top)) < len(top):
        return False
    if not set(side) <= set(top) or (corner and is_number(row[0])):
        return False
    if not corner or row[0].casefold() not in MISSING or not all(map(is_number, top)):
        return True
    # A symmetric matrix with a blank diagonal starts alike. Its entries do not count upwards.
    numbers = [float(cell.replace(",", ".")) for cell in top]
    blank_diagonal = below[0][1:2] == [row[0]]
    return numbers == sorted(numbers) or not blank_diagonal


def _is_entry(cell: str) -> bool:
    return is_number(cell) or cell.casefold() in MISSING or cell.casefold() == "inf"
