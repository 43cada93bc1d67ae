"""Summing up a hierarchical fit's draws: estimates, diagnostics, predictive checks and LOO."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from yoked.analysis.fitting.hierarchical.between import Regression
from yoked.analysis.fitting.hierarchical.effects import effect_table, population_effects, sentence
from yoked.analysis.fitting.hierarchical.predictive import (
    as_numbers,
    predictive_checks,
    replicate,
    with_previous,
)
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Floats, counted_trials
from yoked.core.formulas.varying import Varying
from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.report.wording import counted
from yoked.support.progress import track
from yoked.support.results import shows
from yoked.support.seeds import derive_rng

MOST_R_HAT = 1.01
MOST_DIVERGENT = 0.005
FEWEST_EFFECTIVE = 400
MOST_TABLE_SHIFT = 0.2
_N_CHECKED_DRAWS = 400
"""Draws for LOO and predictive checks, each of which takes a value for every trial."""


@shows("warnings", "population", "effects", "estimates", "diagnostics")
@dataclass(frozen=True, eq=False)
class HierarchicalFit:
    """What `fit_hierarchical` returns."""

    trace: Any
    """For ArviZ: posterior, sampler statistics, log-likelihood and posterior predictive draws."""
    population: pd.DataFrame
    """For each parameter, the population's median, and its SD on the model's scale."""
    estimates: pd.DataFrame
    """For each session, its parameters' posterior medians and intervals, and its `elpd_loo`."""
    checks: pd.DataFrame
    """Posterior predictive checks."""
    diagnostics: dict[str, Any]
    """R-hat, effective draws, divergences and LOO."""
    warnings: list[str]
    effects: pd.DataFrame = field(default_factory=lambda: effect_table([], ()))
    """The population's effects of conditions, groups and covariates, in the parameters' units."""

    def sentences(self) -> list[str]:
        """Put each of the `effects` in words."""
        return [sentence(row, self.diagnostics["interval"]) for _, row in self.effects.iterrows()]


def loo_ranking(fits: Mapping[str, HierarchicalFit]) -> pd.DataFrame:
    """Rank fits of the same data by LOO, beside their diagnostics.

    `delta_elpd` is the shortfall from the best. Its standard error is taken across participants,
    since observers that differ do so person by person. Only those in every fit count.
    """
    estimates = pd.concat([fit.estimates.assign(model=name) for name, fit in fits.items()])
    rows = []
    for fitted_to, group in estimates.groupby("fitted_to"):
        elpd = group.pivot_table("elpd_loo", "participant", "model", "sum").dropna()
        order = elpd.sum().sort_values(ascending=False).index
        for name in order:
            shortfall, diagnostics = elpd[order[0]] - elpd[name], fits[name].diagnostics
            rows.append(
                {"model": name, "fitted_to": fitted_to, "elpd_loo": round(elpd[name].sum(), 1)}
                | {"delta_elpd": round(shortfall.sum(), 1)}
                | {"delta_elpd_se": round(shortfall.std() * len(elpd) ** 0.5, 1)}
                | {"max_r_hat": round(diagnostics["max_r_hat"], 3)}
                | {"min_ess_bulk": np.round(diagnostics["min_ess_bulk"])}
                | {"n_divergent": diagnostics["n_divergent"]}
            )
    return pd.DataFrame(rows)


