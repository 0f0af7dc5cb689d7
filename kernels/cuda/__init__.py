"""Triton bodies. Every output has one writer and no atomics are used, so results repeat."""

from typing import Any

import torch


def launch(kernel: Any, programs: int, first: torch.Tensor, *args: Any, **constants: Any) -> None:
    """Run a flat grid on the device of `first`, which need not be the current one."""
    with torch.cuda.device_of(first):
        kernel[(programs,)](first, *args, **constants)
