"""What permutation tests share: shuffles, sign flips, and p values from a null distribution."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Labels = NDArray[np.intp]

N_SHUFFLES = 500


class Outcome(NamedTuple):
    """A one-sided test: a statistic, its mean under shuffling, and its p value."""

    observed: float = math.nan
    shuffled: float = math.nan
    p: float = math.nan
    untestable: str = ""
    """Why there are no numbers, if there are none."""


def against(observed: float, null: ArrayLike) -> Outcome:
    """Compare a statistic with its values under shuffling, among which it counts itself.

    >>> against(2.0, [0.0, 1.0, 2.0])
    Outcome(observed=2.0, shuffled=1.0, p=0.5, untestable='')
    >>> against(math.nan, [0.0, 1.0, 2.0]).p
    nan
    """
    values = np.asarray(null, float)
    if np.isnan(observed) or np.isnan(values).any():  # nothing reaches NaN, so p would be least
        return Outcome(untestable="the statistic is not a number")
    p = share_reaching(np.append(values, observed), observed)
    return Outcome(float(observed), float(values.mean()), float(p))


def share_reaching(null: Array, observed: ArrayLike) -> Array:
    """Return the share of `null` that is at least each observed value, allowing for rounding."""
    least = np.asarray(observed, float) - 1e-9 * np.abs(observed)
    return (null >= least[..., None]).mean(axis=-1)


def relabellings(n_units: int, n_first: int | None, n_permutations: int, seed: int) -> Array:
    """Return rows of +1 and -1 for a two-sided test, the observed labelling first.

    With `n_first`, so many units are in the first of two groups, and the labels are shuffled.
    Without, the units are differences, and their signs are flipped. If there are no more than
    `n_permutations` labellings, all are given.
    """
    rng = np.random.default_rng(seed)
    if n_first is None:
        if 2 ** (n_units - 1) <= n_permutations:  # mirror images give the same two-sided result
            return np.array([(1.0, *s) for s in itertools.product((1, -1), repeat=n_units - 1)])
        drawn = rng.choice([1.0, -1.0], (n_permutations - 1, n_units))
        return np.vstack([np.ones(n_units), drawn])
    units = np.arange(n_units)
    if math.comb(n_units, n_first) <= n_permutations:
        chosen = np.array(list(itertools.combinations(units, n_first)))
        return np.where((chosen[:, :, None] == units).any(axis=1), 1.0, -1.0)
    orders = np.vstack([units, shuffles(n_units, rng, n_permutations - 1)])
    return np.where(orders < n_first, 1.0, -1.0)


def smallest_p(signs: Array) -> float:
    """Return the share of `relabellings` that are the observed one or its mirror image."""
    return float(np.mean(np.abs(signs @ signs[0]) == signs.shape[1]))


def shuffles(n_items: int, rng: np.random.Generator, n_shuffles: int = N_SHUFFLES) -> Labels:
    """Return random orders of the items, one a row."""
    return rng.permuted(np.tile(np.arange(n_items), (n_shuffles, 1)), axis=1)
