"""Install yoked as a newcomer would, in new environments outside the checkout, and use it.

Usage: python -m benchmarks.check_installs [--uv PROGRAM [--lowest]] [CASE ...]

Each Python, each way to install and each extra comes at least once. It needs python3.11, python3.12
and python3.13 on the path, and xvfb-run. The git URL has the last commit, the wheel the work tree.

With --lowest, each case is the base install or one extra, on Python 3.11, at the lowest versions
that pyproject.toml allows. The lowest torch on PyPI is a CUDA build of several GB, so that case
runs only with --torch PYTHON, a Python 3.11 that already has a CPU build of it.
"""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Step:
    command: str
    says: str = ""
    fails: bool = False


@dataclass(frozen=True)
class Case:
    python: str
    source: str
    extras: str
    steps: tuple[Step, ...]


def python(code: str) -> str:
    return f"python -c {shlex.quote(code)}"


def lacks(extra: str, command: str) -> Step:
    return Step(command, f"'{extra}' extra", fails=True)


SMALL_STUDY = (
    Step(python("import yoked; yoked.init('.', task='orientation', fit={'n_draws': 100})")),
    Step("yoked simulate --model fixed-criterion --participants 3 --trials 60"),
)
WINDOW = "xvfb-run -a yoked run --autopilot fixed-criterion --trials 2"
HIERARCHICAL = "yoked fit --model fixed-criterion --hierarchical --jobs 1"
RELU = """
import sys, yoked as yk
from yoked.experiments import Streams
from yoked.models import ReluNetwork
try:
    print(yk.train(Streams(), ReluNetwork(n_units=16, engine='torch'), n_networks=1).table)
except yk.YokedError as error:
    sys.exit(str(error))
"""
COUNT = """
import yoked as yk
from yoked.experiments import Counting
from yoked.models import FeedbackNetwork
print(yk.train(Counting(network_px=16), FeedbackNetwork(n_updates=100, batch_size=4)).table)
"""
ON_DASK = """
import subprocess, distributed
here = dict(dashboard_address='127.0.0.1:0', worker_dashboard_address='127.0.0.1:0')
with distributed.LocalCluster(
    n_workers=1, threads_per_worker=1, host='127.0.0.1', processes=True, **here
) as cluster:
    command = 'yoked fit --model fixed-criterion --cluster ' + cluster.scheduler_address
    subprocess.run(command.split(), check=True)
"""
DEMO = Step("yoked demo --jobs 1", "report.html")

CASES = {
    "base": Case(
        "3.11",
        "wheel",
        "",
        (
            DEMO,
            Step("grep -o 'EEG is left out' yoked-demo/report.html"),
            *SMALL_STUDY,
            Step("yoked run --autopilot fixed-criterion --trials 2 --fast", "journal.jsonl"),
            lacks("lab", WINDOW),
            lacks("eeg", "yoked eeg"),
            lacks("bayes", HIERARCHICAL),
            lacks("cluster", "yoked fit --cluster tcp://127.0.0.1:8786"),
            lacks("networks", python(RELU)),
            lacks("networks", "yoked replicate cued-counting --quick --out counted"),
        ),
    ),
    "eeg": Case(
        "3.13",
        "git",
        "eeg",
        (
            DEMO,
            Step("grep -o 'EEG is simulated' yoked-demo/report.html"),
            Step("yoked init . --task orientation"),
            Step("yoked simulate --model fixed-criterion --participants 1 --trials 20 --eeg"),
            Step("yoked export-bids bids"),
        ),
    ),
    "lab": Case("3.12", "git", "lab", (*SMALL_STUDY, Step(WINDOW, "journal.jsonl"))),
    "lab-without-psychopy": Case(
        "3.13", "wheel", "lab", (*SMALL_STUDY, Step(WINDOW, "3.11 or 3.12", fails=True))
    ),
    "bayes": Case("3.12", "wheel", "bayes", (*SMALL_STUDY, Step(HIERARCHICAL, "elpd_loo"))),
    "cluster": Case("3.13", "wheel", "cluster", (*SMALL_STUDY, Step(python(ON_DASK), "fits.tsv"))),
    "networks": Case(
        "3.11", "wheel", "networks", (Step(python(RELU), "accuracy"), Step(python(COUNT), "True"))
    ),
}

