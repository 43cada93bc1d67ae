"""Meta-d': the d' that a person's ratings would imply, were they an ideal reading of the evidence.

The model is that of Maniscalco and Lau (2012), Consciousness and Cognition 21: 422, with equal
variances. It is fitted to the ratings given each answer and choice, by Fisher scoring.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_ndtr, ndtri

Floats = NDArray[np.float64]
_MOST_STEPS = 200
_MOST_HALVINGS = 30
_LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


class MetaD(NamedTuple):
    """A fit of meta-d'. Whatever the counts cannot tell is NaN."""

    d_prime: float = np.nan
    criterion: float = np.nan
    meta_d_prime: float = np.nan
    m_ratio: float = np.nan
    """Meta-d' divided by d'."""
    log_likelihood: float = np.nan
    """Of the padded counts of ratings, given the answer and the choice."""


def rating_counts(
    answer_index: ArrayLike, choice_index: ArrayLike, ratings: ArrayLike, n_levels: int
) -> Floats:
    """Count trials by answer, choice and rating (1 to `n_levels`), leaving out incomplete ones."""
    cells = np.array([answer_index, choice_index, np.asarray(ratings, float) - 1], float)
    shape = (2, 2, n_levels)
    places = np.ravel_multi_index(tuple(cells[:, (cells >= 0).all(axis=0)].astype(int)), shape)
    return np.bincount(places, minlength=4 * n_levels).reshape(shape).astype(float)


def meta_d_prime(counts: ArrayLike) -> MetaD:
    """Fit meta-d' to counts of shape (2 answers, 2 choices, ratings from the least sure).

    With K ratings, 1 / 2K is added to every count. The criterion keeps its ratio to d'. There is
    no meta-d' where an answer or a choice never occurs, one rating is always given, or d' is 0.

    >>> fit = meta_d_prime([[[341, 500], [136, 23]], [[136, 23], [341, 500]]])
    >>> round(fit.d_prime, 1), round(fit.meta_d_prime, 1)
    (2.0, 2.0)
    """
    given = np.asarray(counts, float)
    if not given.sum(axis=(1, 2)).all():
        return MetaD()
    padded = given + 1 / (2 * given.shape[2])
    z_false_alarm, z_hit = ndtri(padded[:, 1].sum(axis=1) / padded.sum(axis=(1, 2))).tolist()
    d_prime, criterion = z_hit - z_false_alarm, -(z_hit + z_false_alarm) / 2
    is_varied = given.sum(axis=(0, 2)).all() and np.count_nonzero(given.sum(axis=(0, 1))) > 1
    if abs(d_prime) < 1e-9 or not is_varied:
        return MetaD(d_prime, criterion)
    # How far each answer's mean lies on each choice's side of the criterion, at an M-ratio of 1.
    beyond = np.outer([-d_prime / 2 - criterion, d_prime / 2 - criterion], [-1, 1])
    m_ratio, log_likelihood = _fit(padded, beyond[..., None])
    return MetaD(d_prime, criterion, m_ratio * d_prime, m_ratio, log_likelihood)


def _fit(counts: Floats, beyond: Floats) -> tuple[float, float]:
    """Return the best M-ratio and its log-likelihood.

    A point is the M-ratio, then each choice's rating criteria as distances from the criterion.
    """
    n_criteria, totals = counts.shape[2] - 1, counts.sum(axis=2, keepdims=True)
    p_surer = 1 - counts.sum(axis=0).cumsum(axis=1)[:, :-1] / totals.sum(axis=0)
    point = np.append(0.0, -ndtri(p_surer / 2))  # the exact fit at an M-ratio of 0
    own = np.eye(2 * n_criteria).reshape(2, n_criteria, -1)

    def evaluate(point: Floats) -> tuple[float, Floats, Floats]:
        """Return the log-likelihood, each rating's probability, and their Jacobian."""
        z = np.repeat(point[0] * beyond, n_criteria + 1, axis=2)
        z[..., 1:] -= point[1:].reshape(2, -1)
        log_tails = log_ndtr(z)
        tails = np.exp(log_tails - log_tails[..., :1])
        densities = np.exp(-(z**2) / 2 - _LOG_ROOT_2PI - log_tails[..., :1])
        jacobian = np.zeros((*z.shape, len(point)))
        jacobian[..., 0] = beyond * (densities - tails * densities[..., :1])
        jacobian[:, :, 1:, 1:] = -densities[..., 1:, None] * own
        tails[..., :-1] -= tails[..., 1:].copy()
        jacobian[:, :, :-1] -= jacobian[:, :, 1:].copy()
        total = np.vdot(counts, np.log(tails)) if tails.min() > 0 else -np.inf
        return float(total), tails, jacobian.reshape(-1, len(point))

    total, p, jacobian = evaluate(point)
    for _ in range(_MOST_STEPS):
        gradient = (counts / p).ravel() @ jacobian
        information = jacobian.T * (totals / p).ravel() @ jacobian
        step = np.linalg.solve(information, gradient)
        if gradient @ step < 1e-9:
            return float(point[0]), total
        for _ in range(_MOST_HALVINGS):
            with np.errstate(over="ignore", invalid="ignore"):
                tried = evaluate(point + step)
            if tried[0] >= total + 0.25 * gradient @ step:
                break
            step /= 2
        else:
            break
        point, (total, p, jacobian) = point + step, tried
    return np.nan, np.nan
