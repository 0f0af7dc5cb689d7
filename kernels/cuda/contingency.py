import torch
import triton
import triton.language as tl
from torch import Tensor

from . import launch

_BLOCK = 512
_LABELS_AT_ONCE = 1 << 25


@triton.jit
def _run_sums(keys: tl.tensor, out: tl.tensor, n: int, steps: int, BLOCK: tl.constexpr) -> None:
    """Sums over the lengths of the runs in sorted rows, skipping negative keys."""
    program = tl.program_id(0).to(tl.int64)
    blocks = tl.cdiv(n, BLOCK)
    row, at = keys + program // blocks * n, program % blocks * BLOCK + tl.arange(0, BLOCK)
    key = tl.load(row + at, at < n, -1)
    ends = (key >= 0) & (tl.load(row + at + 1, at + 1 < n, -1) != key)
    low, high = tl.zeros_like(at), at
    for _ in range(steps):  # The end of each run bisects for its start.
        middle = (low + high) // 2
        before = tl.load(row + middle, ends, 0) < key
        low, high = tl.where(before, middle + 1, low), tl.where(before, high, middle)
    count = tl.where(ends, at - high + 1, 0).to(tl.float64)
    tl.store(out + 3 * program, tl.sum(count * tl.log(tl.maximum(count, 1.0))))
    tl.store(out + 3 * program + 1, tl.sum(count * (count - 1) / 2))
    tl.store(out + 3 * program + 2, tl.sum(count))


def contingency_sums(rows: Tensor, classes: Tensor, bound: int) -> Tensor:
    n, results = rows.shape[1], []
    step, blocks = max(1, _LABELS_AT_ONCE // n), triton.cdiv(n, _BLOCK)
    for first, second in zip(rows.split(step), classes.expand_as(rows).split(step), strict=True):
        keys = torch.stack([first, second, first * bound + second], 1)
        keys.masked_fill_(((first < 0) | (second < 0))[:, None], -1)
        keys = (keys.int() if bound < 1 << 15 else keys).sort(2).values
        out = rows.new_empty(len(first), 3, blocks, 3, dtype=torch.float64)
        launch(_run_sums, out.numel() // 3, keys, out, n, n.bit_length(), BLOCK=_BLOCK)
        results.append(out.sum(2))
    return torch.cat(results)
