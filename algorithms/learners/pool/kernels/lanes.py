"""Arithmetic on 16 numbers at once, with the same result on every processor.

In compiled code a value of `Lanes` is an LLVM vector, which becomes as many vector instructions
as the processor needs. In Python it is a NumPy array. Both have +, −, *, / and `abs`, with each
other and with plain numbers. The lanes meet only in `total`, whose order is fixed, and no product
is fused with a sum. So the processor's own vector width never changes a bit.

The functions at the top are the definitions. The rest teaches numba the same.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16
CACHE_LINE = 64
Lanes = np.ndarray


def load(array: np.ndarray, index: Any) -> Lanes:
    """array[index], where the last axis has `WIDTH` numbers. The index is not checked.

    Integers are converted to single precision.
    """
    return array[index].astype(np.float32 if array.dtype.kind == "i" else array.dtype)


def store(array: np.ndarray, index: Any, value: Lanes) -> None:
    array[index] = value


def prefetch(array: np.ndarray, index: Any) -> None:
    """Start to fetch what `load` will soon read. An index past the end does no harm."""


def broadcast(number: Any) -> Lanes:
    return np.full(WIDTH, number)


def minimum(first: Lanes, second: Lanes) -> Lanes:
    return np.where(first < second, first, second)


def copysign(size: Lanes, sign: Lanes) -> Lanes:
    return np.copysign(size, sign)


def at_most(first: Lanes, second: Lanes) -> int:
    """A number whose bit i says whether first[i] ≤ second[i]."""
    return sum(1 << int(lane) for lane in np.flatnonzero(first <= second))


def total(value: Lanes) -> float:
    """The sum of the lanes: the upper half is added to the lower until one is left."""
    while len(value) > 1:
        value = value[: len(value) // 2] + value[len(value) // 2 :]
    return value[0]


class _Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, WIDTH))


def _shuffled(builder: Any, value: Any, lanes: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(value, value, order)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), None)
    number = context.cast(builder, value, kind, vector.dtype)
    return _shuffled(builder, builder.insert_element(empty, number, ir.IntType(32)(0)), [0] * WIDTH)


def _intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        kind = ir.FunctionType(vector, [vector] * len(values))
        full_name = f"llvm.{name}.v{WIDTH}{vector.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), values)

    return emit


def _teach_pair(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Compile function(a, b), of which one may be a plain number, to `emit(builder, a, b)`."""

    def typer(first: Any, second: Any) -> Any:
        vectors = {kind for kind in (first, second) if not isinstance(kind, types.Float)}
        if len(vectors) == 1 and isinstance(vector := vectors.pop(), _Vector):
            return result or vector
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, _Vector))
        pairs = zip(values, signature.args)
        return emit(builder, *(_as_vector(context, builder, *pair, vector) for pair in pairs))

    type_callable(function)(lambda context: typer)
    for kinds in ((_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)):
        lower_builtin(function, *kinds)(lower)


def _emit_minimum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _emit_at_most(builder: Any, first: Any, second: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<=", first, second), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


_teach_pair(operator.add, ir.IRBuilder.fadd)
_teach_pair(operator.sub, ir.IRBuilder.fsub)
_teach_pair(operator.mul, ir.IRBuilder.fmul)
_teach_pair(operator.truediv, ir.IRBuilder.fdiv)
_teach_pair(copysign, _intrinsic("copysign"))
_teach_pair(minimum, _emit_minimum)
_teach_pair(at_most, _emit_at_most, types.int64)


def _as_float(kind: Any) -> Any:
    return types.float32 if isinstance(kind, types.Integer) else kind


type_callable(abs)(lambda _: lambda value: value if isinstance(value, _Vector) else None)
type_callable(total)(lambda _: lambda value: value.dtype)
type_callable(broadcast)(lambda _: lambda number: _Vector(number))
type_callable(load)(lambda _: lambda array, index: _Vector(_as_float(array.dtype)))
type_callable(store)(lambda _: lambda array, index, value: types.none)
type_callable(prefetch)(lambda _: lambda array, index: types.none)


@lower_builtin(abs, _Vector)
def _lower_abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _intrinsic("fabs")(builder, *values)


@lower_builtin(total, _Vector)
def _lower_total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (value,) = values
    while half := value.type.count // 2:
        lower, upper = list(range(half)), list(range(half, 2 * half))
        value = builder.fadd(_shuffled(builder, value, lower), _shuffled(builder, value, upper))
    return builder.extract_element(value, ir.IntType(32)(0))


@lower_builtin(broadcast, types.Float)
def _lower_broadcast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _as_vector(context, builder, values[0], signature.args[0], signature.return_type)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index = signature.args[:2]
    if kind.layout != "C":
        raise TypeError("lanes need a C-contiguous array")
    array = context.make_array(kind)(context, builder, values[0])
    several = isinstance(index, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, values[1]) if several else [values[1]]
    row = indices[0]
    for size, inner in zip(cgutils.unpack_tuple(builder, array.shape)[1:], indices[1:]):
        row = builder.add(builder.mul(row, size), inner)
    pointer = builder.gep(array.data, [builder.mul(row, row.type(WIDTH))])
    return builder.bitcast(pointer, context.get_value_type(_Vector(kind.dtype)).as_pointer())


@lower_builtin(load, types.Array, types.Any)
def _lower_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    stored = _Vector(signature.args[0].dtype)
    address = _address(context, builder, signature, values)
    value = builder.load(address, align=2, typ=context.get_value_type(stored))
    if stored == signature.return_type:
        return value
    return builder.sitofp(value, context.get_value_type(signature.return_type))


@lower_builtin(store, types.Array, types.Any, _Vector)
def _lower_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@lower_builtin(prefetch, types.Array, types.Any)
def _lower_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
    number = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [start.type, number, number, number])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in range(0, WIDTH * signature.args[0].dtype.bitwidth // 8, CACHE_LINE):
        # The three numbers say: for reading, into every cache, as data.
        builder.call(fetch, [builder.gep(start, [number(offset)]), *map(number, (0, 3, 1))])
    return context.get_dummy_value()
