"""Between Arrow and NumPy.

Arrow's own conversions import pandas, which takes longer than reading a small file. So does
handing a Python value or a NumPy array to one of its functions.
"""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine import _kernels as kernels
from engine.arrays import Array


def _pandas_pays(n_strings: int) -> bool:
    return n_strings > 200_000 or "pandas" in sys.modules


def is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def as_text(cells: Any) -> Any:
    """Any Arrow column as strings. A whole number is written without a point or an exponent."""
    if pa.types.is_floating(cells.type):
        with contextlib.suppress(pa.ArrowInvalid):
            cells = cells.cast(pa.int64())
    return cells.cast(pa.string())


def numpy_of(cells: Any, missing: float = 0) -> Array:
    """Strings, flags, integers or float64. A number that is null becomes `missing`."""
    if is_text(cells):
        direct = _pandas_pays(len(cells))
        return (
            cells.to_numpy(zero_copy_only=False) if direct else np.array(cells.to_pylist(), object)
        )
    if pa.types.is_boolean(cells.type):
        return numpy_of(cells.cast(pa.uint8())).view(bool)
    kind = np.dtype(str(cells.type))
    if cells.null_count:
        cells = pc.coalesce(cells, arrow_of(np.array([missing], kind))[0])
    parts = [
        np.frombuffer(chunk.buffers()[1], kind, len(chunk), chunk.offset * kind.itemsize)
        for chunk in getattr(cells, "chunks", [cells])
        if len(chunk)
    ]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, kind), *parts])


def counts_of(cells: pa.ChunkedArray) -> Array | None:
    """Strings as int64; None unless all are plain digits, with no leading zero."""
    chunks = [chunk for chunk in cells.chunks if len(chunk)]
    ids, ends = np.empty(len(cells), np.int64), np.cumsum([len(chunk) for chunk in chunks])
    failures = []

    def parse(start: int, stop: int) -> None:
        for chunk, end in zip(chunks[start:stop], ends[start:stop], strict=True):
            _, offsets, text = chunk.buffers()
            views = np.frombuffer(offsets, np.int32)[chunk.offset :], np.frombuffer(text, np.uint8)
            for view in views:
                view.flags.writeable = False  # Numba would compile once for each kind.
            if not kernels.io.text.parse_counts(*views, ids[end - len(chunk) : end]):
                failures.append(chunk)

    kernels.run_tasks(parse, len(chunks), 5 * len(ids))
    return None if failures else ids


def floats_of(cells: Any) -> Array:
    """As float64, with NaN for null. Arrow would parse all the chunks on one thread."""
    chunks = getattr(cells, "chunks", None) or [cells]
    values, ends = np.empty(len(cells)), np.cumsum([0, *map(len, chunks)])

    def parse(start: int, stop: int) -> None:
        part = pa.chunked_array(chunks[start:stop]) if len(chunks) > 1 else cells
        values[ends[start] : ends[stop]] = numpy_of(part.cast(pa.float64(), safe=False), np.nan)

    kernels.run_tasks(parse, len(chunks), 8 * len(cells))
    return values


def arrow_of(numbers: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def strings(words: Sequence[str]) -> pa.Array:
    if _pandas_pays(len(words)):
        return pa.array(words, pa.string())
    encoded = [word.encode() for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(words), buffers)


def long_string(data: bytes) -> pa.Array:
    """One string of any length, with no copy."""
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), 1, buffers)


def numerals(numbers: Array) -> Array:
    return numpy_of(as_text(arrow_of(numbers)))


def matches(cells: Any, pattern: str) -> Array:
    return numpy_of(pc.match_substring_regex(cells, pattern))


def first_true(flags: Any) -> int:
    return int((flags if isinstance(flags, np.ndarray) else numpy_of(flags)).argmax())
