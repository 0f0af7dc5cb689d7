"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011), bit for bit Triton's `tl.philox`."""

from typing import Any

import numpy as np

from .runtime import inline

_LOW = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)


@inline
def _two_rounds(c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any) -> Any:
    c0, c1, c2, c3, k0, k1 = _round(c0, c1, c2, c3, k0, k1)
    return _round(c0, c1, c2, c3, k0, k1)


@inline
def _round(c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any) -> Any:
    # Words ride in 64-bit lanes whose upper halves are junk until they are masked.
    first, second = np.uint64(0xD2511F53) * (c0 & _LOW), np.uint64(0xCD9E8D57) * (c2 & _LOW)
    c0, c2 = second >> _HALF ^ c1 ^ k0, first >> _HALF ^ c3 ^ k1
    return c0, second, c2, first, k0 + np.uint64(0x9E3779B9), k1 + np.uint64(0xBB67AE85)


@inline
def philox(key: int, first: int, second: int) -> tuple[Any, Any, Any, Any]:
    """Four uniform 32-bit words, as int64, for the counter (first, second, 0, 0)."""
    k0, k1, zero = np.uint64(key), np.uint64(key) >> _HALF, np.uint64(0)
    # Written out, because a loop here stops the caller's loop from vectorising.
    c0, c1, c2, c3, k0, k1 = _two_rounds(np.uint64(first), np.uint64(second), zero, zero, k0, k1)
    c0, c1, c2, c3, k0, k1 = _two_rounds(c0, c1, c2, c3, k0, k1)
    c0, c1, c2, c3, k0, k1 = _two_rounds(c0, c1, c2, c3, k0, k1)
    c0, c1, c2, c3, k0, k1 = _two_rounds(c0, c1, c2, c3, k0, k1)
    c0, c1, c2, c3, k0, k1 = _two_rounds(c0, c1, c2, c3, k0, k1)
    return np.int64(c0 & _LOW), np.int64(c1 & _LOW), np.int64(c2 & _LOW), np.int64(c3 & _LOW)
