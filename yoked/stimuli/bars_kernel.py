"""The alignment of the bars that `BarField` draws, compiled.

A session has over 5,000 fields, each with a generator of its own, and NumPy takes longer over them
than a network does over the session. So NumPy's seeding and its PCG64 stream, which it promises
not to change, are worked out here. A test holds the result equal to that of `BarField`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

f32, u64 = np.float32, np.uint64
Wide = tuple[Any, Any]
"""A number of 128 bits, as its high and low halves."""

_LOW_WORD = u64(2**32 - 1)
_MULTIPLIER = u64(0x2360ED051FC65DA4), u64(0x4385DF649FCCF645)


@njit(cache=True)
def fill_energy(
    energy: NDArray[np.float32],
    seeds: NDArray[np.uint64],
    first_updates: NDArray[np.int64],
    n_aligned: NDArray[np.int64],
    aligned_deg: NDArray[np.float64],
    n_bars: int,
) -> None:
    """Fill in the mean of -cos(2 angle) over the bars, for each field and update."""
    drawn = np.empty(energy.shape[1] * n_bars // 2 + 1, u64)
    words = drawn.view(np.uint32)  # each step of the generator gives two angles
    for field in range(len(energy)):
        n_steps, n_left = divmod(first_updates[field] * n_bars, 2)
        state, increment = _seeded(seeds[field])
        state = _advanced(state, increment, n_steps)
        for place in range(len(drawn)):
            state = _times_plus(state, _MULTIPLIER, increment)
            folded, turn = state[0] ^ state[1], state[0] >> u64(58)
            drawn[place] = (folded >> turn) | (folded << ((u64(64) - turn) & u64(63)))
        of_aligned = -n_aligned[field] * np.cos(aligned_deg[field] * np.pi / 90)
        for update in range(energy.shape[1]):
            first = n_left + update * n_bars
            scattered, total = words[first + n_aligned[field] : first + n_bars], np.int64(0)
            for bar in range(len(scattered)):
                share = f32(np.int32(scattered[bar] >> 8)) * f32(2.0**-24)
                # Whole numbers add up alike in any order, so this loop can run on vectors.
                total += np.int32(_vertical(share) * f32(2.0**30))
            energy[field, update] = (of_aligned + total * 2.0**-30) / n_bars


@njit(inline="always")
def _vertical(share: Any) -> Any:
    """Return -cos(2 pi share), as the sine of an angle within a quarter turn of zero."""
    angle = f32(2 * np.pi) * (f32(0.25) - abs(share - f32(0.5)))
    square, sine = angle * angle, f32(1)
    for n in range(10, 0, -2):
        sine = f32(1) - square * f32(1 / (n * (n + 1))) * sine
    return angle * sine


@njit
def _seeded(seed: NDArray[np.uint64]) -> tuple[Wide, Wide]:
    """Return the state and the increment of ``np.random.PCG64(seed)``, for four or more numbers."""
    words = []
    for number in seed:
        words.append(number & _LOW_WORD)
        if number >> u64(32):
            words.append(number >> u64(32))
    pool, key, factor = np.empty(4, u64), u64(0x43B0D7E5), u64(0x931E8875)
    for place in range(4):
        pool[place], key = _hashed(words[place], key, factor)
    for source in range(len(words)):
        for place in range(4):
            if place != source:
                word, key = _hashed(pool[source] if source < 4 else words[source], key, factor)
                mixed = (u64(0xCA01F9DD) * pool[place] - u64(0x4973F715) * word) & _LOW_WORD
                pool[place] = mixed ^ (mixed >> u64(16))
    halves, key = np.zeros(4, u64), u64(0x8B51F9DD)
    for place in range(8):
        word, key = _hashed(pool[place % 4], key, u64(0x58F38DED))
        halves[place // 2] |= word << u64(32 * (place % 2))
    increment = (halves[2] << u64(1)) | (halves[3] >> u64(63)), (halves[3] << u64(1)) | u64(1)
    start = _times_plus((halves[0], halves[1]), (u64(0), u64(1)), increment)
    return _times_plus(start, _MULTIPLIER, increment), increment


@njit
def _hashed(word: Any, key: Any, factor: Any) -> Wide:
    next_key = (key * factor) & _LOW_WORD
    word = ((word ^ key) * next_key) & _LOW_WORD
    return word ^ (word >> u64(16)), next_key


@njit
def _advanced(state: Wide, increment: Wide, n_steps: int) -> Wide:
    """Take many steps at once, by doubling the stride."""
    multiplier = _MULTIPLIER
    while n_steps:
        if n_steps & 1:
            state = _times_plus(state, multiplier, increment)
        increment = _times_plus(increment, multiplier, increment)
        multiplier = _times_plus(multiplier, multiplier, (u64(0), u64(0)))
        n_steps >>= 1
    return state


@intrinsic
def _times_plus(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c`` in 128 bits."""
    pair, wide = types.UniTuple(types.uint64, 2), ir.IntType(128)

    def generate(context: Any, builder: Any, _: Any, pairs: Any) -> Any:
        def joined(halves: Any) -> Any:
            high, low = (builder.zext(builder.extract_value(halves, i), wide) for i in (0, 1))
            return builder.or_(builder.shl(high, wide(64)), low)

        first, second, third = map(joined, pairs)
        result = builder.add(builder.mul(first, second), third)
        halves = builder.lshr(result, wide(64)), result
        return context.make_tuple(builder, pair, [builder.trunc(h, ir.IntType(64)) for h in halves])

    return pair(pair, pair, pair), generate
