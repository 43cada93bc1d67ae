"""The commands that write, each with a study in which it has something to do."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_NETWORKS = {"n_networks": 1, "n_units": 20, "dt": 0.02, "min_updates": 100, "max_updates": 100}


def edit(old: str, new: str, name: str = "study.toml") -> Callable[[], None]:
    """Return a change that a user makes by hand."""

    def apply() -> None:
        text, n_found = re.subn(old, new, Path(name).read_text("utf-8"), count=1)
        assert n_found, old
        Path(name).write_text(text, "utf-8")

    return apply


def _with_networks() -> None:
    lines = "".join(f"\n{name} = {value}" for name, value in _NETWORKS.items())
    edit(r"\nn_networks =.*", lines)()


def _unfrozen() -> None:
    shutil.rmtree("plans")
    Path("data/sub-pilot/pilot.txt").unlink()


def _without_recording() -> None:
    Path("data/sub-p001/ses-1/eeg/part-1").rename("in/recording")


def _rest_of_the_rehearsal() -> str:
    begun = Path("simulated/sub-r2/ses-1/journal.jsonl").exists()
    return "run --participant r2 --resume" if begun else CASES["run"].command


def _rest_of_the_participants() -> str:
    n_left = 4 - len(list(Path("simulated").glob("sub-sim*")))
    return f"simulate --model learned-prior --participants {n_left} --trials 4"


@dataclass(frozen=True)
class Case:
    """A command, given in a study whose results were up to date until `before` changed it."""

    command: str
    before: Callable[[], None] = lambda: None
    again: Callable[[], str] | None = None
    """What finishes the work, if not the same command."""
    first: str | None = None
    """A command that has run earlier."""


_STRICTER = edit("min_response_time_s = 0.15", "min_response_time_s = 0.3")
_POWER = "power --participants 4 --trials 16 --virtual 100"
_RECORDING = "data/sub-p001/ses-1/eeg/part-1/made-up-noise.vhdr"
CASES = {
    "init": Case("init other --task tones --seed 1"),
    "new": Case("new observer mine"),
    "import": Case("import in/a.csv --map choice=pressed"),
    "import-eeg": Case(
        "import in/recording/made-up-noise.vhdr --participant p001", _without_recording
    ),
    "simulate": Case(
        "simulate --model learned-prior --participants 2 --trials 4",
        again=_rest_of_the_participants,
    ),
    "simulate-eeg": Case("simulate --model learned-prior --participants 1 --trials 3 --eeg"),
    "run": Case(
        "run --participant r2 --autopilot learned-prior --fast --trials 3",
        again=_rest_of_the_rehearsal,
    ),
    "preview": Case(
        "preview", edit(r"ellipse_deg = .*", "ellipse_deg = [3.0, 1.0]"), first="preview"
    ),
    "freeze": Case("freeze", _unfrozen),
    "withdraw": Case("withdraw p001 --yes"),
    "export-bids": Case("export-bids out"),
    "fit": Case("fit", edit("expit\\(\\(", "expit(2 * (", "logistic.py")),
    "fit-one": Case("fit --model learned-prior"),
    "compare": Case("compare", _STRICTER),
    "eeg": Case("eeg", _STRICTER),
    "eeg-files": Case(
        f"eeg {_RECORDING} --out out --set alpha_channels=Pz, --set theta_channels=Fz,"
    ),
    "analyze": Case("analyze", _STRICTER),
    "train": Case("train", _with_networks),
    "dissect": Case("dissect --functional in/2.npy", first="dissect --functional in/4.npy"),
    "recover": Case(
        "recover --participants 5", edit("seed = 1", "seed = 2"), first="recover --participants 6"
    ),
    "power": Case(_POWER, first=f"{_POWER} --alpha 0.01"),
    "decode": Case("decode in/activity.npy --speed 1 --out out"),
    "replicate": Case("replicate moving-bump --quick --out out"),
}
_IMPORT_B = "import in/b.csv --map choice=button"
PAIRS = [
    ("import", _IMPORT_B),
    ("import", "import in/a.csv --map choice=pressed"),
    ("import", "fit"),
    ("import-eeg", CASES["import-eeg"].command),
    ("init", "init other --task flicker --seed 2"),
    ("simulate", CASES["simulate"].command),
    ("run", "run --participant r3 --autopilot learned-prior --fast --trials 3"),
    ("freeze", "freeze"),
    ("freeze", _IMPORT_B),
    ("withdraw", "withdraw 007 --yes"),
    ("withdraw", "fit"),
    ("export-bids", "export-bids out"),
    ("fit", "withdraw p001 --yes"),
    ("fit", _IMPORT_B),
    ("fit-one", "fit --model conservative-prior"),
    ("compare", "eeg"),
    ("eeg", "eeg"),
    ("analyze", "analyze"),
    ("power", f"{_POWER} --alpha 0.1"),
]
