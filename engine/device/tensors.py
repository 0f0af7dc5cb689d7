"""Arrays as tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Array, UserArray, comes_from, real_array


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
    array = real_array(name, value)
    return to_tensor(array, torch.device("cpu"), np.promote_types(array.dtype, np.float32))


def like(source: Any, result: Array | Tensor) -> UserArray:
    """`result` as a tensor on the device of `source`, or as a CuPy array if that is CuPy's."""
    tensor = result if isinstance(result, Tensor) else to_tensor(result, torch.device("cpu"))
    if isinstance(source, Tensor):
        return tensor.to(source.device)
    import cupy

    if not tensor.is_cuda:
        return cupy.asarray(tensor.numpy())
    with torch.cuda.device_of(tensor):  # torch exports only from the current GPU.
        return cupy.from_dlpack(tensor)


def key_tensor(keys: Sequence[int], device: torch.device) -> Tensor:
    return torch.tensor(keys, dtype=torch.int64, device=device)
