from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.tiny_rnn import training
from yoked.analysis.tiny_rnn.inputs import network_inputs
from yoked.analysis.tiny_rnn.methods import describe_inputs
from yoked.analysis.tiny_rnn.network import ForwardPass, Weights, initial_weights
from yoked.analysis.tiny_rnn.section import section
from yoked.core.folds import session_folds
from yoked.experiments import Flicker, Orientation, Tones
from yoked.models import ConservativePrior, Signal
from yoked.report.page import Caution

TASK = Orientation(n_trials=500)
OBSERVER = ConservativePrior(sigma=6)
QUICK = {"n_folds": 3, "n_averaged": 2}


@dataclass(frozen=True)
class Guessing(yk.Task):
    choices = ("a", "b", "c")
    keys = ("1", "2", "3")

    def schedule(self, rng, *, session, cell):
        raise NotImplementedError

    def timeline(self, trial):
        raise NotImplementedError


@pytest.fixture(scope="module")
def trials():
    return yk.simulate(TASK, OBSERVER, n_participants=5, seed=1)


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(training, "N_UPDATES", 20)


def per_trial(fit):
    return fit.scores["held_out_log_likelihood"].sum() / fit.scores["n_trials"].sum()


def inputs_of(task, table, columns=None):
    table = task.prepare(table)
    is_first = ~table.duplicated(["participant", "session"]).to_numpy()
    return network_inputs(task, table, is_first, columns)


def test_the_kernel_and_its_gradient_equal_torchs_gru():
    torch = pytest.importorskip("torch")
    from tests.analysis.tiny_rnn_direct import log_probabilities

    rng = np.random.default_rng(0)
    shapes = initial_weights(2, 4, 5, 3, 2, rng)
    weights = Weights(*(rng.normal(0, 0.4, each.shape).astype(np.float32) for each in shapes))
    people = np.repeat(np.eye(2)[[0, 0, 1]], 30, axis=0)
    inputs = np.vstack([rng.normal(size=(5, 90)), people.T]).astype(np.float32)
    targets = (rng.integers(-1, 3, (2, 1, 90)) == np.arange(3)[:, None]).astype(np.float32)
    ours = ForwardPass(weights, inputs, np.arange(90) % 30 == 0)

    tensors = Weights(*(torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in weights))
    theirs = log_probabilities(tensors, torch.tensor(inputs.T.reshape(3, 30, 7)).double())
    theirs = theirs.transpose(1, 2).flatten(2)
    (-(torch.tensor(targets) * theirs).sum()).backward()
    np.testing.assert_allclose(ours.log_probabilities, theirs.detach(), atol=1e-4, rtol=1e-5)
    for gradient, tensor in zip(ours.gradient(targets), tensors, strict=True):
        np.testing.assert_allclose(gradient, tensor.grad, atol=1e-5 * tensor.grad.abs().max())


def test_it_comes_near_the_observer_that_made_the_choices_and_does_not_beat_it(trials):
    true = []
    for session in yk.Trials.from_table(TASK.prepare(trials)).sessions():
        chosen = OBSERVER.predict(session)[np.arange(len(session)), session.choice_index]
        true += list(np.log(chosen[session.scored]))
    assert np.mean(true) - 0.03 < per_trial(yk.fit_tiny_rnn(TASK, trials, **QUICK)) < np.mean(true)


def test_it_does_not_beat_chance_on_coin_flips(trials):
    flips = trials.assign(choice=np.random.default_rng(2).choice(TASK.choices, len(trials)))
    assert -0.01 < per_trial(yk.fit_tiny_rnn(TASK, flips, **QUICK)) - np.log(0.5) < 0.001


def test_it_finds_a_habit_among_three_choices_with_no_stimulus_or_answer():
    p_steps = np.array([0.15, 0.7, 0.15])
    steps = np.random.default_rng(3).choice(3, (40, 60), p=p_steps)
    table = pd.DataFrame(
        {
            "participant": np.repeat(np.arange(40), 60),
            "trial": np.tile(np.arange(60), 40),
            "choice": np.take(Guessing.choices, steps.cumsum(axis=1).ravel() % 3),
        }
    )
    fit = yk.fit_tiny_rnn(Guessing(), table, **QUICK)
    true = (np.log(p_steps[steps[:, 1:]]).sum() + 40 * np.log(1 / 3)) / steps.size
    assert true - 0.05 < per_trial(fit) < true
    assert describe_inputs(fit.seen) == (
        "It saw nothing of the trial whose choice it predicted. Of the session's earlier trials, "
        "it saw the choice."
    )
    assert any(isinstance(block, Caution) for block in section(fit.seen).blocks)


