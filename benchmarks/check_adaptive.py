"""How many trials each placement of `contrast` needs for the same error in the threshold.

Simulated people have a threshold that is uniform in log units, and a uniform slope and lapse rate,
over `Weibull`'s plausible ranges. Each method is judged against what it aims at: the staircase
against the contrast that is right on 79.4% of trials, and the others against `threshold`. The error
is the root mean square in log10 units, and the mark is the staircase's after 100 trials, scored by
all its reversals but the first two. A second mark is the staircase at its best: scored by whichever
count of last reversals gives the least error on these very people.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import yoked as yk
from yoked.experiments import ContrastDetection
from yoked.models import Weibull
from yoked.support.progress import track

N_PEOPLE = 1000
LAST_COUNTS = (4, 6, 8, 10, 12, 14, 16)
N_TRIALS = 100
TARGET_SAVING = 0.25


def _session(task: ContrastDetection, person: Weibull, seed: int) -> Iterator[list[Any]]:
    """Yield the history after each trial."""
    placer, history = task.placer, []
    for draw in np.random.default_rng([1, seed]).random(N_TRIALS):
        trial = {"contrast": task.start_contrast, "answer": "first"}
        trial |= placer.place(task, trial, history)
        p_seen = 1 - np.exp(-((trial["contrast"] / person.threshold) ** person.slope))
        is_right = draw < 0.5 + 0.5 * (1 - person.p_lapse) * p_seen
        history.append(trial | {"choice": "first" if is_right else "second"})
        yield history


def _errors(placement: str, person: Weibull, seed: int) -> NDArray[np.float64]:
    """Return a Bayesian error after each trial, or the staircase's last by each way of scoring."""
    task = ContrastDetection(placement=placement)
    placer, histories = task.placer, _session(task, person, seed)
    if isinstance(placer, yk.QuestPlus):
        estimates = [placer.estimate(task, history)["threshold"] for history in histories]
        return np.log10(np.divide(estimates, person.threshold))
    end = placer.track(task, list(histories)[-1])
    means = np.array([end.threshold(n) for n in (len(end.reversals) - 2, *LAST_COUNTS)])
    p_seen = (2 * 0.5 ** (1 / 3) - 1) / (1 - person.p_lapse)
    truth = person.threshold * (-np.log1p(-p_seen)) ** (1 / person.slope)
    return np.log10(np.nan_to_num(means, nan=end.level) / truth)


def _rms(errors: NDArray[np.float64]) -> Any:
    return np.sqrt((errors**2).mean(axis=0))


def _n_needed(errors: NDArray[np.float64], staircase: NDArray[np.float64]) -> int:
    """Return the count of trials from which the error stays below the mark."""
    is_above = _rms(errors) > _rms(staircase)
    return int(np.flatnonzero(is_above).max()) + 2


def main() -> int:
    rng = np.random.default_rng(0)
    ranges = {name: declared.plausible for name, declared in Weibull.parameters().items()}
    people = [
        Weibull(
            threshold=np.exp(rng.uniform(*np.log(ranges["threshold"]))),
            slope=rng.uniform(*ranges["slope"]),
            p_lapse=rng.uniform(*ranges["p_lapse"]),
        )
        for _ in range(N_PEOPLE)
    ]

    def errors_of(placement: str) -> NDArray[np.float64]:
        tracked = track(enumerate(people), total=N_PEOPLE, label=placement)
        return np.array([_errors(placement, person, seed) for seed, person in tracked])

    staircase = errors_of("staircase")
    best = int(_rms(staircase[:, 1:]).argmin())
    marks = {
        "all but two": staircase[:, 0],
        f"the last {LAST_COUNTS[best]}": staircase[:, best + 1],
    }
    resamples, needed = rng.integers(N_PEOPLE, size=(500, N_PEOPLE)), {}
    for placement in ("threshold", "quest-plus"):
        errors = errors_of(placement)
        print(f"{placement}: an error of {_rms(errors)[-1]:.3f} after {N_TRIALS} trials")
        for scoring, mark in marks.items():
            needed[placement, scoring] = n_needed = _n_needed(errors, mark)
            counts = [_n_needed(errors[rows], mark[rows]) for rows in resamples]
            low, high = np.percentile(counts, [2.5, 97.5])
            print(
                f"  {n_needed} trials (95% interval {low:.0f} to {high:.0f}) match the "
                f"staircase's {_rms(mark):.3f}, by {scoring} of its reversals"
            )
    return int(needed["threshold", "all but two"] > (1 - TARGET_SAVING) * N_TRIALS)


if __name__ == "__main__":
    sys.exit(main())
