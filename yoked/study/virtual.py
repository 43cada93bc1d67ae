"""``yoked simulate``: virtual participants, stored apart from people with what they truly were."""

import json
import re
from collections.abc import Mapping, Sequence

import pandas as pd
from filelock import FileLock

from yoked.analysis.population import draw_observers
from yoked.analysis.simulation import simulate
from yoked.core.errors import YokedError, require_extra
from yoked.core.files import write_text
from yoked.core.jobs import JobMap
from yoked.core.model import Model
from yoked.core.names import unknown_name
from yoked.core.observer import Observer
from yoked.core.seeds import derive_seed
from yoked.study.eeg.simulation import simulate_recordings
from yoked.study.fitting import study_observers
from yoked.study.folder import Study
from yoked.study.networks.training import train_study, why_no_networks
from yoked.study.store import add_trials

TRUTH_FILE = "simulated-from.json"


def add_virtual_participants(
    study: Study,
    model: str,
    *,
    n_participants: int,
    values: Mapping[str, float | str] | None = None,
    eeg: bool = False,
    n_trials: int | None = None,
    seed: int | None = None,
    jobs: JobMap | int = 1,
) -> pd.DataFrame:
    """Simulate participants, number them after those that the study has, and store their trials.

    Parameters
    ----------
    study, model
        An observer's name, or that of the study's networks, which participants take in turn.
    n_participants
        How many to add.
    values
        Parameters that everybody shares. Other free ones are drawn from their plausible ranges.
    eeg
        Simulate a recording of each session too.
    n_trials
        Shortens each session.
    seed
        By default the study's.
    jobs
        For training networks and simulating EEG.
    """
    if eeg:
        require_extra("eeg", "mne")
    seed = derive_seed(study.settings.seed if seed is None else seed, "simulate")
    _check_name(study, model := model.lower())
    # Held from choosing the numbers to storing them, so that two runs at once take different ones.
    with FileLock(study.root / ".simulating.lock"):
        first = _next_number(study)
        models = _models(study, model, n_participants, values or {}, seed, first, jobs)
        trials = simulate(
            study.task,
            models,
            n_participants=n_participants,
            seed=seed,
            n_trials=n_trials,
            first_number=first,
        )
        add_trials(study, trials)
    for index in range(n_participants):
        folder = study.participant_folder(f"sim{first + index:03d}", simulated=True)
        write_text(folder / TRUTH_FILE, _truth(models[index % len(models)], seed))
    if eeg:
        simulate_recordings(study, trials, seed=seed, jobs=jobs)
    return trials


def _check_name(study: Study, model: str) -> None:
    known = [*study.catalog.observers, study.settings.networks.network.name]
    if model not in known:
        raise unknown_name("model", model, known)


def _models(
    study: Study,
    name: str,
    n_participants: int,
    values: Mapping[str, float | str],
    seed: int,
    first_number: int,
    jobs: JobMap | int,
) -> Sequence[Model]:
    if name in study.catalog.observers:
        numbers = {key: _number(key, value) for key, value in values.items()}
        observer = study_observers(study, [name])[0].with_values(numbers)
        return draw_observers(
            observer, n_participants, seed=seed, keep=numbers, first_number=first_number
        )
    if values:
        raise YokedError("Networks take their settings from [networks] in study.toml, not --set.")
    if (networks := train_study(study, jobs)) is None:
        raise YokedError(why_no_networks(study))
    return networks


def _number(name: str, value: float | str) -> float:
    try:
        return float(value)
    except ValueError:
        raise YokedError(f"{name} must be a number with a decimal point, not '{value}'.") from None


def _next_number(study: Study) -> int:
    names = (folder.participant for folder in study.session_folders(simulated=True))
    return 1 + max(
        (int(m[1]) for name in names if (m := re.fullmatch(r"sim(\d+)", name))), default=0
    )


def _truth(model: Model, seed: int) -> str:
    names = model.parameters() if isinstance(model, Observer) else ()
    parameters = {name: getattr(model, name) for name in names}
    return json.dumps({"model": model.name, "seed": seed, "parameters": parameters}, indent=2)
