"""What compiled code does when it calls a method, or a step that Python would split up."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba import types
from numba.extending import overload, overload_method

_Step = TypeVar("_Step", bound=Callable[..., Any])
_INLINE = {"error_model": "numpy", "forceinline": True, "_nrt": False}


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """`inline`, less the entry from Python, which is slow to compile for tuples of arrays."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_INLINE)(function)


def compile_methods(*names: str) -> None:
    """Let compiled code call these methods, inline, on any named tuple that has them."""
    for name in names:
        overload_method(types.BaseNamedTuple, name, jit_options=_INLINE, strict=False)(
            _resolver(name)
        )


def _resolver(name: str) -> Callable[..., Any]:
    def resolve(self: Any, *args: Any) -> Any:
        method = getattr(self.instance_class, name, None)
        return method and _caller(method)

    return resolve


@functools.cache
def _caller(method: Callable[..., Any]) -> Callable[..., Any]:
    body = helper(method)
    return lambda self, *args: body(self, *args)


def compiled_as(kernel: Callable[..., Any]) -> Callable[[_Step], _Step]:
    """In compiled code, a call of the decorated function is a call of `kernel`."""

    def call(*args: Any) -> Any:
        return kernel(*args)

    def register(step: _Step) -> _Step:
        overload(step, strict=False)(lambda *args: call)
        return step

    return register
