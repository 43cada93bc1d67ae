"""``yoked demo``: a small simulated study of each main task, in one report."""

import gc
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from yoked.core.jobs import JobMap, LocalJobs, Record, job_map
from yoked.report.page import write_page
from yoked.steps.report import Report
from yoked.steps.step import Analysis
from yoked.study.cohort import Cohort
from yoked.study.creation import init
from yoked.study.eeg.simulation import simulate_recordings
from yoked.study.folder import SETTINGS_FILE, Study
from yoked.study.observers import study_observers
from yoked.study.store import load_trials
from yoked.support.errors import YokedError, YokedWarning, noting_warnings, warn_user
from yoked.support.progress import console
from yoked.virtual.participants import add_virtual_participants

SEED = 1
N_PARTICIPANTS = 6
N_EEG_TRIALS = 80
EEG_RATE_HZ = 128
N_COMPONENTS = 10
NETWORKS = {"n_networks": 1, "n_units": 64, "dt": 0.02}


@dataclass(frozen=True)
class _Part:
    task: str
    observer: str
    """Plays the participants."""
    has_eeg: bool
    design: dict[str, int]


_PARTS = (
    _Part("flicker", "conservative-prior", True, {"n_block_trials": 40}),
    _Part("tones", "learning-probabilistic", False, {}),
)


def demo(folder: str | os.PathLike[str] = "yoked-demo", *, jobs: JobMap | int = 1) -> Path:
    """Make, simulate and analyse a study for each task inside `folder`; return the report's path.

    It needs no screen or hardware, and leaves out EEG where that extra is not installed.
    """
    root = Path(folder)
    with FileLock(root / ".demo.lock"):
        return _demo(root, jobs)


def _demo(root: Path, jobs: JobMap | int) -> Path:
    has_eeg = all(map(find_spec, ("mne", "pybv")))
    workers = job_map(jobs)
    if isinstance(workers, LocalJobs) and 1 < workers.n_workers < 2 * len(_PARTS):
        # With so few, a study each is fastest: neither waits, and their own kernels compile once.
        items = [(root.absolute(), part, has_eeg, 1) for part in _PARTS]
        by_position = dict(workers.finished(_analysed, items))
        done = [by_position[position] for position in range(len(items))]
    else:
        done = [_analysed((root, part, has_eeg, jobs)) for part in _PARTS]
    for message in (message for each in done for message in each["warnings"]):
        warn_user(message)
    unfitted = [
        f"The fitted observers do not include {part.observer}."
        for part, each in zip(_PARTS, done, strict=True)
        if part.observer not in each["observers"]
    ]
    eeg = (
        f"Flicker's EEG is simulated for {N_EEG_TRIALS} trials a participant at {EEG_RATE_HZ} Hz, "
        "with planted alpha and theta effects."
        if has_eeg
        else "EEG is left out, because it needs the eeg extra."
    )
    provenance = (
        "No person took part, so nothing here is evidence about people. This demo is small: "
        f"{N_PARTICIPANTS} virtual participants a task, played by "
        f"{' and '.join(f'{part.observer} observers ({part.task})' for part in _PARTS)}, and "
        f"one network of {NETWORKS['n_units']} units at steps of "
        f"{1000 * NETWORKS['dt']:g} ms. {eeg}"
    )
    return write_page(
        root / "report.html",
        title="yoked demo",
        provenance=" ".join([provenance, *unfitted]),
        simulated=True,
        sections=[section for each in done for section in each["sections"]],
        figures=root / "figures",
        formats=("svg",),  # PDFs would take an eighth of the demo's time
        jobs=jobs,
    )


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Importing and compiling make many objects, and looking for garbage takes a tenth of that."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_seldom()
def _analysed(item: tuple[Path, _Part, bool, JobMap | int]) -> Record:
    """Simulate and analyse one study. Its warnings are returned, for the caller to give."""
    root, part, has_extra, jobs = item
    has_eeg = has_extra and part.has_eeg
    with warnings.catch_warnings(action="ignore", category=YokedWarning), noting_warnings() as said:
        cohort = Cohort.load(_simulated_study(root, part, has_eeg, jobs), simulated=True, jobs=jobs)
        sections = Report(Analysis(cohort)).all_sections()
    return {
        "sections": [replace(each, part=f"{part.task.capitalize()} task") for each in sections],
        "observers": [each.name for each in study_observers(cohort.study)],
        "warnings": said,
    }


def _simulated_study(root: Path, part: _Part, has_eeg: bool, jobs: JobMap | int) -> Study:
    """Do whatever an earlier run has not yet done."""
    path = root / part.task
    if not (path / SETTINGS_FILE).exists():
        design, eeg = part.design | {"p_repeated": 0.2}, {"n_components": N_COMPONENTS}
        init(
            path,
            task=part.task,
            seed=SEED,
            design=design,
            networks=NETWORKS,
            eeg=eeg,
            tiny_rnn={"n_averaged": 1},
        )
    study = Study.open(path)
    if study.settings.seed != SEED or study.session_folders(simulated=False):
        raise YokedError(f"{path} is a study of your own. Give the demo another folder.")
    what = "participants and their EEG" if has_eeg else "participants"
    console.print(f"{part.task}: Simulating {what} ...")
    n_present = len({folder.participant for folder in study.session_folders(simulated=True)})
    if n_present < N_PARTICIPANTS:
        add_virtual_participants(study, part.observer, n_participants=N_PARTICIPANTS - n_present)
    if has_eeg:
        trials = load_trials(study, simulated=True)
        simulate_recordings(
            study,
            trials,
            seed=SEED,
            jobs=jobs,
            n_trials=N_EEG_TRIALS,
            rate_hz=EEG_RATE_HZ,
        )
    return study
