import sys
from dataclasses import replace

import numpy as np
import pytest

import yoked as yk
from yoked.core.jobs import LocalJobs
from yoked.experiments import Counting, Orientation
from yoked.models import FeedbackNetwork, RateNetwork
from yoked.models.networks import training
from yoked.models.networks.adam import TrainingState
from yoked.study.cache import CachedJobs

torch = pytest.importorskip("torch")

from tests.models.networks import counting_direct  # noqa: E402
from yoked.models.networks.feedback import modules  # noqa: E402
from yoked.models.networks.feedback.optimiser import Optimiser, muon_step  # noqa: E402

TASK = Counting(cues=("color",), network_px=16)
TINY = FeedbackNetwork(n_updates=500, batch_size=32)
rng = np.random.default_rng


@pytest.fixture(scope="module")
def network():
    return yk.train(TASK, TINY, seed=1)[0]


@pytest.fixture(scope="module")
def scenes():
    return TASK.new_scenes("validation", 600, rng(0))


def test_a_tiny_network_learns_to_count_by_its_gains(network, scenes):
    def accuracy(**options):
        choices = network.probabilities(TASK, scenes, rng(0), **options).argmax(1)
        return np.mean(choices == scenes.answer_index)

    assert accuracy() > 0.5
    assert accuracy(shuffle_cues=True) < 0.4
    assert accuracy(lesioned=(0, 1, 2)) < 0.4


def test_it_answers_more_slowly_where_it_is_wrong(network, scenes):
    choices, times = network.respond(TASK, scenes, rng(0))
    is_right = choices == scenes.answer_index
    assert 0.8 <= times.min() < times[is_right].mean() < times[~is_right].mean()
    assert times.max() <= 0.8 + np.log(10)


def test_an_answer_does_not_depend_on_the_other_trials(network, scenes):
    quiet = network.with_noise(0)
    alone, among = (quiet.probabilities(TASK, scenes.take(slice(n)), rng(0)) for n in (1, 40))
    np.testing.assert_allclose(alone[0], among[0], atol=1e-5)


def test_dales_law_holds_after_training(network):
    signed = ("lateral.weight", "inhibition.weight", "feedback.weight")
    weights = [each for name, each in network.weights.items() if name.endswith(signed)]
    assert len(weights) == 8
    assert all(each.min() >= 0 and each.max() > 0 for each in weights)
    assert any(each.min() == 0 for each in weights)  # so the bound has had work to do


@pytest.mark.parametrize("area", range(3))
def test_the_spatial_gain_less_1_has_rank_one(network, scenes, area):
    channels, places = network.gains(TASK, scenes.take(slice(20)), area)
    sizes = np.linalg.svd(places.astype(float) - 1, compute_uv=False)
    assert (sizes[:, 0] > 1e-3).all()
    assert (sizes[:, 1] < 1e-6).all()
    assert 0 <= channels.min() < 0.5 < 1.5 < channels.max() <= 2


@pytest.mark.parametrize("n_steps", [1, 3])
def test_outputs_and_gradients_are_those_of_the_equations_written_out(network, scenes, n_steps):
    recipe = replace(TINY, n_steps=n_steps)
    batch = modules.encode(TASK, scenes.take(slice(20)), 1, rng(0))
    module = modules.build(recipe, TASK, batch, network.weights)
    weights = {
        name: torch.tensor(each, dtype=torch.float64, requires_grad=True)
        for name, each in network.weights.items()
    }
    pictures = batch.cues[batch.cue_index].double(), batch.scenes.double()
    ours, direct = module(*batch), counting_direct.logits(weights, *pictures, recipe.size)
    np.testing.assert_allclose(ours.detach(), direct.detach(), atol=1e-3)
    ours.square().sum().backward()
    direct.square().sum().backward()
    for name, each in module.named_parameters():
        expected = weights[name].grad
        error = expected - (0 if each.grad is None else each.grad)
        assert error.norm() <= 2e-3 * expected.norm(), name


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon")
@pytest.mark.parametrize("shape", [(40, 144), (64, 32)])
def test_muon_is_torchs_own(shape):
    start, *gradients = torch.tensor(rng(0).normal(size=(4, *shape)), dtype=torch.float32)
    ours, theirs, momentum = start.clone(), start.clone(), torch.zeros(shape)
    peer = torch.optim.Muon([theirs], lr=0.1, momentum=0.85, weight_decay=0.05)
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        muon_step(ours, momentum, 0.1)
        peer.step()
    assert (ours - theirs).norm() < 0.02 * (theirs - start).norm()


def test_the_papers_size_runs_forward_and_backward():
    task, recipe = Counting(network_px=128), FeedbackNetwork(preset="paper")
    trials = task.new_scenes("training", 2, rng(0))
    batch = modules.encode(task, trials, 1, rng(0))
    module = modules.build(recipe, task, batch)
    loss, _ = Optimiser(recipe, module, TrainingState({})).update(
        batch, torch.tensor(trials.answer_index)
    )
    assert np.isfinite(loss)
    assert all(each.grad.isfinite().all() and each.grad.any() for each in module.parameters())
    assert [state.excitatory.shape[1:3] for state in module.trajectory(*batch)[4]] == [
        (16, 128), (32, 64), (64, 32), (64, 16)
    ]  # fmt: skip


def test_the_plain_network_is_as_large():
    sizes = [
        yk.train(Counting(), FeedbackNetwork(variant=variant, n_updates=0))[0].n_weights
        for variant in ("modulated", "feedforward")
    ]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.03)


def test_stopped_training_resumes_to_the_same_weights_with_more_workers(tmp_path, monkeypatch):
    task, recipe = replace(TASK, cues=("shape",)), replace(TINY, n_updates=200, batch_size=2)
    monkeypatch.setattr(training, "ROUNDS_A_STAGE", 1)
    [whole] = yk.train(task, recipe)
    one_round, starts = training._train_round, []

    def stopping_once(trainer, group):
        starts.append(group[0].state.n_updates)
        if len(starts) == 2:
            raise KeyboardInterrupt
        return one_round(trainer, group)

    monkeypatch.setattr(training, "_train_round", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        yk.train(task, recipe, jobs=CachedJobs(tmp_path, LocalJobs()))
    [resumed] = yk.train(task, recipe, jobs=CachedJobs(tmp_path, LocalJobs(2)))
    assert starts == [0, 100, 100]
    np.testing.assert_equal(resumed.weights, whole.weights)


def test_an_optimiser_that_is_set_up_again_goes_on_as_before(scenes):
    batch = modules.encode(TASK, scenes.take(slice(8)), 1, rng(0))
    answers = torch.tensor(scenes.answer_index[:8])
    first = Optimiser(TINY, modules.build(TINY, TASK, batch), TrainingState({}))
    first.update(batch, answers)
    kept = first.state()
    second = Optimiser(TINY, modules.build(TINY, TASK, batch, kept.weights), kept)
    for optimiser in (first, second):
        optimiser.update(batch, answers)
    np.testing.assert_equal(second.state().weights, first.state().weights)


@pytest.mark.parametrize(
    ("task", "recipe", "message"),
    [
        (TASK, RateNetwork(), "Train a FeedbackNetwork"),
        (Orientation(), TINY, "Train a 'rate-network'"),
        (Counting(network_px=20), TINY, "multiple of 8"),
    ],
)
def test_a_network_that_does_not_suit_the_task_is_refused(task, recipe, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.train(task, recipe)


def test_without_torch_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(yk.YokedError, match="'networks' extra"):
        yk.train(TASK, TINY)
