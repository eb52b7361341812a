"""Vectors of `LANES` 32-bit numbers, for compiled code.

Numba vectorises plain loops, but cannot keep a tile of running sums in registers, which
is what makes a matrix product fast. These operations name no instruction set: LLVM maps
them to whatever the processor has. A scalar operand is repeated across the lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

LANES = 16
#: Callers of an intrinsic leave out its first argument, which its type does not say.
_operation: Callable[[Any], Callable[..., Any]] = intrinsic


class Lanes(types.Type):
    """The type of a vector of float32 or int32."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


_FLOATS, _INTS = Lanes(types.float32), Lanes(types.int32)
_INT = ir.IntType(32)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _constant(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT, len(values)), list(values))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """Return `value` as a vector of `lanes`."""
    if isinstance(kind, Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    value = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(blank, value, _INT(0))
    return builder.shuffle_vector(first, blank, _constant([0] * LANES))


def _lanewise(lanes: Lanes, emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a code generator that calls `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *p, lanes) for p in pairs))

    return generate


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.declare_intrinsic(name, fnty=signature), values)


def _pick(comparison: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        is_int = a.type.element == _INT
        compare = builder.icmp_signed if is_int else builder.fcmp_ordered
        return builder.select(compare(comparison, a, b), a, b)

    return emit


def _alternate(first: int) -> Callable[..., Any]:
    picked = _constant(range(first, 2 * LANES, 2))
    return lambda builder, a, b: builder.shuffle_vector(a, b, picked)


def _binary(function: Any, lanes: Lanes, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: a if a == lanes else None)
    lower_builtin(function, lanes, types.Any)(_lanewise(lanes, emit))


_binary(operator.add, _FLOATS, ir.IRBuilder.fadd)
_binary(operator.sub, _FLOATS, ir.IRBuilder.fsub)
_binary(operator.mul, _FLOATS, ir.IRBuilder.fmul)
_binary(operator.and_, _INTS, ir.IRBuilder.and_)
_binary(operator.or_, _INTS, ir.IRBuilder.or_)


@_operation
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """Return the lower of each pair."""
    return a(a, b), _lanewise(a, _pick("<"))


@_operation
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """Return the higher of each pair."""
    return a(a, b), _lanewise(a, _pick(">"))


@_operation
def evens(typing: Any, a: Any, b: Any) -> Any:
    """Return the even lanes of `a`, then those of `b`."""
    return a(a, b), _lanewise(a, _alternate(0))


@_operation
def odds(typing: Any, a: Any, b: Any) -> Any:
    """Return the odd lanes of `a`, then those of `b`."""
    return a(a, b), _lanewise(a, _alternate(1))


@_operation
def root(typing: Any, a: Any) -> Any:
    """Return the square roots."""
    name = f"llvm.sqrt.v{LANES}f32"
    return a(a), _lanewise(a, lambda builder, a: _call(builder, name, a.type, a))


@_operation
def at_most(typing: Any, a: Any, b: Any) -> Any:
    """Return an integer with one bit for each lane of floats, set where `a <= b`."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), _lanewise(_FLOATS, emit)


@_operation
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set in an integer."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(
        values[0], ir.IntType(1)(0)
    )


@_operation
def has_many_registers(typing: Any) -> Any:
    """Tell whether the processor can hold eight vectors and still work on others."""

    def generate(context: Any, *_: Any) -> Any:
        features = context.codegen().magic_tuple()[2]
        return ir.IntType(1)("+avx512bw" in features)

    return types.boolean(), generate


@_operation
def zeros_for(typing: Any, array: Any) -> Any:
    """Return zeros of the array's dtype."""
    lanes = Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_constant_null(lanes)


@_operation
def count_from(typing: Any, first: Any) -> Any:
    """Return `first`, `first + 1` and so on."""
    steps = _constant(range(LANES))
    return _INTS(first), _lanewise(_INTS, lambda builder, a: builder.add(a, steps))


@_operation
def as_floats(typing: Any, a: Any) -> Any:
    """Return the same numbers as floats."""
    floats = ir.VectorType(ir.FloatType(), LANES)
    return _FLOATS(a), _lanewise(
        a, lambda builder, v: v if a == _FLOATS else builder.sitofp(v, floats)
    )


@_operation
def same_bits(typing: Any, a: Any) -> Any:
    """Return the bits of floats as integers, or the reverse."""
    other = _INTS if a == _FLOATS else _FLOATS
    return other(a), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(other)
    )


@_operation
def add_product(typing: Any, total: Any, a: Any, b: Any) -> Any:
    """Return `total + a * b`. Integers are pairs of int16, and * is a dot product."""

    def of_floats(builder: Any, total: Any, a: Any, b: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", total.type, a, b, total)

    def of_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
        short, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
        a, b = (builder.sext(builder.bitcast(v, short), wide) for v in (a, b))
        terms = builder.mul(a, b)
        halves = (_alternate(first)(builder, terms, terms) for first in (0, 1))
        return builder.add(total, builder.add(*halves))

    emit = of_floats if total == _FLOATS else of_pairs
    return total(total, a, b), _lanewise(total, emit)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    """Return a pointer to `kind` at the flat position `values[1]` of `values[0]`."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    at = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [at]), kind.as_pointer())


@_operation
def load(typing: Any, array: Any, at: Any) -> Any:
    """Return the values of a C-ordered array from the flat position `at` on."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(lanes)
        return builder.load(
            _address(context, builder, signature, values, kind), align=4
        )

    return lanes(array, at), generate


@_operation
def store(typing: Any, array: Any, at: Any, a: Any) -> Any:
    """Write `a` to a C-ordered array from the flat position `at` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=4)

    return (types.none(array, at, a), generate) if a == Lanes(array.dtype) else None


@_operation
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start to bring a flat position of `array` into the cache. Any one is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.IntType(8))
        read, keep, data = _INT(0), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep, data)

    return types.none(array, at), generate
