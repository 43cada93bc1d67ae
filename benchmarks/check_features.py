"""CPU seconds and peak memory of each analysis, on a small study and on one ten times its size.

``python -m benchmarks.check_features [tables] [eeg] [timing]`` measures as `check_commands` does.
All the data is simulated. A study's steps follow one another, so each finds the cached results of
those before it, as it would when a user turns on one more analysis.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.check_commands import Step, measure

TABLE = """
import numpy as np, pandas as pd
rng, who = np.random.default_rng(1), np.repeat(np.arange({n}), 160)
evidence, cue = rng.normal(size=len(who)), rng.choice(["left", "right"], len(who))
felt = evidence + 0.4 * (cue == "right") + rng.normal(0, 0.8, len(who))
columns = dict(participant=who, evidence=evidence, cue=cue, response=(felt > 0).astype(int))
pd.DataFrame(columns).assign(group=np.where(who % 2, "patient", "control")).to_csv(
    "table.csv", index=False
)
"""
FIT = """
import pandas as pd
table = pd.read_csv("table.csv")
fits = yk.fit(yk.models.Psychometric(){varying}, table, warn=False)
"""
GROUPS = """
done = analysis()
from yoked.steps.groups import Groups
done[Groups]
"""
RECORDINGS = """
from yoked.study.eeg.simulation import simulate_recordings
made = yk.init(
    ".",
    task="orientation",
    seed=1,
    design=dict(n_trials=100, n_block_trials=25, n_practice=0, run_lengths=[20, 30]),
    fit=dict(models=["learned-prior"], n_folds=0),
    networks=dict(n_networks=0),
)
trials = yk.add_virtual_participants(made, "learned-prior", n_participants={n})
simulate_recordings(made, trials, rate_hz=128)
"""
PHOTODIODE = """
import mne, numpy as np
made = yk.init(".", task="orientation", seed=1, refresh_hz=100)
since_ms = np.arange(1000 * ({n} + 1)) % 1000 - 500
light = np.random.default_rng(1).normal((12 <= since_ms) & (since_ms < 312), 0.02)
codes = made.task.triggers["A"] * ((0 <= since_ms) & (since_ms < 8))
info = mne.create_info(["Photo", "Status"], 1000, ["misc", "stim"])
mne.io.RawArray([light, codes], info).save("rig_raw.fif")
"""
EEG = "from yoked.steps.eeg import Eeg\nanalysis()[Eeg]"


def setting(table: str, **values: object) -> str:
    """Return code that changes one table of study.toml."""
    return (
        "import pathlib, tomlkit\n"
        "path = pathlib.Path('study.toml')\n"
        "tables = tomlkit.parse(path.read_text())\n"
        f"tables.setdefault({table!r}, {{}}).update({values!r})\n"
        "path.write_text(tomlkit.dumps(tables))\n"
    )


def table_steps(n: int) -> list[Step]:
    return [
        Step("init . --from table.csv", "yk.init_from('.', 'table.csv')", TABLE.format(n=n)),
        Step("fit", FIT.format(varying=""), setting("fit", models=["psychometric"])),
        Step(
            "fit",
            FIT.format(varying=".varying(threshold='cue')") + "fits.coefficient_tests()",
            setting("fit", formulas={"threshold": "cue"}),
            "a formula",
        ),
        Step("analyze --jobs 1", GROUPS, setting("groups", column="group"), "groups"),
    ]


def eeg_steps(n: int) -> list[Step]:
    p3 = {"channels": ["Pz"], "window_s": [0.3, 0.6], "peak": "positive"}
    return [
        Step("eeg", EEG, RECORDINGS.format(n=n) + setting("eeg", measures={"p3": p3}), "measures"),
        Step("eeg", EEG, setting("eeg", spectra=True), "spectra"),
        Step("eeg --epochs", "yk.write_epochs('.')"),
        Step(
            "eeg",
            "from yoked.steps.decoding import Decoding\nanalysis()[Decoding]",
            setting("decoding", columns=["answer"]),
            "decoding",
        ),
        Step(
            "analyze --jobs 1",
            "from yoked.steps.eeg_models import EegModels\nanalysis()[EegModels]",
            setting("eeg_models", compare=True),
            "models against EEG",
        ),
    ]


def timing_steps(n: int) -> list[Step]:
    in_python = (
        "from yoked.study.sessions.timing_check import check_timing\n"
        "list(check_timing(study(), 'rig_raw.fif'))"
    )
    return [Step("check --timing rig_raw.fif", in_python, PHOTODIODE.format(n=n))]


GROUPS_OF_STEPS = {
    "tables": (table_steps, 8, "people of 160 trials"),
    "eeg": (eeg_steps, 1, "recordings of 100 trials, 64 channels and 128 Hz"),
    "timing": (timing_steps, 100, "trials at 1000 Hz"),
}


def main(names: list[str]) -> None:
    for name in names or GROUPS_OF_STEPS:
        steps, small, what = GROUPS_OF_STEPS[name]
        for n in (small, 10 * small):
            with tempfile.TemporaryDirectory() as scratch:
                measure(f"{n} {what}", steps(n), Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
