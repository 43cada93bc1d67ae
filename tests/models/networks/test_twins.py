from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.networks.section import training_section, twin_methods
from yoked.analysis.networks.seen import is_seen
from yoked.core.folds import session_folds
from yoked.core.task import Axis, Contrast
from yoked.experiments import Flicker, Orientation, SixStimuli, Streams
from yoked.models import ConservativePrior, FixedCriterion, RateNetwork, ReluNetwork
from yoked.models.networks.participants import Networks
from yoked.models.networks.twins.twin import NetworkTwin
from yoked.report.page import Priority

SMALL = RateNetwork(n_units=32, dt=0.02, min_updates=400, stop_accuracy=0.5)
TASK = Orientation()


@dataclass(frozen=True)
class Doors(yk.Task):
    """One of three channels is raised, and which is likeliest changes every 100 trials."""

    choices, keys = ("a", "b", "c"), ("j", "k", "l")
    stimulus_columns = ("x0", "x1", "x2")
    prior = Axis("p_a", "P(a)")
    n_trials: int = 6000

    def schedule(self, rng, *, session, cell):
        n = self.n_trials
        likely = np.arange(n) // 100 % 3
        answers = np.where(rng.random(n) < 0.5, likely, rng.integers(3, size=n))
        table = pd.DataFrame(rng.normal(np.eye(3)[answers], 0.5), columns=self.stimulus_columns)
        return table.assign(
            answer=np.take(self.choices, answers),
            p_a=np.where(likely == 0, 2 / 3, 1 / 6),
            clarity=np.where(table["x0"].abs() > 0.6, "high", "low"),
            room=np.where(np.arange(n) // 300 % 2, "warm", "cold"),
        )

    def timeline(self, trial):
        return [yk.Event("respond", 1, opens_response=True)]

    def encode(self, trials, *, dt, noise, rng):
        seen = rng.normal(np.column_stack([trials[c] for c in self.stimulus_columns]), noise * 0.5)
        inputs = np.repeat(seen[:, None], round(0.2 / dt), axis=1)
        return yk.Encoding.of_choices(inputs, trials.answer_index, n_choices=3, opens=0)


@pytest.fixture(scope="module")
def networks():
    return yk.train(TASK, SMALL, seed=1)


def sessions_of(task, table):
    return yk.Trials.from_table(task.prepare(table), task.choices).sessions()


def played_by(task, model, seed=0):
    [session] = sessions_of(task, yk.draw_schedule(task, seed=seed, participant="p"))
    rng = np.random.default_rng(seed)
    return session.with_responses(model.respond(task, session.unanswered(), rng))


def fitted(task, networks, session):
    fits = networks.fit(task, [session])
    [(twin, _)] = fits.twins(task, session)
    return twin, fits.table.iloc[0]


@pytest.mark.parametrize(
    ("task", "bias"), [(Orientation(n_trials=12_000), (0, 0.5)), (Doors(12_000), (0, 0.5, -0.4))]
)
def test_planted_parameters_are_recovered(task, bias):
    networks = yk.train(task, SMALL, seed=1)
    planted = NetworkTwin(networks[0].with_noise(0).with_prior(0.6, 0.15), 0.15, bias, 0.08)
    session = played_by(task, planted)
    twin, row = fitted(task, networks, session)
    chosen = np.arange(len(session)), session.choice_index
    found, best = (np.log(m.probabilities(task, session)[chosen]).mean() for m in (twin, planted))
    assert found == pytest.approx(best, abs=0.001)
    assert twin.noise == pytest.approx(0.15, rel=0.12)
    # The bias has a standard error near 0.08, and takes up the error of interpolating too.
    assert twin.bias == pytest.approx(bias, abs=0.3)
    assert row["p_lapse"] == pytest.approx(0.08, abs=0.025)
    assert row["prior_gain"] == pytest.approx(0.6, abs=0.1)
    assert row["prior_rate"] == pytest.approx(0.15, rel=0.3)
    assert twin.network.weights is networks[0].weights


@pytest.mark.parametrize(("expectation", "gain"), [("learning", 0.5), ("learning", 0), ("none", 0)])
def test_networks_that_learn_or_expect_nothing_are_fitted_too(expectation, gain):
    task = Orientation(n_trials=4000)
    networks = yk.train(task, replace(SMALL, expectation=expectation), seed=1)
    planted = NetworkTwin(networks[0].with_noise(0).with_prior(gain), 0.15, (0, 0), 0.01)
    twin, row = fitted(task, networks, played_by(task, planted))
    assert twin.noise == pytest.approx(0.15, rel=0.15)
    assert twin.network.prior_gain == pytest.approx(gain, abs=0.12)
    assert "prior_rate" not in row
    assert ("prior_gain" in row) == (expectation == "learning")


def test_a_person_who_leans_far_on_the_prior_is_fitted_as_well(networks):
    task = Orientation(n_trials=4000)
    planted = NetworkTwin(networks[0].with_noise(0).with_prior(2.5, 0.3), 0.2, (0, 0), 0.02)
    session = played_by(task, planted)
    twin, _ = fitted(task, networks, session)
    gaps = twin.probabilities(task, session) - planted.probabilities(task, session)
    assert np.abs(gaps).mean() < 0.015
    assert twin.network.prior_gain == pytest.approx(2.5, rel=0.15), "its outputs saturate here"


def test_a_person_with_no_expectations_gets_a_twin_with_none(networks):
    task = Orientation(n_trials=4000)
    session = played_by(task, FixedCriterion())
    twin, _ = fitted(task, networks, session)
    p = twin.probabilities(task, session)[:, 0]
    even = replace(twin, network=twin.network.with_prior(0)).probabilities(task, session)[:, 0]
    assert np.abs(p - even).mean() < 0.015


def test_a_twin_chooses_by_its_probabilities_and_takes_longer_when_unsure(networks):
    twin = NetworkTwin(networks[0].with_noise(0).with_prior(0.5, 0.1), 0.2, (0, 0.4), 0.1)
    session, rng = played_by(TASK, twin), np.random.default_rng(1)
    runs = np.array([twin.respond(TASK, session, rng) for _ in range(300)])
    p, chosen, times = twin.probabilities(TASK, session)[:, 1], runs[:, 0], runs[:, 1]
    z = (chosen.mean(axis=0) - p) / np.sqrt(p * (1 - p) / len(runs))
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.12)
    assert times[:, abs(p - 0.5) < 0.2].mean() > times[:, abs(p - 0.5) > 0.4].mean() + 0.05
    assert times[chosen != (p > 0.5)].mean() > times[chosen == (p > 0.5)].mean()