def test_a_held_out_choice_does_not_shape_its_own_prediction(trials, briefly):
    # The last choice of a session is no later trial's input, so only a fit to it could show.
    changed = trials.copy()
    changed.loc[changed.index[-1], "choice"] = "A" if trials["choice"].iloc[-1] == "B" else "B"
    one, other = (yk.fit_tiny_rnn(TASK, each, **QUICK).predictions for each in (trials, changed))
    is_same_fold = one["fold"] == one["fold"].iloc[-1]
    assert one["p_A"][is_same_fold].equals(other["p_A"][is_same_fold])
    assert not one["p_A"][~is_same_fold].equals(other["p_A"][~is_same_fold])


def test_it_scores_the_common_folds_of_untidy_sessions(briefly):
    task = Tones(n_unbiased_trials=300, n_biased_trials=400)
    table = yk.simulate(task, Signal(), n_participants=4, seed=1)
    table.loc[::17, "choice"] = None
    table["excluded"] = (table["participant"] == "sim002") | (table.index % 23 == 0)
    table.loc[table["session"] == 2, ["tone_3_hz", "answer"]] = np.nan
    fit = yk.fit_tiny_rnn(task, table.sample(frac=1, random_state=0), seed=4, **QUICK)
    sessions = yk.Trials.from_table(task.prepare(table)).sessions()
    folds = np.concatenate([session_folds(session, 3, 4) for session in sessions])
    assert fit.predictions["fold"].tolist() == folds[folds >= 0].tolist()
    assert fit.scores["participant"].tolist() == ["sim001", "sim003", "sim004"]
    assert fit.scores["n_trials"].sum() == (folds >= 0).sum()
    np.testing.assert_allclose(fit.predictions[["p_low", "p_high"]].sum(axis=1), 1, atol=1e-5)
    assert np.log(0.5) < per_trial(fit) < 0


def test_the_number_of_jobs_changes_nothing(trials):
    one, two = (yk.fit_tiny_rnn(TASK, trials, n_folds=2, n_averaged=1, jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.predictions, two.predictions, check_exact=True)


def test_a_trials_answer_choice_and_prior_are_not_among_its_inputs(trials):
    changed, row = trials.copy(), 100
    for name in ("answer", "choice"):
        changed.loc[row, name] = "A" if trials.loc[row, name] == "B" else "B"
    changed["p_a"] = changed["p_a"].to_numpy()[::-1]
    (one, seen), (other, _) = inputs_of(TASK, trials), inputs_of(TASK, changed)
    assert np.flatnonzero((one != other).any(axis=0)).tolist() == [row + 1]
    assert seen == (("stimulus_deg", "evidence"), ("choice", "answer", "correctness"))


def test_a_session_knows_nothing_of_the_one_before(trials):
    changed = trials.assign(choice=trials["choice"].mask(trials["participant"] == "sim001", "A"))
    is_later = (trials["participant"] != "sim001").to_numpy()
    one, other = (inputs_of(TASK, each)[0][:, is_later] for each in (trials, changed))
    np.testing.assert_array_equal(one, other)


def test_it_sees_the_signed_evidence_that_observers_read():
    task = Flicker(blocks="HV", n_block_trials=20)
    seen = inputs_of(task, yk.simulate(task, OBSERVER))[1]
    assert "evidence" in seen.stimulus
    assert "p_horizontal" not in seen.stimulus


def test_named_columns_may_hold_labels_or_a_cued_prior(trials):
    table = trials.assign(ink=np.resize(["red", "green", None, "blue"], len(trials)))
    inputs, seen = inputs_of(TASK, table, ["ink", "p_a"])
    assert seen.stimulus == ("ink", "p_a")
    assert np.isfinite(inputs).all()


@pytest.mark.parametrize("name", ["answer", "choice", "response_time", "correct", "key"])
def test_a_column_that_follows_from_the_choice_is_refused(trials, name):
    table = trials.assign(
        correct=(trials["choice"] == trials["answer"]).astype(int),
        key=trials["choice"].map({"A": "f", "B": "j"}),
    )
    with pytest.raises(yk.YokedError, match=f"cannot be shown '{name}'"):
        yk.fit_tiny_rnn(TASK, table, columns=["evidence", name])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["evidense"]}, "needs a column 'evidense'.*evidence"),
        ({"n_gated_units": 0}, "n_gated_units"),
        ({"n_folds": 0}, "n_folds of at least 2"),
    ],
)
def test_bad_options_are_refused(trials, options, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.fit_tiny_rnn(TASK, trials, **options)


def test_too_few_trials_are_refused(trials):
    with pytest.raises(yk.YokedError, match=r"at least 2,000 scored trials.*has 500"):
        yk.fit_tiny_rnn(TASK, trials.query("participant == 'sim001'"))
