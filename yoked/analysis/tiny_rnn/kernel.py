"""The gated recurrent units, forwards and backwards through a run of trials.

`units` is a tuple with an entry for each unit, so that the compiler knows their number.
"""

import numpy as np

from yoked.core.encoding import FloatArray
from yoked.support.compiling import kernel

_ONE, _TWO = np.float32(1), np.float32(2)
_NEGLIGIBLE = np.float32(1e-20)
"""Smaller adjoints become 0, since arithmetic on subnormal numbers is many times slower."""


@kernel(nogil=True, error_model="numpy")
def forward(
    units: tuple[int, ...],
    drives: FloatArray,
    recurrent: FloatArray,
    carries: FloatArray,
    states: FloatArray,
    saved: FloatArray,
) -> None:
    """Fill `states` (networks, units, 1 + trials), which starts with zeros, and `saved`.

    `drives` (networks, rows, trials) and `recurrent` (networks, rows, units) have rows for the
    reset gates, the update gates and the candidates. `carries` is 0 where a session starts, and
    else 1. `saved` (trials, networks, units, 4) is what `backward` needs.
    """
    n = len(units)
    for t in range(len(carries)):
        for k in range(len(drives)):
            for i in range(n):
                reset, update, recalled = drives[k, i, t], drives[k, n + i, t], _ONE - _ONE
                for j in range(n):
                    earlier = carries[t] * states[k, j, t]
                    reset += recurrent[k, i, j] * earlier
                    update += recurrent[k, n + i, j] * earlier
                    recalled += recurrent[k, 2 * n + i, j] * earlier
                saved[t, k, i, 0] = _ONE / (_ONE + np.exp(-reset))
                saved[t, k, i, 1] = _ONE / (_ONE + np.exp(-update))
                saved[t, k, i, 2] = recalled
        for k in range(len(drives)):
            for i in range(n):
                total = drives[k, 2 * n + i, t] + saved[t, k, i, 0] * saved[t, k, i, 2]
                candidate = _TWO / (_ONE + np.exp(-_TWO * total)) - _ONE
                earlier = carries[t] * states[k, i, t]
                states[k, i, t + 1] = candidate + saved[t, k, i, 1] * (earlier - candidate)
                saved[t, k, i, 3] = candidate


@kernel(nogil=True, error_model="numpy")
def backward(
    units: tuple[int, ...],
    recurrent: FloatArray,
    carries: FloatArray,
    states: FloatArray,
    saved: FloatArray,
    d_states: FloatArray,
    d_drives: FloatArray,
    d_recalled: FloatArray,
) -> None:
    """Pass the gradient back through the trials, adding to `d_states` on the way.

    `d_drives` gets that of the drives, and `d_recalled` that of the candidates' recurrent input.
    """
    n = len(units)
    for t in range(len(carries) - 1, -1, -1):
        for k in range(len(states)):
            for i in range(n):
                reset, update = saved[t, k, i, 0], saved[t, k, i, 1]
                recalled, candidate = saved[t, k, i, 2], saved[t, k, i, 3]
                adjoint = d_states[k, i, t + 1]
                if abs(adjoint) < _NEGLIGIBLE:
                    adjoint = _ONE - _ONE
                earlier = carries[t] * states[k, i, t]
                d_total = adjoint * (_ONE - update) * (_ONE - candidate * candidate)
                d_reset = d_total * recalled * reset * (_ONE - reset)
                d_update = adjoint * (earlier - candidate) * update * (_ONE - update)
                d_drives[k, i, t] = d_reset
                d_drives[k, n + i, t] = d_update
                d_drives[k, 2 * n + i, t] = d_total
                d_recalled[k, i, t] = d_total * reset
                d_states[k, i, t] += carries[t] * adjoint * update
            for j in range(n):
                passed = _ONE - _ONE
                for i in range(n):
                    passed += (
                        recurrent[k, i, j] * d_drives[k, i, t]
                        + recurrent[k, n + i, j] * d_drives[k, n + i, t]
                        + recurrent[k, 2 * n + i, j] * d_recalled[k, i, t]
                    )
                d_states[k, j, t] += carries[t] * passed
