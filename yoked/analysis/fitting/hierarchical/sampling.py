"""Sampling a population model with nutpie, and summing up the draws."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from yoked.analysis.fitting.hierarchical.preparing import prepare
from yoked.analysis.fitting.hierarchical.results import HierarchicalFit, summarise
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Likelihood
from yoked.core.observer import Observer
from yoked.core.table_reading import with_task
from yoked.core.task import Task
from yoked.support.errors import YokedError, require_extra, warn_user
from yoked.support.progress import console
from yoked.support.seeds import derive_seed

if TYPE_CHECKING:
    from yoked.analysis.fitting.hierarchical.model import PopulationModel

_SECONDS_BETWEEN_LINES = 30


def fit_hierarchical(
    task: Task | Observer | None,
    observer: Observer | pd.DataFrame | None = None,
    trials: pd.DataFrame | None = None,
    *,
    map: Mapping[str, str] | None = None,
    between: str | None = None,
    seed: int = 0,
    n_chains: int = 4,
    n_tune: int = 400,
    n_draws: int = 1000,
    interval: float = 0.95,
    tabulate: bool = True,
    warn: bool = True,
    jobs: int = 1,
) -> HierarchicalFit:
    """Estimate everybody's free parameters together with the population that they come from.

    Parameters
    ----------
    task, observer, trials, map
        As for `fit`. Each coefficient of a formula varies across people, and what a formula says
        of groups and covariates predicts that coefficient's mean.
    between
        Columns that describe people and predict every mean, as a formula: ``"group + age"``.
    seed
        Fixes the draws, whatever `jobs` is.
    n_chains, n_tune, n_draws
        The chains, and each one's warm-up and kept draws.
    interval
        The level of the credible intervals, which are equal-tailed.
    tabulate
        Whether to sample from splines of the likelihoods, where they pass a test against the
        observer. False is many times slower.
    warn
        Whether to raise `HierarchicalFit.warnings` as Python warnings too.
    jobs
        How many chains run at once, in threads.
    """
    require_extra("bayes", "nutpie", "arviz")
    if n_chains < 2 or min(n_tune, n_draws) < 20 or jobs < 1 or not 0 < interval < 1:
        raise YokedError(
            "A hierarchical fit needs at least 2 chains, 20 warm-up draws, 20 draws and 1 job, and "
            "an interval level between 0 and 1."
        )
    task, given, trials = with_task(task, observer, trials, map)
    observer, sessions, regressions, cautions = prepare(task, given, trials, between)
    with _quiet_libraries(), threadpool_limits(1):
        from yoked.analysis.fitting.hierarchical.model import PopulationModel

        surface = Surface([Likelihood(observer, [each]) for each in sessions], tabulate=tabulate)
        console.print(f"  Sampling the population model of '{observer.name}'")
        model = PopulationModel(surface, regressions)
        trace = sample(model, derive_seed(seed, "chains"), n_chains, n_tune, n_draws, jobs)
        result = summarise(task, surface, regressions, trace, seed, interval, cautions)
    for message in result.warnings if warn else ():
        warn_user(message)
    return result


def sample(
    model: "PopulationModel", seed: int, n_chains: int, n_tune: int, n_draws: int, jobs: int
) -> Any:
    """Sample a model, with a progress bar or, in a log, a line now and then."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    from yoked.analysis.fitting.hierarchical.model import DIMS

    errors: list[Exception] = []

    def log_density(vector: Any) -> Any:
        # An observer's error would crash nutpie's thread, so the chains run out on a stand-in.
        if not errors:
            try:
                return model.log_density(vector)
            except Exception as error:
                errors.append(error)
        return -vector @ vector / 2, -vector

    example = model.variables(np.zeros(model.size))
    wrapped = from_pyfunc(
        model.size,
        lambda: log_density,
        lambda *seeds: model.variables,
        [each.dtype for each in example.values()],
        [each.shape for each in example.values()],
        list(example),
        coords={name: labels for name, labels in model.coords.items() if labels},
        dims={name: DIMS[name] for name in example},
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, model.size),
    )
    # Not blocking, since nutpie would answer Ctrl+C with the draws so far, as if they were all.
    sampler = nutpie.sample(
        wrapped,
        draws=n_draws,
        tune=n_tune,
        chains=n_chains,
        cores=min(jobs, n_chains),
        seed=seed,
        save_warmup=False,
        progress_bar=console.is_terminal,
        blocking=False,
    )
    seconds = 0
    while True:
        try:
            trace = sampler.wait(timeout=_SECONDS_BETWEEN_LINES)
            break
        except TimeoutError:
            seconds += _SECONDS_BETWEEN_LINES
            if not console.is_terminal:
                console.print(f"  Sampling {n_chains} chains: {seconds} s so far")
        except BaseException:
            sampler.cancel()
            raise
    if errors:
        raise errors[0]
    return trace


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """Silence notices that a user cannot act on, and those that the fit's own warnings replace."""
    with warnings.catch_warnings():
        for start in (r"\s*ArviZ is undergoing", "Estimated shape param"):
            warnings.filterwarnings("ignore", start)
        yield
