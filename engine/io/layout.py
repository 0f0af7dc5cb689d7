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

_SAMPLE_LINES, _SAMPLE_BYTES, _TITLE_LINES = 200, 1 << 14, 10
_LINES = rb"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){0,%d}+"
_COMMENTS = rb"(?:\s*+[#%][^\r\n]*+)*+\s*"
Rows = list[list[str]]
NumberedRow = tuple[int, list[str]]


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
    hashtags = hashtags or _has_hashtags(source.data)
    stop = _after(source.data, _COMMENTS) + _SAMPLE_BYTES
    head = source.data[: _after(source.data, _LINES % (_TITLE_LINES + 2), stop)]
    separator = checked_separator(separator) or _separator(source, head, hashtags)
    sample = _sample(head, separator, hashtags)
    if not sample:
        raise source.error("there are no rows, only comments or empty lines")
    lines, rows = list(sample), list(sample.values())
    width = _usual(rows)
    top = _top(rows, width)
    header = _is_header(rows[top], rows[top + 1 :]) if header is None else header
    for line, row in zip(lines[:top], rows, strict=False):
        source.note(f"line {line} was skipped as a title: {' '.join(row).strip()[:60]!r}")
    if len(rows) == top + header:
        raise source.error("there is a header, but no rows below it")
    line, body = lines[top + header], rows[top + header :]
    offset = _after(source.data, _LINES % (line - 1))
    names = rows[top] if header else _commented(source, offset, separator, body)
    if names and len(names) == width - 1 and all(row[-1] for row in body):
        names = ["", *names]  # R leaves the column of row names without a heading.
    width = max(_filled(names or []), *(_filled(row[:width]) for row in body))
    found = None if names is None else (*names, *[""] * width)[:width]
    return Layout(separator, found, width, offset, line, hashtags)


