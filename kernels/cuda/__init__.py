"""Triton bodies. Every output has one writer and no atomics are used, so results repeat."""

from typing import Any

import torch


def launch(kernel: Any, programs: int, *args: Any, **constants: Any) -> None:
    """Run a flat grid on the device of the first argument, which need not be the current one."""
    with torch.cuda.device_of(args[0]):
        kernel[(programs,)](*args, **constants)
