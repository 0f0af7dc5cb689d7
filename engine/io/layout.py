"""Recognising the separator, title and header of a text table."""

import csv
import itertools
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from engine.io import headings
from engine.io.sources import Source

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a"})
PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# A spreadsheet runs a cell that starts like this, unless it is only a signed number.
FORMULA_START = r"(\s*[=+\-@]|[\t\r])"
_SAMPLE_LINES, _SAMPLE_BYTES, _TITLE_LINES = 200, 1 << 20, 10
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Layout:
    separator: str  # " " stands for any run of spaces and tabs.
    header: tuple[str, ...] | None  # One heading a column.
    width: int
    offset: int  # In bytes, of the first row of data.
    line: int  # Of that row, from 1.
    preamble: str  # The title and comments above it.


class _Line(NamedTuple):
    number: int
    offset: int
    text: str


def recognise(
    source: Source, separator: str | None = None, header: bool | None = None, hashtags: bool = False
) -> Layout:
    """How the table in a decoded `source` is laid out, judged from its first lines.

    Lines that start with # or % are comments; with `hashtags`, "#word" is a cell.
    """
    lines, comments = _sample(source.data, hashtags)
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\W*', lines[0].text, re.IGNORECASE)):
        separator, lines = separator or hint[1], lines[1:]
    if not lines:
        raise source.error("there are no rows, only comments or empty lines")
    separator = separator or _separator(source, lines)
    rows = [_split(line.text, separator) for line in lines]
    width = _usual([len(row) for row in rows])
    top = _top(rows, width)
    if header is None:
        header = _is_header(rows[top], rows[top + 1 :])
    if top and not header:
        source.note(f"line {lines[0].number} was skipped as a title: {lines[0].text[:60]!r}")
    names = rows[top] if header else None
    if len(rows) == top + header:
        raise source.error("there is a header, but no rows below it")
    first = lines[top + header]
    above = [line.text for line in comments if line.number < first.number]
    if names is None and above:  # As NumPy and SNAP write it.
        words = _split(above[-1].lstrip("#% \t"), separator)
        names = words if len(words) == width and _mostly_known(words) else None
    if names is not None:
        if len(names) == width - 1 and all(row[-1] for row in rows[top + header :]):
            names = ["", *names]  # R leaves the column of row names without a heading.
        width = max(width, _filled(names))
        names = [*names, *[""] * width][:width]
    width = max(_filled(row[:width]) for row in [names or [], *rows[top:]])
    preamble = "\n".join([*above, *(line.text for line in lines[:top])])
    found = None if names is None else tuple(names[:width])
    return Layout(separator, found, width, first.offset, first.number, preamble)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _sample(data: bytes, hashtags: bool) -> tuple[list[_Line], list[_Line]]:
    lines: list[_Line] = []
    comments = []
    comment = re.compile(r"\s*(%|#(\W|$))" if hashtags else r"\s*[#%]")
    for number, found in enumerate(re.finditer(rb"([^\r\n]*)(?:\r\n?|\n|$)", data), 1):
        line = _Line(number, found.start(), found[1].decode())
        if comment.match(line.text):
            comments.append(line)
        elif line.text.strip(' \t,;|"'):
            lines.append(line)
            too_long = found.end() - lines[0].offset > _SAMPLE_BYTES and len(lines) > _TITLE_LINES
            if len(lines) == _SAMPLE_LINES or too_long:
                break
    return lines, comments


def _split(text: str, separator: str) -> list[str]:
    if separator == " ":
        text = re.sub(r"\s#\s.*", "", text).replace("\t", " ").strip(" ")
    if '"' not in text or len(text) > csv.field_size_limit():
        cells = text.split(separator)
        return [cell.strip(" \t") for cell in cells if cell or separator != " "]
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return [cell.strip(" \t") for cell in cells]


def _filled(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _usual(widths: list[int]) -> int:
    """The commonest width; of two as common, that of the earlier row with several cells."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width > 1))


def _separator(source: Source, lines: list[_Line]) -> str:
    fits, widths = {}, {}
    for mark in "\t;,| ":
        counts = [len(_split(line.text, mark)) for line in lines]
        widths[mark] = _usual(counts)
        if 2 * sum(count > 1 for count in counts) >= len(lines) and widths[mark] > 1:
            fits[mark] = counts.count(widths[mark])
    # Spaces and bars occur inside names far more often than the other three do.
    if strong := [mark for mark in "\t;," if mark in fits]:
        best = max(strong, key=fits.__getitem__)
    else:
        best = max(fits, key=lambda mark: (fits[mark], -widths[mark]), default=",")
    spaced = _split(lines[-1].text, " ")
    if len(spaced) > widths[best] and " " in fits and all(map(is_number, spaced)):
        return " "  # Numbers parted by both spaces and tabs, or with decimal commas.
    if best == ";" and fits.get(",") == fits[";"]:
        cells = _split(lines[-1].text, ";")
        if any(
            re.search(r",\S", cell) and not re.fullmatch(r"[\d.,\s+-]+", cell) for cell in cells
        ):
            problem = "both ; and , could part the columns; set the separator option"
            raise source.error(problem, lines[-1].number)
    return best


def _mostly_known(row: list[str]) -> bool:
    known = sum(map(headings.is_known, row))
    return known >= min(2, len(row)) and not any(map(is_number, row))


def _top(rows: list[list[str]], width: int) -> int:
    """The first row of the table, header included."""
    for index, row in enumerate(rows[:_TITLE_LINES]):
        below = rows[index + 1 :]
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


def _recurs(row: list[str], below: list[list[str]]) -> bool:
    return not set(filter(None, row[:2])).isdisjoint(
        itertools.chain.from_iterable(each[:2] for each in below)
    )


def _is_header(row: list[str], below: list[list[str]]) -> bool:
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
    if any(map(is_number, row)):
        return _is_pandas_header(row) and bool(below) and all(each[0] for each in below)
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


def _is_pandas_header(row: list[str]) -> bool:
    """No heading over the index, and columns numbered in order; not a row that lacks a cell."""
    numbers = [*filter(is_number, row)]
    counted = any(numbers == [str(n + start) for n in range(len(numbers))] for start in (0, 1))
    return not row[0] and (counted or len(row) > 4)


def _shape(cell: str) -> str:
    return re.sub(r"\d+$|[a-zA-Z]$", "*", cell)


def _heads_a_matrix(row: list[str], below: list[list[str]]) -> bool:
    """Whether the same names run along the top and down the side of a block of numbers."""
    return (
        len(row) > 2
        and not is_number(row[0])
        and min(len(row) - 1, _TITLE_LINES) <= len(below) < len(row)
        and row[1 : len(below) + 1] == [each[0] for each in below]
        and all(is_number(cell) or not cell for cell in below[0][1:])
    )
