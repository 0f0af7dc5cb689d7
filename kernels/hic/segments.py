"""A curve as straight pieces, as TopDom fits it."""

import numpy as np

from ..runtime import Array, jit


@jit
def turning_points(y: Array) -> Array:
    """Marks the ends of pieces, each grown while its length less its points' distances rises."""
    marks = np.zeros(len(y), np.bool_)
    start = 0
    while start < len(y) - 1:
        marks[start] = True
        end, fitness = start, -np.inf
        for reach in range(start + 1, len(y)):
            run, rise, error = reach - start, y[reach] - y[start], 0.0
            for at in range(start + 1, reach):
                error += abs(rise * (at - start) - run * (y[at] - y[start]))
            length = np.sqrt(run * run + rise * rise)
            if length - error / length < fitness:
                break
            end, fitness = reach, length - error / length
        start = end
    marks[start] = True
    return marks
