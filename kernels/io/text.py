"""Byte loops on either side of Arrow's CSV parser. Host only."""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, jit

_TAB, _LF, _CR, _SPACE, _QUOTE, _HASH, _PERCENT, _ZERO = b'\t\n\r "#%0'
_MAX_DIGITS = 18  # All such numbers fit in int64.


class Tidied(NamedTuple):
    text: Array
    open_quote: int  # The offset of a quotation mark that is never closed, or −1.
    doubtful: int  # The offset of the first comment that has the look of a row, or −1.


@jit
def _tidy(text: Array, separator: int, width: int, hashtags: bool, out: Array) -> tuple[int, ...]:
    size, spaced, doubtful = len(text), separator == _SPACE, -1
    # In `out`: where the row starts, where its cell starts and ends, and where it is worth ending.
    at = put = row = cell = cell_end = row_end = marks = 0
    filled = False
    while at <= size:
        byte = text[at] if at < size else _LF
        following = text[at + 1] if at + 1 < size else _LF
        blank = byte == _SPACE or (byte == _TAB and separator != _TAB)
        wordlike = following >= _ZERO and following != separator
        leads = byte == _PERCENT or (byte == _HASH and not (hashtags and wordlike))  # A comment,
        trails = spaced and byte == _HASH and following == _SPACE  # or one after the cells.
        start, at = at, at + 1
        if byte in (_LF, _CR):
            put = row_end if filled else row
            out[put] = _LF
            at += byte == _CR and following == _LF
            put = row = cell = cell_end = row_end = put + 1
            marks, filled = 0, False
        elif blank and put == cell:
            continue
        elif byte == separator or (spaced and blank):
            out[cell_end] = separator
            put = cell = cell_end = cell_end + 1
            marks += 1
            row_end = put if marks < width and not spaced else row_end
        elif put == cell and (trails if marks else leads):
            while at < size and text[at] != _LF and text[at] != _CR:
                marks, at = marks + (text[at] == separator), at + 1
            doubtful = start if doubtful < 0 and wordlike and marks == width - 1 else doubtful
        else:
            inside = quoted = byte == _QUOTE and put == cell
            out[put], put = byte, put + 1
            while quoted and at < size and (inside or text[at] == _QUOTE):
                inside ^= text[at] == _QUOTE
                out[put], put, at = text[at], put + 1, at + 1
            while not blank and at < size and text[at] > _SPACE and text[at] != separator:
                out[put], put, at = text[at], put + 1, at + 1
            if inside:
                return put, start, doubtful
            empty = blank or (quoted and put - cell == 2)
            cell_end = cell_end if blank else put
            row_end = cell_end if marks < width or not empty else row_end
            filled |= not empty
    return put, -1, doubtful


def tidy(text: Array, separator: int, width: int, hashtags: bool) -> Tidied:
    """Drop what Arrow has no option for: comments, padding, and empty cells beyond `width`.

    Lines keep their numbers. A space as the `separator` stands for any run of spaces and tabs.
    """
    out = np.empty(len(text) + 1, np.uint8)
    size, open_quote, doubtful = _tidy(text, separator, width, hashtags, out)
    return Tidied(out[:size], open_quote, doubtful)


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
