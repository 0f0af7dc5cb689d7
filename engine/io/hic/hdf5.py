"""Long columns of HDF5 files. Inflating them is most of the time that a .cool file takes."""

from contextlib import suppress
from typing import Any

import numpy as np
from zlib_ng import zlib_ng

from engine import _kernels as kernels
from engine.arrays import Array

_DEFLATE, _SHUFFLE = 1, 2  # HDF5's numbers for these filters.


def read_slice(column: Any, part: slice) -> Array:
    """`column[part]`, of an array or a dataset.

    A dataset that is stored as cooler stores it is inflated by zlib-ng, which is three to five
    times as quick as the zlib inside HDF5.
    """
    if isinstance(column, np.ndarray) or not _is_stored_as_by_cooler(column):
        return column[part]
    (length,), width = column.chunks, column.dtype.itemsize
    stop = min(part.stop, len(column))
    origins = range(part.start - part.start % length, stop, length)
    with suppress(zlib_ng.error, OSError, RuntimeError):  # HDF5 knows what a missing chunk means.
        skipped, packed = zip(*(column.id.read_direct_chunk((at,)) for at in origins), strict=True)
        if not any(skipped):  # A chunk may do without a filter.
            data = b"".join([zlib_ng.decompress(each, bufsize=length * width) for each in packed])
            values = np.empty((len(origins), length), f"u{width}")
            planes = np.frombuffer(data, np.uint8).reshape(len(origins), width, length)
            kernels.io.unshuffle(planes, values)
            return values.view(column.dtype).ravel()[part.start - origins[0] : stop - origins[0]]
    return column[part]


def _is_stored_as_by_cooler(column: Any) -> bool:
    settings = column.id.get_create_plist()
    filters = [settings.get_filter(index)[0] for index in range(settings.get_nfilters())]
    plain = column.ndim == 1 and column.dtype.kind in "iuf" and column.dtype.itemsize <= 8
    return plain and filters == [_SHUFFLE, _DEFLATE]
