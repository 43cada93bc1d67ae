"""The people's task: the claims about people, and the same tests of networks that do it too."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.behaviour.scores import score_trials
from yoked.analysis.networks.field_potential import band_effects, eeg_windows
from yoked.core.table import require_columns
from yoked.experiments import Flicker
from yoked.models import ConservativePrior
from yoked.replications.claims import Claim, Request
from yoked.replications.papers.expectation.flicker_networks import (
    COLUMNS,
    CONDITIONS,
    CONTEXTS,
    NetworkTrials,
    sessions,
)
from yoked.replications.verdicts import above, below, judged
from yoked.steps.eeg import analyze_eeg
from yoked.study.cohort import Cohort
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng

TARGETS = ("likely", "neutral", "rare")
_NO_PEOPLE = "It needs people: give --study with a flicker study."
_NO_EEG = "It needs people: give --study with a flicker study that has EEG."
_OVER_NEUTRAL = "are more accurate in the expected context than the neutral"
_OVER_UNEXPECTED = "are more accurate in the expected context than the unexpected"
_FASTER = "are more accurate at 50 Hz than at 33 Hz"
_INTERACTION = "show a larger effect of context at 33 Hz"
_MEASURES = {
    _OVER_NEUTRAL: "Expected minus neutral, in points.",
    _OVER_UNEXPECTED: "Expected minus unexpected, in points.",
    _FASTER: "The faster rate minus the slower, in points.",
    _INTERACTION: "Expected minus unexpected, slow minus fast, in points.",
}
_RHYTHMS = {
    "alpha": ("Parietal alpha is lower", below),
    "theta": ("Frontal theta is higher", above),
}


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
    require_columns(cohort.trials.columns, ["choice", *CONDITIONS], "This replication")
    return replace(
        cohort, jobs=request.jobs, results=cohort.results / "replications" / "expectation"
    )


def reference_trials(request: Request, people: Cohort | None) -> pd.DataFrame:
    """Return the people's scored trials or, in their place, those of simulated observers."""
    if people is not None:
        return score_trials(people.task, people.trials)[COLUMNS]
    return sessions(request, Flicker(), [ConservativePrior()] * (2 if request.quick else 20))


def accuracy(trials: pd.DataFrame, column: str, levels: tuple[str, ...]) -> pd.DataFrame:
    """Return each participant's percentage correct, with columns by slow or fast rate and level."""
    rates = trials["flicker_hz"]
    speed = (rates > (rates.min() + rates.max()) / 2).map({False: "slow", True: "fast"})
    means = 100 * trials["accuracy"].groupby([trials["participant"], speed, trials[column]]).mean()
    return means.unstack([1, 2]).reindex(
        columns=pd.MultiIndex.from_product([("slow", "fast"), levels])
    )


def human_claims(people: Cohort | None, seed: int = 0) -> Iterator[Claim]:
    """Yield the claims about people's accuracy and EEG."""
    rng = derive_rng(seed, "people's controls")
    if people is None:
        yield from (Claim(f"People {t}", "yes", "not testable", note=_NO_PEOPLE) for t in _MEASURES)
    else:
        trials = score_trials(people.task, people.trials)
        controls = {"trials shuffled": _shuffled(trials, rng)}
        yield from _accuracy_claims("People", "yes", trials, controls).values()
    eeg = None if people is None else analyze_eeg(people)
    contrast = eeg.contrast if eeg and eeg.contrast else Flicker.eeg_contrast
    measured = None if eeg is None else eeg.participants
    effects = band_effects(eeg_windows(measured, contrast), contrast)
    for band, (change, side) in _RHYTHMS.items():
        claim = f"{change} in the unexpected context"
        if eeg is None:
            yield Claim(claim, "yes", "not testable", note=_NO_EEG)
        else:
            values = effects.loc[effects["band"] == band, "difference_db"].to_numpy()
            swapped = {
                "contexts shuffled": values * rng.permutation(np.resize([1, -1], len(values)))
            }
            note = "Unexpected minus expected, in dB."
            yield judged(claim, "yes", side(0), values, swapped, note)


def network_claims(groups: NetworkTrials, seed: int) -> Iterator[Claim]:
    """Yield the people's claims, tested on networks. The paper's networks never did this task."""
    published, rng = "as people do", derive_rng(seed, "networks' controls")
    unbiased = {"trained with no bias": groups.frozen_unbiased}
    no_prior = {"no prior": groups.without_prior}
    runs = [("frozen after biased training", groups.frozen, unbiased)]
    runs += [(f"with prior_rate {x:g}", each, no_prior) for x, each in groups.tracking.items()]
    for kind, trials, controls in runs:
        found = _accuracy_claims(f"Flicker networks {kind}", published, trials, controls)
        yield from (found[test] for test in (_OVER_NEUTRAL, _OVER_UNEXPECTED, _INTERACTION))

    who = "Over the sweep, flicker networks"
    swept = pd.concat(groups.tracking.values(), ignore_index=True)
    controls = {"trials shuffled": _shuffled(swept, rng)}
    yield _accuracy_claims(who, published, swept, controls)[_FASTER]
    yield judged(
        f"{who} are more accurate for likely than for rare targets",
        "not reported",
        above(0),
        _likely_less_rare(swept),
        {"no prior": _likely_less_rare(groups.without_prior)},
        "Likely minus rare, in points.",
    )


def _accuracy_claims(
    who: str, published: str, trials: pd.DataFrame, controls: Mapping[str, pd.DataFrame]
) -> dict[str, Claim]:
    found = _differences(trials)
    null = {name: _differences(each) for name, each in controls.items()}
    return {
        test: judged(
            f"{who} {test}",
            published,
            above(0),
            found[test],
            {name: each[test] for name, each in null.items()},
            note,
        )
        for test, note in _MEASURES.items()
    }


def _differences(trials: pd.DataFrame) -> dict[str, pd.Series]:
    cells = accuracy(trials, "context", CONTEXTS)
    slow, fast = cells["slow"], cells["fast"]
    pooled, slow_less_fast = (slow + fast) / 2, slow - fast
    return {
        _OVER_NEUTRAL: pooled["expected"] - pooled["neutral"],
        _OVER_UNEXPECTED: pooled["expected"] - pooled["unexpected"],
        _FASTER: -slow_less_fast.mean(axis=1),
        _INTERACTION: slow_less_fast["expected"] - slow_less_fast["unexpected"],
    }


def _likely_less_rare(trials: pd.DataFrame) -> pd.Series:
    cells = accuracy(trials, "expectation", TARGETS)
    pooled = (cells["slow"] + cells["fast"]) / 2
    return pooled["likely"] - pooled["rare"]


def _shuffled(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Deal each participant's right and wrong answers to their trials at random."""
    return trials.assign(
        accuracy=trials.groupby("participant")["accuracy"].transform(rng.permutation)
    )
