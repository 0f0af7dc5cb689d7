"""What the best inner partition adds to each candidate outer domain.

Inner domains of an outer one of log₂ volume λ gain Σ (λ inside − cost). The best such sum is
convex in λ, so one programme run at 16 values of λ, as the lanes of a vector, is exact for 16
lengths of outer domain and bounds all those between by chords.
"""

from typing import Any

import numpy as np

from .. import simd
from ..runtime import Array, jit, run_tasks, triton_body

ANCHORS = 16


@jit
def _bounds(
    start: int,
    stop: int,
    inside: Array,
    costs: Array,
    stops: Array,
    anchors: Array,
    logs: Array,
    out: Array,
) -> None:
    width = inside.shape[1]
    best, slopes = np.zeros((width + 1, ANCHORS)), np.empty(ANCHORS)
    for task in range(start, stop):
        lengths, log_volumes = anchors[task], logs[task]
        for lane in range(ANCHORS):
            slopes[lane] = log_volumes[lengths[lane] - 1]
        slope, lane = simd.load(slopes, 0, simd.LANES_16), 0
        for length in range(1, lengths[-1] + 1):
            weights, own_costs = inside[stops[task] - length], costs[stops[task] - length]
            top = slope * weights[length - 1] - own_costs[length - 1]
            for head in range(np.uint64(length - 1)):
                rest = simd.load(best, (length - 1 - np.int64(head)) * ANCHORS, simd.LANES_16)
                top = simd.maximum(top, slope * weights[head] + (rest - own_costs[head]))
            simd.store(best, length * ANCHORS, top)
            while lengths[lane] < length:
                lane += 1
            if lengths[lane] == length:
                out[task, length - 1] = best[length, lane]
            elif lane:
                above, below = best[length, lane], best[length, lane - 1]
                run = max(slopes[lane] - slopes[lane - 1], 1e-300)
                share = (slopes[lane] - log_volumes[length - 1]) / run
                out[task, length - 1] = above + share * (below - above)


def inner_bounds(inside: Any, costs: Any, stops: Any, anchors: Any, logs: Any) -> Any:
    """Upper bounds (T, width) for the outer domains that end at `stops` (T,), by length − 1.

    inside, costs: (m, width) by start and length − 1. anchors: (T, 16) sorted lengths, at which
    the bound is exact; outside their range it is infinite. logs: (T, width) each domain's λ.
    All are NumPy arrays, or all tensors, and so is the result.
    """
    out = logs + np.inf
    if body := triton_body(inside, "nesting"):
        body.inner_bounds(inside, costs, stops, anchors, logs, out)
    else:
        arrays = [np.asarray(each) for each in (inside, costs, stops, anchors, logs, out)]
        run_tasks(_bounds, len(stops), float(np.square(arrays[3][:, -1]).sum()), *arrays)
    return out
