"""Where a kernel runs: the choice of body, Numba compilation and the CPU threads."""

import functools
import importlib
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .cache import KernelCache
from .threads import limited_to, thread_count

if TYPE_CHECKING:
    from torch import Tensor

Array = NDArray[Any]

INLINE_OPTIONS = {"error_model": "numpy", "forceinline": True, "_nrt": False}
# Waking a thread takes tens of microseconds, so a smaller share is not worth handing over.
_NANOSECONDS_PER_THREAD = 70_000
_FORCE_TRITON = os.environ.get("GRAPHSWEEP_FORCE_TRITON") == "1"


def triton_body(tensor: "Tensor | Array", name: str) -> ModuleType | None:
    """The module `cuda.<name>` if `tensor` calls for Triton, or None for the CPU body."""
    if not isinstance(tensor, np.ndarray) and (tensor.is_cuda or _FORCE_TRITON):
        return importlib.import_module(f".cuda.{name}", __package__)
    return None


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, releasing the GIL and caching the machine code."""
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    kernel._cache = KernelCache(function)
    return kernel


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper for `jit` functions that costs no call. It may not allocate or return arrays.

    Without `_nrt=False`, every call would count references to its arrays, atomically.
    """
    return numba.njit(**INLINE_OPTIONS)(function)


def uncounted(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `inline`, for a helper too large to copy into each caller."""
    return numba.njit(error_model="numpy", _nrt=False)(function)


@jit
def aligned_zeros(size: int, dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    padded = np.zeros(size + 16, dtype)
    skip = (-np.int64(padded.ctypes.data) & 63) // padded.itemsize
    return padded[skip : skip + size]


def typed(array: ArrayLike, dtype: Any) -> Array:
    """Contiguous, writable and of this type, so that a kernel compiles once. Copied if need be."""
    found = np.ascontiguousarray(array, dtype)
    return found if found.flags.writeable else found.copy()


def host(tensor: "Tensor | None", ndim: int = 1, dtype: Any = np.float64) -> Array:
    """A CPU tensor's memory. None becomes an empty array, which saves a compilation."""
    return np.empty((0,) * ndim, dtype) if tensor is None else tensor.numpy()


@functools.cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "graphsweep")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


def run_tasks(body: Callable[..., Any], n_tasks: int, nanoseconds: float, *args: Any) -> None:
    """Call `body(start, stop, *args)` over `range(n_tasks)`, on as many threads as pay.

    `nanoseconds` is a rough serial cost. Tasks must write to separate memory; the result
    then does not depend on the number of threads.
    """
    shares = int(nanoseconds // _NANOSECONDS_PER_THREAD)
    if min(n_tasks, shares) <= 1 or (allowed := thread_count()) == 1:
        body(0, n_tasks, *args)
        return
    threads = min(allowed, n_tasks, shares)
    # Long jobs are cut finer than the threads, to even out tasks of unequal cost.
    pieces = min(n_tasks, threads * min(8, 1 + shares // (3 * threads)))
    tickets = itertools.count()

    def drain() -> None:
        with limited_to(allowed // threads):
            while (piece := next(tickets)) < pieces:
                body(piece * n_tasks // pieces, (piece + 1) * n_tasks // pieces, *args)

    helpers = [pool().submit(drain) for _ in range(threads - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
