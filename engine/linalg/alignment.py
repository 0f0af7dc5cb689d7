"""Orthogonal Procrustes alignment."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.arrays import UserArray, comes_from, converter_for, namespace_of, real_array
from engine.device.operator import array_on
from engine.device.selection import batch_slices, choose_gpu
from engine.errors import InputError
from engine.randomness import generator

if TYPE_CHECKING:
    import torch

_SECONDS_PER_ENTRY = 1e-8  # Of the positions, on the host.
_WIDEST_BATCHED_SVD = 32  # On CUDA; wider matrices are decomposed one at a time.
_POLAR_STEPS = 120  # Each multiplies a small singular value by 1.5, so these lift 1e-20 to 1.


@dataclass(frozen=True)
class Alignment:
    """For stacks, every field gains a first axis."""

    distance: UserArray  # ‖a · rotation − b‖_F
    per_node: UserArray  # (n,) squared row distances, which sum to distance².
    rotation: UserArray  # (d, d), orthogonal; it may reflect.


def procrustes(a: Any, b: Any, *, device: str = "auto") -> Alignment:
    """The orthogonal map that brings `a` closest to `b`, with no centring or scaling.

    Takes (n, d) matrices or (B, n, d) stacks; one matrix may be set against a stack. The narrower
    is padded with zero columns.
    """
    gpu = choose_gpu(device, cpu_seconds=_host_seconds(a, b))
    first, second = _checked("a", a, gpu), _checked("b", b, gpu)
    stacks = {len(each) for each in (first, second) if each.ndim == 3}
    if first.shape[-2] != second.shape[-2] or len(stacks) > 1:
        shapes = f"{tuple(first.shape)} and {tuple(second.shape)}"
        raise InputError(f"a and b must have the same rows, but have shapes {shapes}")
    if stacks:
        per_node, rotation = _align_in_runs(first, second, stacks.pop(), gpu)
    else:
        per_node, rotation = align(first, second)
    distance, to_user = per_node.sum(-1) ** 0.5, converter_for(a)
    return Alignment(
        to_user(distance) if distance.ndim else distance.item(),
        to_user(per_node),
        to_user(rotation),
    )


def _host_seconds(*sides: Any) -> float | None:
    """None if either side is on a GPU already."""
    if any(comes_from(side, "cupy") or getattr(side, "is_cuda", False) for side in sides):
        return None
    return _SECONDS_PER_ENTRY * max(math.prod(getattr(side, "shape", ())) for side in sides)


def _checked(name: str, positions: Any, gpu: "torch.device | None") -> Any:
    values: Any
    if gpu is None:
        values = real_array(name, positions).astype(np.float64, copy=False)
    else:
        from engine.device.tensors import real_tensor

        values = real_tensor(name, positions).to(gpu).double()
    if values.ndim not in (2, 3) or 0 in values.shape:
        raise InputError(f"{name} must have shape (n, d) or (B, n, d), not {tuple(values.shape)}")
    with np.errstate(all="ignore"):
        if not math.isfinite(values.sum()):
            raise InputError(f"{name} holds NaN or infinite values")
    return values


def _align_in_runs(a: Any, b: Any, count: int, gpu: "torch.device | None") -> tuple[Any, Any]:
    """A few of the stack at a time, so that the intermediate arrays stay in the cache."""
    xp = namespace_of(a)
    a, b = (xp.broadcast_to(each, (count, *each.shape[-2:])) for each in (a, b))
    runs = batch_slices(count, 32 * a.shape[1] * max(a.shape[2], b.shape[2]), gpu)
    distances, rotations = zip(*(align(a[run], b[run]) for run in runs), strict=True)
    return xp.concatenate(distances), xp.concatenate(rotations)


def align(a: Any, b: Any) -> tuple[Any, Any]:
    """Squared row distances after the best rotation of `a`, and that rotation.

    Both are float64, and both NumPy's or both torch's.
    """
    xp, width = namespace_of(a), max(a.shape[-1], b.shape[-1])
    identity = xp.eye(width, dtype=a.dtype, device=a.device)
    a, b = (_widened(each, width) for each in (a, b))
    # Equal inputs are at distance zero exactly, not at round-off.
    equal = a == b
    equal = equal.reshape(*equal.shape[:-2], -1).all(-1)[..., None, None]
    rotation = xp.where(equal, identity, _nearest_orthogonal(a.mT @ b))
    errors = a @ rotation
    errors -= b
    errors *= errors
    # A product with ones is several times quicker than a sum over so short an axis.
    return errors @ identity.sum(0), rotation


def _widened(positions: Any, width: int) -> Any:
    if positions.shape[-1] == width:
        return positions
    shape = (*positions.shape[:-1], width)
    padded = namespace_of(positions).zeros(shape, dtype=positions.dtype, device=positions.device)
    padded[..., : positions.shape[-1]] = positions
    return padded


def _nearest_orthogonal(matrices: Any) -> Any:
    """U Vᵀ, of the SVD."""
    xp, width = namespace_of(matrices), matrices.shape[-1]
    if xp is np or not (matrices.is_cuda and matrices.ndim > 2 and width > _WIDEST_BATCHED_SVD):
        left, _, right = xp.linalg.svd(matrices)
        return left @ right
    # The Newton–Schulz iteration needs only batched products. It needs full rank too, which
    # noise at the level of round-off supplies.
    noise = array_on(generator(0, "polar").normal(0, 1e-15, (width, width)), matrices.device)
    sizes = xp.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-300)
    factors = (matrices / sizes + noise).flatten(0, -3)
    for _ in range(_POLAR_STEPS):
        factors = xp.baddbmm(factors, factors, factors.mT @ factors, beta=1.5, alpha=-0.5)
    return factors.view(matrices.shape)
