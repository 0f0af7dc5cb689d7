"""The VGAE's reparameterised draw, and its gradient.

`heads` is (B, n, k) float32: μ in columns 0 to d, log σ in d to 2d, then padding.
"""

import numpy as np
import torch
from torch import Tensor

from .. import simd
from ..elementary import LOG2_E, exp2
from ..runtime import Array, jit, run_tasks, triton_body
from .normal import fill_normal

MAX_LOG_SIGMA = 10.0  # As in PyTorch Geometric.


@jit
def _sample_latent(
    start: int, stop: int, heads: Array, keys: Array, epoch: int, z: Array, sigma: Array
) -> None:
    _, n, d = z.shape
    size = -(-n * d // 16) * 16
    noise, spreads = np.empty(size, np.float32), np.zeros(size, np.float32)
    for b in range(start, stop):
        fill_normal(keys[b], epoch, noise)
        for k in range(d):
            for i in range(n):
                spreads[np.uint64(i * d + k)] = heads[b, i, d + k]
        for at in range(0, size, 16):
            logs = simd.minimum(simd.load(spreads, at, simd.LANES_16), MAX_LOG_SIGMA)
            simd.store(spreads, at, exp2(logs * LOG2_E))
        for k in range(d):
            for i in range(n):
                at = np.uint64(i * d + k)
                sigma[b, i, k], z[b, i, k] = spreads[at], heads[b, i, k] + spreads[at] * noise[at]


def sample_latent(
    heads: Tensor, d: int, keys: Tensor, epoch: int | Tensor
) -> tuple[Tensor, Tensor]:
    """z = μ + σ ε and σ, each (B, n, d). ε depends on the (B,) int64 key and the epoch alone.

    As an int32 tensor, `epoch` may change between replays of a CUDA graph.
    """
    batch, n, _ = heads.shape
    z, sigma = heads.new_empty(batch, n, d), heads.new_empty(batch, n, d)
    if cuda := triton_body(heads, "latent"):
        cuda.sample_latent(heads, keys, epoch, z, sigma, MAX_LOG_SIGMA)
    else:
        arrays = heads.numpy(), keys.numpy(), int(epoch), z.numpy(), sigma.numpy()
        run_tasks(_sample_latent, batch, 4 * z.numel(), *arrays)
    return z, sigma


@jit
def _latent_gradient(
    heads: Array, z: Array, sigma: Array, slope: Array, weight: Array, kl_weight: float, out: Array
) -> None:
    batch, n, d = z.shape
    out[:] = 0
    for b in range(batch):
        for i in range(n):
            for k in range(d):
                mu, pull = heads[b, i, k], weight[b] * slope[b, i, k]
                out[b, i, k] = pull + kl_weight * mu
                if heads[b, i, d + k] <= MAX_LOG_SIGMA:
                    spread = kl_weight * (sigma[b, i, k] ** 2 - 1)
                    out[b, i, d + k] = pull * (z[b, i, k] - mu) + spread


def latent_gradient(
    heads: Tensor, z: Tensor, sigma: Tensor, slope: Tensor, weight: Tensor, kl_weight: float
) -> Tensor:
    """Gradient in `heads` of weight[b] · f(z) + kl_weight · KL, given `slope` = ∂f/∂z."""
    out = torch.empty_like(heads)
    tensors = heads, z, sigma, slope, weight
    if cuda := triton_body(heads, "latent"):
        cuda.latent_gradient(*tensors, kl_weight, out, MAX_LOG_SIGMA)
    else:
        _latent_gradient(*(tensor.numpy() for tensor in tensors), kl_weight, out.numpy())
    return out
