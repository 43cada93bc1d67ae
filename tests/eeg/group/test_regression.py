import numpy as np

import yoked as yk
from yoked.eeg.group.regression import latent_slopes, slope_tests
from yoked.experiments import Orientation, Tones
from yoked.models import LearnedPrior, RandomChoice, Signal


class RivalObservers:
    def __init__(self, *observers):
        self.observers = observers

    def twins(self, task, session):
        return [(observer, None) for observer in self.observers]


def with_power(trials, theta_db):
    columns = ["theta_db", "theta_baseline_db"]
    trials[columns] = np.random.default_rng(0).normal(0, 2.5, (len(trials), 2))
    return trials.assign(theta_db=trials["theta_db"] + theta_db)


def test_only_the_observer_that_power_follows_has_a_unique_slope():
    task, true, rival = (
        Orientation(),
        LearnedPrior(alpha=0.3),
        LearnedPrior(alpha=0.1).named("slow"),
    )
    trials = yk.simulate(task, true, n_participants=8, seed=1)
    sessions = yk.Trials.from_table(trials).sessions()
    surprise = np.concatenate([true.latents(each)["surprise"] for each in sessions])
    slopes = latent_slopes(task, with_power(trials, surprise), RivalObservers(true, rival))
    tests = slope_tests(slopes).set_index(["latent", "model"]).loc["surprise"]
    assert (tests["p_holm"] < 0.05).all()
    assert tests.index[tests["unique_p_holm"] < 0.05].tolist() == ["learned-prior"]


def test_power_that_follows_the_answer_is_not_taken_for_surprise():
    task, twins = Tones(sessions=("unbiased",)), RivalObservers(Signal(), RandomChoice(p_low=0.6))
    trials = task.prepare(yk.simulate(task, RandomChoice(), n_participants=3, seed=1))
    slopes = latent_slopes(task, with_power(trials, 2 * (trials["answer"] == "high")), twins)
    assert "surprise" not in slopes["latent"].tolist()
