import itertools
import pickle
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, vonmises

import yoked as yk
from yoked.core.adaptive import placer as placers
from yoked.experiments import Bandit, Confidence, ContrastDetection, Oddball, Orientation
from yoked.models import LearnedPrior, Psychometric, QLearning, SignalDetection, Weibull

TASK = ContrastDetection()
LEVELS = np.geomspace(0.002, 0.3, 14)
GRID = {"slope": [1.5, 3, 4], "threshold": np.geomspace(0.004, 0.1, 9), "p_lapse": [0, 0.06]}


def quest(**options):
    return yk.QuestPlus(Weibull(), **{"stimuli": {"contrast": LEVELS}, "grid": GRID, **options})


def staircase(**options):
    return yk.Staircase("contrast", **{"start": 0.5, "step": 0.1, "limits": (0, 1), **options})


def play(placer, answers, task=TASK, **columns):
    """Answers are + for right, - for wrong and . for none."""
    history = []
    for n, answer in enumerate(answers):
        trial = {"contrast": 0.2, "answer": "first", **{k: v[n] for k, v in columns.items()}}
        trial |= placer.place(task, trial, history)
        history.append(trial | {"choice": {"+": "first", "-": "second", ".": None}[answer]})
    return history


def contrasts(history):
    return [trial["contrast"] for trial in history]


@pytest.mark.parametrize(
    ("options", "answers", "expected"),
    [
        ({}, "++-+++-+", [0.5, 0.5, 0.5, 0.6, 0.6, 0.6, 0.5, 0.6]),
        ({"n_down": 1, "n_up": 2}, "-+--++", [0.5, 0.5, 0.4, 0.4, 0.5, 0.4]),
        ({"n_down": 1, "limits": (0.35, 0.5)}, "-+++-+", [0.5, 0.5, 0.4, 0.35, 0.35, 0.45]),
        ({"n_down": 1, "step": (0.2, 0.1, 0.05)}, "+-+++", [0.5, 0.3, 0.4, 0.35, 0.3]),
        ({"n_down": 1, "up_ratio": 3}, "+-++", [0.5, 0.4, 0.7, 0.6]),
        ({"n_down": 1, "harder": "higher"}, "++-+", [0.5, 0.6, 0.7, 0.6]),
        ({"n_down": 1, "down_on": "second"}, "-++", [0.5, 0.4, 0.5]),
        ({"n_down": 1, "step": 1, "log": True, "limits": (1e-3, 1)}, "+-+", [0.5, 0.05, 0.5]),
        ({"n_down": 1, "start": None}, "++", [0.2, 0.1]),
    ],
)
def test_a_staircase_steps_as_worked_out_by_hand(options, answers, expected):
    assert contrasts(play(staircase(**options), answers)) == expected


def test_a_threshold_is_the_mean_of_an_even_number_of_last_reversals():
    rule = staircase(n_down=1)
    track = rule.track(TASK, play(rule, "++--+-"))
    assert track.reversals == (0.3, 0.5, 0.4)
    assert track.threshold() == pytest.approx(0.45)
    assert track._replace(log=True).threshold() == pytest.approx(0.2**0.5)
    assert np.isnan(rule.after([True, False]).threshold())


@pytest.mark.parametrize(("n_down", "up_ratio", "p"), [(2, 1, 0.707), (3, 1, 0.794), (1, 3, 0.75)])
def test_a_staircase_settles_where_theory_says(n_down, up_ratio, p):
    # The level is itself the probability of a right answer.
    rule, rng = staircase(step=0.004, n_down=n_down, up_ratio=up_ratio), np.random.default_rng(0)
    track = rule.after([])
    for draw in rng.random(20_000):
        track = rule._stepped(track, draw < track.level)
    assert track.threshold(2000) == pytest.approx(p, abs=0.015)


@pytest.mark.parametrize("make", [staircase, quest])
def test_unanswered_and_practice_trials_move_nothing(make):
    plain = contrasts(play(make(), "+++-+++++"))
    gapped = play(make(), "--.++.+-+..++++", phase=["practice"] * 2 + ["main"] * 13)
    assert contrasts(gapped[:2]) == [0.2, 0.2]
    assert contrasts(trial for trial in gapped[2:] if trial["choice"]) == plain


def test_withholding_is_an_answer_in_a_go_no_go_task():
    trial = {"contrast": 0.5, "answer": "no-go", "choice": None}
    assert staircase(n_down=1).place(Oddball(), trial, [trial]) == {"contrast": 0.4}


