import math

import torch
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
    clock: tl.tensor,
    size: tl.int64,  # Triton reads `int` as 32 bits, which a batch on a large card can pass.
    fresh_1: float,
    fresh_2: float,
    log_beta_1: float,
    log_beta_2: float,
    learning_rate: float,
    epsilon: float,
    CHUNK: tl.constexpr,
) -> None:
    # In float64, since 1 − β^t cancels in the first steps.
    steps = tl.load(clock).to(tl.float64)
    correction = tl.sqrt(1 - tl.exp(steps * log_beta_2))
    rate = (learning_rate * correction / (1 - tl.exp(steps * log_beta_1))).to(tl.float32)
    floor = (epsilon * correction).to(tl.float32)
    at = tl.program_id(0).to(tl.int64) * CHUNK + tl.arange(0, CHUNK)
    inside = at < size
    slope = tl.load(gradient + at, inside, 0.0)
    first, second = tl.load(mean + at, inside, 0.0), tl.load(square + at, inside, 0.0)
    first += fresh_1 * (slope - first)
    second += fresh_2 * (slope * slope - second)
    step = rate * first / (tl.sqrt(second) + floor)
    tl.store(weights + at, tl.load(weights + at, inside, 0.0) - step, inside)
    tl.store(mean + at, first, inside)
    tl.store(square + at, second, inside)


def adam_step(
    weights: Tensor,
    gradient: Tensor,
    mean: Tensor,
    square: Tensor,
    step: int | Tensor,
    learning_rate: float,
    beta_1: float,
    beta_2: float,
    epsilon: float,
) -> None:
    size, clock = weights.numel(), torch.as_tensor(step, dtype=torch.int32, device=weights.device)
    decay = 1 - beta_1, 1 - beta_2, math.log(beta_1), math.log(beta_2)
    arguments = weights, gradient, mean, square, clock, size, *decay, learning_rate, epsilon
    launch(_adam, triton.cdiv(size, _CHUNK), *arguments, CHUNK=_CHUNK)
