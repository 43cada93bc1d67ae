import os
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.core.jobs import LocalJobs, Workers
from yoked.experiments import Orientation
from yoked.models import RateNetwork
from yoked.models.networks.examples import Pool
from yoked.models.networks.priors import tracked_priors
from yoked.study.cache import CachedJobs

SMALL = RateNetwork(n_units=24, dt=0.02, batch_size=4, stop_accuracy=0.0)
BRIEF = replace(SMALL, min_updates=100, max_updates=100)


@dataclass(frozen=True)
class Patches(yk.Task):
    """A user's task: which of four pixels is brightest? Its inputs are images."""

    n_trials: int = 200
    fault: str = ""

    choices = ("nw", "ne", "sw", "se")
    keys = ("q", "w", "a", "s")

    def schedule(self, rng, *, session, cell):
        places = rng.integers(4, size=self.n_trials)
        return pd.DataFrame({"place": places, "answer": np.array(self.choices)[places]})

    def timeline(self, trial):
        return [yk.Event("look", 0.2, opens_response=True)]

    def encode(self, trials, *, dt, noise, rng):
        shape = (len(trials), round(0.2 / dt), 2, 2)
        pixels = rng.normal(np.eye(4)[trials["place"]].reshape(-1, 1, 2, 2), noise, shape)
        good = yk.Encoding.of_choices(pixels, trials.answer_index, n_choices=4, opens=5)
        return {
            "": good,
            "gaps": replace(good, inputs=good.inputs * np.nan),
            "short": replace(good, inputs=good.inputs[:, 1:]),
            "flat": replace(good, mask=good.mask[..., 0]),
            "late": replace(good, response_step=10),
            "one output": replace(good, targets=good.targets[..., :1], mask=good.mask[..., :1]),
        }[self.fault]


def assert_same_weights(first, second):
    for a, b in zip(first, second, strict=True):
        assert a.weights.keys() == b.weights.keys()
        for name in a.weights:
            np.testing.assert_array_equal(a.weights[name], b.weights[name])
        np.testing.assert_array_equal(a.curve, b.curve)


def test_a_user_s_task_with_four_choices_and_images_is_learned():
    networks = yk.train(Patches(), RateNetwork(n_units=32, dt=0.02), seed=1)
    trials = yk.simulate(Patches(n_trials=1000), networks, seed=2)
    assert networks[0].met_stop_rule
    assert (trials["choice"] == trials["answer"]).mean() > 0.8
    assert trials["response_time"].between(0.27 - 1e-9, 0.35 + 1e-9).all()
    assert set(trials["source"]) == {"rate-network"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("gaps", "missing or infinite"),
        ("short", "same steps"),
        ("flat", "targets and mask of shape"),
        ("late", "step 10 of only 10"),
        ("one output", "one output for each choice"),
    ],
)
def test_a_faulty_encoding_is_named(fault, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.train(Patches(fault=fault), BRIEF)


class Interrupted(Workers):
    """Workers that count their jobs, and are stopped after so many."""

    def __init__(self, after=np.inf):
        self.after, self.n_done = after, 0

    def finished(self, function, items):
        for position, item in enumerate(items):
            if self.n_done == self.after:
                raise KeyboardInterrupt
            self.n_done += 1
            yield position, function(item)


@pytest.mark.parametrize(
    ("network", "n_jobs", "stop_after"),
    [
        (replace(SMALL, min_updates=1200), 6, 3),
        (replace(SMALL, n_units=8, min_updates=600, engine="torch"), 2, 1),
    ],
)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    tmp_path, network, n_jobs, stop_after
):
    if network.engine == "torch":
        pytest.importorskip("torch")

    def run(jobs):
        return yk.train(Patches(), network, n_networks=2, seed=3, jobs=jobs)

    with pytest.raises(KeyboardInterrupt):
        run(CachedJobs(tmp_path, Interrupted(after=stop_after)))
    resumed = run(CachedJobs(tmp_path, rest := Interrupted()))
    assert rest.n_done == n_jobs - stop_after
    assert_same_weights(resumed, run(1))
    assert_same_weights(resumed, run(CachedJobs(tmp_path, Interrupted(after=0))))


