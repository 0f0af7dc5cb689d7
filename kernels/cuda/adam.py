import triton
import triton.language as tl
from torch import Tensor

from . import launch

_CHUNK = 1024


@triton.jit
def _adam(
    weights: tl.tensor,
    gradient: tl.tensor,
    mean: tl.tensor,
    square: tl.tensor,
    size: int,
    fresh_1: float,
    fresh_2: float,
    rate: float,
    epsilon: float,
    CHUNK: tl.constexpr,
) -> None:
    at = tl.program_id(0).to(tl.int64) * CHUNK + tl.arange(0, CHUNK)
    inside = at < size
    slope = tl.load(gradient + at, inside, 0.0)
    first, second = tl.load(mean + at, inside, 0.0), tl.load(square + at, inside, 0.0)
    first += fresh_1 * (slope - first)
    second += fresh_2 * (slope * slope - second)
    step = rate * first / (tl.sqrt(second) + epsilon)
    tl.store(weights + at, tl.load(weights + at, inside, 0.0) - step, inside)
    tl.store(mean + at, first, inside)
    tl.store(square + at, second, inside)


def adam_step(
    weights: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, constants: tuple[float, ...]
) -> None:
    size = weights.numel()
    arguments = weights, gradient, mean, square, size, *constants
    launch(_adam, triton.cdiv(size, _CHUNK), *arguments, CHUNK=_CHUNK)
