"""CPU seconds and peak memory of each command, and of the Python that does the same.

``python -m benchmarks.check_commands [12] [300] [others] [first-300]`` takes flicker studies of so
many people; the commands whose cost does not depend on that; and a first ``analyze`` of so many,
with nothing cached.

Each is a new process with one job, imports included. A function starts from a copy of the very
folder that its command then works in.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import run_python

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"], "1")
NAMES = """
import yoked as yk
study = lambda: yk.Study.open(".")
def observers():
    from yoked.study.observers import study_observers
    return study_observers(study())
def analysis():
    from yoked.steps.step import Analysis
    return Analysis(yk.Cohort.load(study()))
"""
AS_IF_PEOPLE = """
trials = yk.load_trials(study(), simulated=True).drop(columns=["source", "instance"])
trials.assign(participant=trials["participant"].str.replace("sim", "p")).to_csv(
    "people.csv", index=False
)
"""
SIDE_BY_SIDE = """
from yoked.steps.fit import Fit
from yoked.steps.twins import Twins
done = analysis()
task, trials = done.cohort.task, done.cohort.trials
yk.compare(task, trials, yk.replay(task, [done[Fit], done[Twins]], trials))
"""
MOVING_HILL = """
import numpy as np
offsets = np.radians(3.6 * np.arange(100) - np.arange(100)[:, None])
hills = np.exp(11 * (np.cos(offsets) - 1))
np.save("hill.npy", np.random.default_rng(0).normal(hills, 0.5, (20, 100, 100)))
"""


class Step(NamedTuple):
    command: str
    python: str = ""
    before: str = ""
    """Makes its input, and is not timed."""
    note: str = ""


INIT = Step("init . --task flicker --seed 1", "yk.init('.', task='flicker', seed=1)")


def study_steps(n: int) -> list[Step]:
    return [
        INIT,
        Step(
            f"simulate --model conservative-prior --participants {n}",
            f"yk.add_virtual_participants(study(), 'conservative-prior', n_participants={n})",
        ),
        Step("freeze", "yk.freeze(study())"),
        Step("import people.csv", "yk.import_files(study(), ['people.csv'])", AS_IF_PEOPLE),
        Step("status", "yk.status(study())"),
        Step("fit", "yk.fit(study().task, observers(), yk.load_trials(study()), warn=False)"),
        Step(
            "compare", SIDE_BY_SIDE, before="from yoked.steps.train import Train\nanalysis()[Train]"
        ),
        Step("analyze", "yk.analyze(study())"),
        Step("analyze", "yk.analyze(study())"),
        Step("export-bids bids", "yk.export_bids(study(), 'bids')"),
        Step("withdraw p001 --yes", "yk.withdraw(study(), 'p001')"),
    ]


def first_analysis_steps(n: int) -> list[Step]:
    simulate = f"simulate --model conservative-prior --participants {n}"
    commands = [INIT.command, simulate, "analyze --jobs 1", "status", "analyze"]
    return [Step(command) for command in commands]


OTHER_STEPS = [
    Step("--help"),
    INIT,
    Step("check --no-rig", "list(yk.check(study(), no_rig=True))"),
    Step("preview", "yk.preview(study())"),
    Step(
        "run --autopilot learned-prior --fast --trials 100",
        "yk.run(study(), autopilot='learned-prior', fast=True, n_trials=100)",
    ),
    Step("train", "yk.train(study().task, study().settings.networks.network, n_networks=4)"),
    Step("recover --participants 10", "yk.recover(study().task, observers(), n_participants=10)"),
    Step(
        "power --participants 8,20 --virtual 40",
        "fixed, _, learner = observers()\n"
        "yk.power(study().task, learner, null=fixed, n_participants=[8, 20], n_virtual=40)",
    ),
    Step(
        "simulate --model learned-prior --participants 2 --trials 200 --eeg",
        "yk.add_virtual_participants("
        "study(), 'learned-prior', n_participants=2, n_trials=200, eeg=True)",
    ),
    Step("eeg", "from yoked.steps.eeg import Eeg\nanalysis()[Eeg]"),
    Step(
        "fit --model learned-prior --hierarchical",
        "yk.fit_hierarchical(study().task, observers()[1], analysis().cohort.trials, warn=False)",
    ),
    Step("decode hill.npy --speed 1 --out decoded", "yk.decode('hill.npy', 1)", MOVING_HILL),
    Step(
        "dissect --study streams",
        "from yoked.steps.train import train_study\n"
        "streams = yk.Study.open('streams')\n"
        "yk.dissect(streams.task, train_study(streams))",
        before="yk.init('streams', task='streams', seed=1, networks={'n_networks': 2})",
    ),
    Step("new observer mine"),
]


def cost(folder: Path, *arguments: str) -> str:
    cpu_s, _, peak_mb = run_python(folder, *arguments, **ONE_THREAD)
    return f"{cpu_s:6.1f} s {peak_mb:5.0f} MB"


def measure(title: str, steps: list[Step], scratch: Path) -> None:
    print(f"\n{'command':>17} {'Python':>17}  {title}")
    (folder := scratch / "study").mkdir()
    for command, python, before, note in steps:
        if before:
            cost(folder, "-c", NAMES + before)
        in_python = ""
        if python:
            copy = shutil.copytree(folder, scratch / "copy" / folder.name)
            in_python = cost(copy, "-c", NAMES + python)
            shutil.rmtree(copy)
        as_command = cost(folder, "-m", "yoked", *command.split())
        print(f"{as_command} {in_python:>17}  yoked {command}  {note}".rstrip(), flush=True)


def main(groups: list[str]) -> None:
    for group in groups or ["12", "300", "others"]:
        with tempfile.TemporaryDirectory() as scratch:
            if group == "others":
                measure("whatever the study's size", OTHER_STEPS, Path(scratch))
            elif group.startswith("first-"):
                n = int(group.removeprefix("first-"))
                measure(f"{n} people, nothing cached", first_analysis_steps(n), Path(scratch))
            else:
                measure(f"{group} people", study_steps(int(group)), Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
