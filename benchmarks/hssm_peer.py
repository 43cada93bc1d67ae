"""The Cavanagh population model in HSSM, with its default sampler and priors like yoked's.

HSSM pins libraries of its own, so this runs under another interpreter and imports no yoked:
``python hssm_peer.py TABLE START.npz OUT.npz N_DRAWS``.

Its own warm-up takes over a CPU second a draw. So it is given a starting point and a mass matrix
from yoked's draws, and tunes only its step size. Only its kept draws are timed.
"""

import sys
import time

import numpy as np
import pandas as pd

N_TUNE = 30


def regression(name, terms, priors, link="identity"):
    """Give each term a normal population, from its prior's centre and unit."""
    prior = {}
    for term, (centre, unit) in priors.items():
        prior[term] = {"name": "Normal", "mu": centre, "sigma": unit}
        own = f"{'1' if term == 'Intercept' else term}|participant"
        prior[own] = {"name": "Normal", "mu": 0, "sigma": {"name": "HalfNormal", "sigma": unit}}
    formula = f"{name} ~ {terms} + ({terms}|participant)"
    return {"name": name, "formula": formula, "prior": prior, "link": link}


def head_start(ours, names, own):
    """Return yoked's draws as the variables that HSSM samples."""

    def as_hssm(x):
        return np.concatenate([x[..., :3], x[..., 3:6] / 2, np.log(x[..., 6:])], axis=-1)

    means, people = as_hssm(ours["median"][0]), as_hssm(ours["value"][0])
    sds = ours["sd"][0] * people.std((0, 1)) / ours["scaled"].std((0, 1, 2))
    guide = {}
    for j, (name, of_person) in enumerate(zip(names, own, strict=True)):
        guide[name], guide[f"{of_person}_sigma_log__"] = means[:, j], np.log(sds[:, j])
        guide[f"{of_person}_offset"] = (people[..., j] - means[:, j, None]) / sds[:, j, None]
    return guide


def main(path, start, out, n_draws):
    import bambi
    import hssm
    import pymc as pm

    table = pd.read_csv(path)
    table["response"] = 2 * table["response"] - 1
    for level in ("LL", "WL", "WW"):
        table[level] = (table["stim"] == level).astype(float)
    for level in ("HC", "LC"):
        table[level] = table["theta"] * (table["conf"] == level)
    # HSSM's a is half the distance between the bounds.
    boundary = {"Intercept": (0.675, 0.225), "HC": (0.0, 0.45), "LC": (0.0, 0.45)}
    model = hssm.HSSM(
        table,
        model="ddm",
        z=0.5,
        p_outlier=0.05,
        lapse=bambi.Prior("Uniform", lower=0.0, upper=10.0),
        include=[
            regression("v", "0 + LL + WL + WW", dict.fromkeys(("LL", "WL", "WW"), (0.0, 1.5))),
            regression("a", "1 + HC + LC", boundary),
            regression("t", "1", {"Intercept": (np.log(0.3), 0.4)}, link="log"),
        ],
    )
    names = ["v_LL", "v_WL", "v_WW", "a_Intercept", "a_HC", "a_LC", "t_Intercept"]
    own = [name.replace("Intercept", "1") + "|participant" for name in names]
    times = []

    def note(trace, draw):
        times.append(time.process_time())

    guide = head_start(np.load(start), names, own)
    with model.pymc_model as built:
        variances = np.hstack([guide[each.name].var(axis=0) for each in built.value_vars])
        trace = pm.sample(
            n_draws,
            tune=N_TUNE,
            chains=1,
            step=pm.NUTS(built.value_vars, scaling=variances, is_cov=True),
            initvals={name: draws[-1] for name, draws in guide.items()},
            random_seed=1,
            callback=note,
            progressbar=False,
            compute_convergence_checks=False,
        )
    drawn = {name: each.to_numpy()[0] for name, each in trace.posterior.data_vars.items()}
    means = np.stack([drawn[name] for name in names], axis=-1)
    people = means[:, None] + np.stack([drawn[name] for name in own], axis=-1)

    def as_yoked(x):
        return np.concatenate([x[..., :3], 2 * x[..., 3:6], np.exp(x[..., 6:])], axis=-1)[None]

    np.savez(
        out,
        median=as_yoked(means),
        value=as_yoked(people),
        sd=np.stack([drawn[f"{name}_sigma"] for name in own], axis=-1)[None],
        seconds=times[-1] - times[N_TUNE - 1],
        n_steps=trace.sample_stats["n_steps"].to_numpy().mean(),
        version=hssm.__version__,
    )


if __name__ == "__main__":
    main(*sys.argv[1:4], int(sys.argv[4]))
