import torch
import triton
import triton.language as tl
from torch import Tensor

from . import launch

_CHUNK = 512


@triton.jit
def _place(length: int, CHUNK: tl.constexpr) -> tuple:
    program, chunks = tl.program_id(0), tl.cdiv(length, CHUNK)
    return (program // chunks).to(tl.int64), program % chunks * CHUNK + tl.arange(0, CHUNK)


@triton.jit
def _sample_latent(
    heads: tl.tensor,
    keys: tl.tensor,
    z: tl.tensor,
    sigma: tl.tensor,
    clock: tl.tensor,
    n: int,
    d: int,
    width: int,
    cap: float,
    CHUNK: tl.constexpr,
) -> None:
    b, at = _place(n * d, CHUNK)
    inside, zero = at < n * d, tl.zeros((CHUNK,), tl.int32)
    epoch = zero + tl.load(clock)
    first, second, _, _ = tl.philox(tl.load(keys + b), at >> 1, epoch, zero, zero)
    radius = tl.sqrt(-2.0 * tl.log(((first >> 8) + 1).to(tl.float32) / 16777216.0))
    angle = (second >> 8).to(tl.float32) * (6.283185307179586 / 16777216.0)
    noise = radius * tl.where((at & 1) == 0, tl.cos(angle), tl.sin(angle))
    mu = heads + (b * n + at // d) * width + at % d
    spread = tl.exp(tl.minimum(tl.load(mu + d, inside, 0.0), cap))
    tl.store(sigma + b * n * d + at, spread, inside)
    tl.store(z + b * n * d + at, tl.load(mu, inside, 0.0) + spread * noise, inside)


def sample_latent(
    heads: Tensor, keys: Tensor, epoch: int | Tensor, z: Tensor, sigma: Tensor, cap: float
) -> None:
    batch, n, d = z.shape
    clock = torch.as_tensor(epoch, dtype=torch.int32, device=z.device)
    arguments = heads, keys, z, sigma, clock, n, d, heads.shape[2], cap
    launch(_sample_latent, batch * triton.cdiv(n * d, _CHUNK), *arguments, CHUNK=_CHUNK)


@triton.jit
def _latent_gradient(
    heads: tl.tensor,
    z: tl.tensor,
    sigma: tl.tensor,
    slope: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    kl_weight: float,
    n: int,
    d: int,
    width: int,
    cap: float,
    CHUNK: tl.constexpr,
) -> None:
    b, at = _place(n * width, CHUNK)
    node, column = b * n + at // width, at % width
    inside = at < n * width
    used, axis = inside & (column < 2 * d), column % d
    mu = tl.load(heads + node * width + axis, used, 0.0)
    uncapped = tl.load(heads + node * width + d + axis, used, 0.0) <= cap
    pull = tl.load(weight + b) * tl.load(slope + node * d + axis, used, 0.0)
    spread = tl.load(sigma + node * d + axis, used, 0.0)
    shift = tl.load(z + node * d + axis, used, 0.0) - mu
    in_log_sigma = tl.where(used & uncapped, pull * shift + kl_weight * (spread * spread - 1), 0.0)
    result = tl.where(column < d, pull + kl_weight * mu, in_log_sigma)
    tl.store(out + node * width + column, result, inside)


def latent_gradient(
    heads: Tensor,
    z: Tensor,
    sigma: Tensor,
    slope: Tensor,
    weight: Tensor,
    kl_weight: float,
    out: Tensor,
    cap: float,
) -> None:
    batch, n, width = heads.shape
    arguments = heads, z, sigma, slope, weight, out, kl_weight, n, z.shape[2], width, cap
    launch(_latent_gradient, batch * triton.cdiv(n * width, _CHUNK), *arguments, CHUNK=_CHUNK)
