"""The people's task: the claims about people, and the same tests of networks that do it too."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from yoked.analysis.behaviour.scores import score_trials
from yoked.analysis.networks.field_potential import band_effects, eeg_windows
from yoked.analysis.simulation.participants import simulate
from yoked.core.jobs import Record
from yoked.core.model import Model
from yoked.core.table import require_columns
from yoked.core.task import Task
from yoked.experiments import Flicker
from yoked.models import ConservativePrior, RateNetwork
from yoked.models.networks.training import train
from yoked.replications.claims import Claim, Request
from yoked.replications.papers.expectation.verdicts import directed
from yoked.steps.eeg import analyze_eeg
from yoked.study.cohort import Cohort
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_seed

CONTEXTS = ("expected", "neutral", "unexpected")
TARGETS = ("likely", "neutral", "rare")
NETWORK = RateNetwork(n_units=64, dt=0.02)
_CONDITIONS = ["context", "expectation", "flicker_hz"]
_COLUMNS = ["participant", *_CONDITIONS, "accuracy"]
_NO_PEOPLE = "It needs people: give --study with a flicker study."
_NO_EEG = "It needs people: give --study with a flicker study that has EEG."
_TESTS = {
    "are more accurate in the expected context than the neutral": "Expected minus neutral",
    "are more accurate in the expected context than the unexpected": "Expected minus unexpected",
    "are more accurate at 50 Hz than at 33 Hz": "The faster rate minus the slower",
    "show a larger effect of context at 33 Hz": "Expected minus unexpected, slow minus fast",
}
_RHYTHMS = {"alpha": ("Parietal alpha is lower", -1), "theta": ("Frontal theta is higher", 1)}


def study_people(request: Request) -> Cohort | None:
    """Return the people of the study that was given, if one was."""
    if request.study is None:
        return None
    if not isinstance(request.study.task, Flicker):
        raise YokedError(f"This paper needs a flicker study, not '{request.study.task.name}'.")
    cohort = Cohort.load(request.study)
    if cohort.simulated:
        raise YokedError(
            f"{request.study.root} has only simulated participants, who cannot test a claim about "
            "people. Leave out --study."
        )
    require_columns(cohort.trials.columns, ["choice", *_CONDITIONS], "This replication")
    return replace(
        cohort, jobs=request.jobs, results=cohort.results / "replications" / "expectation"
    )


def network_trials(request: Request, people: Cohort | None) -> pd.DataFrame:
    """Train networks on the flicker task, and run each through a session as one participant."""
    task, seed = Flicker() if people is None else people.task, derive_seed(request.seed, "flicker")
    networks = train(task, NETWORK, n_networks=_n_virtual(request), seed=seed, jobs=request.jobs)
    return _sessions(request, task, list(networks))


def reference_trials(request: Request, people: Cohort | None) -> pd.DataFrame:
    """Return the people's scored trials or, in their place, those of simulated observers."""
    if people is not None:
        return score_trials(people.task, people.trials)[_COLUMNS]
    return _sessions(request, Flicker(), [ConservativePrior()] * _n_virtual(request))


def accuracy(trials: pd.DataFrame, column: str, levels: tuple[str, ...]) -> pd.DataFrame:
    """Return each participant's percentage correct, with columns by slow or fast rate and level."""
    rates = trials["flicker_hz"]
    speed = (rates > (rates.min() + rates.max()) / 2).map({False: "slow", True: "fast"})
    means = 100 * trials["accuracy"].groupby([trials["participant"], speed, trials[column]]).mean()
    return means.unstack([1, 2]).reindex(
        columns=pd.MultiIndex.from_product([("slow", "fast"), levels])
    )


def human_claims(people: Cohort | None) -> Iterator[Claim]:
    """Yield the claims about people's accuracy and EEG."""
    if people is None:
        yield from (Claim(f"People {t}", "yes", "not testable", note=_NO_PEOPLE) for t in _TESTS)
    else:
        yield from _accuracy_claims(score_trials(people.task, people.trials), "People", "yes")
    contrast = Flicker.eeg_contrast
    eeg = None if people is None else analyze_eeg(people)
    measured = None if eeg is None else eeg.participants
    effects = band_effects(eeg_windows(measured, contrast), contrast)
    for band, (change, sign) in _RHYTHMS.items():
        claim = f"{change} in the unexpected context"
        if eeg is None:
            yield Claim(claim, "yes", "not testable", note=_NO_EEG)
        else:
            values = effects.loc[effects["band"] == band, "difference_db"]
            yield directed(claim, "yes", values, "Unexpected minus expected, in dB.", sign=sign)


def network_claims(trials: pd.DataFrame) -> Iterator[Claim]:
    """Yield the people's claims, tested on networks. The paper's networks never did this task."""
    who, published = "Beyond the paper: on the flicker task, networks", "as people do"
    yield from _accuracy_claims(trials, who, published)
    cells = accuracy(trials, "expectation", TARGETS)
    pooled = (cells["slow"] + cells["fast"]) / 2
    yield directed(
        f"{who} are more accurate for likely than for rare targets",
        "not reported",
        pooled["likely"] - pooled["rare"],
        "Likely minus rare, in points.",
    )


def _accuracy_claims(trials: pd.DataFrame, who: str, published: str) -> Iterator[Claim]:
    cells = accuracy(trials, "context", CONTEXTS)
    slow, fast = cells["slow"], cells["fast"]
    pooled, slow_less_fast = (slow + fast) / 2, slow - fast
    differences = (
        pooled["expected"] - pooled["neutral"],
        pooled["expected"] - pooled["unexpected"],
        -slow_less_fast.mean(axis=1),
        slow_less_fast["expected"] - slow_less_fast["unexpected"],
    )
    for (claim, measured), values in zip(_TESTS.items(), differences, strict=True):
        yield directed(f"{who} {claim}", published, values, f"{measured}, in points.")


def _n_virtual(request: Request) -> int:
    return 3 if request.quick else 20


def _sessions(request: Request, task: Task, models: list[Model]) -> pd.DataFrame:
    seed = derive_seed(request.seed, "flicker sessions")
    items = [(task, model, number, seed) for number, model in enumerate(models, 1)]
    records = request.jobs(_session, items, label="Running the flicker task")
    return pd.concat(map(pd.DataFrame, records), ignore_index=True)


def _session(item: tuple[Task, Model, int, int]) -> Record:
    task, model, number, seed = item
    scored = score_trials(task, simulate(task, model, seed=seed, first_number=number))
    return {name: scored[name].tolist() for name in _COLUMNS}
