"""Short vectors that numba keeps in registers, for the loops that it cannot vectorise itself.

They are LLVM's portable vectors, so they compile for any processor. Nothing checks bounds.
"""

import operator
from collections.abc import Callable, Sequence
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
_HAS_SHUFFLE = "+avx2" in _FEATURES
N_LANES = 8 if _HAS_SHUFFLE and "+avx512f" not in _FEATURES else 16
"""In a vector of units."""
N_TRIALS = 32
"""In a vector of trials. It fills several registers, whose sums need not wait for each other."""
WINDOW = N_LANES if _HAS_SHUFFLE else 1
"""From how many neighbouring numbers `pick` can choose at full speed."""
_X86_SHUFFLE = {8: "llvm.x86.avx2.permps", 16: "llvm.x86.avx512.permvar.sf.512"}[N_LANES]

# The kernels allocate nothing, so they do without reference counts, which halves compile time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
compiled = kernel(no_cfunc_wrapper=True, **_OPTIONS)
"""For kernels that Python calls."""
inlined = register_jitable(forceinline=True, **_OPTIONS)
"""For the parts that only kernels call."""

_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    """The numba type of a vector of single-precision numbers."""

    def __init__(self, count: int) -> None:
        super().__init__(f"lanes{count}")
        self.count = count


def _floats(count: int) -> Any:
    return ir.VectorType(ir.FloatType(), count)


_units, _trials = _Lanes(N_LANES), _Lanes(N_TRIALS)
register_model(_Lanes)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _floats(kind.count))
)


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


def _lanes_of(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _repeated(builder: Any, number: Any, count: int) -> Any:
    first = builder.insert_element(_floats(count)(ir.Undefined), number, _INDEX(0))
    return _lanes_of(builder, first, [0] * count)


def _sources(kind: _Lanes) -> tuple[Any, Any]:
    """Return ``zeros()`` and ``load(array, start)``, which reads on from ``array.flat[start]``."""
    floats = _floats(kind.count)

    def zeros(typing: Any) -> Any:
        return kind(), lambda *_: floats([0.0] * kind.count)

    def load(typing: Any, array: Any, start: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, array, values, floats), align=4)

        return kind(array, types.intp), emit

    return intrinsic(zeros), intrinsic(load)


zeros, load = _sources(_units)
zero_trials, load_trials = _sources(_trials)


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write a vector, from ``array.flat[start]`` on."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[:2], values[2].type)
        builder.store(values[2], address, align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def pick(typing: Any, array: Any, start: Any, picks: Any, at: Any) -> Any:
    """Return ``array.flat[start + picks[at : at + N_LANES]]``. Every pick is below `WINDOW`."""
    floats, indices = _floats(N_LANES), ir.VectorType(_INDEX, N_LANES)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if not _HAS_SHUFFLE:
            number = builder.load(_address(context, builder, array, values[:2], ir.FloatType()))
            return _repeated(builder, number, N_LANES)
        window = builder.load(_address(context, builder, array, values[:2], floats), align=4)
        address = _address(
            context, builder, picks, values[2:], ir.VectorType(ir.IntType(8), N_LANES)
        )
        chosen = builder.zext(builder.load(address, align=1), indices)
        signature = ir.FunctionType(floats, [floats, indices])
        shuffle = cgutils.get_or_insert_function(builder.module, signature, _X86_SHUFFLE)
        return builder.call(shuffle, [window, chosen])

    return _units(array, types.intp, picks, types.intp), emit


@intrinsic
def add_products(typing: Any, sums: Any, left: Any, right: Any) -> Any:
    """Return a shorter vector whose `total` is that of `sums` and of ``left * right``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        summed, *factors = values
        for first in range(0, left.count, sums.count):
            parts = (_lanes_of(builder, x, range(first, first + sums.count)) for x in factors)
            product = builder.fmul(*parts, flags=["contract"])
            summed = builder.fadd(summed, product, flags=["contract"])
        return summed

    return sums(sums, left, right), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        signature = ir.FunctionType(ir.FloatType(), [ir.FloatType(), values[0].type])
        name = f"llvm.vector.reduce.fadd.v{vector.count}f32"
        reduce = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(reduce, [ir.FloatType()(0.0), values[0]], fastmath=["reassoc"])

    return types.float32(vector), emit


def _define(operation: Callable[..., Any], combine: Callable[[Any, Any, Any], Any]) -> None:
    """Let an operation act lane by lane, on two vectors or on a vector and a number."""

    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda left, right: next((x for x in (left, right) if isinstance(x, _Lanes)), None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def as_vector(value: Any, kind: Any) -> Any:
            if isinstance(kind, _Lanes):
                return value
            number = context.cast(builder, value, kind, types.float32)
            return _repeated(builder, number, signature.return_type.count)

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


@inlined
def clear(array: NDArray[np.float32]) -> None:
    """Set a flat array to zero."""
    for i in range(len(array)):
        array[i] = 0
