"""What compiled code does when it calls a method, or a step that Python would split up."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import overload

from .runtime import INLINE_OPTIONS

_Step = TypeVar("_Step", bound=Callable[..., Any])


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """`inline`, less the entry from Python, which is slow to compile for tuples of arrays."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **INLINE_OPTIONS)(function)


def method(name: str) -> Callable[..., Any]:
    """A function for compiled code: f(record, *args) is the named tuple's own method, inline.

    Numba's `overload_method` would hide the field of that name in every other named tuple.
    """

    def call(record: Any, *args: Any) -> Any:
        return getattr(record, name)(*args)

    def resolve(record: Any, *args: Any) -> Any:
        return _caller(getattr(record.instance_class, name))

    overload(call, jit_options=INLINE_OPTIONS, strict=False)(resolve)
    return call


@functools.cache
def _caller(function: Callable[..., Any]) -> Callable[..., Any]:
    body = helper(function)

    def call(record: Any, *args: Any) -> Any:
        return body(record, *args)

    call.__qualname__ = f"call_{function.__qualname__}"  # Cached machine code is linked by name.
    return call


def compiled_as(kernel: Callable[..., Any]) -> Callable[[_Step], _Step]:
    """In compiled code, a call of the decorated function is a call of `kernel`."""

    def call(*args: Any) -> Any:
        return kernel(*args)

    def register(step: _Step) -> _Step:
        overload(step, strict=False)(lambda *args: call)
        return step

    return register
