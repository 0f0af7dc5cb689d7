"""Elementary functions in float32, as series that vectorise, which the C library's do not."""

import math
from typing import Any

import numpy as np

from . import simd
from .runtime import inline

LOG2_E = math.log2(math.e)
_F = np.float32
_ROOT_HALF_BITS = int(_F(math.sqrt(0.5)).view(np.int32))
# 2^-80 is far below float32's resolution of any sum here, yet its products stay normal.
_LARGEST_EXPONENT = 80.0
# Least relative error for 2^f on [-1/2, 1/2] with a leading 1, highest power first.
_EXP2 = (0.00132647274, 0.00967151297, 0.0555073375, 0.240222421, 0.693146978)


@inline
def exp2(x: Any) -> Any:
    """Of each lane of a `simd` vector."""
    x = simd.maximum(simd.minimum(x, _LARGEST_EXPONENT), -_LARGEST_EXPONENT)
    rounded = x + simd.ROUNDER
    f = x - (rounded - simd.ROUNDER)
    power = ((((f * _EXP2[0] + _EXP2[1]) * f + _EXP2[2]) * f + _EXP2[3]) * f + _EXP2[4]) * f + 1.0
    return simd.times_power_of_two(power, rounded)


@inline
def log(x: np.float32) -> np.float32:
    """Of a positive, normal x = m 2ᵉ, with m within √2 of 1: ln m = 2 atanh((m − 1) / (m + 1))."""
    bits = _F(x).view(np.int32)
    exponent = np.int32(bits - _ROOT_HALF_BITS) >> 23
    m = np.int32(bits - (exponent << 23)).view(_F)
    s = (m - _F(1)) / (m + _F(1))
    q = s * s
    series = (((q * _F(2 / 9) + _F(2 / 7)) * q + _F(2 / 5)) * q + _F(2 / 3)) * q + _F(2)
    return s * series + _F(np.int32(exponent)) * _F(math.log(2))


@inline
def cosine_and_sine(turn: int) -> tuple[np.float32, np.float32]:
    """Of the angle 2π turn / 2²⁴, from the nearest quarter turn."""
    quarter = (turn + (1 << 21)) >> 22
    x = _F(np.int32(turn - (quarter << 22))) * _F(2 * math.pi * 2.0**-24)
    q = x * x
    sine = (((q * _F(1 / 362880) - _F(1 / 5040)) * q + _F(1 / 120)) * q - _F(1 / 6)) * q * x + x
    cosine = (((q * _F(1 / 40320) - _F(1 / 720)) * q + _F(1 / 24)) * q - _F(1 / 2)) * q + _F(1)
    if quarter & 1:
        cosine, sine = -sine, cosine
    return (-cosine, -sine) if quarter & 2 else (cosine, sine)