IMPORT_AND_ANALYSE = """
import yoked as yk
from yoked.experiments import Orientation
from yoked.models import LearnedPrior
trials = yk.simulate(Orientation(), LearnedPrior(), n_participants=4, n_trials=60, seed=1)
trials = trials.drop(columns='source').assign(participant=trials.participant.str[3:])
trials['arm'] = trials.participant.isin(['001', '002']).map({True: 'a', False: 'b'})
trials[:120].to_excel('one.xlsx', index=False)
trials[120:].to_csv('two.csv', index=False, sep=';', encoding='utf-16')
study = yk.init(
    '.', task='orientation', seed=1, groups={'column': 'arm'}, tiny_rnn={'n_averaged': 1},
    fit={'models': ['psychometric', 'guessing'], 'formulas': {'threshold': 'center(p_a)'}},
    networks={'n_networks': 1, 'n_units': 20, 'dt': 0.02, 'min_updates': 100, 'max_updates': 100},
)
yk.import_files(study, ['one.xlsx', 'two.csv'], keep=['arm'])
yk.init('tones', task='tones')
"""
EEG_STUDY = """
import yoked as yk
eeg = {'spectra': True, 'eye_removal': 'regression'}
yk.init('.', task='orientation', seed=1, eeg=eeg, networks={'n_networks': 0})
"""
LOWEST = {
    "base": (
        Step("yoked --help", "Collect:"),
        Step("yoked import --help", "--map"),
        Step(python(IMPORT_AND_ANALYSE)),
        Step("yoked analyze --jobs 1", "report.html"),
        Step("yoked preview --study tones", ".wav"),
    ),
    "eeg": (
        Step(python(EEG_STUDY)),
        Step("yoked simulate --model fixed-criterion --participants 1 --trials 20 --eeg"),
        Step("yoked eeg --jobs 1"),
        Step("yoked export-bids bids"),
        Step(python("import pymatreader, pyxdf")),
    ),
    "lab": (*CASES["lab"].steps, Step(python("import psychtoolbox, pylsl, serial"))),
    "bayes": CASES["bayes"].steps,
    "cluster": (*CASES["cluster"].steps, Step(python("import cryptography.x509, dask_jobqueue"))),
    "networks": CASES["networks"].steps,
}


def install_lowest(name: str, wheel: Path, venv: Path, uv: str, python_with_torch: str) -> None:
    """One environment is put right for each case in turn, which spares compiling it all again."""
    options = ["--python", "python3.11", "--allow-existing"]
    if name == "networks":
        options = ["--python", python_with_torch, "--system-site-packages", "--clear"]
    subprocess.run([uv, "venv", "-q", *options, venv], check=True)
    # Only what is named to uv itself counts as direct, so it gets the project and not the wheel.
    extra = [] if name in ("base", "networks") else ["--extra", name]
    resolve = [uv, "pip", "compile", "-q", "--python", venv, "--resolution", "lowest-direct"]
    pins = subprocess.check_output([*resolve, *extra, "pyproject.toml"], cwd=ROOT, text=True)
    sync = [uv, "pip", "sync", "-q", "--python", venv, "-"]
    subprocess.run(sync, input=f"{pins}\n{wheel}\n", text=True, check=True)


def install(case: Case, source: str, venv: Path, uv: str | None) -> None:
    requirement = f"yoked[{case.extras}] @ {source}"
    if uv:
        subprocess.run([uv, "venv", "-q", "--python", f"python{case.python}", venv], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--python", venv, requirement], check=True)
    else:
        subprocess.run([f"python{case.python}", "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin" / "pip", "install", "-q", requirement], check=True)


def first_problem(case: Case, venv: Path, folder: Path) -> str | None:
    left_out = ("PYTHONPATH", "DISPLAY")
    environment = {name: value for name, value in os.environ.items() if name not in left_out}
    environment["PATH"] = f"{venv / 'bin'}{os.pathsep}{environment['PATH']}"
    for step in case.steps:
        done = subprocess.run(
            shlex.split(step.command),
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        said = done.stdout + done.stderr
        is_noisy = "Traceback" in said or "DeprecationWarning" in said or "FutureWarning" in said
        if bool(done.returncode) != step.fails or step.says not in said or is_noisy:
            return f"{step.command}\nended with status {done.returncode}:\n{said}"
    return None


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--uv", metavar="PROGRAM", help="install with uv in place of pip")
    parser.add_argument("--lowest", action="store_true", help="try the lowest versions, with uv")
    parser.add_argument("--torch", metavar="PYTHON", help="one that has the lowest torch")
    given = parser.parse_args()
    cases = CASES
    if given.lowest:
        if not given.uv:
            parser.error("--lowest needs --uv")
        cases = {name: Case("3.11", "wheel", name, steps) for name, steps in LOWEST.items()}
        if not given.torch:
            print("networks: not tried without --torch")
            del cases["networks"]
    n_failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, str(ROOT)]
        subprocess.run(build, check=True)
        wheel = next(Path(scratch).glob("*.whl"))
        # The pip of Python 3.11.7 refuses a git URL that names no host.
        git_url = ROOT.as_uri().replace("file://", "git+file://localhost", 1)
        sources = {"wheel": wheel.as_uri(), "git": git_url}
        for name in given.cases or cases:
            case, start = cases[name], cpu_seconds()
            with tempfile.TemporaryDirectory() as home:
                venv, folder = Path(home, "venv"), Path(home, "my étude")
                folder.mkdir()
                if given.lowest:
                    venv = Path(scratch, "lowest")
                    install_lowest(name, wheel, venv, given.uv, given.torch)
                else:
                    install(case, sources[case.source], venv, given.uv)
                problem = first_problem(case, venv, folder)
            n_failed += bool(problem)
            print(
                f"{name}: Python {case.python}, from {case.source}, "
                f"{cpu_seconds() - start:.0f} CPU s: {problem or 'works'}",
                flush=True,
            )
    return n_failed


if __name__ == "__main__":
    sys.exit(main())
