import pytest

from yoked import YokedError, simulate
from yoked.analysis.fitting.section import section as fit_section
from yoked.models import ConservativePrior
from yoked.report.page import FigureBlock
from yoked.steps.fit import fit_study
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.folder import Study
from yoked.study.observers import study_observers
from yoked.study.store import add_trials
from yoked.support.tsv import read_tsv

OWN_OBSERVER = """
from dataclasses import dataclass
import numpy as np
from yoked import Observer, parameter

@dataclass(frozen=True)
class Coin(Observer):
    p_b: float = parameter(0.5, bounds=(0.01, 0.99))

    def predict(self, trials):
        return np.tile([1 - self.p_b, self.p_b], (len(trials), 1))
"""


def free(observer):
    return [name for name, declared in observer.parameters().items() if declared.free]


def test_settings_shape_the_observers(tmp_path):
    settings = {
        "free": ["probabilistic.sigma", "signal.p_low"],
        "fixed": {"p_low": 0.6, "random-choice": {"p_low": 0.4}},
        "shared": ["p_distractor"],
        "lapses": True,
    }
    study = init(tmp_path / "s", task="tones", fit=settings)
    probabilistic, signal, random = study_observers(study)
    assert free(probabilistic) == ["sigma", "sigma_sensory", "p_distractor", "p_lapse"]
    assert probabilistic.parameters()["p_distractor"].shared
    assert free(signal) == ["sigma_sensory", "p_low", "p_lapse"]
    assert (probabilistic.p_low, random.p_low, free(random)) == (0.6, 0.4, ["p_lapse"])
    assert study_observers(study, ["Signal"]) == [signal]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"free": ["sigmma"]}, r"under \[fit\]: Unknown parameter 'sigmma'. Did you mean 'sigma'"),
        ({"shared": ["signl.sigma"]}, "Did you mean 'signal'"),
        ({"free": ["signal.p_distractor"]}, "parameter of 'signal'"),
        ({"fixed": {"p_low": 7}}, "must be a number from"),
        ({"fixed": {"p_low": 0.5}, "shared": ["p_low"]}, "cannot also be"),
        ({"models": ["probabilstic"]}, "Did you mean 'probabilistic'"),
        ({"n_folds": 1}, "0 or at least 2"),
    ],
)
def test_bad_settings_are_named(tmp_path, settings, message):
    with pytest.raises(YokedError, match=message):
        study_observers(init(tmp_path / "s", task="tones", fit=settings))


def test_the_command_fits_the_tasks_observers_and_the_studys_own(tmp_path, yoked_command):
    study = init(tmp_path / "s", task="orientation", seed=1)
    (study.root / "coin.py").write_text(OWN_OBSERVER)
    trials = simulate(study.task, ConservativePrior(alpha=0.2), n_participants=8, seed=1)
    add_trials(study, trials)
    done = yoked_command("fit", "--study", study.root, "--jobs", 1)
    assert "simulated participants" in done.stdout
    table = read_tsv(study.results / "fits.tsv")
    assert list(table)[:8] == [
        *("participant", "session", "model", "fitted_to"),
        *("n_trials", "n_parameters", "log_likelihood", "bic"),
    ]
    assert table["model"][:4].tolist() == [*study.task.observers, "coin"]

    cohort = Cohort.load(Study.open(study.root))
    fits = fit_study(cohort)
    assert fits.table["bic"].tolist() == table["bic"].tolist()
    section = fit_section(fits, cohort.who)
    verdict = section.findings[0].text
    assert "conservative-prior observer explains choices best, for 8 of 8" in verdict
    assert verdict in done.stdout
    figures = [block.name for block in section.blocks if isinstance(block, FigureBlock)]
    assert figures == ["fit-ranking", "fit-parameters-conservative-prior"]
