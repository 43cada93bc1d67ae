"""Networks and their twins on reports, ratings and adaptive trials."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import yoked as yk
from yoked.analysis.dissection.networks import dissect
from yoked.analysis.networks.section import training_section, twin_methods
from yoked.core.folds import session_folds
from yoked.experiments import ColorWheel, Confidence, ContrastDetection
from yoked.models import Mixture, RateNetwork, ReluNetwork, SignalDetection
from yoked.models.networks.responses import left_blank
from yoked.models.networks.twins.reports import Reports, Scatter
from yoked.models.networks.twins.twin import ReportTwin, mean_outputs

SMALL = RateNetwork(n_units=32, dt=0.02, min_updates=500, max_updates=500)
WHEEL = ColorWheel.responses["report_deg"]


@dataclass(frozen=True)
class Sizes(yk.Task):
    """A choice, then a report with a target, and a rating with none."""

    choices, keys = ("small", "large"), ("f", "j")
    responses: ClassVar = {"liking": yk.Rating(3), "judged": yk.Continuous(10, 30, target="size")}

    def schedule(self, rng, *, session, cell):
        sizes = rng.uniform(10, 30, 300)
        return pd.DataFrame({"size": sizes, "answer": np.where(sizes > 20, "large", "small")})

    def timeline(self, trial):
        return [yk.Event(name, 1, opens_response=name) for name in self.all_responses]

    def encode(self, trials, *, dt, noise, rng):
        seen = rng.normal(trials["size"][:, None, None] / 10 - 2, 0.3 * noise, (len(trials), 10, 1))
        return yk.Encoding.of_responses(seen, trials, opens=5)


@pytest.fixture(scope="module")
def recallers():
    return yk.train(ColorWheel(), RateNetwork(dt=0.02), seed=1)


@pytest.fixture(scope="module")
def raters():
    return yk.train(Confidence(), SMALL, seed=1)


def errors(trials):
    return pd.Series(WHEEL.error(trials["report_deg"], trials["target_deg"])).abs()


def test_accuracy_rises_with_contrast_and_the_placement_follows():
    task = ContrastDetection(n_trials=30)
    [network] = yk.train(task, RateNetwork(dt=0.02), seed=1)
    rng, contrasts = np.random.default_rng(0), np.repeat([0.001, 0.02, 0.5], 300)
    trials = yk.Trials(
        {"contrast": contrasts, "answer": rng.choice(task.choices, 900)}, task.choices
    )
    is_right = network.respond(task, trials, rng).choice_index == trials.answer_index
    faint, middling, strong = is_right.reshape(3, -1).mean(axis=1)
    assert faint < 0.6 < middling < 0.9 < strong
    assert 0.005 < yk.simulate(task, network, seed=1)["contrast"].iloc[-1] < 0.2


def test_colour_error_grows_with_set_size_and_is_no_accuracy(recallers):
    trials = yk.simulate(ColorWheel(n_repeats=60), recallers, seed=1)
    by_size = errors(trials).groupby(trials["set_size"]).mean()
    assert by_size[2] < by_size[4] < by_size[6] < 45
    assert "accuracy" not in {*recallers.table, *recallers.curves}
    assert recallers.table["error"][0] == pytest.approx(by_size.mean(), abs=4)
    assert recallers[0].met_stop_rule
    assert recallers[0].expectation == "none"


def test_a_network_that_sees_nothing_fails_the_stop_rule():
    class Blind(ColorWheel):
        def encode(self, trials, **options):
            encoding = super().encode(trials, **options)
            return replace(encoding, inputs=0 * encoding.inputs)

    with pytest.warns(yk.YokedWarning, match="never met the stop rule"):
        networks = yk.train(Blind(), replace(SMALL, min_updates=100, max_updates=100))
    assert networks.table["error"][0] == pytest.approx(90, abs=4)


def test_a_network_is_surer_when_right(raters):
    trials = yk.simulate(Confidence(), raters, seed=1)
    means = trials.groupby(trials["choice"] == trials["answer"])["confidence"].mean()
    assert means[True] > means[False] + 0.5
    assert set(trials["confidence"]) <= {1, 2, 3, 4, 5}


def test_densities_equal_their_closed_forms():
    rng, scatter = np.random.default_rng(0), Scatter(noise=0.3, p_lapse=0.1)
    outputs, reports = rng.normal(size=(50, 2)), rng.uniform(-180, 360, 50)
    centres, kappas = np.arctan2(outputs[:, 1], outputs[:, 0]), np.hypot(*outputs.T) / 0.3**2
    circle = 0.9 * stats.vonmises.pdf(np.radians(reports), kappas, centres) + 0.1 / (2 * np.pi)
    found = Reports(yk.Circular(), outputs).log_likelihood(reports, scatter)
    np.testing.assert_allclose(found, np.log(circle), atol=1e-6)

    means, reports = rng.uniform(10, 30, (2, 50))
    line = 0.9 * stats.truncnorm.pdf(reports, (10 - means) / 6, (30 - means) / 6, means, 6) + 0.005
    found = Reports(yk.Continuous(10, 30), (means[:, None] - 10) / 20)
    np.testing.assert_allclose(found.log_likelihood(reports, scatter), np.log(line), atol=1e-5)


def test_a_planted_twin_is_recovered_and_scored_on_the_common_folds(recallers):
    task = ColorWheel(n_repeats=60)
    planted = ReportTwin(recallers[0].with_noise(0), {"report_deg": Scatter(0.3, 0.2)})
    session = task.as_trials(yk.simulate(task, planted, seed=1))
    fits = recallers.fit(task, [session], n_folds=3, seed=4)
    row = fits.table.iloc[0]
    assert (row["noise"], row["p_lapse"]) == pytest.approx((0.3, 0.2), abs=0.04)
    assert row["twin_error"] == pytest.approx(row["person_error"], abs=4)

    outputs = mean_outputs(planted.network, task, session)["report_deg"]
    folds, reports, total = session_folds(session, 3, 4), session["report_deg"], 0
    for fold in range(3):
        own = session.scored & (folds == fold)
        [best] = Reports(WHEEL, outputs).fit(reports, [session.scored & ~own])
        total += Reports(WHEEL, outputs[own]).log_likelihood(reports[own], best).sum()
    assert fits.scores["held_out_log_likelihood"][0] == pytest.approx(total, abs=0.01)

    text = f"{training_section(recallers, fits.table).blocks[:3]} {twin_methods(fits.table)}"
    assert "reports" in text
    assert "accuracy" not in text
    assert "choices" not in text


def test_a_twins_reports_are_its_own(recallers):
    people = yk.simulate(ColorWheel(), Mixture(p_guess=0.3), seed=1)
    fits = recallers.fit(ColorWheel(), [ColorWheel().as_trials(people)])
    twins = yk.replay(ColorWheel(), fits, people, seed=1)
    assert not np.isclose(twins["report_deg"], people["report_deg"]).any()
    assert errors(twins).mean() == pytest.approx(fits.table["twin_error"][0], abs=7)
    assert errors(people).mean() < fits.table["twin_error"][0] < 55  # it has its network's too


def test_a_twin_uses_the_scale_as_its_person_does(raters):
    people = yk.simulate(Confidence(), SignalDetection(), seed=1)
    people["confidence"] = np.random.default_rng(0).choice([2, 5], len(people), p=[0.7, 0.3])
    twins = yk.replay(Confidence(), raters, people, seed=1)
    assert set(twins["confidence"]) == {2, 5}
    assert twins["confidence"].mean() == pytest.approx(people["confidence"].mean(), abs=0.25)
    # The person's ratings say nothing of being right, and the twin's do.
    means = twins.groupby(twins["choice"] == twins["answer"])["confidence"].mean()
    assert means[True] > means[False] + 0.5

    unrated = yk.replay(Confidence(), raters, people.drop(columns="confidence"), seed=1)
    assert unrated["confidence"].isna().all()


def test_later_responses_are_given_only_if_they_have_a_target():
    networks = yk.train(Sizes(), SMALL, seed=1)
    trials = yk.simulate(Sizes(), networks, seed=1)
    for each in (trials, yk.replay(Sizes(), networks, trials, seed=1)):
        assert (each["judged"] - each["size"]).abs().mean() < 2.5
        assert (each["choice"] == each["answer"]).mean() > 0.8
        assert each["liking"].isna().all()
    assert left_blank(Sizes()) == ["liking"]


def test_a_users_module_reports_and_has_twins():
    torch = pytest.importorskip("torch")

    class Summer(torch.nn.Module):
        def __init__(self, n_inputs, n_outputs):
            super().__init__()
            self.readout = torch.nn.Linear(n_inputs, n_outputs)

        def forward(self, inputs):
            return self.readout(inputs.cumsum(1) / 5)

    task = ColorWheel(set_sizes=(1,))
    networks = yk.train(task, yk.models.OwnNetwork(Summer, n_updates=100, dt=0.1), seed=1)
    assert networks[0].met_stop_rule
    trials = yk.simulate(task, networks, seed=1)
    assert errors(trials).mean() < 45
    assert errors(yk.replay(task, networks, trials, seed=1)).mean() < 45


def test_what_cannot_be_done_is_refused(recallers):
    class Free(ColorWheel):
        responses: ClassVar = {"report_deg": yk.Circular()}

    class Forgetful(Sizes):
        def encode(self, trials, **options):
            inputs = super().encode(trials, **options).inputs
            return yk.Encoding.of_choices(inputs, trials.answer_index, n_choices=2, opens=5)

    for task, network, cause in (
        (Free(), SMALL, "has no target"),
        (Forgetful(), SMALL, "of_responses"),
        (ColorWheel(), ReluNetwork(), "only chooses"),
        (ColorWheel(), replace(SMALL, stop_scoring="strict"), "cannot score"),
    ):
        with pytest.raises(yk.YokedError, match=cause):
            yk.train(task, network)
    with pytest.raises(yk.YokedError, match="no choices"):
        dissect(ColorWheel(), recallers)
