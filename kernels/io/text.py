"""Byte loops on either side of Arrow's CSV parser. Host only."""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, inline, jit

_TAB, _LF, _CR, _SPACE, _QUOTE, _HASH, _PERCENT, _ZERO = b'\t\n\r "#%0'
_MAX_DIGITS = 18  # All such numbers fit in int64.
UNCLOSED_QUOTE = -1


class Tidied(NamedTuple):
    text: Array  # Rows of exactly `width` cells, each ended by a line feed.
    lines: Array  # The line on which each row starts, from 0.
    bad_line: int  # The first row that does not fit, or −1.
    bad_width: int  # Its number of cells, or UNCLOSED_QUOTE.
    doubtful_line: int  # The first comment that has the look of a row, or −1.


@inline
def _is_blank(byte: int, separator: int) -> bool:
    return byte == _SPACE or (byte == _TAB and separator != _TAB)


@inline
def _ends_line(byte: int) -> bool:
    return (byte == _LF) | (byte == _CR)


@jit
def _tidy(
    text: Array, separator: int, width: int, hashtags: bool, out: Array, lines: Array
) -> tuple[int, int, int, int, int]:
    size, spaced = len(text), separator == _SPACE
    at = put = line = rows = 0
    doubtful = -1
    while at < size:
        while at < size and _is_blank(text[at], separator):
            at += 1
        first = text[at] if at < size else _LF
        second = text[at + 1] if at + 1 < size else _LF
        wordlike = second >= _ZERO and second != separator
        row_start, row_line, kept, cells, filled = put, line, put, 0, 0
        if first == _PERCENT or (first == _HASH and not (hashtags and wordlike)):
            cells = 1
            while at < size and not _ends_line(text[at]):
                cells += text[at] == separator
                at += 1
            if wordlike and cells == width and doubtful < 0:
                doubtful = line
        else:
            while True:
                cell_start, empty = put, 0
                if at < size and text[at] == _QUOTE:
                    inside, empty = False, 2
                    while at < size and (inside or text[at] == _QUOTE):
                        byte = text[at]
                        inside ^= byte == _QUOTE
                        line += byte == _LF or (byte == _CR and text[min(at + 1, size - 1)] != _LF)
                        out[put] = byte
                        put, at = put + 1, at + 1
                    if inside:
                        return put, rows, row_line, UNCLOSED_QUOTE, doubtful
                while at < size:
                    byte = text[at]
                    if byte == separator or _ends_line(byte) or (spaced and byte == _TAB):
                        break
                    out[put] = byte
                    put, at = put + 1, at + 1
                while put > cell_start and _is_blank(out[put - 1], separator):
                    put -= 1
                cells += 1
                filled = cells if put - cell_start > empty else filled
                kept = put if cells <= width else kept
                if at == size or _ends_line(text[at]):
                    break
                at += 1
                while at < size and _is_blank(text[at], separator):
                    at += 1
                if spaced and at + 1 < size and text[at] == _HASH and text[at + 1] == _SPACE:
                    while at < size and not _ends_line(text[at]):
                        at += 1
                if spaced and (at == size or _ends_line(text[at])):
                    break
                out[put] = separator
                put += 1
        put = row_start
        if filled:
            if filled > width or cells < width:
                return put, rows, row_line, filled if filled > width else cells, doubtful
            out[kept], lines[rows] = _LF, row_line
            put, rows = kept + 1, rows + 1
        at += 2 if at + 1 < size and text[at] == _CR and text[at + 1] == _LF else 1
        line += 1
    return put, rows, -1, 0, doubtful


def tidy_rows(text: Array, separator: int, width: int, hashtags: bool) -> Tidied:
    """Drop comments, empty rows, padding and empty trailing cells from the bytes of a table.

    A space as the `separator` stands for any run of spaces and tabs.
    """
    # Pages that are never written cost nothing.
    out, lines = np.empty(len(text) + 1, np.uint8), np.empty(len(text) // 2 + 1, np.int64)
    size, rows, *findings = _tidy(text, separator, width, hashtags, out, lines)
    return Tidied(out[:size], lines[:rows], *findings)


@jit
def parse_counts(offsets: Array, text: Array, out: Array) -> bool:
    """Arrow strings as integers. False unless each is plain digits, so that "007" is not 7."""
    for index in range(len(out)):
        start, stop = np.uint64(offsets[index]), np.uint64(offsets[index + 1])
        length = np.int64(stop - start)
        if not 0 < length <= _MAX_DIGITS or (length > 1 and text[start] == _ZERO):
            return False
        value, stray = 0, False
        for at in range(start, stop):
            digit = np.int64(text[at]) - _ZERO
            stray |= bool(np.uint64(digit) > np.uint64(9))
            value = 10 * value + int(digit)
        if stray:
            return False
        out[index] = value
    return True
