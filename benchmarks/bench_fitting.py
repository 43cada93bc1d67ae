"""Maximum-likelihood fits against their peers, and how their cost grows.

yoked's side is one whole call of `fit`, with three starts unless stated; peers get one start.
Intervals and held-out likelihood are left out, since the peers give none.
"""

import time

import yoked as yk
from benchmarks import fitting_peers as peers
from benchmarks.measure import Row, in_own_process, median_seconds
from yoked.analysis.population import draw_observers
from yoked.experiments import Flicker, Tones
from yoked.models import Diffusion, Probabilistic

N_PEOPLE = 3


def point_fit(task, observer, trials, n_starts=3):
    return yk.fit(task, observer, trials, n_starts=n_starts, interval=None, n_folds=0, warn=False)


def against(work, task, observer, trials, rivals, n_starts=3):
    """Time each peer once over a few people, and score its estimates with yoked's likelihood."""
    people = [table for _, table in trials.groupby("participant")]
    ours = point_fit(task, observer, trials, n_starts).table
    ours_s = median_seconds({"": lambda: point_fit(task, observer, trials, n_starts)})[""]
    for peer, (fit, target) in rivals.items():
        found = []
        peer_s = median_seconds({"": lambda f=fit, to=found: to.extend(map(f, people))}, n_rounds=1)
        gains, differences = [], []
        for values, table, row in zip(found, people, ours.to_dict("records"), strict=True):
            fixed = point_fit(task, observer.fixing(**values), table).table
            gains.append(row["log_likelihood"] - fixed["log_likelihood"][0])
            differences += [abs(value / row[name] - 1) for name, value in values.items()]
        agreement = (
            f"log-likelihood {min(gains):+.2f} to {max(gains):+.2f}, estimates within "
            f"{max(differences):.1%}; {ours_s / len(people) * 1000:.0f} ms a fit"
        )
        yield Row(work, peer, peer_s[""] / ours_s, target, agreement)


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
    import pybads  # noqa: F401  (so that its import is not timed)

    task, trials = listeners(N_PEOPLE)
    rivals = {
        "Monte Carlo with PyBADS": (peers.monte_carlo_with_pybads, 100),
        "NumPy grid with Nelder-Mead": (peers.percept_grid_with_nelder_mead, 5),
    }
    yield from against("Tone fit, 600 trials", task, Probabilistic(), trials, rivals)


def diffusion_rows():
    import pyddm  # noqa: F401

    task, observer = Flicker(n_staircase=0, noise_after_s=1.2), Diffusion().fixing(alpha=0, w=0)
    trials = yk.simulate(task, observer, n_participants=N_PEOPLE, seed=1)
    rivals = {
        f"PyDDM, {method}": (lambda t, m=method: peers.diffusion_with_pyddm(t, 2.04, m), 10)
        for method in ("differential_evolution", "simplex")
    }
    yield from against("Diffusion fit, 1,280 trials", task, observer, trials, rivals)
    del rivals["PyDDM, differential_evolution"]
    yield from against("The same from one start", task, observer, trials, rivals, n_starts=1)


def growth_rows():
    base = seconds_a_listener(100)
    many, _, peak_mb = in_own_process(seconds_a_listener, 1000)
    yield Row("1,000 listeners", "10 x 100 listeners", base / many, 0.8, peak_mb=peak_mb)
    ratio = 10 * seconds_a_listener(10) / seconds_a_listener(10, 6000)
    yield Row("6,000 trials", "10 x 600 trials", ratio, 0.8)


def rows():
    yield from tone_rows()
    yield from diffusion_rows()
    yield from growth_rows()