def summarise(
    task: Task,
    surface: Surface,
    regressions: Sequence[Regression],
    trace: Any,
    seed: int,
    interval: float,
    cautions: Sequence[str],
) -> HierarchicalFit:
    """Return the fit that a trace amounts to."""
    import arviz as az
    import xarray as xr

    observer = surface.likelihoods[0].observer
    sessions = [each.sessions[0] for each in surface.likelihoods]
    posterior, levels = trace["posterior"], [0.5, (1 - interval) / 2, (1 + interval) / 2]
    names = posterior["parameter"].to_numpy().tolist()
    if effects := population_effects(observer, regressions, surface.scale, posterior):
        draws = np.stack([each.draws for each in effects], axis=-1)
        terms = {"term": [f"{each.parameter}[{each.term}]" for each in effects]}
        posterior["effect"] = xr.DataArray(draws, terms, ("chain", "draw", "term"))
    of_population = [name for name in ("median", "sd", "session_sd") if name in posterior]
    watched = [*of_population, *(name for name in ("effect", "value") if name in posterior)]
    r_hat, n_effective = az.rhat(trace, var_names=watched), az.ess(trace, var_names=watched)
    population = pd.DataFrame(
        [
            (name, variable, *np.quantile(draws, levels), float(rhat), float(ess))
            for variable in of_population
            for name, draws, rhat, ess in zip(
                posterior[posterior[variable].dims[-1]].to_numpy().tolist(),
                posterior[variable].to_numpy().T,
                r_hat[variable],
                n_effective[variable],
                strict=True,
            )
        ],
        columns=["parameter", "statistic", "estimate", "lower", "upper", "r_hat", "ess_bulk"],
    )

    values = posterior["value"].to_numpy()
    checks, elpd, is_influential = _check(task, observer, sessions, trace, seed)
    n_trials = [int(counted_trials(observer, session).sum()) for session in sessions]
    estimates = pd.DataFrame([session.key for session in sessions])[["participant", "session"]]
    estimates = estimates.assign(model=observer.name, fitted_to=observer.fitted_to)
    estimates["n_trials"] = n_trials
    estimates["elpd_loo"] = np.add.reduceat(elpd, np.cumsum([0, *n_trials[:-1]]))
    for name, quantiles in zip(names, np.quantile(values, levels, (0, 1)).T, strict=True):
        estimates[[name, f"{name}_lower", f"{name}_upper"]] = quantiles

    diverging = trace["sample_stats"]["diverging"].to_numpy()
    diagnostics = {
        "n_draws": int(diverging.size),
        "n_divergent": int(diverging.sum()),
        "max_r_hat": max(float(r_hat[name].max(skipna=False)) for name in watched),
        "max_population_r_hat": max(float(r_hat[x].max(skipna=False)) for x in watched[:-1]),
        "least_settled": _least_settled(r_hat["value"].to_numpy(), sessions, names),
        "min_ess_bulk": min(float(n_effective[name].min(skipna=False)) for name in watched),
        "elpd_loo": float(elpd.sum()),
        "elpd_loo_se": float(np.sqrt(len(elpd) * elpd.var())),
        "n_influential_trials": int(is_influential.sum()),
        "n_tabulated_sessions": int(surface.is_tabulated.sum()),
        "max_table_shift": _table_shift(surface, trace, n_trials),
        "interval": interval,
        "predictors": list(
            dict.fromkeys(c.factor.column for each in regressions for c in each.design.codings)
        ),
    }
    texts = (*cautions, *_cautions(diagnostics), *_on_bounds(observer, sessions, estimates[names]))
    warnings = [f"For '{observer.name}', {text}" for text in texts]
    table = effect_table(effects, levels)
    return HierarchicalFit(trace, population, estimates, checks, diagnostics, warnings, table)


def _least_settled(r_hat: Floats, sessions: list[Trials], names: list[str]) -> str:
    """Name the estimate of one session on which the chains agree least."""
    row, column = np.unravel_index(r_hat.argmax(), r_hat.shape)
    key = sessions[row].key
    return f"{names[column]} of participant {key.participant}, session {key.session}"


def _on_bounds(observer: Observer, sessions: list[Trials], medians: pd.DataFrame) -> Iterator[str]:
    if not isinstance(observer, Varying):
        return
    n_held = Counter[str]()
    for session, (_, values) in zip(sessions, medians.iterrows(), strict=True):
        n_held.update(observer.with_values(values.to_dict()).on_bounds(session))
    for name, n_trials in n_held.items():
        yield (
            f"the formula takes {name} to a bound on {counted(n_trials, 'trial')}, where it is "
            "held, so its coefficients do not describe those. Look for extreme predictors."
        )


