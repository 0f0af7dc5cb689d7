"""Hot loops, in folders named as the engine's.

A function with device work has a Numba body here and a Triton body of the same name in `cuda/`.
Inputs are trusted: contiguous, on one device, and of the stated types.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import cgroups
from .runtime import run_tasks, typed
from .threads import serial_blas, thread_count

if TYPE_CHECKING:
    from . import (
        clustering,
        comparison,
        device,
        embedding,
        entropy,
        graph,
        hic,
        inference,
        io,
        linalg,
        models,
        partitions,
        team,
    )

__all__ = [
    "cgroups",
    "clustering",
    "comparison",
    "device",
    "embedding",
    "entropy",
    "graph",
    "hic",
    "inference",
    "io",
    "linalg",
    "models",
    "partitions",
    "run_tasks",
    "serial_blas",
    "team",
    "thread_count",
    "typed",
]


def __getattr__(name: str) -> ModuleType:
    """Folders load on first use, since `device` and `embedding` import torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f".{name}", __name__)
