"""One fused step of Adam (Kingma and Ba 2015), with its usual constants."""

import math

import numpy as np
from torch import Tensor

from ..runtime import Array, jit, run_tasks, triton_body

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# The moments of a dead unit decay into subnormal floats, which are very slow on x86.
_NEGLIGIBLE = np.float32(1e-30)
_CHUNK = 4096


@jit
def _adam(
    start: int,
    stop: int,
    weights: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    constants: Array,
) -> None:
    span = slice(start * _CHUNK, stop * _CHUNK)
    weights, gradient, mean, square = weights[span], gradient[span], mean[span], square[span]
    fresh_1, fresh_2, rate, epsilon = constants
    for i in range(len(weights)):
        first = mean[i] + fresh_1 * (gradient[i] - mean[i])
        second = square[i] + fresh_2 * (gradient[i] * gradient[i] - square[i])
        weights[i] -= rate * first / (np.sqrt(second) + epsilon)
        mean[i] = first if abs(first) > _NEGLIGIBLE else np.float32(0)
        square[i] = second if second > _NEGLIGIBLE else np.float32(0)


def adam_step(
    weights: Tensor,
    gradient: Tensor,
    mean: Tensor,
    square: Tensor,
    step: int | Tensor,
    learning_rate: float,
) -> None:
    """Update `weights` and the two moments in place.

    `step` counts from 1. As an int32 tensor it may change between replays of a CUDA graph.
    """
    if cuda := triton_body(weights, "adam"):
        settings = learning_rate, _BETA_1, _BETA_2, _EPSILON
        return cuda.adam_step(weights, gradient, mean, square, step, *settings)
    step = int(step)
    correction = math.sqrt(1 - _BETA_2**step)
    rate = learning_rate * correction / (1 - _BETA_1**step)
    constants = 1 - _BETA_1, 1 - _BETA_2, rate, _EPSILON * correction
    arrays = [tensor.numpy().reshape(-1) for tensor in (weights, gradient, mean, square)]
    size = weights.numel()
    run_tasks(_adam, -(-size // _CHUNK), size / 3, *arrays, np.array(constants, arrays[0].dtype))