def _check(
    task: Task, observer: Observer, sessions: list[Trials], trace: Any, seed: int
) -> tuple[pd.DataFrame, Floats, np.ndarray]:
    """Add groups for each counted trial to the trace; return the checks and each trial's LOO."""
    import arviz as az
    import xarray as xr

    values = trace["posterior"]["value"]
    values = values[:, :: max(values.shape[0] * values.shape[1] // _N_CHECKED_DRAWS, 1)]
    names = values["parameter"].to_numpy().tolist()
    scores, replicates, kept = [], [], []
    for index, session in track(enumerate(sessions), total=len(sessions), label="Checking"):
        rng = derive_rng(seed, session.key.participant, session.key.session, "predictive")
        rows = counted_trials(observer, session)
        draws = values.to_numpy()[:, :, index].reshape(-1, len(names)).tolist()
        drawn = [observer.with_values(dict(zip(names, draw, strict=True))) for draw in draws]
        replicates.append({k: v[:, rows] for k, v in replicate(task, drawn, session, rng).items()})
        scores.append(np.array([each.log_likelihood(session)[rows] for each in drawn], np.float32))
        kept.append(with_previous(task, session).take(rows))
    joined = {name: np.concatenate([each[name] for each in kept]) for name in kept[0].columns}
    trials = Trials(joined, task.choices, task.responses)

    def group(**arrays: np.ndarray) -> xr.Dataset:
        dims, shape = ("chain", "draw", "trial"), (*values.shape[:2], -1)
        variables = {name: (dims, array.reshape(shape)) for name, array in arrays.items()}
        return xr.Dataset(variables, {"chain": values["chain"], "draw": values["draw"]})

    replicated = {name: np.hstack([each[name] for each in replicates]) for name in replicates[0]}
    observed = {name: trials[name] for name in ("participant", "session")}
    observed |= {name: as_numbers(trials, name) for name in replicated}
    trace["observed_data"] = xr.Dataset({name: ("trial", x) for name, x in observed.items()})
    trace["log_likelihood"] = group(**{next(iter(replicated)): np.hstack(scores)})
    trace["posterior_predictive"] = group(**replicated)
    with np.errstate(all="ignore"):
        loo = az.loo(trace, pointwise=True, reff=1.0)
    elpd = np.asarray(loo.loo_i if hasattr(loo, "loo_i") else loo.elpd_i, float)  # ArviZ 0 and 1
    # Where all draws give a trial the same likelihood, the weights' tail has no shape to fit.
    varies = np.concatenate([each.std(axis=0) > 0.001 for each in scores])
    elpd = np.where(varies, elpd, np.concatenate([each.mean(axis=0) for each in scores]))
    checks = predictive_checks(task, trials, replicated)
    return checks, elpd, varies & (np.asarray(loo.pareto_k) > 0.7)


def _table_shift(surface: Surface, trace: Any, n_trials: list[int]) -> float:
    """Return the most, in posterior SDs, that a session's table has moved one of its estimates.

    Importance weights, the exact likelihood over the table's, give the estimate without the table.
    """
    [exact] = trace["log_likelihood"].data_vars.values()
    scaled = trace["posterior"]["scaled"].sel(draw=exact["draw"]).to_numpy()
    scaled = scaled.reshape(-1, *scaled.shape[2:]).swapaxes(0, 1)
    by_trial = exact.to_numpy().reshape(-1, sum(n_trials))
    totals = np.add.reduceat(by_trial, np.cumsum([0, *n_trials[:-1]]), axis=1, dtype=float)
    weights = softmax(np.nan_to_num(totals.T - surface.from_tables(scaled)), axis=1)
    shifts = np.einsum("sd,sdp->sp", weights, scaled) - scaled.mean(axis=1)
    return float((np.abs(shifts) / scaled.std(axis=1).clip(1e-9)).max())


def _cautions(diagnostics: dict[str, Any]) -> Iterator[str]:
    # The comparisons are negated so that NaN fails them.
    is_unsettled = not diagnostics["max_r_hat"] <= MOST_R_HAT
    if is_unsettled and diagnostics["max_population_r_hat"] <= MOST_R_HAT:
        yield (
            f"the chains agree on the population, but not on {diagnostics['least_settled']} (R-hat "
            f"{diagnostics['max_r_hat']:.4f}, above {MOST_R_HAT}), which may have two likely "
            "values. Before you report it, raise n_draws, or free fewer parameters."
        )
    elif is_unsettled:
        yield (
            f"the chains disagree (R-hat {diagnostics['max_r_hat']:.4f}, above {MOST_R_HAT}). Do "
            "not report this fit: raise n_tune and n_draws, or free fewer parameters."
        )
    elif not diagnostics["min_ess_bulk"] >= FEWEST_EFFECTIVE:
        yield (
            f"one estimate rests on only {diagnostics['min_ess_bulk']:.0f} effective draws. Raise "
            "n_draws."
        )
    if diagnostics["n_divergent"] >= MOST_DIVERGENT * diagnostics["n_draws"]:
        yield (
            f"{diagnostics['n_divergent']} of {diagnostics['n_draws']} draws diverged, so part of "
            "the posterior may be missing. Add lapses, or free fewer parameters."
        )
    if diagnostics["max_table_shift"] > MOST_TABLE_SHIFT:
        yield (
            f"tabulating moved one session's estimate by {diagnostics['max_table_shift']:.2f} "
            "posterior SDs. Add lapses, or fit again with tabulate set to false."
        )
    if n_influential := diagnostics["n_influential_trials"]:
        yield (
            f"LOO is unreliable for {n_influential} of the trials, which sway the fit (Pareto k "
            "above 0.7). Add lapses, or compare with the held-out likelihood of separate fits."
        )
