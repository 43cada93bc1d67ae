"""The promises of an observer on a task with ratings, reports or outcomes."""

from collections.abc import Iterable

import numpy as np

from yoked.core.contracts.promises import MOST_STANDARD_ERRORS, require
from yoked.core.guards import overrides
from yoked.core.joint import distribution, log_likelihoods, predicted_kinds, predictions
from yoked.core.model import Predictor, is_timed, predicted_responses
from yoked.core.responses.kind import Floats
from yoked.core.table import is_blank
from yoked.core.trials import Trials

_N_CUTS = 6
_N_SAMPLES = 50
_TOLERANCE = 2e-3


def _cumulative(observer: Predictor, trials: Trials) -> dict[str, Floats]:
    """Return each response's cumulative distribution, on which one tolerance suits any kind."""
    kinds, copy = trials.all_responses, trials.take(np.arange(len(trials)))
    return {
        name: kinds[name].distribution(prediction, len(trials)).cumsum(axis=1)
        for name, prediction in predictions(observer, copy).items()
    }


def _is_same(first: Floats, second: Floats) -> bool:
    return np.allclose(first, second, rtol=0, atol=_TOLERANCE, equal_nan=True)


def check_totals(observer: Predictor, trials: Trials) -> None:
    """A density can be too narrow to sum at a bound, so there it need only be a number."""
    for name in predicted_responses(observer):
        distribution(observer, trials, name)
    for parameter, declared in observer.parameters().items():
        for value in filter(np.isfinite, declared.plausible):
            for name in predicted_responses(observer):
                distribution(observer.with_values({parameter: value}), trials, name)
        for value in filter(np.isfinite, declared.bounds):
            logs = observer.with_values({parameter: value}).log_likelihood(trials)
            require(np.isfinite(logs).all(), f"Its likelihood is NaN with {parameter} = {value}.")


def check_repeatable(observer: Predictor, trials: Trials) -> None:
    """Two predictions of the same trials must agree."""
    first, again = (log_likelihoods(observer, trials) for _ in range(2))
    require(
        all(np.allclose(first[name], again[name], rtol=0, atol=1e-9) for name in first),
        "predict must draw no random numbers, and keep nothing from one call to the next.",
    )


def check_causal(observer: Predictor, trials: Trials, outcomes: Iterable[str]) -> None:
    """A prediction must not read its own response, a later one, or the trial's outcome."""
    whole = _cumulative(observer, trials)
    later = [name for name in (*trials.all_responses, *outcomes) if name in trials]
    others = {name: _other_values(trials, name) for name in later}
    for last in np.unique(np.linspace(0, len(trials) - 1, _N_CUTS).astype(int)):
        so_far, is_last = trials.take(slice(last + 1)), np.arange(last + 1) == last
        require(
            all(
                _is_same(x[last], whole[k][last]) for k, x in _cumulative(observer, so_far).items()
            ),
            f"Its prediction for trial {last + 1} depends on later trials.",
        )
        for place, column in enumerate(later):
            changed = np.where(is_last, others[column][last], so_far[column])
            seen = _cumulative(observer, so_far.with_columns(**{column: changed}))
            require(
                all(
                    _is_same(seen[k][last], whole[k][last]) for k in later[: place + 1] if k in seen
                ),
                f"Its prediction for trial {last + 1} depends on that trial's own {column}. Use "
                "the values up to the trial before.",
            )
    if overrides(observer, "sample") or overrides(observer, "draw"):
        return
    is_odd = np.arange(len(trials)) % 2 == 1
    for column in (name for name in later if name not in observer.requires):
        changed = np.where(is_odd, trials[column], others[column])
        seen = _cumulative(observer, trials.with_columns(**{column: changed}))
        require(
            all(_is_same(seen[name][is_odd], whole[name][is_odd]) for name in seen),
            f'It learns from earlier values of {column}, so add "{column}" to requires.',
        )


def _other_values(trials: Trials, column: str) -> np.ndarray:
    """Return another value that the column holds for each trial, keeping its gaps."""
    values = trials[column]
    known = np.unique(values[~is_blank(values)])
    if not len(known):
        return values
    other = known[(np.searchsorted(known, values) + max(len(known) // 2, 1)) % len(known)]
    return np.where(is_blank(values), values, other)


def check_likelihood(observer: Predictor, trials: Trials) -> None:
    """An override must agree with `predict`, which says nothing of times."""
    if not is_timed(observer):
        expected = np.sum(list(log_likelihoods(observer, trials).values()), axis=0)
        is_close = np.allclose(observer.log_likelihood(trials), expected, atol=0.02)
        require(is_close, "log_likelihood is not the log of what predict gives.")


def check_samples(observer: Predictor, trials: Trials) -> None:
    """The log-likelihood of an override's samples must be what `predict` expects of its own."""
    rng, blank = np.random.default_rng(0), trials.unanswered()
    for name, kind in predicted_kinds(observer, trials).items():
        gaps = []
        for _ in range(_N_SAMPLES):
            answered = blank.with_responses(observer.sample(blank, rng))
            prediction = predictions(observer, answered)[name]
            drawn = kind.sample(kind.distribution(prediction, len(blank)), rng.random(len(blank)))
            own, expected = (kind.log_likelihood(prediction, x) for x in (answered[name], drawn))
            gaps += (own - expected)[kind.is_answered(answered[name])].tolist()
        require(gaps, f"sample gives no {name}.")
        margin = MOST_STANDARD_ERRORS * np.std(gaps) / np.sqrt(len(gaps))
        require(abs(np.mean(gaps)) <= margin, f"sample gives {name} in other shares than predict.")
