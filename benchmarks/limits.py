"""What one core of this machine can do: arithmetic, streaming reads and scattered reads."""

import functools
import math
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

from kernels import simd
from kernels.runtime import Array, jit
from kernels.simd import LANES_8, LANES_16, LANES_32

_AHEAD = 128


@jit
def _multiply_add(values: Array, rounds: int, lanes: simd.Lanes) -> float:
    # Independent chains keep every unit busy.
    a, b = simd.load(values, 0, lanes), simd.load(values, 32, lanes)
    c, d = simd.load(values, 64, lanes), simd.load(values, 96, lanes)
    e, f = simd.load(values, 128, lanes), simd.load(values, 160, lanes)
    x = values[0]
    for _ in range(rounds):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
    return simd.total(a + b + c + d + e + f)


@jit
def _stream(values: Array, rounds: int) -> float:
    a = b = simd.zeros(values, LANES_32)
    for _ in range(rounds):
        for at in range(0, len(values), 64):
            a, b = a + simd.load(values, at, LANES_32), b + simd.load(values, at + 32, LANES_32)
    return simd.total(a + b)


@jit
def _gather(values: Array, offsets: Array) -> float:
    total = simd.zeros(values, LANES_8)
    for at in range(len(offsets) - _AHEAD):
        simd.prefetch(values, offsets[at + _AHEAD])
        total += simd.load(values, offsets[at], LANES_8)
    return simd.total(total)


def _best(call: Callable[[], Any]) -> float:
    return min(timeit.repeat(call, number=1, repeat=6))


def _table(size: int) -> Array:
    values = np.ones(size // 4 + 16, np.float32)  # NumPy asks for huge pages.
    return values[-values.ctypes.data % 64 // 4 :][: size // 4]


def _power_of_two(size: float) -> int:
    return 1 << min(29, max(15, int(math.log2(max(1, size)))))


@functools.cache
def operations_per_second() -> float:
    """float32 multiply-adds, each counted as one operation."""
    values, rounds = _table(1024) / 2, 10**7
    return max(
        6 * len(lanes) * rounds / _best(functools.partial(_multiply_add, values, rounds, lanes))
        for lanes in (LANES_16, LANES_32)  # The wider may not fit the registers.
    )


def bytes_per_second(size: float) -> float:
    """Reading an array of about `size` bytes, from whichever cache holds it."""
    return _streaming_rate(_power_of_two(size))


def reads_per_second(size: float) -> float:
    """Prefetched reads at random places in an array of about `size` bytes."""
    return _scattered_rate(_power_of_two(size))


@functools.cache
def _streaming_rate(size: int) -> float:
    values, rounds = _table(size), max(1, (1 << 28) // size)
    return size * rounds / _best(lambda: _stream(values, rounds))


@functools.cache
def _scattered_rate(size: int) -> float:
    values = _table(size)
    offsets = 8 * np.random.default_rng(0).integers(size // 32, size=10**7, dtype=np.int32)
    return len(offsets) / _best(lambda: _gather(values, offsets))
