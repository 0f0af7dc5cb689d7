"""Orthogonal Procrustes alignment."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from engine.arrays import UserArray, real_tensor, returner
from engine.devices import resolve_device
from engine.errors import InputError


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
    per_node, rotation = align(first, second)
    distance, to_user = per_node.sum(-1).sqrt(), returner(a)
    return Alignment(
        to_user(distance) if stacks else distance.item(), to_user(per_node), to_user(rotation)
    )


def _checked(name: str, positions: Any, device: torch.device) -> Tensor:
    values = real_tensor(name, positions)
    if values.ndim not in (2, 3) or not values.numel():
        raise InputError(f"{name} must have shape (n, d) or (B, n, d), not {tuple(values.shape)}")
    if not values.isfinite().all():
        raise InputError(f"{name} holds NaN or infinite values")
    return values.to(device, torch.float64)


def align(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Squared row distances after the best rotation of `a`, and that rotation. All float64."""
    width = max(a.shape[-1], b.shape[-1])
    a, b = (torch.nn.functional.pad(each, (0, width - each.shape[-1])) for each in (a, b))
    left, _, right = torch.linalg.svd(a.mT @ b)
    # Equal inputs are at distance zero exactly, not at round-off.
    equal = (a == b).flatten(-2).all(-1)[..., None, None]
    rotation = torch.where(equal, torch.eye(width, dtype=a.dtype, device=a.device), left @ right)
    return (a @ rotation - b).square().sum(-1), rotation
