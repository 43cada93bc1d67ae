"""``yoked simulate``: virtual participants, stored apart from people with what they truly were."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd
from filelock import FileLock

from yoked.analysis.planning.assumptions import assumed, assuming
from yoked.analysis.simulation.participants import simulate, virtual_id
from yoked.analysis.simulation.population import draw_observers, require_participants
from yoked.core.formulas.varying import set_up
from yoked.core.jobs import JobMap, job_map
from yoked.core.model import Model
from yoked.core.observer import Observer
from yoked.steps.own_networks import train_own
from yoked.steps.train import train_study, why_no_networks
from yoked.study.cache import uncached
from yoked.study.eeg.simulation import simulate_recordings
from yoked.study.enrolment.allocation import for_group, known_level, record_simulated_group
from yoked.study.folder import Study
from yoked.study.freshness import set_aside_stale_results
from yoked.study.observers import observer_names, study_observers
from yoked.study.own_networks import networks_to_train
from yoked.study.store import add_trials
from yoked.support.errors import YokedError, require_extra
from yoked.support.files import patiently, remove, write_text
from yoked.support.names import refuse_case_clashes, spelled_as, unknown_name
from yoked.support.seeds import derive_seed

TRUTH_FILE = "simulated-from.json"
_MOST_MODEL_UV = 20
"""Much more would have the trials rejected as artefacts."""


def add_virtual_participants(
    study: Study,
    model: str,
    *,
    n_participants: int,
    values: Mapping[str, float | str] | None = None,
    group: str | None = None,
    eeg: bool = False,
    model_uv: float = 0.0,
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
        Parameters that everybody shares, or ranges such as ``"0.1:0.3"`` to draw them from. Other
        free ones are drawn from their plausible ranges.
    group
        Their group, which goes in ``simulated/participants.tsv``. They get that group's design.
    eeg
        Simulate a recording of each session too.
    model_uv
        Lets each one's latent quantities or activity drive that EEG, with this SD in microvolts.
    n_trials
        Shortens each session.
    seed
        By default the study's.
    jobs
        A number of local processes, or a job map.
    """
    require_participants(n_participants)
    if not 0 <= model_uv <= _MOST_MODEL_UV:
        raise YokedError(
            f"A model can drive the EEG with 0 to {_MOST_MODEL_UV} µV, not {model_uv}."
        )
    if model_uv and not eeg:
        raise YokedError("A model can drive the EEG only if that is simulated. Add --eeg.")
    if eeg:
        require_extra("eeg", "mne")
    seed = derive_seed(study.settings.seed if seed is None else seed, "simulate")
    model = _known_name(study, model)
    if group is not None:
        group = known_level(study, group)
    as_set, study = study, for_group(study, group)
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
            jobs=uncached(job_map(jobs)),
        )
        stored = study.session_folders(simulated=False) + study.session_folders(simulated=True)
        names = list(trials["participant"].unique())
        refuse_case_clashes([*(folder.participant for folder in stored), *names])
        own = {virtual_id(first + n): models[n % len(models)] for n in range(n_participants)}
        with _adding_whole(study) as staged:
            add_trials(staged, trials)
            for participant, each in own.items():
                folder = staged.participant_folder(participant, simulated=True)
                write_text(folder / TRUTH_FILE, _truth(each, seed, model_uv))
            if eeg:
                driving = own if model_uv else None
                simulate_recordings(
                    staged, trials, seed=seed, jobs=jobs, models=driving, model_uv=model_uv
                )
        record_simulated_group(study, names, group)
    set_aside_stale_results(as_set)
    return trials


@contextmanager
def _adding_whole(study: Study) -> Iterator[Study]:
    """Yield an empty stand-in for the study, whose participants move in once they are complete."""
    for left_by_a_crash in study.root.glob(".simulating-*"):
        remove(left_by_a_crash)
    # On Windows, what is made in a TemporaryDirectory stays unreadable to colleagues.
    (scratch := study.root / f".simulating-{os.getpid()}").mkdir()
    try:
        yield (staged := replace(study, root=scratch))
        (home := study.data_folder(simulated=True)).mkdir(exist_ok=True)
        for folder in sorted(staged.data_folder(simulated=True).iterdir()):
            patiently(folder.rename, home / folder.name)
    finally:
        remove(scratch)


def _known_name(study: Study, model: str) -> str:
    known = [*observer_names(study), study.settings.networks.network.name]
    known += [each.name for each in networks_to_train(study)]
    if (name := spelled_as(known, model)) not in known:
        raise unknown_name("model", model, known)
    return name


def _models(
    study: Study,
    name: str,
    n_participants: int,
    values: Mapping[str, float | str],
    seed: int,
    first_number: int,
    jobs: JobMap | int,
) -> Sequence[Model]:
    if name in observer_names(study):
        given = {key: assumed(key, value) for key, value in values.items()}
        numbers = {key: value for key, value in given.items() if not isinstance(value, tuple)}
        ranges = {key: value for key, value in given.items() if key not in numbers}
        observer = set_up(study_observers(study, [name])[0], study.task)
        observer = assuming([observer], ranges)[0].with_values(numbers)
        return draw_observers(
            observer, n_participants, seed=seed, keep=numbers, first_number=first_number
        )
    if values:
        raise YokedError("Networks take their settings from [networks] in study.toml, not --set.")
    if own := [each for each in networks_to_train(study) if each.name == name]:
        return train_own(study, own[0], jobs)
    if (networks := train_study(study, jobs)) is None:
        raise YokedError(why_no_networks(study))
    return networks


def _next_number(study: Study) -> int:
    names = (folder.name for folder in study.data_folder(simulated=True).glob("sub-sim*"))
    taken = [int(match[1]) for name in names if (match := re.fullmatch(r"sub-sim(\d+)", name))]
    return 1 + max(taken, default=0)


def _truth(model: Model, seed: int, model_uv: float) -> str:
    names = model.parameters() if isinstance(model, Observer) else ()
    parameters = {name: getattr(model, name) for name in names}
    truth = {"model": model.name, "seed": seed, "parameters": parameters}
    return json.dumps(truth | ({"model_uv": model_uv} if model_uv else {}), indent=2)
