"""Users' arrays as tensors, and results in the caller's own kind of array."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Array, UserArray, comes_from, to_numpy
from engine.errors import InputError


def to_tensor(array: Array, device: torch.device, dtype: Any = None) -> Tensor:
    """Shares memory with `array` where it can, so the result must not be written to."""
    return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(device)


def shared_tensor(value: Any) -> Tensor:
    """A torch or CuPy array as a tensor on the same memory."""
    if isinstance(value, Tensor):
        return value.detach()
    # DLPack orders the two libraries' streams. torch cannot take negative strides.
    return torch.from_dlpack(value if min(value.strides, default=0) >= 0 else value.copy())


def real_tensor(name: str, value: Any) -> Tensor:
    """Any array of real numbers, left on its device. The result must not be written to."""
    if comes_from(value, "torch", "cupy") and not (tensor := shared_tensor(value)).is_complex():
        return tensor
    try:
        array = to_numpy(value)
    except ValueError as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return to_tensor(array, torch.device("cpu"), np.promote_types(array.dtype, np.float32))


def returner(source: Any) -> Callable[[Tensor], UserArray]:
    """Converts results to the kind of array that `source` is, or is made of."""
    if comes_from(source, "torch_geometric"):
        source = source.edge_index
    if isinstance(source, Tensor):
        return lambda result: result.to(source.device)
    if comes_from(source, "cupy", "cupyx"):
        import cupy

        def to_cupy(result: Tensor) -> UserArray:
            if not result.is_cuda:
                return cupy.asarray(result.numpy())
            with torch.cuda.device_of(result):  # torch exports only from the current GPU.
                return cupy.from_dlpack(result)

        return to_cupy
    return lambda result: result.numpy(force=True)


def key_tensor(keys: Sequence[int], device: torch.device) -> Tensor:
    return torch.tensor(keys, dtype=torch.int64, device=device)
