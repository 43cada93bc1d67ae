"""Sampling a population model with nutpie, and summing up the draws."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from yoked.analysis.fitting.hierarchical.results import HierarchicalFit, summarise
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Likelihood, counted_trials, free_parameters
from yoked.analysis.fitting.maximum_likelihood import prepare_fits
from yoked.core.observer import Observer
from yoked.core.table import require_one_record_a_session
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.support.errors import YokedError, YokedWarning, require_extra
from yoked.support.progress import console
from yoked.support.seeds import derive_seed

_SECONDS_BETWEEN_LINES = 30


def fit_hierarchical(
    task: Task,
    observer: Observer,
    trials: pd.DataFrame,
    *,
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
    task, observer, trials
        As for `fit`.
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
    require_extra("bayes", "pymc", "nutpie", "arviz")
    if n_chains < 2 or min(n_tune, n_draws) < 20 or jobs < 1 or not 0 < interval < 1:
        raise YokedError(
            "A hierarchical fit needs at least 2 chains, 20 warm-up draws, 20 draws and 1 job, and "
            "an interval level between 0 and 1."
        )
    observer, sessions = _prepare(task, observer, trials)
    with _quiet_libraries(), leaving_no_files(), threadpool_limits(1):
        from yoked.analysis.fitting.hierarchical.model import population_model

        surface = Surface([Likelihood(observer, [each]) for each in sessions], tabulate=tabulate)
        console.print(f"  Compiling and sampling the population model of '{observer.name}'")
        model = population_model(surface)
        trace = sample(model, derive_seed(seed, "chains"), n_chains, n_tune, n_draws, jobs)
        result = summarise(task, surface, trace, seed, interval)
    for message in result.warnings if warn else ():
        warnings.warn(message, YokedWarning, stacklevel=2)
    return result


def sample(model: Any, seed: int, n_chains: int, n_tune: int, n_draws: int, jobs: int) -> Any:
    """Sample a PyMC model, with a progress bar or, in a log, a line now and then."""
    import nutpie

    # Not blocking, since nutpie would answer Ctrl+C with the draws so far, as if they were all.
    sampler = nutpie.sample(
        nutpie.compile_pymc_model(model),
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
            return sampler.wait(timeout=_SECONDS_BETWEEN_LINES)
        except TimeoutError:
            seconds += _SECONDS_BETWEEN_LINES
            if not console.is_terminal:
                console.print(f"  Sampling {n_chains} chains: {seconds} s so far")
        except BaseException:
            sampler.cancel()
            raise


def _prepare(task: Task, observer: Observer, trials: pd.DataFrame) -> tuple[Observer, list[Trials]]:
    if not isinstance(observer, Observer):
        raise YokedError("A hierarchical fit takes one observer, such as Signal().")
    table = task.prepare(trials)
    require_one_record_a_session(table)
    (observer,), people = prepare_fits(task, observer, table, keep=task.conditions)
    sessions = [each for own in people for each in own if counted_trials(observer, each).any()]
    if not free_parameters(observer):
        raise YokedError(f"'{observer.name}' has no free parameter to give a population.")
    if len({session.key.participant for session in sessions}) < 2:
        raise YokedError("A hierarchical fit needs at least 2 participants with trials to score.")
    return observer, sessions


@contextmanager
def leaving_no_files() -> Iterator[None]:
    """Delete the temporary file that PyTensor writes, and keeps, for each function it compiles."""
    usual = tempfile.tempdir
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as tempfile.tempdir:
        try:
            yield
        finally:
            tempfile.tempdir = usual


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """Silence notices that a user cannot act on, and those that the fit's own warnings replace."""
    with warnings.catch_warnings():
        for start in (r"\s*ArviZ is undergoing", "Numba will use object", "Estimated shape param"):
            warnings.filterwarnings("ignore", start)
        warnings.filterwarnings("ignore", "PyTensor could not link|Cannot cache compiled")
        yield
