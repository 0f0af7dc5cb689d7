"""Undoing HDF5's shuffle filter, which stores a chunk's first bytes, then its second, and so on."""

from ..runtime import Array, jit


@jit
def unshuffle(planes: Array, out: Array) -> None:
    """From (chunks, bytes, length) uint8 to (chunks, length) little-endian unsigned integers."""
    for chunk in range(len(out)):
        values = out[chunk]
        values[:] = 0
        for byte in range(planes.shape[1]):
            plane, shift = planes[chunk, byte], out.dtype.type(8 * byte)
            for i in range(len(values)):
                values[i] |= out.dtype.type(plane[i]) << shift
