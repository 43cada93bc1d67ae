"""One participant's fits: the job that `fit` hands to the job map."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from yoked.analysis.fitting import uncertainty
from yoked.analysis.fitting.likelihood import SAME_OPTIMUM, Floats, Likelihood, counted_trials
from yoked.core.folds import session_folds
from yoked.core.formulas.varying import Varying
from yoked.core.jobs import Record
from yoked.core.observer import Observer
from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.trials import Trials
from yoked.support.seeds import derive_rng

_INSEPARABLE = 5
"""The factor by which not knowing the others may widen an estimate's SD, as r = 0.98 does."""


@dataclass(frozen=True)
class FitOptions:
    """The options of `fit` that shape its results."""

    seed: int
    n_starts: int
    interval: float | None
    n_folds: int


def fit_participant(item: tuple[Sequence[Observer], Sequence[Trials], FitOptions]) -> Record:
    """Return a row for each observer and session that has trials to score."""
    observers, sessions, options = item
    rows: list[dict[str, Any]] = []
    for observer in observers:
        scored = [session for session in sessions if counted_trials(observer, session).any()]
        is_joint = any(each.free and each.shared for each in observer.parameters().values())
        groups = [scored] if is_joint and scored else [[session] for session in scored]
        for together in groups:
            rows += _fit(Likelihood(observer, together), options)
    return {"rows": rows}


def _fit(likelihood: Likelihood, options: FitOptions) -> Iterator[dict[str, Any]]:
    keys = [session.key for session in likelihood.sessions]
    rng = derive_rng(options.seed, keys[0].participant, keys[0].session, "starts")
    optima = likelihood.search(options.n_starts, rng)
    if isinstance(likelihood.observer, Varying):  # its tests are of differences, which may be small
        likelihood.optimise(likelihood.best.point, tolerance=0.0005)
    cov, limits = _uncertainty(likelihood, options.interval)
    values = likelihood.values(likelihood.best.point)
    starts_agree = likelihood.n_agreeing(optima) >= min(options.n_starts, 2)
    n_own, n_shared = uncertainty.count_identifiable(likelihood, rng)
    n_trials = [int(weights.sum()) for weights in likelihood.weights]
    held_out = None
    if options.n_folds:
        folds = [session_folds(s, options.n_folds, options.seed) for s in likelihood.sessions]
        held_out = uncertainty.held_out_log_likelihood(likelihood, folds)

    fitted = zip(likelihood.observers(values), likelihood.by_trial(values), strict=True)
    for index, (observer, by_trial) in enumerate(fitted):
        counted, entries = by_trial[likelihood.weights[index] > 0], likelihood.entries[index]
        # Sessions split the cost of shared parameters, so that sums over sessions come out right.
        own, shared = n_own[index], n_shared * (n_trials[index] / sum(n_trials))
        deviance = -2 * float(counted.sum())
        row = keys[index]._asdict() | {
            "model": observer.name,
            "fitted_to": observer.fitted_to,
            "n_trials": n_trials[index],
            "n_parameters": own + shared if n_shared else own,
            "log_likelihood": -deviance / 2,
            "bic": deviance + own * np.log(n_trials[index]) + shared * np.log(sum(n_trials)),
            "aic": deviance + 2 * (own + shared),
        }
        if held_out is not None:
            session = likelihood.sessions[index]
            choices = observer.first_log_likelihood(session)[session.scored]
            row |= {
                "held_out_log_likelihood": held_out[index, 0],
                "n_held_out": len(choices),
                "choice_log_likelihood": float(choices.sum()),
                "held_out_choice_log_likelihood": held_out[index, 1],
            }
        row |= {name: float(getattr(observer, name)) for name in observer.parameters()}
        if limits is not None:
            for name, (lower, upper) in zip(likelihood.names, limits.T[entries], strict=True):
                row |= {f"{name}_lower": lower, f"{name}_upper": upper}
        problems = list(_problems(likelihood, values, cov, limits, entries))
        if isinstance(observer, Varying):
            held = observer.on_bounds(likelihood.sessions[index])
            problems += [f"on a bound: {name}" for name in held]
        if not starts_agree:
            problems.append("starts disagree")
        if (counted <= np.log(SMALLEST_PROBABILITY) + 1e-6).any():
            problems.append("impossible responses")
        if cause := observer.diagnose(likelihood.sessions[index]):
            problems = [cause]  # the others follow from it, and their advice would mislead
        yield row | dict(observer.quantities()) | {"warnings": "; ".join(problems)}


def _uncertainty(likelihood: Likelihood, level: float | None) -> tuple[Floats, Floats | None]:
    """Return the estimates' covariance and, if a `level` is given, their intervals."""
    while True:
        best = likelihood.best
        cov = uncertainty.covariance(likelihood, likelihood.values(best.point))
        if level is None:
            return cov, None
        limits = uncertainty.profile_intervals(likelihood, level, cov)
        if likelihood.best.log_likelihood < best.log_likelihood + SAME_OPTIMUM / 2:
            likelihood.best = best
            return cov, limits
        # Profiling found a better optimum than any start did, so begin again from there.
        found, likelihood.best = likelihood.best, best
        likelihood.optimise(found.point)
        if likelihood.best is best:  # it led to a spike
            return cov, limits


def _problems(
    likelihood: Likelihood, values: Floats, cov: Floats, limits: Floats | None, entries: np.ndarray
) -> Iterator[str]:
    names = np.array(likelihood.names)
    on_bound = (np.abs(values - likelihood.bounds) < likelihood.width / 1000).any(axis=0)[entries]
    for name in names[on_bound]:
        yield f"on a bound: {name}"
    sd = np.sqrt(np.diag(cov))[entries]
    inflation = sd * np.sqrt(np.diag(np.linalg.inv(cov)))[entries]
    inseparable = (inflation > _INSEPARABLE) & ~on_bound
    if inseparable.sum() > 1 and (sd[inseparable] > 1).any():
        yield f"not separable: {', '.join(names[inseparable])}"
    else:
        inseparable[:] = False
    is_open = sd > 10 if limits is None else (limits == likelihood.bounds).all(axis=0)[entries]
    for name in names[is_open & ~inseparable]:
        yield f"not constrained: {name}"
