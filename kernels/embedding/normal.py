"""Standard normal draws in float32, by Box and Muller's method."""

import numpy as np

from ..elementary import cosine_and_sine, log
from ..philox import philox
from ..runtime import Array, inline


@inline
def fill_normal(key: int, counter: int, out: Array) -> None:
    """`out` has an even length. Draws 2i and 2i + 1 come from Philox's counter (i, `counter`)."""
    for pair in range(len(out) // 2):
        first, second, _, _ = philox(key, pair, counter)
        radius = np.sqrt(
            np.float32(-2) * log(np.float32(np.int32((first >> 8) + 1)) * np.float32(2.0**-24))
        )
        cosine, sine = cosine_and_sine(second >> 8)
        out[2 * pair], out[2 * pair + 1] = radius * cosine, radius * sine