def checked_separator(separator: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and not re.fullmatch(r"[\t !$&'*+,./:;=@^|~-]", str(separator)):
        raise InputError(f"the separator must be one mark, tab or space, not {separator!r}")
    return separator


def numbered_rows(tidied: Array, separator: str, first: int = 1) -> Iterator[NumberedRow]:
    """Each row with the line that it starts on. Unlike Arrow, this takes ragged rows."""
    reader = csv.reader(io.StringIO(tidied.tobytes().decode(), newline=""), delimiter=separator)
    line = first
    with contextlib.suppress(csv.Error):  # A cell above its limit, as under a wrong separator.
        for row in reader:
            if row:
                yield line, row
            line = reader.line_num + first


def _after(data: bytes, lines: bytes, start: int = 0) -> int:
    """The offset at which a run of such lines ends."""
    return next(re.compile(lines).finditer(data, min(start, len(data)))).end()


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
    above = b"".join(source.data[:offset].rstrip().splitlines()[-1:]).lstrip()
    words = _sample(above.lstrip(b"#% \t"), separator, True).get(1, [])
    if not above.startswith((b"#", b"%")) or len(words) != len(body[0]):
        return None
    if re.match(rb".[^\W\d]", above) and _recurs(words, body):
        source.note(f"{above.decode()!r} was skipped as a comment; quote a name that starts so")
    return words if _mostly_known(words) else None


def _filled(row: list[str]) -> int:
    return next((count for count in range(len(row), 0, -1) if row[count - 1]), 0)


def _usual(rows: Rows) -> int:
    """The commonest width; of two as common, that of the earlier row with several cells."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width > 1))


def _separator(source: Source, head: bytes, hashtags: bool) -> str:
    unquoted = re.sub(rb'"[^"\r\n]*"', b"", head).decode()
    rows = {m: [*_sample(head, m, hashtags).values()] for m in "\t;,| " if m in unquoted}
    fits, widths = {}, {}
    for mark, each in rows.items():
        if 2 * sum(len(row) > 1 for row in each) >= len(each) > 0:
            widths[mark] = _usual(each)
            fits[mark] = sum(len(row) == widths[mark] for row in each) / len(each)
    # Spaces and bars occur inside names far more often than the other three do.
    strong = max((mark for mark in fits if mark in "\t;,"), key=fits.__getitem__, default=None)
    best = strong or max(fits, key=lambda mark: (fits[mark], -widths[mark]), default=",")
    if " " in fits and widths[" "] > widths[best] and all(map(is_number, rows[" "][-1])):
        return " "  # Numbers parted by both spaces and tabs, or with decimal commas.
    tied = best == ";" and fits.get(",") == fits[";"]
    if tied and any(re.search(r",\S", x) and re.search(r"[^\d.,\s+eE-]", x) for x in rows[";"][-1]):
        raise source.error("both ; and , could part the columns; set the separator option")
    return best


def _mostly_known(row: list[str]) -> bool:
    known = sum(map(headings.is_known, row))
    return known >= min(2, len(row)) and not any(map(is_number, row))


def _top(rows: Rows, width: int) -> int:
    """The first row of the table, header included."""
    shaped: list[int] = []
    for index, row in enumerate(rows[:_TITLE_LINES]):
        below = rows[index + 1 :]
        if _recurs(row, below) or all(is_number(cell) for cell in row if cell):
            return [*shaped, index][0]  # If it is broken, that is an error, not a title to skip.
        if len(row) >= width - 1 and _mostly_known(row) and _is_header(row, below):
            return index
        if width in (len(row), _filled(row)) and sum(map(bool, row)) >= min(2, _filled(rows[-1])):
            shaped.append(index)
    return [*shaped, 0][0]


def _recurs(row: list[str], below: Rows) -> bool:
    return not set(filter(None, row[:2])).isdisjoint(cell for each in below for cell in each[:2])


def _over_numbers(column: int, below: Rows) -> bool:
    cells = [x for each in below for x in each[column : column + 1] if x.casefold() not in MISSING]
    return sum(map(is_number, cells)) >= 0.9 * len(cells) > 0


def _heads_dates(row: list[str], column: int, below: Rows) -> bool:
    cells = [cell for each in below for cell in each[column : column + 1]]
    dated = cells and all(re.match(r"\d+([-/.])\d+\1\d", cell) for cell in cells)
    return bool(dated) and row[column][:1].isalpha()


def _is_header(row: list[str], below: Rows) -> bool:
    if numbers := [*filter(is_number, row)]:
        # pandas leaves no heading over the index, and counts the columns.
        counted = not row[0] and is_counter(numbers) and all(each[0] for each in below)
        return counted or _numbers_head_a_matrix(row, below)
    words = [at for at, cell in enumerate(row) if cell.casefold() not in (*MISSING, "inf")]
    over_numbers = [row[at] for at in words if _over_numbers(at, below)]
    if len(over_numbers) > 1 or (not row[0] and (over_numbers or not below)):  # Of a matrix.
        return True
    if headings.find(over_numbers, (*headings.WEIGHTS, *headings.TIMES)):
        return True
    if any(_heads_dates(row, at, below) for at in words):
        return True
    if headings.find(row, headings.SOURCES) and headings.find(row, headings.TARGETS):
        return not all(_recurs([cell], [each for each in below if each != row]) for cell in row[:2])
    # Nodes may well be called n1 and n2, or x and y; then others are called the like.
    shapes = {_shape(cell) for each in below for cell in each[:2]}
    known = _mostly_known(row) or any(map(headings.names_a_thing, row[:2]))
    likely = over_numbers or (below and known and _shape(row[0]) not in shapes)
    return bool(likely) and not _recurs(row, below)


def _shape(cell: str) -> str:
    return re.sub(r"\d+$|[a-zA-Z]$", "*", cell)


def _numbers_head_a_matrix(row: list[str], below: Rows) -> bool:
    """Whether they run down the side too. R writes no corner above them."""
    side = {each[0] for each in below}
    if len(row) < 3 or len(side) < max(len(below), min(len(row) - 1, _TITLE_LINES)):
        return False
    if len(row) == len(below[0]) - 1:
        return side <= set(row)
    # A symmetric matrix with a blank diagonal starts alike. Its entries do not count upwards.
    rising = all(
        a.isdecimal() and (len(a), a) < (len(b), b) for a, b in itertools.pairwise(row[1:])
    )
    return side <= set(row[1:]) and not is_number(row[0]) and (below[0][1:2] != row[:1] or rising)
