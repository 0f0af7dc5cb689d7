import triton
import triton.language as tl
from torch import Tensor

from . import launch


@triton.jit
def _bounds(
    inside: tl.tensor,
    costs: tl.tensor,
    stops: tl.tensor,
    anchors: tl.tensor,
    logs: tl.tensor,
    scratch: tl.tensor,
    out: tl.tensor,
    width: int,
    LANES: tl.constexpr,
    HEADS: tl.constexpr,
) -> None:
    task, lane = tl.program_id(0).to(tl.int64), tl.arange(0, LANES)
    lengths = tl.load(anchors + task * LANES + lane)
    slopes = tl.load(logs + task * width + lengths - 1)
    best = scratch + task * (width + 1) * LANES
    stop, shortest = tl.load(stops + task), tl.min(lengths)
    for length in range(1, tl.max(lengths).to(tl.int32) + 1):
        row = (stop - length) * width
        tops = tl.full((HEADS, LANES), float("-inf"), tl.float64)
        for first in range(0, length, HEADS):
            head = first + tl.arange(0, HEADS)
            fits = head < length
            weight = tl.load(inside + row + head, fits, 0.0)[:, None]
            cost = tl.load(costs + row + head, fits, float("inf"))[:, None]
            rests = best + (length - 1 - head)[:, None] * LANES + lane[None, :]
            rest = tl.load(rests, fits[:, None], 0.0)
            tops = tl.maximum(tops, slopes[None, :] * weight + (rest - cost))
        top = tl.max(tops, 0)
        tl.store(best + length * LANES + lane, top)
        tl.debug_barrier()  # Other threads read this row at the next length.
        upper = tl.sum((lengths < length).to(tl.int32))
        is_upper, is_lower = lane == upper, lane == tl.maximum(upper - 1, 0)
        above, below = tl.sum(tl.where(is_upper, top, 0.0)), tl.sum(tl.where(is_lower, top, 0.0))
        high, low = tl.sum(tl.where(is_upper, slopes, 0.0)), tl.sum(tl.where(is_lower, slopes, 0.0))
        at = task * width + length - 1
        share = (high - tl.load(logs + at)) / tl.where(high > low, high - low, 1.0)
        tl.store(out + at, above + share * (below - above), length >= shortest)


def inner_bounds(
    inside: Tensor, costs: Tensor, stops: Tensor, anchors: Tensor, logs: Tensor, out: Tensor
) -> None:
    (tasks, lanes), width = anchors.shape, inside.shape[1]
    scratch = inside.new_zeros(tasks, width + 1, lanes)
    launch(
        _bounds, tasks, inside, costs, stops, anchors, logs, scratch, out, width,
        LANES=lanes, HEADS=64,
    )  # fmt: skip
