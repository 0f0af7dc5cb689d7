"""Threads that share steps of a few microseconds inside one compiled call.

Waking a thread takes longer than such a step, so helpers spin on a shared `board` while the call
lasts. The leader posts a job, and every thread claims parts of it. The leader never waits for a
part that nobody has begun, so a helper that is late or has no core only costs its help.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .runtime import Array, inline, pool

# Rows of a board, each on cache lines of its own. A row for each part holds its last job's number.
_SIZES, _JOB, _FINISHED, _PARTS = range(4)
_ROW = 16
_DISBANDED = -1
_SPINS = 200  # Between offers of the core to other threads.
_YIELD = "sched_yield" if os.name == "posix" else "SwitchToThread"


def new_board(size: int, n_parts: int) -> Array:
    """For `size` threads and jobs of `n_parts`. Alone, the leader takes every part."""
    board = np.zeros((_PARTS + n_parts, _ROW), np.int64)
    board[_SIZES, 0] = size
    return board


@contextmanager
def gathered(size: int, n_parts: int, helper: Callable[..., None], *args: Any) -> Iterator[Array]:
    """A new board, with `helper(board, member, *args)` on size − 1 threads."""
    board = new_board(size, n_parts)
    if size > 1:  # Compiled here, where an error is seen and the time is not spent twice.
        board[_JOB, 0] = _DISBANDED
        helper(board, 0, *args)
        board[_JOB, 0] = 0
    try:
        for member in range(1, size):
            pool().submit(helper, board, member, *args)
        yield board
    finally:
        board[_JOB, 0] = _DISBANDED


def _row_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [builder.mul(args[1], args[1].type(_ROW))])


@intrinsic
def _read(_: Any, board: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_row_address(context, builder, signature, args), "acquire", 8)

    return types.int64(board, types.intp), emit


@intrinsic
def _increment(_: Any, board: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _row_address(context, builder, signature, args)
        builder.atomic_rmw("add", address, ir.IntType(64)(1), "acq_rel")

    return types.void(board, types.intp), emit


@intrinsic
def _advance_to(_: Any, board: Any, row: Any, value: Any) -> Any:
    """Whether this thread was the one to raise the row from `value` − 1 to `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, before = _row_address(context, builder, signature, args), args[2].type(1)
        swap = builder.cmpxchg(address, builder.sub(args[2], before), args[2], "acq_rel", "acquire")
        return builder.extract_value(swap, 1)

    return types.boolean(board, types.intp, types.int64), emit


@intrinsic
def _offer_core(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, _YIELD), [])

    return types.void(), emit


@intrinsic
def _pause(_: Any) -> Any:
    """Leaves the core's units to its other hardware thread for a moment."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if builder.module.triple.startswith("x86"):
            kind, name = ir.FunctionType(ir.VoidType(), []), "llvm.x86.sse2.pause"
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), emit


@inline
def _await_change(board: Array, row: int, old: int) -> int:
    new, spins = _read(board, row), 0
    while new == old:
        spins += 1
        if spins % _SPINS:
            _pause()
        else:
            _offer_core()
        new = _read(board, row)
    return new


@inline
def n_parts(board: Array) -> int:
    return len(board) - _PARTS


@inline
def post(board: Array, kind: int, row: int, count: int, factor: float) -> int:
    """Start the next job, which `orders` describes. Returns its number."""
    board[_JOB, 1], board[_JOB, 2], board[_JOB, 3] = kind, row, count
    board[_JOB, 4] = np.float64(factor).view(np.int64)
    _increment(board, _JOB)
    return board[_JOB, 0]


@inline
def orders(board: Array) -> tuple[int, int, int, float]:
    """What was posted. It holds only while the caller has a part that is not finished."""
    return board[_JOB, 1], board[_JOB, 2], board[_JOB, 3], np.int64(board[_JOB, 4]).view(np.float64)


@inline
def next_job(board: Array, last: int) -> int:
    """The number of a job after `last`, or a negative one when no more will come."""
    return _await_change(board, _JOB, last)


@inline
def claim(board: Array, job: int, member: int, turn: int) -> int:
    """The part that is this member's `turn`-th choice, or −1 if another has it.

    A member takes the same parts of every job first, since their data is in its cache. It then
    works backwards through the others, to meet their owners last.
    """
    parts, size = n_parts(board), board[_SIZES, 0]
    first, last = member * parts // size, (member + 1) * parts // size
    part = first + turn if first + turn < last else (last - 1 - turn + parts) % parts
    free = _read(board, _PARTS + part) == job - 1
    return part if free and _advance_to(board, _PARTS + part, job) else -1


@inline
def finish_part(board: Array) -> None:
    _increment(board, _FINISHED)


@inline
def await_job(board: Array, job: int) -> None:
    finished = _read(board, _FINISHED)
    while finished < job * n_parts(board):
        finished = _await_change(board, _FINISHED, finished)
