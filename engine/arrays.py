"""Arrays from NumPy, torch or CuPy, on the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# What a public record holds: a NumPy array, or a torch or CuPy one if the caller passed those.
UserArray = Any


def comes_from(value: Any, *packages: str) -> bool:
    """Recognise another library's object without paying to import the library."""
    return any(kind.__module__.partition(".")[0] in packages for kind in type(value).__mro__)


def to_numpy(value: Any) -> Array:
    if comes_from(value, "torch"):
        import torch

        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    return value.get() if comes_from(value, "cupy") else np.asarray(value)
