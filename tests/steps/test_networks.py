from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.analysis.networks.field_potential import band_effects, field_power
from yoked.analysis.networks.section import circuit_section
from yoked.core.jobs import LocalJobs
from yoked.models import ConservativePrior
from yoked.models.networks.participants import Networks
from yoked.report.page import FigureBlock, write_page
from yoked.steps.circuit import Circuit
from yoked.steps.eeg import Eeg
from yoked.steps.field_potential import FieldPotential
from yoked.steps.step import Analysis
from yoked.steps.train import train_study
from yoked.steps.twins import Twins
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv

SMALL = {"n_networks": 2, "n_units": 32, "dt": 0.02, "min_updates": 300, "stop_accuracy": 0.6}


class Counting:
    def __init__(self):
        self.n_jobs = 0

    def __call__(self, function, items, *, label):
        self.n_jobs += len(items)
        return LocalJobs()(function, items, label=label)


def new_study(folder, n_participants=0, **networks):
    study = init(
        folder, task="orientation", seed=1, design={"n_trials": 300}, networks=SMALL | networks
    )
    if n_participants:
        add_trials(
            study, yk.simulate(study.task, ConservativePrior(), n_participants=n_participants)
        )
    return study


def sections(cohort):
    analysis = Analysis(cohort)
    steps = [step(analysis) for step in (Twins, Circuit, FieldPotential)]
    return [
        each for step in steps if step.result is not None for each in step.sections(step.result)
    ]


def of_kind(found, kind):
    return [block for section in found for block in section.blocks if isinstance(block, kind)]


def test_the_command_trains_before_there_is_data_and_names_failures(tmp_path, yoked_command):
    new_study(tmp_path, max_updates=300, stop_accuracy=0.99)
    done = yoked_command("train", "--study", tmp_path, "--jobs", 1)
    assert done.stderr.count("2 of 2 networks never met the stop rule") == 1
    folder = tmp_path / "results" / "networks"
    assert read_tsv(folder / "networks.tsv")["met_stop_rule"].tolist() == [False, False]
    with np.load(folder / "weights.npz", allow_pickle=False) as stored:
        weights, excitatory = stored["recurrent_weights"], stored["excitatory"][0]
    assert weights.shape == (2, 32, 32)
    assert weights[..., excitatory].min() == 0 == weights[..., ~excitatory].max()


def test_networks_can_be_switched_off(tmp_path, yoked_command):
    assert train_study(new_study(tmp_path, n_networks=0)) is None
    assert "n_networks is 0" in yoked_command("train", "--study", tmp_path, fails=True).stderr
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"dt": 0.1}, "dt cannot exceed"),
        ({"n_unit": 9}, "networks.n_units"),
        ({"engine": "gpu"}, "'torch'"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, setting, message):
    with pytest.raises(yk.YokedError, match=message):
        new_study(tmp_path, **setting)


def test_a_new_participant_costs_one_fit_and_no_training(tmp_path):
    study, workers = new_study(tmp_path, 2), Counting()

    def analyse():
        cohort, workers.n_jobs = Cohort.load(study, jobs=workers), 0
        yk.replay(study.task, [train_study(study, cohort.jobs)], cohort.trials)
        return workers.n_jobs

    assert (analyse(), analyse()) == (4, 0)
    add_trials(study, yk.simulate(study.task, ConservativePrior(), first_number=3))
    assert analyse() == 1


def test_the_report_shows_training_the_circuit_and_the_field_beside_the_eeg(tmp_path, monkeypatch):
    cohort = Cohort.load(new_study(tmp_path, 3))
    measured = pd.DataFrame(
        {"participant": "sim001", "factor": "expectation", "condition": ["likely", "rare"]}
    ).assign(alpha_db=[-1.0, -3.0], theta_db=[1.0, 2.5])
    monkeypatch.setattr(Eeg, "run", lambda step: SimpleNamespace(participants=measured))
    found = sections(cohort)
    page = write_page(tmp_path / "r.html", title="", provenance="", simulated=True, sections=found)
    for text in ("exploratory", "+2.00 dB in the simulated EEG", "-1.50 dB in the simulated EEG"):
        assert text in page.read_text("utf-8")
    assert len(of_kind(found, FigureBlock)) == 3
    assert found[0].findings == []
    assert len(read_tsv(cohort.results / "networks" / "twins.tsv")) == 3
    circuit = read_tsv(cohort.results / "networks" / "circuit.tsv")
    excitation = circuit[circuit["kind"] == "excitation"].groupby("stage")["index"].mean()
    assert excitation["trained"] > excitation["untrained"] + 0.1


def test_the_report_of_one_failed_network_on_a_table_with_no_answers(tmp_path):
    study = new_study(tmp_path, n_networks=1, max_updates=300, stop_accuracy=0.99)
    trials = yk.simulate(study.task, ConservativePrior())
    add_trials(study, trials.drop(columns=["answer", "expectation", "phase", "stimulus_seed"]))
    found = sections(Cohort.load(study))
    assert [section.title for section in found] == ["Networks", "Network circuit"]
    [stop_rule] = found[0].findings
    assert "never met the stop rule" in stop_rule.text


def test_a_rhythm_planted_in_a_network_s_input_is_found_in_its_band_and_level(tmp_path):
    class Humming(type(new_study(tmp_path, 2).task)):
        name = "orientation"

        def encode(self, trials, *, dt, noise, rng):
            times = np.arange(round(1.2 / dt)) * dt
            hum = np.outer(trials["expectation"] == "rare", np.sin(2 * np.pi * 11 * times))
            inputs = np.repeat(0.3 * hum[..., None], 11, axis=2)
            return yk.Encoding.of_choices(inputs, trials.answer_index, n_choices=2, opens=0)

    cohort = Cohort.load(study := yk.Study.open(tmp_path))
    networks = Networks(list(train_study(study)), match_accuracy=False)
    people, contrast = yk.Trials.from_table(cohort.trials).sessions(), cohort.task.contrast
    power = field_power(
        Humming(),
        networks,
        people,
        study.settings.eeg,
        seed=cohort.seed("field potential"),
        jobs=LocalJobs(),
    )
    effects = band_effects(power.windows, contrast).groupby("band")["difference_db"].mean()
    assert effects["alpha"] < -3
    assert abs(effects["theta"]) < 1
    likely = power.windows[power.windows["level"] == "likely"]
    assert abs(likely["power_db"].mean()) < 0.5


def test_a_field_potential_is_not_contrasted_on_what_the_networks_cannot_see(tmp_path):
    step = FieldPotential(Analysis(Cohort.load(new_study(tmp_path, 2, expectation="none"))))
    [omission] = step.omissions()
    assert "Nothing in their inputs clearly tells 'likely' from 'rare'" in omission
    assert not list(step.sections(step.result))
    assert not (tmp_path / "results" / "networks" / "field_potential.tsv").exists()


@pytest.mark.parametrize("ratio", [1.0, 2.5])
def test_the_circuit_s_sentence_states_a_planted_ratio(ratio):
    rows = [
        (kind, stage, number, ratio if (kind, stage) == ("excitation", "trained") else 1.0)
        for kind in ("excitation", "inhibition")
        for stage in ("untrained", "trained")
        for number in (1, 2)
    ]
    table = pd.DataFrame(rows, columns=["kind", "stage", "network", "within"]).assign(across=1.0)
    table["index"] = (table["within"] - 1) / (table["within"] + 1)
    [finding] = circuit_section(table).findings
    assert f"excitation is {ratio:.2f} times" in finding.text
    assert "inhibition is 1.00 times" in finding.text
    assert finding.text.count("(1.00 before training)") == 2
