"""Effective draws a second, against the same population model written in plain PyMC.

Both are sampled with nutpie. Compiling is left out for both; yoked's set-up and tables count.
"""

import time
import warnings

from threadpoolctl import threadpool_limits

import yoked as yk
from benchmarks.fitting_peers import plain_pymc_model
from benchmarks.measure import Row, own_peak_mb
from benchmarks.norton import norton_trials
from yoked.analysis.fitting.hierarchical.sampling import leaving_no_files
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Likelihood
from yoked.analysis.fitting.maximum_likelihood import prepare_fits
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Orientation
from yoked.models import ConservativePrior

WATCHED = ["median", "sd", "value"]


def sampled(model, seconds=0.0):
    """Return the fewest effective draws a CPU second over all estimates, and the posterior."""
    import arviz as az
    import nutpie

    compiled = nutpie.compile_pymc_model(model)
    start = time.process_time()
    trace = nutpie.sample(
        compiled, chains=2, cores=1, tune=300, draws=600, seed=1, progress_bar=False
    )
    seconds += time.process_time() - start
    effective = az.ess(trace, var_names=WATCHED)
    return min(float(effective[name].min()) for name in WATCHED) / seconds, trace["posterior"]


def rows():
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing|Numba will use object")
    from yoked.analysis.fitting.hierarchical.model import population_model

    task = Orientation(n_practice=0)
    if (trials := norton_trials()) is None:
        trials = yk.simulate(task, draw_observers(ConservativePrior().for_task(task), 11))
    (observer,), people = prepare_fits(task, ConservativePrior(), trials)
    sessions = [own[0] for own in people]
    likelihoods = [Likelihood(observer, [session]) for session in sessions]
    Surface(likelihoods[:1], tabulate=False)  # loads the kernel
    with threadpool_limits(1), leaving_no_files():
        start = time.process_time()
        surface = Surface(likelihoods, tabulate=True)
        set_up_s = time.process_time() - start
        ours, our_draws = sampled(population_model(surface), set_up_s)
        peak_mb = own_peak_mb()  # no peer has run yet
        for form in ("centred", "non-centred"):
            plain, draws = sampled(
                plain_pymc_model(sessions, surface.scale, centred=form == "centred")
            )
            pairs = [(our_draws[name].to_numpy(), draws[name].to_numpy()) for name in WATCHED]
            gap = max(
                (abs(a.mean((0, 1)) - b.mean((0, 1))) / a.std((0, 1))).max() for a, b in pairs
            )
            agreement = f"means within {gap:.2f} posterior SD; {ours:.0f} effective draws a second"
            work = "Population of 11 x 800 trials"
            yield Row(work, f"plain PyMC, {form}", ours / plain, 2, agreement, peak_mb)
