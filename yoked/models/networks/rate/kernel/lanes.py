"""Short vectors that numba keeps in one register, for the loops that it cannot vectorise itself.

They are LLVM's portable vectors, so they compile for any processor. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

from yoked.support.compiling import kernel

_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
N_LANES = 16 if "+avx512f" in _FEATURES else 8
_X86_SHUFFLE = {8: "llvm.x86.avx2.permps", 16: "llvm.x86.avx512.permvar.sf.512"}[N_LANES]

# The kernels allocate nothing, so they do without reference counts, which halves compile time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
compiled = kernel(no_cfunc_wrapper=True, **_OPTIONS)
"""For kernels that Python calls."""
inlined = register_jitable(forceinline=True, **_OPTIONS)
"""For the parts that only kernels call."""

_FLOATS = ir.VectorType(ir.FloatType(), N_LANES)
_BYTES = ir.VectorType(ir.IntType(8), N_LANES)
_INDICES = ir.VectorType(ir.IntType(32), N_LANES)


class _Lanes(types.Type):
    """The numba type of `N_LANES` single-precision numbers."""


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Return zeros that start on a cache line, so that no whole vector straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


def whole_lanes(n: int) -> int:
    """Round up to a whole number of vectors."""
    return -(-n // N_LANES) * N_LANES


def _address(context: Any, builder: Any, kind: Any, where: Any, vector: Any) -> Any:
    array, start = where
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


@intrinsic
def zeros(typing: Any) -> Any:
    """Return a vector of zeros."""
    return _lanes(), lambda *_: _FLOATS([0.0] * N_LANES)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """Return ``array.flat[start : start + N_LANES]``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, _FLOATS), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Set ``array.flat[start : start + N_LANES]``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[:2], _FLOATS), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def shuffle(typing: Any, vector: Any, picks: Any, start: Any) -> Any:
    """Return ``vector[picks.flat[start : start + N_LANES]]``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        chosen = builder.load(_address(context, builder, picks, values[1:], _BYTES), align=1)
        chosen, result = builder.zext(chosen, _INDICES), _FLOATS(ir.Undefined)
        if "+avx2" in _FEATURES:  # LLVM finds this instruction by itself only some of the time
            signature = ir.FunctionType(_FLOATS, [_FLOATS, _INDICES])
            instruction = cgutils.get_or_insert_function(builder.module, signature, _X86_SHUFFLE)
            return builder.call(instruction, [values[0], chosen])
        for lane in map(ir.IntType(32), range(N_LANES)):
            value = builder.extract_element(values[0], builder.extract_element(chosen, lane))
            result = builder.insert_element(result, value, lane)
        return result

    return _lanes(vector, picks, types.intp), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        signature = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        name = f"llvm.vector.reduce.fadd.v{N_LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(reduce, [ir.FloatType()(0.0), values[0]], fastmath=["reassoc"])

    return types.float32(vector), emit


def _define(operation: Callable[..., Any], combine: Callable[[Any, Any, Any], Any]) -> None:
    """Let an operation act lane by lane, on two vectors or on a vector and a number."""

    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda left, right: _lanes if _lanes in (left, right) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def as_vector(value: Any, kind: Any) -> Any:
            if kind == _lanes:
                return value
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, _INDICES([0] * N_LANES))

        return combine(builder, *map(as_vector, values, signature.args))

    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(operation, *kinds)(emit)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.iadd, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@inlined
def sigmoid(x: Any) -> Any:
    """Return the logistic function of each lane, to within 2e-7."""
    y = min(16, max(-16, x)) * (-1 / 32)  # in this order, NaN stays NaN
    # exp(y) - 1 by its series, then doubled up to exp(-x) - 1, which keeps its precision near 0.
    grown = y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120)))))
    for _ in range(5):
        grown = grown * (grown + 2)
    return 1 / (grown + 2)
