from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import yoked as yk
from yoked.analysis.planning.power import Responder
from yoked.analysis.planning.sessions import n_main_trials, planned_sessions, shortened
from yoked.core.trials import to_table
from yoked.experiments import Flicker, Tones
from yoked.models import LearnedPrior, RandomChoice, Signal
from yoked.stats.t_test_power import rejection_rates


@dataclass(frozen=True)
class Cueing(yk.Task):
    n_each: int = 50
    choices = ("left", "right")
    keys = ("f", "j")
    contrast = yk.Contrast("cue", "valid", "invalid")

    def schedule(self, rng, *, session, cell):
        cue = np.tile(["valid", "invalid"], self.n_each)
        return pd.DataFrame({"cue": cue, "answer": rng.choice(self.choices, len(cue))})

    def timeline(self, trial):
        return [yk.Event("target", 1, (), opens_response=True)]


@dataclass(frozen=True)
class Attender(yk.Observer):
    benefit: float = yk.parameter(0, bounds=(0, 0.4), plausible=(0, 0.1))

    def predict(self, trials):
        p_correct = 0.6 + self.benefit * (trials["cue"] == "valid")
        p_right = np.where(trials["answer"] == "right", p_correct, 1 - p_correct)
        return np.column_stack([1 - p_right, p_right])


def exact_power(dz, n, alpha=0.05):
    return stats.ncf.sf(stats.t.ppf(1 - alpha / 2, n - 1) ** 2, 1, n - 1, dz**2 * n + 1e-12)


@pytest.mark.parametrize(("dz", "alpha"), [(0, 0.05), (0.5, 0.05), (0.8, 0.01)])
def test_rates_match_the_noncentral_t_distribution(dz, alpha):
    rng, sizes = np.random.default_rng(0), np.array([3, 10, 30])
    found = rejection_rates(rng.normal(dz, 1, (400, 50)), sizes, alpha=alpha, rng=rng)
    truth = exact_power(dz, sizes, alpha)
    np.testing.assert_allclose(found.rate, truth, atol=0.03)
    assert ((found.low < truth) & (truth < found.high)).all()


def test_a_centred_null_shows_what_skew_does_to_small_studies():
    rng = np.random.default_rng(0)
    skewed = rejection_rates(rng.lognormal(size=(2000, 1)), [8], alpha=0.05, rng=rng, centred=True)
    normal = rejection_rates(rng.normal(3, 1, (2000, 1)), [8], alpha=0.05, rng=rng, centred=True)
    assert skewed.low[0] > 0.1
    assert normal.rate[0] == pytest.approx(0.05, abs=0.012)


def test_participants_with_an_empty_cell_shrink_the_study():
    rng = np.random.default_rng(0)
    pool = np.where(rng.random((400, 50)) < 0.5, np.nan, rng.normal(0.5, 1, (400, 50)))
    left = np.arange(2, 21)
    truth = stats.binom.pmf(left, 20, 0.5) @ exact_power(0.5, left)
    assert rejection_rates(pool, [20], alpha=0.05, rng=rng).rate[0] == pytest.approx(
        truth, abs=0.03
    )


def test_power_for_a_users_task_and_observer_matches_theory():
    table = yk.power(
        Cueing(),
        Attender().fixing(benefit=0.05),
        null=Attender().fixing(benefit=0),
        n_participants=[6, 20],
        n_trials=[50, 100, 250],
        n_virtual=100,
    ).table
    dz = 0.05 / np.sqrt((0.65 * 0.35 + 0.6 * 0.4) / (table["n_trials"] / 2))
    np.testing.assert_allclose(table["power"], exact_power(dz, table["n_participants"]), atol=0.1)
    np.testing.assert_allclose(table["effect"], 0.05, atol=0.01)
    np.testing.assert_allclose(table["false_positive_rate"], 0.05, atol=0.02)


def test_a_confounded_design_shows_as_false_positives():
    options = {"n_participants": 12, "n_trials": 200, "n_virtual": 40}
    likes_low = Signal().fixing(p_low=0.7)
    one_way, both_ways = (
        yk.power(Tones(sessions=sessions), likes_low, null=likes_low, **options).table.iloc[0]
        for sessions in (("biased-low",), ("biased-low", "biased-high"))
    )
    assert one_way["false_positive_rate"] > 0.5
    assert both_ways["false_positive_rate"] < 0.1


def test_power_measures_what_the_analysis_measures():
    task, model = Flicker(n_staircase=0), LearnedPrior(sigma=3)
    (session,) = planned_sessions(task, model, 1, seed=0)
    ours = Responder(model).differences(task, [session], np.random.default_rng(1))
    answered = session.with_responses(model.respond(task, session, np.random.default_rng(1)))
    theirs = yk.analyze_behaviour(task, to_table([answered])).differences
    assert {name: runs[0] for name, runs in ours.items()} == pytest.approx(
        dict(zip(theirs["contrast"], theirs["difference"], strict=True))
    )


def test_a_shorter_design_keeps_its_staircase_and_every_block():
    sessions = shortened(planned_sessions(Flicker(), LearnedPrior(sigma=2), 1, seed=0), 320)
    table = to_table(sessions)
    main = table[table["phase"] == "main"]
    assert n_main_trials(sessions) == 320
    assert (table["phase"] == "staircase").sum() == 80
    assert main.groupby("block")["trial_in_block"].max().tolist() == [20] * 16
    assert main["coherence"].max() < 0.7


def test_a_list_of_observers_is_taken_as_it_stands():
    pilot = [Attender(0.2), Attender(0.4)]
    result = yk.power(Cueing(), pilot, n_participants=4, n_trials=100, n_virtual=20)
    assert result.table["effect"][0] == pytest.approx(0.3, abs=0.02)
    assert len(result.plot().axes) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_participants": 1}, "n_participants"),
        ({"n_participants": 10**6}, "n_participants"),
        ({"n_participants": 20, "n_virtual": 30}, "at least 40"),
        ({"n_trials": 5000}, "Lengthen the design"),
        ({"alpha": 5}, "alpha is 5"),
        ({"null": "attender"}, "Give an observer"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.power(Cueing(), Attender(), **options)


def test_a_design_without_the_contrast_is_refused():
    with pytest.raises(yk.YokedError, match="nothing to test"):
        yk.power(Tones(sessions=("unbiased",)), RandomChoice(), n_participants=2, n_virtual=4)


def test_eeg_power_matches_theory():
    plain = {"effect_db": -0.4, "effect_sd_db": 0.5, "block_sd_db": 0, "trial_sd_db": 3}
    assumptions = {f"alpha.{name}": value for name, value in plain.items()} | {"p_rejected": 0.2}
    table = yk.eeg_power(
        Cueing(), assumptions, n_participants=24, n_trials=100, n_virtual=100
    ).table
    alpha = table.iloc[0]
    # The mean of 40 gamma-distributed powers has a log variance of about 1 / (40 x shape).
    shape = (4.343 / 3) ** 2 + 0.5
    sd = np.sqrt(0.5**2 + 2 * 4.343**2 / (40 * shape))
    assert alpha["effect"] == pytest.approx(0.4, abs=0.06)
    assert alpha["power"] == pytest.approx(exact_power(0.4 / sd, 24), abs=0.08)
    np.testing.assert_allclose(table["false_positive_rate"], 0.05, atol=0.02)
