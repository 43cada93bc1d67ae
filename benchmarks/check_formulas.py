"""False positives and coverage of formulas' coefficients, and the fits to Cavanagh's patients.

The simulated responses come from plain NumPy. Run: python -m benchmarks.check_formulas
"""

import gc
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr

import yoked as yk
from yoked.analysis.fitting.coefficients import coefficient_tests
from yoked.analysis.fitting.likelihood import Likelihood
from yoked.analysis.fitting.maximum_likelihood import prepare_fits
from yoked.analysis.fitting.predictors import person_covariates
from yoked.core.table_reading import task_of
from yoked.models import Diffusion

N_PEOPLE, N_TRIALS = 8, 160
STUDIES_A_BATCH = 125
N_STUDIES, N_WITH_INTERVALS = 1000, 500
DATA = Path(__file__).parents[2] / "shared" / "data" / "behaviour"


@dataclass(frozen=True)
class Probit(yk.Observer):
    """Says yes along a cumulative normal. It is a user's observer, with an exact gradient."""

    requires = ("level",)
    per_trial = ("threshold",)
    threshold: float = yk.parameter(0.0, bounds=(-10, 10), plausible=(-1, 1))
    spread: float = yk.parameter(1.0, bounds=(0.1, 20), plausible=(0.5, 2))

    def predict(self, trials):
        z = (trials["level"] - self.threshold) / self.spread
        return np.column_stack([ndtr(-z), ndtr(z)])

    def trial_gradient(self, trials, names, weights):
        sign = 2 * trials.choice_index - 1
        z = sign * (trials["level"] - self.threshold) / self.spread
        logs = log_ndtr(z)
        ratio = weights * np.exp(-(z**2) / 2 - logs) / np.sqrt(2 * np.pi) / self.spread
        partials = {"threshold": -ratio * sign, "spread": -ratio * z}
        return float(weights @ logs), np.array([partials[name] for name in names])


OBSERVER = Probit().varying(threshold="cue * group + pupil")


def null_people(n_people: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return trials and true coefficients. People have effects, which average 0 in each group."""
    truth = pd.DataFrame(
        rng.normal(0, [0.4, 0.3, 0.15], (n_people, 3)), columns=["intercept", "cue=b vs a", "pupil"]
    )
    person = np.repeat(np.arange(n_people), N_TRIALS)
    is_b, pupil = rng.random(len(person)) < 0.5, rng.normal(size=len(person))
    level, own = rng.choice(np.linspace(-2, 2, 9), len(person)), truth.to_numpy()[person].T
    p_yes = ndtr((level - own[0] - own[1] * is_b - own[2] * pupil) / 1.2)
    trials = {
        "participant": person,
        "group": np.where(person % 2, "patient", "control"),
        "cue": np.where(is_b, "b", "a"),
        "pupil": pupil,
        "level": level,
        "choice": np.where(rng.random(len(person)) < p_yes, "yes", "no"),
    }
    return pd.DataFrame(trials), truth


def null_tests(first: int) -> pd.DataFrame:
    """Test a batch of studies. It takes a fit's estimates alone, and skips its diagnostics."""
    rng = np.random.default_rng(first)
    task, trials = task_of(null_people(N_PEOPLE * STUDIES_A_BATCH, rng)[0])
    [observer], people = prepare_fits(task, OBSERVER, trials)
    rows = []
    for sessions in people:
        likelihood = Likelihood(observer, sessions)
        likelihood.search(1, rng)
        values = likelihood.values(likelihood.best.point)
        rows.append(sessions[0].key._asdict() | dict(zip(likelihood.names, values, strict=True)))
    table, covariates = pd.DataFrame(rows), person_covariates([observer], people)
    gc.freeze()  # Holm's correction in statsmodels collects garbage on every call
    studies = table.groupby(table["participant"].astype(int) // N_PEOPLE)
    return pd.concat(coefficient_tests([(observer, own)], covariates) for _, own in studies)


def check_false_positives(batches: list[pd.DataFrame]) -> bool:
    tests = pd.concat(batches).dropna(subset="p")
    rates = tests.assign(rejects=tests["p"] < 0.05).groupby("term")["rejects"].agg(["mean", "size"])
    print(f"Simulated null studies that reject at 5%:\n{rates}")
    return bool(rates["mean"].max() <= 0.07)


def check_coverage() -> bool:
    trials, truth = null_people(N_WITH_INTERVALS, np.random.default_rng(1))
    rows = yk.fit(OBSERVER, trials, n_folds=0, n_starts=1, warn=False).coefficients()
    true = [truth.at[int(row.participant), row.term] for row in rows.itertuples()]
    rows = rows.assign(covers=(rows["lower"] <= true) & (true <= rows["upper"]))
    covered = rows.groupby("term")["covers"].agg(["mean", "size"])
    print(f"Simulated people whose 95% intervals hold the truth:\n{covered}")
    return bool(covered["mean"].min() >= 0.92)


def check_cavanagh() -> bool:
    if not DATA.is_dir():
        print(f"Skipped Cavanagh's data, which is not in {DATA}.")
        return True
    plain = Diffusion().fixing(p_lapse=0.05)
    theta = plain.varying(
        drift="0 + stim:C(dbs)",
        boundary="0 + C(dbs) + theta:conf:C(dbs)",
        non_decision_s="0 + C(dbs)",
    )
    by_stim = plain.varying(drift="0 + stim")
    observers = [plain.named("one_drift"), by_stim.named("drift_by_stim"), theta.named("theta")]
    fits = yk.fit(observers, pd.read_csv(DATA / "cavanagh2011_theta.csv"), n_folds=0, warn=False)
    tables = [pd.read_csv(DATA / f"cavanagh2011_reference{end}.csv") for end in ("", "_theta")]
    reference = pd.concat(tables).fillna({"model": "theta"}).astype({"participant": "str"})
    ours = fits.table.set_index(["model", "participant"])["log_likelihood"]
    leads = ours - reference.groupby(["model", "participant"])["loglik"].sum()
    print(f"Log-likelihood above the reference:\n{leads.groupby('model').agg(['min', 'max'])}")
    tests = fits.coefficient_tests().set_index("term")
    test = tests.loc["(theta:conf=HC:dbs=0) - (theta:conf=HC:dbs=1)"]
    print(f"Theta's effect, stimulation off minus on: t(13) = {test['t']:.3f} (reference 3.49)")
    return bool(leads.min() > -0.1 and abs(test["t"] - 3.49) < 0.05)


if __name__ == "__main__":
    batches = [null_tests(first) for first in range(0, N_STUDIES, STUDIES_A_BATCH)]
    results = [check_false_positives(batches), check_coverage(), check_cavanagh()]
    print(f"{time.process_time():.0f} s of CPU time")
    sys.exit(not all(results))