@pytest.mark.parametrize("make", [staircase, quest])
def test_interleaved_tracks_ignore_each_other(make):
    mixed = play(make(by="eye"), "+-+++-++-+", eye="LR" * 5)
    assert contrasts(mixed[::2]) == contrasts(play(make(), "++++-"))
    assert contrasts(mixed[1::2]) == contrasts(play(make(), "-+-++"))


@pytest.mark.parametrize("make", [staircase, quest])
def test_a_placer_depends_on_its_arguments_alone(make):
    placer, scheduled = make(), {"contrast": 0.2, "answer": "first"}
    before = pickle.dumps(placer)
    history, other = play(placer, "+++-++++-+++"), play(placer, "+++-----++++")
    for n in (9, 3, 11, 0, 7):
        for each in (history, [history[0], *other[1:]], [dict(trial) for trial in history]):
            assert placer.place(TASK, scheduled, each[:n]) == {"contrast": each[n]["contrast"]}
    placers._remembered.clear()
    assert make().place(TASK, scheduled, history[:11]) == {"contrast": history[11]["contrast"]}
    assert pickle.dumps(placer) == before


@pytest.mark.parametrize("placement", ["threshold", "staircase"])
def test_a_running_session_takes_in_each_trial_once(monkeypatch, placement):
    task, calls = ContrastDetection(placement=placement, n_trials=40), []
    kind = type(task.placer)
    update = kind._update
    monkeypatch.setattr(kind, "_update", lambda *given: calls.append(1) or update(*given))
    yk.simulate(task, Weibull(), n_participants=1)
    assert len(calls) == 39


@pytest.mark.parametrize("aim", [(), ("threshold",), ("p_lapse", "slope")])
def test_it_picks_the_least_expected_entropy_that_brute_force_finds(aim):
    slope, threshold, p_lapse = np.meshgrid(*GRID.values(), indexing="ij")
    prior = {"slope": [1, 3, 2]}
    posterior = np.ones(slope.shape) * np.reshape(prior["slope"], (3, 1, 1))
    others = tuple(axis for axis, name in enumerate(GRID) if aim and name not in aim)

    def likelihoods(level):
        right = 1 - p_lapse / 2 - (1 - p_lapse) / 2 * np.exp(-((level / threshold) ** slope))
        return right, 1 - right

    def expected_entropy(level):
        joints = [posterior * each for each in likelihoods(level)]
        return sum(x.sum() * entropy(x.sum(axis=others).ravel()) for x in joints if x.any())

    placer = quest(aim=aim, prior=prior)
    history = play(placer, "++-+++-++-++")
    for trial in history:
        assert trial["contrast"] == min(LEVELS, key=expected_entropy)
        posterior = posterior * likelihoods(trial["contrast"])[trial["choice"] == "second"]
    assert np.allclose(placer.posterior(TASK, history), posterior / posterior.sum(), atol=1e-8)


def test_the_posterior_is_the_fits_likelihood_even_for_stimuli_that_it_did_not_choose():
    task = ContrastDetection(placement="staircase", n_trials=30)
    table = yk.simulate(task, Weibull(), n_participants=1, seed=2)
    main = table[table["phase"] == "main"]
    logs = [
        Weibull(**dict(zip(GRID, point, strict=True))).log_likelihood(task.prepare(main)).sum()
        for point in itertools.product(*GRID.values())
    ]
    posterior = quest().posterior(task, table.to_dict("records")).ravel()
    assert np.allclose(posterior, np.exp(logs) / np.exp(logs).sum())


@pytest.mark.parametrize("placement", ["threshold", "quest-plus", "staircase"])
def test_adaptive_trials_are_fitted_and_give_back_the_threshold(placement):
    task = ContrastDetection(placement=placement)
    table = yk.simulate(task, Weibull(threshold=0.008), n_participants=1, seed=1)
    [fitted] = yk.fit(task, [Weibull().fixing(slope=3, p_lapse=0.02)], table).table.itertuples()
    assert fitted.n_trials == 150
    assert fitted.threshold == pytest.approx(0.008, rel=0.25)
    estimate = quest().estimate(task, table.to_dict("records"))
    assert estimate["threshold"] == pytest.approx(0.008, rel=0.25)


def test_it_places_a_column_that_the_observer_reads_through_derive():
    task, observer = Confidence(), SignalDetection()
    placer = yk.QuestPlus(
        observer, stimuli={"soa_s": [0.001, 0.05, 1.9]}, grid={"d_prime": [0.5, 1, 2, 4]}
    )
    trial = {"soa_s": 0.1, "answer": "vertical", "evidence": 2.0}
    assert placer.place(task, trial, []) == {"soa_s": 0.05}
    missed = {**trial, "soa_s": 0.05, "choice": "horizontal", "confidence": None}
    assert (np.diff(placer.posterior(task, [missed])) < 0).all()


