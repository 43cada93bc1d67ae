"""Gaussian noise for the kernels. NumPy's would take longer than all the rest of a trial.

Each pair of numbers follows from a key and its place alone: the SplitMix64 hash gives two uniform
numbers, and Box and Muller's transform, with series for the logarithm and the sine, makes them
normal. Nothing branches, so the loop runs on whole vectors.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray
from yoked.models.networks.rate.kernel.lanes import compiled, inlined

f32, i32, u64 = np.float32, np.int32, np.uint64


@compiled
def fill_normal(out: FloatArray, key: np.uint64) -> None:
    """Fill a flat array of even length with independent draws from N(0, 1)."""
    half = len(out) >> 1
    first, second = out[:half], out[half:]
    for place in range(half):
        first[place], second[place] = _normal_pair(key, place)


@compiled
def fill_normal_columns(out: FloatArray, keys: NDArray[np.uint64]) -> None:
    """Do as `fill_normal` for a column of `out` with each key."""
    half = len(out) >> 1
    for place in range(half):
        first, second = out[place], out[half + place]
        for column in range(len(keys)):
            first[column], second[column] = _normal_pair(keys[column], place)


@inlined
def _normal_pair(key: Any, place: int) -> Any:
    bits = _hash(key + u64(place) * u64(0x9E3779B97F4A7C15))
    uniform = (f32(i32(bits >> u64(33))) + f32(0.5)) * f32(2.0**-31)
    radius = np.sqrt(abs(f32(2) * _log(uniform)))
    sine, cosine = _sine_and_cosine(f32(i32(bits)) * f32(np.pi * 2.0**-32))
    # Doubling the angle takes it from half of the circle to all of it.
    return radius * (cosine * cosine - sine * sine), radius * f32(2) * sine * cosine


@inlined
def _hash(bits: Any) -> Any:
    bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    return bits ^ (bits >> u64(31))


@inlined
def _log(x: Any) -> Any:
    bits = f32(x).view(i32)
    exponent, mantissa = f32(i32((bits >> 23) - 127)), i32(bits & 0x7FFFFF | 0x3F800000).view(f32)
    z = (mantissa - f32(1)) / (mantissa + f32(1))
    s = z * z
    series = f32(2) + s * (f32(2 / 3) + s * (f32(2 / 5) + s * (f32(2 / 7) + s * f32(2 / 9))))
    return exponent * f32(0.6931471805599453) + z * series


@inlined
def _sine_and_cosine(angle: Any) -> Any:
    """For angles within a quarter turn of zero."""
    square, sine, cosine = angle * angle, f32(1), f32(1)
    for n in range(10, 0, -2):
        sine = f32(1) - square * f32(1 / (n * (n + 1))) * sine
        cosine = f32(1) - square * f32(1 / (n * (n - 1))) * cosine
    return angle * sine, cosine
