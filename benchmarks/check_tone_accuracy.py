"""The Probabilistic observer against brute-force Monte Carlo, on all 4,960 triples of grid tones.

Run with ``python -m benchmarks.check_tone_accuracy``. Nothing here is shared with the observer.
"""

import itertools

import numpy as np
from numba import njit
from scipy.special import expit, logit
from scipy.stats import norm

from yoked import Trials
from yoked.experiments.tones import GRID_HZ, TONE_COLUMNS
from yoked.models import Probabilistic

N_DRAWS = 100_000
N_DRAWS_AGAIN = 2_000_000
"""For the triples that look worst, since the worst of 4,960 is mostly the draws' own error."""
TRIPLES = np.array(list(itertools.combinations_with_replacement(range(len(GRID_HZ)), 3)))
TRIALS = Trials(dict(zip(TONE_COLUMNS, GRID_HZ[TRIPLES].T, strict=True)))


def evidence(percepts, noise, p_distractor):
    sd, flat = np.hypot(0.1, noise), p_distractor / 1.56112
    low, high = ((1 - p_distractor) * norm.pdf(percepts, mean, sd) / flat for mean in (2.55, 2.85))
    return np.log1p(high) - np.log1p(low)


def heard(hertz, noise, p_distractor, n_draws, rng):
    return evidence(np.log10(hertz) + noise * rng.standard_normal(n_draws), noise, p_distractor)


@njit
def share_above(draws, triples, criterion):
    counts = np.zeros(len(triples))
    for start in range(0, draws.shape[2], 2000):
        for row, (a, b, c) in enumerate(triples):
            x, y, z = draws[0, a, start:], draws[1, b, start:], draws[2, c, start:]
            count = 0
            for i in range(2000):
                count += x[i] + y[i] + z[i] > criterion
            counts[row] += count
    return counts / draws.shape[2]


def listeners(rng):
    """Yield the ranges' corners, the noise at which bins coarsen, and random listeners."""
    yield from itertools.product((0.1, 0.11, 0.162, 0.35), (0.05, 0.8))
    yield from zip(rng.uniform(0.1, 0.35, 4), rng.uniform(0.05, 0.8, 4), strict=True)


def main() -> None:
    rng, errors, limit = np.random.default_rng(1), [], logit(0.65)
    for noise, p_distractor in listeners(rng):
        draws = heard(GRID_HZ[:, None], noise, p_distractor, (3, len(GRID_HZ), N_DRAWS), rng)
        peak = evidence(np.linspace(2.7, 5, 5000), noise, p_distractor).max()
        # The hardest criteria are near no evidence, and near the most that one tone gives.
        hard = [0, 1e-5, -1e-3, *(peak * np.array([0.005, -0.03, 0.13, -0.94, 0.985, 1]))]
        for criterion in [c for c in (*hard, limit, -limit) if abs(c) <= limit]:
            values = {"sigma_sensory": noise, "p_distractor": p_distractor}
            predicted = Probabilistic(**values, p_low=expit(criterion)).predict(TRIALS)[:, 1]
            error = np.abs(predicted - share_above(draws, TRIPLES, criterion))
            row = error.argmax()
            errors.append((error[row], noise, p_distractor, criterion, row, predicted[row]))
    print(f"{len(errors)} listeners x {len(TRIPLES)} triples; the worst, with {N_DRAWS} draws")
    print(f"(SE 0.0016), and with {N_DRAWS_AGAIN} fresh ones (SE 0.00035):")
    for error, noise, p_distractor, criterion, row, predicted in sorted(errors)[::-1][:12]:
        hertz = GRID_HZ[TRIPLES[row]]
        total = sum(heard(tone, noise, p_distractor, N_DRAWS_AGAIN, rng) for tone in hertz)
        print(
            f"  {error:.4f} {abs(predicted - np.mean(total > criterion)):.4f}  {hertz} Hz, noise "
            f"{noise:.3f}, p_distractor {p_distractor:.2f}, p_low {expit(criterion):.6f}"
        )


if __name__ == "__main__":
    main()
