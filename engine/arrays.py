"""Arrays from NumPy, torch or CuPy, and results in the caller's own kind."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]
# What a public record holds: a NumPy array, or a torch or CuPy one if the caller passed those.
UserArray = Any


def comes_from(value: Any, *packages: str) -> bool:
    """Recognise another library's object without paying to import the library."""
    return any(kind.__module__.partition(".")[0] in packages for kind in type(value).__mro__)


def to_numpy(value: Any) -> Array:
    if isinstance(value, Tensor):
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    return value.get() if comes_from(value, "cupy") else np.asarray(value)


def to_tensor(array: Array, device: torch.device, dtype: Any = None) -> Tensor:
    """Shares memory with `array` where it can, so the result must not be written to."""
    return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(device)


def returner(source: Any) -> Callable[[Tensor], UserArray]:
    """Converts results to the kind of array that `source` is, or is made of."""
    if comes_from(source, "torch_geometric"):
        source = source.edge_index
    if isinstance(source, Tensor):
        return lambda result: result.to(source.device)
    if comes_from(source, "cupy", "cupyx"):
        import cupy

        return lambda result: cupy.asarray(result if result.is_cuda else result.numpy())
    return lambda result: result.numpy(force=True)
