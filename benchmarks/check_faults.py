"""Stop every command that writes at its file operations, and run commands two at once.

Usage: python -m benchmarks.check_faults [MOMENTS [CASE]...]

Each case meets each fault at up to MOMENTS of its file operations. Afterwards no stored file may be
damaged, no stale result may pass as current, and running the command again must give what an
undisturbed run gives. Commands are forked from one warm process, so this needs Linux or macOS.
Figures are built, but stored blank, since rendering would take most of the time.
"""

import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import yoked as yk
from benchmarks.faults.cases import CASES, PAIRS
from benchmarks.faults.injection import quietly
from benchmarks.faults.verdicts import FAULTS, Bench
from yoked.report import page
from yoked.report.rendering import render

STUDY = Path(__file__).parents[1] / "tests" / "study" / "format-1" / "made-up"


def prepare(folder: Path) -> Path:
    """Return an analysed study, with files to give to commands under ``in``."""
    os.chdir(shutil.copytree(STUDY, folder / "made-up", ignore=shutil.ignore_patterns("results")))
    Path("in").mkdir()
    study = yk.Study.open()
    trials = yk.simulate(study.task, study.catalog.observers["learned-prior"](), n_participants=2)
    for name, column in (("a", "pressed"), ("b", "button")):
        theirs = trials.drop(columns="source").rename(columns={"choice": column})
        theirs.assign(participant=name + trials["participant"]).to_csv(
            f"in/{name}.csv", index=False
        )
    for n_modules in (2, 4):
        np.save(f"in/{n_modules}.npy", np.kron(np.eye(n_modules), np.ones((4, 4))) - 0.1)
    np.save("in/activity.npy", yk.Hill().moving(1.0, seed=1)[0][0])
    for command in ("analyze", "fit --simulated"):
        quietly(command)
    return shutil.copytree(".", folder / "base")


@cache
def _blank_figure(formats: tuple[str, ...]) -> dict:
    return render((Figure(figsize=(1, 1)), formats))


def _failures(trials: dict[str, Callable[[], None]]) -> int:
    n_failed = 0
    for name, trial in trials.items():
        try:
            trial()
        except (AssertionError, yk.YokedError) as error:
            n_failed += 1
            print(f"  FAILED {name}: {str(error)[-1500:]}")
    return n_failed


def main(n_moments: int = 3, *names: str) -> int:
    page.render = lambda job: _blank_figure(job[1])
    os.environ.pop("DISPLAY", None)
    n_faults = n_overlaps = n_failed = 0
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        base = prepare(Path(folder).resolve())
        for name in names or CASES:
            bench, began = Bench(base, CASES[name]), sum(os.times()[:4])
            faults = {"read-only": partial(bench.strike, "read-only", 0)} | {
                f"{fault} at {moment}": partial(bench.strike, fault, moment)
                for turn, fault in enumerate(FAULTS)
                for moment in bench.moments(n_moments, turn)
            }
            overlaps = {}
            for turn, other in enumerate(second for first, second in PAIRS if first == name):
                both = (bench.case.command, other)
                orders = [bench.in_turn(*order) for order in {both, both[::-1]}]
                for moment in bench.moments(n_moments, turn):
                    overlaps[f"'{other}' at {moment}"] = partial(
                        bench.overlap, other, moment, orders
                    )
            n_failed += _failures(faults | overlaps)
            n_faults, n_overlaps = n_faults + len(faults), n_overlaps + len(overlaps)
            print(
                f"{name}: {bench.n_operations} file operations, {len(faults)} faults, "
                f"{len(overlaps)} overlaps, {sum(os.times()[:4]) - began:.0f} CPU s"
            )
        os.chdir(STUDY)
    print(f"{n_faults} faults and {n_overlaps} overlaps; {n_failed} failed.")
    return n_failed


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:2]), *sys.argv[2:])))
