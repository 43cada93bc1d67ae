import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.eeg.models.features import model_features
from yoked.models import RateNetwork
from yoked.models.networks.adam import TrainingState
from yoked.models.networks.checkpoint import Checkpoint
from yoked.models.networks.own.family import OwnNetwork
from yoked.steps.eeg_models import EegModels
from yoked.steps.step import Analysis
from yoked.study.cohort import Cohort
from yoked.study.eeg.simulation import simulate_recordings
from yoked.study.store import add_trials

DESIGN = {"n_trials": 120, "n_practice": 0, "run_lengths": [20, 30], "fixation_s": 0.1}


@pytest.fixture
def study(tmp_path):
    return yk.init(
        tmp_path / "study",
        task="orientation",
        seed=1,
        design=DESIGN,
        fit={"models": ["fixed-criterion", "learned-prior"], "n_folds": 0},
        networks={"n_networks": 0},
        eeg_models={"compare": True},
    )


def test_a_study_finds_the_model_that_drove_its_recording(study):
    model = yk.models.LearnedPrior(alpha=0.3)
    add_trials(study, trials := yk.simulate(study.task, model, n_participants=1))
    assert "no EEG recordings" in next(EegModels(Analysis(Cohort.load(study))).omissions())
    options = {"rate_hz": 100, "artefacts": yk.eeg.NO_ARTEFACTS, "model_uv": 20}
    simulate_recordings(study, trials, models={"sim001": model}, **options)
    step = EegModels(Analysis(Cohort.load(study)))
    assert list(step.omissions()) == []
    ranking = pd.read_table(study.results / "eeg-models/ranking.tsv").set_index("model")
    assert ranking["mean"]["learned-prior"] > ranking["mean"]["fixed-criterion"] == 0
    assert 0.3 < step.result.explained["learned-prior"].peak[1] < 0.5
    (methods,) = step.methods(step.result).values()
    assert "stimulus_deg" in methods
    assert "to win" not in methods
    assert "network" not in methods
    assert "was taken to win" in json.dumps(EegModels.preregistration(study))


def test_a_model_with_nothing_to_drive_the_eeg_is_refused_and_nobody_is_added(study):
    with pytest.raises(yk.YokedError, match="same on every trial"):
        yk.add_virtual_participants(
            study, "fixed-criterion", n_participants=1, eeg=True, model_uv=5
        )
    with pytest.raises(yk.YokedError, match="Add --eeg"):
        yk.add_virtual_participants(study, "learned-prior", n_participants=1, model_uv=5)
    assert not study.session_folders(simulated=True)


def network_and_session(task, family):
    [weights] = family.trainer_type()(task, family, 3).initial_weights(range(1, 2))
    network = Checkpoint(1, TrainingState(weights)).as_trained(task, family)
    return network, task.as_trials(yk.simulate(task, yk.models.FixedCriterion(), n_participants=1))


def test_only_its_prior_gives_a_network_more_than_the_stimulus(study):
    network, session = network_and_session(study.task, RateNetwork(n_units=16, dt=0.02))
    features = model_features(network, study.task, session)
    assert features.whole.shape == features.from_history.shape == (120, 10)
    assert model_features(network.with_prior(0), study.task, session).from_history.size == 0
    again = replace(network, weights={}).untrained(study.task, 3)
    np.testing.assert_array_equal(model_features(again, study.task, session).whole, features.whole)


def test_the_activity_of_a_users_module_is_what_its_last_layer_reads(study):
    torch = pytest.importorskip("torch")

    class Gru(torch.nn.Module):
        def __init__(self, n_inputs, n_outputs):
            super().__init__()
            self.readout = torch.nn.Linear(5, n_outputs)
            self.gru = torch.nn.GRU(n_inputs, 5, batch_first=True)

        def forward(self, inputs):
            return self.readout(self.gru(inputs)[0])

    network, session = network_and_session(study.task, OwnNetwork(Gru))
    assert network.activity(study.task, session).shape == (120, 10, 5)