def test_a_twin_s_evidence_is_read_from_the_activity_that_is_dissected(networks):
    session = played_by(TASK, ConservativePrior())
    twin, _ = fitted(TASK, networks, session)
    inputs = twin.network.encode(TASK, session, np.random.default_rng(5)).inputs
    outputs = twin.network.dynamics.run(inputs).outputs
    np.testing.assert_allclose(twin.evidence(TASK, session), outputs, atol=1e-5)


def test_the_score_is_that_of_twins_that_were_fitted_without_each_fold(networks):
    session = played_by(TASK, ConservativePrior())
    folds, total = session_folds(session, 3, 7), 0
    for fold in range(3):
        hidden = session.with_columns(excluded=np.where(folds == fold, "held out", ""))
        twin, _ = fitted(TASK, networks, hidden)
        p = twin.probabilities(TASK, session.unanswered())
        total += np.log(p[folds == fold, session.choice_index[folds == fold]]).sum()
    [score] = networks.fit(TASK, [session], n_folds=3, seed=7).scores.itertuples()
    assert (score.model, score.n_trials) == ("rate-network", 800)
    assert score.held_out_log_likelihood == pytest.approx(total, abs=0.1)
    assert networks.fit(TASK, [session]).scores is None


def test_sessions_share_a_twin_unless_they_differ_by_design(networks):
    class Differing(Orientation):
        name, sessions_differ = "orientation", True

    first, second = (played_by(TASK, FixedCriterion(), seed) for seed in (1, 2))
    both = [first, second.with_columns(session=second["session"] + 1)]
    assert networks.noise_fits(TASK, both)["noise"].nunique() == 1
    assert networks.noise_fits(Differing(), both)["noise"].nunique() == 2


def test_people_take_the_networks_in_turn_whoever_else_takes_part(networks):
    three = Networks([replace(networks[0], number=n) for n in (1, 2, 3)], n_twins=1)
    people = sessions_of(TASK, yk.simulate(TASK, FixedCriterion(), n_participants=3, n_trials=60))
    numbers = three.noise_fits(TASK, people)["network"].tolist()
    assert sorted(numbers) == [1, 2, 3]
    assert three.noise_fits(TASK, people[2:])["network"].tolist() == numbers[2:]


