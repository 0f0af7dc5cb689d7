"""Arrays from NumPy, torch or CuPy, and results in the caller's own kind."""

import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError

Array = NDArray[Any]
# What a public record holds: a NumPy array, or a torch or CuPy one if the caller passed those.
UserArray = Any


def comes_from(value: Any, *packages: str) -> bool:
    """Recognise another library's object without paying to import the library."""
    kind: type = type(value)
    return not _packages_of(kind).isdisjoint(packages)


@lru_cache
def _packages_of(kind: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in kind.__mro__)


def namespace_of(array: Any) -> Any:
    """`numpy` or `torch`, for code that uses only what the two spell alike."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def to_numpy(value: Any) -> Array:
    if type(value) is np.ndarray:
        return value
    if comes_from(value, "torch"):
        import torch

        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    return value.get() if comes_from(value, "cupy") else np.asarray(value)


def real_array(name: str, value: Any) -> Array:
    try:
        array = to_numpy(value)
    except ValueError as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return array


def converter_for(source: Any) -> Callable[[Any], UserArray]:
    """Converts NumPy or torch results to the kind of array that `source` is, or is made of."""
    if comes_from(source, "torch_geometric"):
        source = source.edge_index
    if comes_from(source, "torch", "cupy", "cupyx"):
        from engine.device.tensors import like

        return partial(like, source)
    return to_numpy
