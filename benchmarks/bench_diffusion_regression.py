"""A diffusion model whose boundary follows single-trial theta, against PyDDM.

The model is that of Cavanagh and colleagues (2011), fitted to one patient with stimulation off: a
drift for each stimulus, a slope of the boundary on theta for each level of conflict, and 5% of
outliers over 5 s. yoked takes three starts. PyDDM takes one, near the answer, with its analytic
solver and the simplex method, which is far quicker than its default.
"""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import yoked as yk
from benchmarks.measure import Row, median_seconds
from yoked.core.table_reading import task_of
from yoked.models import Diffusion

FILE = Path(__file__).resolve().parents[2] / "shared/data/behaviour/cavanagh2011_theta.csv"
STIMULI = ("LL", "WL", "WW")
N_TRIALS = 90
"""PyDDM solves the model anew for each trial, so more would take it minutes."""
STEP_S = 0.01
"""PyDDM's time step. It is twice the default, and the resolution of most of these times."""


def rows() -> Iterator[Row]:
    table = pd.read_csv(FILE).query("participant == 1 and dbs == 0").head(N_TRIALS)
    task, trials = task_of(table, {"choice": "response", "response_time": "rt"})
    plain = Diffusion().fixing(p_lapse=0.05)
    observer = plain.varying(drift="0 + stim", boundary="theta:conf")

    def our_fit() -> float:
        fits = yk.fit(task, observer, trials, interval=None, n_folds=0, warn=False)
        return fits.table["log_likelihood"].item()

    ours, found = our_fit(), {}
    ours_s = median_seconds({"ours": our_fit}, n_rounds=9)["ours"]
    import pyddm  # noqa: F401 (so that this is not timed)

    peer_s = median_seconds({"peer": lambda: found.update(_pyddm_fit(table))}, n_rounds=1)["peer"]
    yield Row(
        f"Diffusion regression, {len(table)} trials ({ours_s * 1000:.0f} ms)",
        f"PyDDM, simplex ({peer_s:.0f} s)",
        peer_s / ours_s,
        target=50,
        agreement=f"log-likelihood {ours - _exact_log_likelihood(found, table):+.2f}",
    )


def _pyddm_fit(table: pd.DataFrame) -> dict[str, float]:
    import pyddm

    pyddm.set_log_level(logging.ERROR)
    coded = table[["rt", "response", "theta"]].assign(
        stim=table["stim"].map(STIMULI.index), is_high=(table["conf"] == "HC").astype(int)
    )
    sample = pyddm.Sample.from_pandas_dataframe(coded, "rt", "response")
    ranges = {
        **dict.fromkeys(("ll", "wl", "ww"), (-3, 3, 0.5)),
        "a": (1, 3, 2.0),
        **dict.fromkeys(("b_high", "b_low"), (-0.25, 0.25, 0.05)),
        "nondectime": (0, 0.8, 0.4),
    }
    model = pyddm.gddm(
        drift=lambda ll, wl, ww, stim: (ll, wl, ww)[int(stim)],
        bound=lambda a, b_high, b_low, is_high, theta: (
            (a + theta * (b_high if is_high else b_low)) / 2
        ),
        nondecision="nondectime",
        mixture_coef=0.05,
        parameters={name: each[:2] for name, each in ranges.items()},
        conditions=["stim", "is_high", "theta"],
        T_dur=5,
        dt=STEP_S,
    )
    names = model.get_model_parameter_names()
    model.set_model_parameters(
        [pyddm.Fitted(ranges[n][2], minval=ranges[n][0], maxval=ranges[n][1]) for n in names]
    )

    def simplex(cost: Callable[..., float], x_0: list[float], constraints: object) -> object:
        """Stop at a tolerance that matters, a hundred times looser than PyDDM's own."""
        return minimize(cost, x_0, method="Nelder-Mead", options={"xatol": 0.01, "fatol": 0.01})

    model.fit(sample, fitting_method=simplex, verbose=False)
    return dict(zip(names, map(float, model.get_model_parameters()), strict=True))


def _exact_log_likelihood(found: dict[str, float], table: pd.DataFrame) -> float:
    """Score PyDDM's estimates with no grid in time."""
    slopes = np.where(table["conf"] == "HC", found["b_high"], found["b_low"])
    values = {
        "drift": np.array([found[stim.lower()] for stim in table["stim"]]),
        "boundary": found["a"] + slopes * table["theta"].to_numpy(),
    }
    observer = Diffusion(non_decision_s=found["nondectime"], w=0, p_lapse=0.05, evidence="none")
    columns = {"choice": table["response"].to_numpy(str), "response_time": table["rt"].to_numpy()}
    return observer.with_trial_values(values).log_likelihood(yk.Trials(columns, "01")).sum()
