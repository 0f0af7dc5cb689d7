import torch
import triton
import triton.language as tl
from torch import Tensor

from ..inference.residuals import UNIT
from . import launch

_COLUMNS = 128


@triton.jit
def _residuals(
    words: tl.tensor,
    columns: tl.tensor,
    signs: tl.tensor,
    floor: tl.tensor,
    earlier: tl.tensor,
    out: tl.tensor,
    n: int,
    rank: int,
    least_variance: float,
    gain: float,
    loss: float,
    EARLIER: tl.constexpr,
    UNIT: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    program, panels = tl.program_id(0), tl.cdiv(n, COLUMNS)
    w, t = (program // panels).to(tl.int64), tl.arange(0, 32)
    i, j = 32 * w + t, program % panels * COLUMNS + tl.arange(0, COLUMNS)
    chance = tl.zeros((32, COLUMNS), tl.float32)
    for c in range(rank):
        own = tl.load(columns + c * n + i, i < n, 0.0) * tl.load(signs + c)
        chance += own[:, None] * tl.load(columns + c * n + j, j < n, 0.0)[None, :]
    least = tl.load(floor + i, i < n, 0.0)[:, None] * tl.load(floor + j, j < n, 0.0)[None, :]
    chance = tl.minimum(tl.maximum(chance, least), 1.0)
    if EARLIER:
        was_linked = tl.load(earlier + w * n + j, j < n, 0)[None, :] >> t[:, None] & 1
        fresh = tl.minimum(gain * chance, 1.0)
        chance = tl.where(was_linked != 0, tl.maximum(1 - loss * (1 - chance), fresh), fresh)
    linked = tl.load(words + w * n + j, j < n, 0)[None, :] >> t[:, None] & 1
    spread = tl.sqrt(tl.maximum(chance * (1 - chance), least_variance))
    residual = tl.floor((linked.to(tl.float32) - chance) * UNIT / spread + 0.5)
    residual = tl.where(i[:, None] == j[None, :], 0.0, residual).to(tl.int8)
    tl.store(out + i[:, None] * n + j[None, :], residual, (i < n)[:, None] & (j < n)[None, :])


def standardised_residuals(
    words: Tensor,
    columns: Tensor,
    signs: Tensor,
    floor: Tensor,
    least_variance: float,
    earlier: Tensor | None,
    gain: float,
    loss: float,
    out: Tensor,
) -> None:
    n_words, n = words.shape
    launch(
        *(_residuals, n_words * triton.cdiv(n, _COLUMNS), words, columns, signs, floor),
        *(words if earlier is None else earlier, out, n, len(signs)),
        *map(float, (least_variance, gain, loss)),
        EARLIER=earlier is not None,
        UNIT=UNIT,
        COLUMNS=_COLUMNS,
    )


def shrink_neighbourhoods(
    matrix: Tensor, starts: Tensor, sizes: list[int], slack: float, totals: Tensor, sets: Tensor
) -> None:
    """One product a step serves every start, and cuBLAS does that best.

    Bytes times zeros and ones are exact in TF32 and bfloat16 too, and sums stay below 2²⁴.
    """
    n, weights = len(matrix), matrix.float()
    members = (matrix[starts] > 0).float().scatter_(1, starts[:, None], 1.0)
    reach = (slack * members.sum(1, keepdim=True).double()).clamp(min=sizes[-1])
    nodes, origin = torch.arange(n, device=matrix.device), 0
    with torch.autocast(matrix.device.type, enabled=False):
        sums = (members @ weights).long()
        for step, size in enumerate(sizes):
            chosen = (sums * n - nodes).topk(size, sorted=False).indices.sort().values
            following = (members.zero_().scatter_(1, chosen, 1.0) @ weights).long()
            taken = reach >= size
            sums = torch.where(taken, following, sums)
            total = following.gather(1, chosen).sum(1)
            totals[:, step] = torch.where(taken[:, 0], total, totals[:, step])
            sets[:, origin : origin + size] = chosen
            origin += size
