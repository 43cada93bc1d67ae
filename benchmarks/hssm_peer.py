"""The Cavanagh population model in HSSM, with its default sampler and priors like yoked's.

HSSM pins libraries of its own, so this runs under another interpreter and imports no yoked:
``python hssm_peer.py TABLE OUT.npz N_TUNE N_DRAWS``.
"""

import sys
import time

import numpy as np
import pandas as pd


def regression(name, terms, priors, link="identity"):
    """Give each term a normal population, from its prior's centre and unit."""
    prior = {}
    for term, (centre, unit) in priors.items():
        prior[term] = {"name": "Normal", "mu": centre, "sigma": unit}
        own = f"{'1' if term == 'Intercept' else term}|participant"
        prior[own] = {"name": "Normal", "mu": 0, "sigma": {"name": "HalfNormal", "sigma": unit}}
    formula = f"{name} ~ {terms} + ({terms}|participant)"
    return {"name": name, "formula": formula, "prior": prior, "link": link}


def main(path, out, n_tune, n_draws):
    import bambi
    import hssm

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
    times = []  # from the first draw to the last, which leaves compiling out

    def note(trace, draw):
        times.append(time.process_time())
        if len(times) % 50 == 1:
            print(len(times), f"{times[-1]:.0f} CPU s", file=sys.stderr, flush=True)

    trace = model.sample(
        chains=1,
        cores=1,
        tune=n_tune,
        draws=n_draws,
        random_seed=1,
        callback=note,
        progressbar=False,
        idata_kwargs={"log_likelihood": False},
    )
    drawn = {name: each.to_numpy()[0] for name, each in trace.posterior.data_vars.items()}
    names = ["v_LL", "v_WL", "v_WW", "a_Intercept", "a_HC", "a_LC", "t_Intercept"]
    own = [name.replace("Intercept", "1") + "|participant" for name in names]
    means = np.stack([drawn[name] for name in names], axis=-1)
    people = means[:, None] + np.stack([drawn[name] for name in own], axis=-1)

    def as_yoked(x):
        return np.concatenate([x[..., :3], 2 * x[..., 3:6], np.exp(x[..., 6:])], axis=-1)[None]

    np.savez(
        out,
        median=as_yoked(means),
        value=as_yoked(people),
        sd=np.stack([drawn[f"{name}_sigma"] for name in own], axis=-1)[None],
        seconds=times[-1] - times[0],
        n_steps=trace.sample_stats["n_steps"].to_numpy().mean(),
        version=hssm.__version__,
    )


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:]))
