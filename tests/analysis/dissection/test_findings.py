"""The report's sentences on networks and brains that have modules, and on those that have none."""

import re

import numpy as np
import pytest

import yoked as yk
from tests.analysis.dissection.brains import unrelated_brain
from tests.analysis.dissection.test_imaging import planted
from tests.analysis.dissection.test_networks import TASK, built
from yoked.analysis.dissection import imaging, imaging_section, section
from yoked.analysis.dissection.results import Dissection
from yoked.models import ReluDynamics
from yoked.report.page import Priority


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(Dissection, "plot", lambda *_: None)
    monkeypatch.setattr(imaging_section.ImagingCheck, "plot", lambda _: None)
    monkeypatch.setattr(imaging, "N_SHUFFLES", 199)
    monkeypatch.setattr(imaging, "_N_STARTS", 2)


def findings(result):
    return [finding for each in section.sections(result) for finding in each.findings]


def test_two_planted_populations_are_told():
    result = yk.dissect(TASK, built([1] * 12 + [-1] * 9), n_trials=100, n_controls=39)
    division, likeness, outputs, within, dynamics = findings(result)
    assert "21 active units were divided into 2 modules" in division.text
    assert division.text.endswith("holds on new trials in 1 of 1 network.")
    assert likeness.text.count("in 1 of 1 network") == dynamics.text.count("in 1 of 1 network") == 2
    own, rest = map(int, re.findall(r"(\d+)%", outputs.text)[:2])
    assert own < 10 < 90 < rest
    assert outputs.caution.startswith("2 of 2 such cuts")
    assert "the weights within one side" in within.text


def test_one_population_is_not_told_as_several():
    result = yk.dissect(TASK, built([1] * 12), n_trials=100, n_controls=39)
    division, *rest = findings(result)
    assert "divided into 1 module " in division.text
    assert not re.search(r"[1-9]\d* of \d+ (network|such)", " ".join(map(str, [division, *rest])))


class Noise(ReluDynamics):
    """Units that hear neither the stimulus nor one another."""

    def run(self, inputs, rng=None, **options):
        activity = super().run(inputs, rng, **options)
        noise = rng.random(activity.state.shape, np.float32) if rng else 0
        return activity._replace(state=activity.state + noise)


def test_modules_found_in_noise_are_not_said_to_hold():
    unconnected = vars(built([0] * 16)) | {"bias": np.ones(16)}
    noise = Noise(**unconnected | {"output_weights": np.random.default_rng(0).normal(size=(2, 16))})
    division, *rest = findings(yk.dissect(TASK, [noise] * 6, n_trials=60, n_controls=39))
    assert re.search(r"[2-9] modules .* holds on new trials in \d of 6 networks", division.text)
    said = " ".join(map(str, [division, *rest]))
    counts = np.array(re.findall(r"(\d+) of (\d+) (?:network|such)", said), int)
    assert len(counts) >= 3
    assert (counts[:, 0] <= counts[:, 1] / 3).all()  # at 5% each, more has a chance of 0.2%
    assert "whether they have alike input weights could not be tested" in said


def test_a_refusal_is_a_notice():
    (finding,) = section.not_dissected("It has no units.").findings
    assert finding.priority is Priority.NOTICE


def imaged(functional, structural, centres):
    check = yk.check_imaging(functional, structural, centres=centres, senders="rows")
    return imaging_section.section(check).findings


def test_shared_inputs_are_told_and_unrelated_ones_are_not():
    division, inputs = imaged(*planted())
    assert "3 modules (8, 8, 8 regions)" in division.text
    assert inputs.text.startswith("Structural inputs are more alike")
    nulls = [imaged(*unrelated_brain(np.random.default_rng(seed))) for seed in range(10)]
    assert sum("not shown to be more alike" in inputs.text for _, inputs in nulls) >= 8
    assert all("divides even noise" in division.caution for division, _ in nulls)


def test_a_likeness_that_distance_could_give_is_cautioned():
    functional, structural, _ = unrelated_brain(np.random.default_rng(0))
    assert imaged(functional, structural, None)[1].caution.startswith("Distance is not controlled")