@pytest.mark.parametrize("match_accuracy", [True, False])
def test_a_task_with_no_prior_gives_its_twins_none(networks, match_accuracy):
    class Flat(Orientation):
        name, prior = "orientation", None

    session = played_by(TASK, ConservativePrior())
    source = replace(networks, match_accuracy=match_accuracy)
    [(twin, _)] = source.twins(Flat(), session)
    other = session.with_columns(answer=np.full(len(session), "A"))
    one, two = (twin.respond(Flat(), s, np.random.default_rng(0)) for s in (session, other))
    np.testing.assert_array_equal(one, two)


def test_go_and_no_go_are_fitted_from_one_output():
    task = SixStimuli(offset=3.0)
    networks = yk.train(task, replace(SMALL, expectation="none"), seed=1)
    rng = np.random.default_rng(0)
    [session] = sessions_of(task, yk.draw_schedule(task, seed=0, participant="p"))
    goes = rng.random(len(session)) < np.where(session["answer"] == "go", 0.8, 0.1)
    session = session.with_columns(choice=np.where(goes, "go", "no-go"))
    twin, row = fitted(task, networks, session)
    p_go = twin.probabilities(task, session)[:, 0]
    for answer in task.choices:
        rows = session.scored & (session["answer"] == answer)
        assert p_go[rows].mean() == pytest.approx(goes[rows].mean(), abs=0.08)
    choices, times = twin.respond(task, session, rng)
    assert (np.isnan(times) == (choices == 1)).all()
    assert row["input_noise"] == 1, "this noise is part of what the person saw"


def test_a_rectified_twin_sees_the_very_samples_that_its_person_saw():
    task = Streams()
    networks = yk.train(task, ReluNetwork(n_units=32, min_updates=400, stop_accuracy=0.5), seed=1)
    session = played_by(task, networks[0])
    twin, _ = fitted(task, networks, session)
    p = twin.probabilities(task, session)[np.arange(len(session)), session.choice_index]
    assert p[session.scored].mean() > 0.9


def test_twins_that_could_not_be_fitted_are_named_and_a_deaf_one_is_left_out(networks):
    good = played_by(TASK, FixedCriterion())
    short = good.take(slice(25)).with_columns(participant=np.full(25, "brief"))
    # This person tells the answers apart in trials that a network sees as alike.
    keen = good.with_columns(
        participant=np.full(len(good), "keen"), choice=good["answer"], evidence=0 * good["evidence"]
    )
    fits = networks.fit(TASK, [good, short, keen], n_folds=2)
    assert fits.table["matched"].tolist() == [True, False, False]
    assert [len(fits.twins(TASK, each)) for each in (good, short, keen)] == [1, 1, 0]
    assert fits.scores["participant"].tolist() == ["keen", "p"]
    few, deaf = training_section(networks, fits.table).findings
    assert "1 of 3 participants (brief): fewer than 20" in few.text
    assert "1 of 3 participants (keen): the network cannot tell" in deaf.text
    assert few.priority == deaf.priority == Priority.NOTICE
    assert training_section(networks, fits.table[:1]).findings == []
    assert "noise, prior gain, prior rate, bias and lapses" in twin_methods(fits.table)
    assert twin_methods(fits.table[1:]) == ""


@pytest.mark.parametrize(
    ("task", "contrast", "expects", "seen"),
    [
        (Doors(1200), Contrast("clarity", "high", "low"), False, True),
        (Doors(1200), Contrast("answer", "a", "b"), False, True),
        (Doors(1200), Contrast("room", "warm", "cold"), True, False),
        (TASK, TASK.contrast, True, True),
        (TASK, TASK.contrast, False, False),
        (Flicker(), Flicker.eeg_contrast, True, True),
        (Flicker(), Flicker.eeg_contrast, False, False),
        (Flicker(), Contrast("target_color", "red", "blue"), False, True),
    ],
)
def test_a_contrast_is_seen_only_if_it_reaches_the_network(task, contrast, expects, seen):
    people = [yk.draw_schedule(task, seed=n, participant=f"p{n}") for n in range(2)]
    sessions = sessions_of(task, pd.concat(people))
    assert is_seen(task, sessions, contrast, 0.02, expects=expects) == seen
