"""Maximum-likelihood fits against their peers, and how their cost grows.

yoked's side is one whole call of `fit`, with three starts unless stated; peers get one start.
Intervals and held-out likelihood are left out, since the peers give none.
"""

import time
from functools import partial
from importlib import import_module

import yoked as yk
from benchmarks import fitting_peers as peers
from benchmarks.measure import Row, each_of, in_own_process, median_seconds, peak_mb_of
from tests.models.observers.pyddm_fit import diffusion_with_pyddm
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Flicker, Tones
from yoked.models import Diffusion, Probabilistic

N_PEOPLE = 3


def point_fit(task, observer, trials, n_starts=3):
    return yk.fit(task, observer, trials, n_starts=n_starts, interval=None, n_folds=0, warn=False)


def against(work, task, observer, trials, rivals, n_starts=3):
    """Time each peer by turns with yoked, and score its estimates with yoked's likelihood.

    `rivals` gives each one's fit, library, target ratio and number of rounds.
    """
    people = [table for _, table in trials.groupby("participant")]
    our_fit = partial(point_fit, task, observer, trials, n_starts)
    ours, peak_mb = our_fit().table, peak_mb_of(our_fit)

    def row(peer, fit, library, target, n_rounds):
        import_module(library)  # so that this is not timed
        found = []
        contenders = {"ours": our_fit, "peer": lambda: found.append([fit(t) for t in people])}
        seconds = median_seconds(contenders, n_rounds=n_rounds)
        gains, differences = [], []
        for values, table, own in zip(found[0], people, ours.to_dict("records"), strict=True):
            fixed = point_fit(task, observer.fixing(**values), table).table
            gains.append(own["log_likelihood"] - fixed["log_likelihood"][0])
            differences += [abs(value / own[name] - 1) for name, value in values.items()]
        agreement = (
            f"log-likelihood {min(gains):+.2f} to {max(gains):+.2f}, estimates within "
            f"{max(differences):.1%}; {seconds['ours'] / len(people) * 1000:.0f} ms a fit"
        )
        yield Row(work, peer, seconds["peer"] / seconds["ours"], target, agreement, peak_mb)

    return each_of({peer: partial(row, peer, *rest) for peer, rest in rivals.items()})


def listeners(n_listeners, n_trials=600):
    task = Tones(sessions=("unbiased",), n_unbiased_trials=n_trials)
    return task, yk.simulate(task, draw_observers(Probabilistic(), n_listeners, seed=1), seed=1)


def seconds_a_listener(n_listeners, n_trials=600):
    task, trials = listeners(n_listeners, n_trials)
    point_fit(task, Probabilistic(), trials[trials["participant"] == "sim001"])
    start = time.process_time()
    point_fit(task, Probabilistic(), trials)
    return (time.process_time() - start) / n_listeners


def tone_rows():
    task, trials = listeners(N_PEOPLE)
    rivals = {
        "Monte Carlo with PyBADS": (peers.monte_carlo_with_pybads, "pybads", 100, 1),
        "NumPy grid with Nelder-Mead": (peers.percept_grid_with_nelder_mead, "scipy", 5, 3),
    }
    yield from against("Tone fit, 600 trials", task, Probabilistic(), trials, rivals)


def diffusion_rows():
    task, observer = Flicker(n_staircase=0, noise_after_s=1.2), Diffusion().fixing(alpha=0, w=0)
    trials = yk.simulate(task, observer, n_participants=N_PEOPLE, seed=1)
    pyddm = partial(diffusion_with_pyddm, deadline_s=2.04)
    simplex = {"PyDDM, simplex": (pyddm, "pyddm", 10, 7)}
    evolving = partial(pyddm, method="differential_evolution")
    default = {"PyDDM, its default": (evolving, "pyddm", 10, 1)}
    yield from against("Diffusion fit, 1,280 trials", task, observer, trials, simplex | default)
    yield from against("The same from one start", task, observer, trials, simplex, n_starts=1)


def growth_rows():
    base = seconds_a_listener(100)
    many, _, peak_mb = in_own_process(seconds_a_listener, 1000)
    yield Row("1,000 listeners", "10 x 100 listeners", base / many, 0.8, peak_mb=peak_mb)
    long, _, peak_mb = in_own_process(seconds_a_listener, 10, 6000)
    yield Row("6,000 trials", "10 x 600 trials", 10 * base / long, 0.8, peak_mb=peak_mb)


def rows():
    return each_of({"Tone fit": tone_rows, "Diffusion fit": diffusion_rows, "Growth": growth_rows})
