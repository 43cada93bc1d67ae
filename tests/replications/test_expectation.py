import numpy as np
import pytest

import yoked as yk
from yoked.core.jobs import LocalJobs
from yoked.experiments import Flicker, SixStimuli
from yoked.models import ConservativePrior
from yoked.replications import replicate
from yoked.replications.claims import Request
from yoked.replications.papers.expectation import flicker
from yoked.replications.papers.expectation.flicker_networks import BiasedFlicker
from yoked.replications.papers.expectation.measurements import ideal_observer, in_environments
from yoked.study.creation import init
from yoked.study.store import add_trials

pytestmark = pytest.mark.usefixtures("legible_figures")


def test_the_quick_run_gives_every_claim_a_verdict(tmp_path):
    claims = replicate("expectation", tmp_path, quick=True).set_index("claim")
    is_human = claims.index.str.match("People|Parietal|Frontal")
    assert (len(claims), is_human.sum()) == (52, 6)
    assert ((claims["verdict"] == "not testable") == is_human).all()
    measured = claims[~is_human]
    assert measured["measured"].between(measured["low"], measured["high"]).all()
    assert measured["control_measured"].notna().all()
    six = claims.loc["Each network has six clusters"]
    assert (six["verdict"], six["control"], six["control_passes"]) == (
        "inconclusive",
        "untrained",
        True,
    )
    assert (
        claims.loc["Cluster 1's excitation is stronger within than across, at 0.7", "measured"] > 2
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == 6
    assert "They are not people." in page


def test_the_ideal_observer_is_that_of_the_task_s_own_input():
    task, rng = SixStimuli(n_trials=8000), np.random.default_rng(0)
    trials = yk.Trials.from_table(task.schedule(rng, session=1, cell=0), task.choices)
    inputs = task.encode(trials, dt=0.005, noise=1, rng=rng).inputs
    posterior = task.p_stimuli * np.exp(task.offset * inputs[:, 50:75].sum(axis=1))
    goes, is_go = posterior[:, 0] > posterior[:, 1:].sum(axis=1), trials["stimulus"] == 1
    rates = ideal_observer(task)
    assert rates == pytest.approx([goes[is_go].mean(), 1 - goes[~is_go].mean()], abs=0.015)
    assert in_environments(rates) == pytest.approx([97.8, 94.4, 93.8], abs=0.25)
    assert in_environments(np.array([1, 0])) == pytest.approx([80, 100 / 6, 4])


def test_biased_training_favours_horizontal_in_what_the_networks_see():
    task, rng = BiasedFlicker(), np.random.default_rng(0)
    table = task.training_schedule(rng)
    is_horizontal = table["answer"] == "horizontal"
    assert is_horizontal.mean() == pytest.approx(0.7, abs=0.03)
    assert ((table["target_deg"] == 0) == is_horizontal).all()


def test_effects_planted_in_a_study_s_people_come_back_as_their_claims(tmp_path):
    study = init(tmp_path / "study", task="flicker", seed=1)
    rng = np.random.default_rng(0)
    for number in range(8):
        table = yk.draw_schedule(Flicker(), seed=1, participant=f"p{number}", cell=number % 4)
        is_slow = table["flicker_hz"] < 40
        p_right = 0.9 - 0.1 * is_slow - 0.2 * is_slow * (table["context"] == "unexpected")
        wrong = table["answer"].map({"horizontal": "vertical", "vertical": "horizontal"})
        add_trials(
            study,
            table.assign(choice=table["answer"].where(rng.random(len(table)) < p_right, wrong)),
        )
    people = flicker.study_people(Request(tmp_path / "out", True, study, 0, LocalJobs()))
    claims = list(flicker.human_claims(people))
    assert [claim.measured for claim in claims[:4]] == pytest.approx([0, 10, 16.7, 20], abs=4)
    assert [claim.verdict for claim in claims[1:]] == ["reproduced"] * 3 + ["not testable"] * 2


@pytest.mark.parametrize(
    ("task", "message"), [("orientation", "needs a flicker study"), ("flicker", "only simulated")]
)
def test_a_study_that_cannot_test_the_claims_is_refused(tmp_path, task, message):
    study = init(tmp_path / "study", task=task, seed=1)
    add_trials(study, yk.simulate(study.task, ConservativePrior(), n_trials=30))
    with pytest.raises(yk.YokedError, match=message):
        replicate("expectation", tmp_path / "out", study=study.root)
    assert not (tmp_path / "out").exists()
