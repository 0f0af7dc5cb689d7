"""Short vectors for Numba.

LLVM will not vectorise table look-ups or bit masks by itself. These types hand it explicit
vectors, which it lowers to whatever the machine has: AVX-512, AVX2 or NEON. Arithmetic
operators work between two vectors, or a vector and a number. Offsets count elements from the
start of a C-contiguous array and are not checked.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

# A width travels as a tuple of that length, which makes it part of Numba's signature.
Lanes = tuple[int, ...]
LANES_4: Lanes = (0,) * 4
LANES_8: Lanes = (0,) * 8
LANES_16: Lanes = (0,) * 16
LANES_32: Lanes = (0,) * 32

_INT32 = ir.IntType(32)


def lanes_for(width: int, itemsize: int) -> Lanes:
    """The widest vector, up to a cache line, that divides `width` (a multiple of 8)."""
    return LANES_16 if width % 16 == 0 and itemsize == 4 else LANES_8


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(order)), order)
    return builder.shuffle_vector(value, value, mask)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(
        blank, context.cast(builder, value, kind, vector.dtype), _INT32(0)
    )
    return _shuffle(builder, first, [0] * vector.count)


@intrinsic
def zeros(_: Any, array: Any, lanes: Any) -> Any:
    """A zero vector with the element type of `array`."""
    vector = Vector(array.dtype, lanes.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(vector), None)

    return vector(array, lanes), emit


@intrinsic
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    vector = Vector(array.dtype, lanes.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:2])
        pointer = builder.bitcast(address, context.get_value_type(vector).as_pointer())
        return builder.load(pointer, align=array.dtype.bitwidth // 8)

    return vector(array, types.intp, lanes), emit


@intrinsic
def gather(_: Any, array: Any, indices: Any, offset: Any, lanes: Any) -> Any:
    """array[indices[offset + t]] in lane t, for uint32 `indices`.

    The loads are scalar, since the gather instruction is microcoded on many processors.
    """
    vector = Vector(array.dtype, lanes.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane in range(lanes.count):
            at = builder.add(args[2], args[2].type(lane))
            index = builder.load(_address(context, builder, indices, args[1], at))
            address = _address(context, builder, array, args[0], builder.zext(index, at.type))
            result = builder.insert_element(result, builder.load(address), _INT32(lane))
        return result

    return vector(array, indices, types.intp, lanes), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    if value.dtype != array.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, *args[:2])
        pointer = builder.bitcast(address, args[2].type.as_pointer())
        builder.store(args[2], pointer, align=array.dtype.bitwidth // 8)

    return types.void(array, types.intp, value), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INT32(0), _INT32(3), _INT32(1)])  # Read, keep, data.

    return types.void(array, types.intp), emit


@intrinsic
def widen(_: Any, value: Any) -> Any:
    """The same lanes in float64."""
    vector = Vector(types.float64, value.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if value == vector:
            return args[0]
        return builder.fpext(args[0], context.get_value_type(vector))

    return vector(value), emit


@intrinsic
def sign(_: Any, value: Any) -> Any:
    """−1 in each lane whose sign bit is set, and 1 in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        name = f"llvm.copysign.v{value.count}f{value.dtype.bitwidth}"
        copy = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind] * 2), name
        )
        return builder.call(copy, [ir.Constant(kind, [1.0] * value.count), args[0]])

    return value(value), emit


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return value.dtype(value, types.intp), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes, added pairwise."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        partial, half = args[0], value.count // 2
        while half:
            low = _shuffle(builder, partial, list(range(half)))
            partial = builder.fadd(low, _shuffle(builder, partial, list(range(half, 2 * half))))
            half //= 2
        return builder.extract_element(partial, _INT32(0))

    return value.dtype(value), emit


@intrinsic
def where_bits(_: Any, word: Any, if_set: Any, if_clear: Any) -> Any:
    """Lane t comes from the vector `if_set` where bit t of `word` is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = builder.trunc(args[0], ir.IntType(if_set.count))
        mask = builder.bitcast(narrow, ir.VectorType(ir.IntType(1), if_set.count))
        other = _broadcast(context, builder, args[2], if_clear, if_set)
        return builder.select(mask, args[1], other)

    return if_set(types.int64, if_set, if_clear), emit


@functools.cache
def has_look_up() -> bool:
    """Whether Numba is compiling for AVX-512, which `look_up` needs."""
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


@intrinsic
def look_up(_: Any, table: Any, words: Any, shift: Any) -> Any:
    """table[words >> shift & 15] for 16 float32 entries and 32 int32 words, in registers."""
    vector = Vector(types.float32, 32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries, indices = (
            args[0],
            builder.lshr(args[1], _broadcast(context, builder, args[2], types.int32, words)),
        )
        halves = [_shuffle(builder, indices, list(range(first, first + 16))) for first in (0, 16)]
        kind = ir.FunctionType(entries.type, [entries.type, halves[0].type])
        name = "llvm.x86.avx512.permvar.sf.512"
        permute = cgutils.get_or_insert_function(builder.module, kind, name)
        low, high = (builder.call(permute, [entries, half]) for half in halves)
        return builder.shuffle_vector(low, high, ir.Constant(indices.type, list(range(32))))

    return vector(table, words, types.int32), emit


def _lanewise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = _broadcast(context, builder, args[0], left, vector)
            return operation(builder, first, _broadcast(context, builder, args[1], right, vector))

        return vector(left, right), emit

    return apply


def _add_to_exponent(builder: Any, value: Any, biased: Any) -> Any:
    integers = ir.VectorType(_INT32, value.type.count)
    shift = ir.Constant(integers, [23] * integers.count)
    exponent = builder.shl(builder.bitcast(biased, integers), shift)
    return builder.bitcast(builder.add(builder.bitcast(value, integers), exponent), value.type)


maximum = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
minimum = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
# x where y is positive, and 0 elsewhere.
gated = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", y, y.type(None)), x, x.type(None)))
# Adding ROUNDER to a float32 leaves its nearest integer k in the low mantissa bits;
# times_power_of_two(x, k + ROUNDER) is then x · 2^k.
ROUNDER = 1.5 * 2**23
times_power_of_two = _lanewise(_add_to_exponent)


def _register(symbols: tuple[Any, ...], instruction: str) -> None:
    # "contract" lets a * b + c become one fused instruction and allows nothing else.
    apply = _lanewise(lambda b, x, y: getattr(b, instruction)(x, y, flags=("contract",)))

    def implementation(left: Any, right: Any) -> Any:
        return apply(left, right)

    def choose(left: Any, right: Any) -> Any:
        return implementation if isinstance(left, Vector) or isinstance(right, Vector) else None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose)


_register((operator.add, operator.iadd), "fadd")
_register((operator.sub, operator.isub), "fsub")
_register((operator.mul, operator.imul), "fmul")
_register((operator.truediv,), "fdiv")
