"""Effective draws a CPU second, against the same population models in plain PyMC and in HSSM.

Compiling is left out for all. yoked's set-up, tables and warm-up count, but not HSSM's warm-up.
HSSM needs an environment of its own, whose interpreter ``HSSM_PYTHON`` names:
``pip install hssm==0.3.0 'matplotlib<3.11' 'pandas<3'``.
"""

import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import yoked as yk
from benchmarks import cavanagh
from benchmarks.fitting_peers import plain_pymc_model
from benchmarks.measure import Row, each_of, own_peak_mb
from benchmarks.norton import norton_trials
from yoked.analysis.fitting.hierarchical.model import PopulationModel
from yoked.analysis.fitting.hierarchical.preparing import prepare
from yoked.analysis.fitting.hierarchical.sampling import sample
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Likelihood
from yoked.analysis.simulation.population import draw_observers
from yoked.core.table_reading import with_task
from yoked.experiments import Orientation
from yoked.models import ConservativePrior, Diffusion

WATCHED = ["median", "sd", "value"]
N_HSSM_DRAWS = 300


def effective(draws):
    """Return the effective draws of every estimate."""
    import arviz as az
    import xarray as xr

    found = []
    for name in WATCHED:
        flat = np.reshape(np.asarray(draws[name]), (*draws[name].shape[:2], -1))
        found.append(az.ess(xr.Dataset({"x": (("chain", "draw", "entry"), flat)}))["x"])
    return np.concatenate(found)


def gaps(ours, theirs, names):
    """Return how far the posterior means lie apart, in posterior SDs."""
    pairs = [(np.asarray(ours[name]), np.asarray(theirs[name])) for name in names]
    found = [abs(a.mean((0, 1)) - b.mean((0, 1))) / a.std((0, 1)) for a, b in pairs]
    return np.concatenate([each.ravel() for each in found])


def by_yoked(task, observer, trials, *run):
    """Return the posterior, the CPU seconds that it took, and the surface."""
    observer, sessions, *_ = prepare(task, observer, trials, None)
    likelihoods = [Likelihood(observer, [session]) for session in sessions]
    # Loads the kernels and the sampler.
    sample(PopulationModel(Surface(likelihoods[:1], tabulate=False)), 1, 1, 20, 20, 1)
    start = time.process_time()
    surface = Surface(likelihoods, tabulate=True)
    trace = sample(PopulationModel(surface), 1, *run, 1)
    return trace["posterior"], time.process_time() - start, surface


def against_pymc():
    import nutpie

    task = Orientation(n_practice=0)
    if (trials := norton_trials()) is None:
        trials = yk.simulate(task, draw_observers(ConservativePrior().for_task(task), 11))
    ours, seconds, surface = by_yoked(task, ConservativePrior(), trials, 2, 300, 600)
    rate, peak_mb = effective(ours).min() / seconds, own_peak_mb()  # no peer has run yet
    sessions = [each.sessions[0] for each in surface.likelihoods]
    for form in ("centred", "non-centred"):
        model = plain_pymc_model(sessions, surface.scale, centred=form == "centred")
        compiled, start = nutpie.compile_pymc_model(model), time.process_time()
        run = {"chains": 2, "cores": 1, "tune": 300, "draws": 600, "seed": 1}
        theirs = nutpie.sample(compiled, progress_bar=False, **run)["posterior"]
        seconds = time.process_time() - start
        ratio, gap = rate * seconds / effective(theirs).min(), gaps(ours, theirs, WATCHED).max()
        agreement = f"means within {gap:.2f} posterior SD; {rate:.0f} effective draws a second"
        yield Row(
            "Population of 11 x 800 trials", f"plain PyMC, {form}", ratio, 2, agreement, peak_mb
        )


def by_hssm(ours):
    with tempfile.TemporaryDirectory() as folder:
        out, script = Path(folder) / "draws.npz", Path(__file__).with_name("hssm_peer.py")
        start = out.with_name("start.npz")
        np.savez(start, **{name: ours[name] for name in (*WATCHED, "scaled")})
        arguments = map(str, (script, cavanagh.FILE, start, out, N_HSSM_DRAWS))
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([os.environ["HSSM_PYTHON"], *arguments], check=True, env=one_thread)
        with np.load(out) as stored:
            return dict(stored)


def against_hssm():
    if "HSSM_PYTHON" not in os.environ:
        print("Leaving out HSSM, since HSSM_PYTHON names no interpreter that has it")
        return
    if (table := cavanagh.cavanagh_trials()) is None:
        return
    observer = Diffusion().fixing(p_lapse=0.05).varying(drift="0 + stim", boundary="theta:conf")
    task, _, trials = with_task(observer, table, None)
    ours, seconds, _ = by_yoked(task, observer, trials, 1, 100, N_HSSM_DRAWS)
    people = [int(label.split()[0]) for label in ours["session"].to_numpy()]
    ours = ours.isel(session=np.argsort(people))
    theirs = by_hssm(ours)
    rates = effective(ours) / seconds, effective(theirs) / theirs["seconds"]
    apart = gaps(ours, theirs, ["median", "value"])
    agreement = (
        f"means {np.median(apart):.2f} posterior SD apart (at most {apart.max():.2f}); "
        f"{np.median(rates[0]) / np.median(rates[1]):.0f}x for the median estimate"
    )
    work, peer = "Diffusion regression, population of 14", f"HSSM {theirs['version']}"
    yield Row(work, peer, rates[0].min() / rates[1].min(), 2, agreement)


def rows():
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing|Numba will use object")
    with threadpool_limits(1):
        yield from each_of({"plain PyMC": against_pymc, "HSSM": against_hssm})
