"""Orthogonal Procrustes alignment."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from engine.arrays import UserArray, converter_for
from engine.device.selection import batch_slices, resolve_device
from engine.device.tensors import real_tensor, to_tensor
from engine.errors import InputError
from engine.randomness import generator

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
    chosen = resolve_device(device)
    first, second = _checked("a", a, chosen), _checked("b", b, chosen)
    stacks = {len(each) for each in (first, second) if each.ndim == 3}
    if first.shape[-2] != second.shape[-2] or len(stacks) > 1:
        shapes = f"{tuple(first.shape)} and {tuple(second.shape)}"
        raise InputError(f"a and b must have the same rows, but have shapes {shapes}")
    per_node, rotation = _align_in_runs(first, second, *stacks) if stacks else align(first, second)
    distance, to_user = per_node.sum(-1).sqrt(), converter_for(a)
    return Alignment(
        to_user(distance) if stacks else distance.item(), to_user(per_node), to_user(rotation)
    )


def _checked(name: str, positions: Any, device: torch.device) -> Tensor:
    values = real_tensor(name, positions)
    if values.ndim not in (2, 3) or not values.numel():
        raise InputError(f"{name} must have shape (n, d) or (B, n, d), not {tuple(values.shape)}")
    values = values.to(device, torch.float64)
    if not values.sum().isfinite():
        raise InputError(f"{name} holds NaN or infinite values")
    return values


def _align_in_runs(a: Tensor, b: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """A few of the stack at a time, so that the intermediate arrays stay in the cache."""
    a, b = a.expand(count, -1, -1), b.expand(count, -1, -1)
    runs = batch_slices(count, 32 * max(a[0].numel(), b[0].numel()), a.device)
    distances, rotations = zip(*(align(a[run], b[run]) for run in runs), strict=True)
    return torch.cat(distances), torch.cat(rotations)


def align(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Squared row distances after the best rotation of `a`, and that rotation. All float64."""
    width = max(a.shape[-1], b.shape[-1])
    if a.shape[-1] != b.shape[-1]:
        a, b = (torch.nn.functional.pad(each, (0, width - each.shape[-1])) for each in (a, b))
    # Equal inputs are at distance zero exactly, not at round-off.
    equal = (a == b).flatten(-2).all(-1)[..., None, None]
    rotation = torch.where(
        equal, torch.eye(width, dtype=a.dtype, device=a.device), _nearest_orthogonal(a.mT @ b)
    )
    # A product with ones is several times quicker than a sum over so short an axis.
    return (a @ rotation).sub_(b).square_() @ a.new_ones(width), rotation


def _nearest_orthogonal(matrices: Tensor) -> Tensor:
    """U Vᵀ, of the SVD."""
    width = matrices.shape[-1]
    if not (matrices.is_cuda and matrices.ndim > 2 and width > _WIDEST_BATCHED_SVD):
        left, _, right = torch.linalg.svd(matrices)
        return left @ right
    # The Newton–Schulz iteration needs only batched products. It needs full rank too, which
    # noise at the level of round-off supplies.
    noise = to_tensor(generator(0, "polar").normal(0, 1e-15, (width, width)), matrices.device)
    sizes = torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-300)
    factors = (matrices / sizes + noise).flatten(0, -3)
    for _ in range(_POLAR_STEPS):
        factors = torch.baddbmm(factors, factors, factors.mT @ factors, beta=1.5, alpha=-0.5)
    return factors.view(matrices.shape)