def test_a_network_depends_on_its_seed_and_number_alone():
    three = yk.train(Orientation(), BRIEF, n_networks=3, seed=4, jobs=LocalJobs(2))
    assert_same_weights(three[:2], yk.train(Orientation(), BRIEF, n_networks=2, seed=4))
    other = yk.train(Orientation(), BRIEF, seed=5)
    assert len({each.curve[0, 0] for each in [*three, *other]}) == 4


@pytest.mark.parametrize("rule", [{"stop_accuracy": 0.99}, {"stop_loss": 0.01}])
def test_networks_that_never_meet_the_stop_rule_are_reported_and_kept(rule):
    with pytest.warns(yk.YokedWarning, match=r"2 of 2 .* in 300 updates \(number 1, 2\)"):
        networks = yk.train(Orientation(), replace(BRIEF, max_updates=300, **rule), n_networks=2)
    assert networks.table["n_updates"].tolist() == [300, 300]
    assert not networks.table["met_stop_rule"].any()
    assert networks.curves["update"].tolist() == [100, 200, 300] * 2


def test_training_priors_are_the_chances_of_the_answers():
    rng = np.random.default_rng(0)
    examples, answers = Pool.of(Orientation(), SMALL, rng).draw(20_000, rng)
    logs = examples.inputs[:, 0, -2:]
    p_b = 1 / (1 + np.exp(logs[:, 0] - logs[:, 1]))
    assert (p_b.min(), p_b.max()) == pytest.approx((0.15, 0.85), abs=0.001)
    assert np.polyfit(p_b, answers, 1) == pytest.approx([1, 0], abs=0.04)
    np.testing.assert_array_equal(examples.targets[:, -1].argmax(axis=1), answers)


def test_the_tracked_prior_is_the_delta_rule_on_earlier_answers():
    answers = np.random.default_rng(0).integers(-1, 3, 50)
    belief, expected = np.full(3, 1 / 3), []
    for answer in answers:
        expected.append(belief)
        belief = belief if answer < 0 else belief + 0.1 * (np.eye(3)[answer] - belief)
    np.testing.assert_allclose(tracked_priors(answers, 3, 0.1), expected)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dt": 0.05}, "dt cannot exceed the shortest time constant"),
        ({"n_units": 0}, "whole numbers from 1 to 5000"),
        ({"n_units": 10**6}, "whole numbers from 1 to 5000"),
        ({"min_updates": 150}, "multiples of 100"),
        ({"min_updates": 4000}, "from 0 to max_updates"),
        ({"expectation": "yes"}, "'tracked', 'learning' or 'none'"),
        ({"learning_rate": float("nan")}, "rates must be above 0"),
    ],
)
def test_impossible_settings_are_refused(fields, message):
    with pytest.raises(yk.YokedError, match=message):
        RateNetwork(**fields)


def test_a_network_with_no_connections_still_trains():
    [network] = yk.train(Patches(), replace(BRIEF, n_units=1, p_connection=1e-9))
    assert not network.dynamics.recurrent_weights.any()
    assert np.isfinite(network.curve).all()


def test_the_kernel_needs_no_torch_and_no_particular_processor():
    script = """
import sys
import numpy as np
import yoked as yk
from yoked.experiments import Orientation
from yoked.models import RateNetwork
network = RateNetwork(n_units=32, dt=0.02, min_updates=100, stop_accuracy=0.0, batch_size=1)
assert not {"numba", "torch"} & set(sys.modules)
print(yk.train(Orientation(), network)[0].curve[0, 0])
assert "torch" not in sys.modules
"""
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    done = subprocess.run([sys.executable, "-c", script], env=plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [here] = yk.train(Orientation(), replace(BRIEF, n_units=32, batch_size=1))
    assert float(done.stdout) == pytest.approx(here.curve[0, 0], rel=1e-3)