def test_it_serves_an_observer_that_takes_its_axis_from_the_task():
    grid = {"threshold": [0.02, 0.05, 0.08], "spread": [0.01, 0.03]}
    placer = yk.QuestPlus(Psychometric(of_accuracy=True), stimuli={"contrast": LEVELS}, grid=grid)
    assert contrasts(play(placer, "++++"))[-1] < contrasts(play(placer, "----"))[-1]


@dataclass(frozen=True)
class Recall(yk.Task):
    responses: ClassVar = {"report_deg": yk.Circular()}

    def schedule(self, rng, *, session, cell):
        return pd.DataFrame({"load": np.ones(5)})

    def timeline(self, trial):
        return [yk.Event("report", 1, opens_response=True)]


@dataclass(frozen=True)
class Fading(yk.Observer):
    fitted_to, requires = "report_deg", ("load",)
    decay: float = yk.parameter(1.0, bounds=(0, 3))

    def predict(self, trials):
        kappa = 20 / trials["load"] ** self.decay
        return lambda report: vonmises.pdf(np.radians(report), kappa)


def test_it_learns_from_a_continuous_report():
    decays = np.array([0, 1, 2])
    placer = yk.QuestPlus(Fading(), stimuli={"load": [1, 4]}, grid={"decay": decays})
    assert placer.place(Recall(), {"load": 1}, []) == {"load": 4}
    expected = vonmises.pdf(np.radians(332.5), 20 / 4.0**decays)
    posterior = placer.posterior(Recall(), [{"load": 4, "report_deg": 332.4}])
    assert posterior == pytest.approx(expected / expected.sum(), abs=0.005)


def test_observers_that_learn_are_refused():
    for task, observer, stimuli in (
        (Orientation(), LearnedPrior(), {"stimulus_deg": [-9.0, 0, 9]}),
        (Bandit(), QLearning(), {"block": [1, 2]}),
    ):
        trial = yk.draw_schedule(task, seed=0, participant="p").iloc[-1].to_dict()
        placer = yk.QuestPlus(observer, stimuli=stimuli, grid={"alpha": [0.1, 0.5]})
        with pytest.raises(yk.YokedError, match="from that trial alone"):
            placer.place(task, trial, [])


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (quest, {"grid": dict.fromkeys(GRID, np.ones(1000))}, "1,000,000,000 points"),
        (quest, {"grid": {"treshold": [0.1]}}, "threshold"),
        (quest, {"grid": {"threshold": [0.1, 5]}}, "from 0.0001 to 1"),
        (quest, {"grid": {"threshold": []}}, "one or more values"),
        (quest, {"grid": {"threshold": ["low"]}}, "one or more values"),
        (quest, {"stimuli": LEVELS}, "must be a dict"),
        (quest, {"stimuli": {"contrast": [1, 5, 10]}}, "0.05 for 5%"),
        (quest, {"stimuli": {"contrst": LEVELS}}, "contrast"),
        (quest, {"stimuli": {"size": [1, 2]}}, "predicts the same"),
        (quest, {"aim": "bias"}, "parameter of the grid"),
        (quest, {"prior": {"slope": [1, 1]}}, "needs 3 weights"),
        (quest, {"by": "eye"}, "column of the trials"),
        (staircase, {"log": True}, "limits above 0"),
        (staircase, {"start": 5}, "outside its limits"),
        (staircase, {"step": -0.1}, "above 0"),
        (staircase, {"phases": "mian"}, "main"),
        (staircase, {"down_on": "yes"}, "first"),
    ],
)
def test_mistakes_are_refused_on_the_first_trial(make, options, message):
    with pytest.raises(yk.YokedError, match=message):
        play(make(**options), "+", size=[1])


def test_a_placed_trial_cannot_pass_for_a_repeat():
    @dataclass(frozen=True)
    class Repeated(ContrastDetection):
        p_repeated: float = 0.3

    with pytest.raises(yk.YokedError, match="p_repeated"):
        yk.simulate(Repeated(n_trials=30), Weibull(), n_participants=1)


def test_the_general_psychometric_curve_finds_the_threshold_of_placed_trials():
    table = yk.simulate(TASK, Weibull(threshold=0.02), n_participants=2)
    fitted = yk.fit(TASK, [Psychometric().fixing(p_lapse=0.02)], table).table
    assert fitted["threshold"].tolist() == pytest.approx([0.0177] * 2, rel=0.3)  # the midpoint


def test_weibull_keeps_an_observers_promises():
    assert [each for each in yk.check_observer(Weibull(), TASK) if each.problem] == []
