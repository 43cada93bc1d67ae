"""Draw the gallery: ``python -m docs.draw_gallery FOLDER [TASK...]``.

Each built-in task gets a small study in the folder, which is kept, so that its report can be read
and a second run analyses only what has changed. Real people come from ``../shared/data``.
"""

import base64
import io
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from PIL import Image
from scipy.io import wavfile

import yoked as yk
from tests.conftest import SHARED_DATA
from yoked.core.events import Event
from yoked.lab.scenes.stills import shown_events
from yoked.report.style import PEOPLE, styled_figure
from yoked.study.sessions.running import plan_session

IMAGES = Path(__file__).resolve().parent / "images" / "gallery"
NO_NETWORKS = {"n_networks": 0}
ONE_NETWORK = {"n_networks": 1, "n_units": 48, "dt": 0.02}
LISTENERS = {"threshold": "1250:1350", "spread": "100:200"}


@dataclass(frozen=True)
class Entry:
    """Who does a task: the people in a file, or else virtual participants."""

    file: str = ""
    played_by: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    """For `import_files`, or for `add_virtual_participants`."""
    settings: dict[str, Any] = field(default_factory=lambda: {"networks": NO_NETWORKS})
    people: Sequence[int] = ()
    """Those of the file to take, if not all."""


ENTRIES = {
    "bandit": Entry("zorowitz2023_bandit.csv", people=[*range(1, 21), *range(206, 226)]),
    "color-wheel": Entry("fougnie2012_color_reports.csv"),
    "confidence": Entry("hellmann2023_confidence.csv"),
    "orientation": Entry(
        "norton2019_changing_priors.csv",
        options={"where": {"task": "covert"}, "map": {"choice": "response", "answer": "category"}},
    ),
    "contrast": Entry(played_by="weibull"),
    "tones": Entry(played_by="probabilistic", options={"n_trials": 240}),
    "flicker": Entry(
        played_by="conservative-prior",
        options={"n_trials": 700},
        settings={"networks": ONE_NETWORK},
    ),
    "streams": Entry(
        played_by="psychometric", settings={"networks": {"n_networks": 1, "model": "relu-network"}}
    ),
    "six-stimuli": Entry(played_by="rate-network", settings={"networks": ONE_NETWORK}),
    "oddball": Entry(
        played_by="psychometric",
        options={"n_participants": 4, "n_trials": 170, "eeg": True, "values": LISTENERS},
        settings={
            "fit": {
                "models": ["guessing", "psychometric"],
                "options": {"psychometric": {"axis": "tone_hz"}},
            }
        },
    ),
    "counting": Entry(
        played_by="feedback-network",
        options={"n_participants": 4, "n_trials": 129},
        settings={"networks": {"n_networks": 1, "feedback": {"n_updates": 200}}},
    ),
}


def study_of(task: str, folder: Path) -> yk.Study:
    """Make a task's study and give it participants, unless an earlier run has."""
    entry, root = ENTRIES[task], folder / task
    if not (root / "study.toml").exists():
        yk.init(root, task=task, seed=1, **entry.settings)
    study = yk.Study.open(root)
    if study.session_folders(simulated=not entry.file):
        return study
    if entry.file:
        table = pd.read_csv(SHARED_DATA / "behaviour" / entry.file)
        if entry.people:
            table = table[table["participant"].isin(entry.people)]
        table.to_csv(folder / entry.file, index=False)
        yk.import_files(study, [folder / entry.file], **entry.options)
    else:
        options = {"n_participants": 6, **entry.options}
        yk.add_virtual_participants(study, entry.played_by, **options)
    return yk.Study.open(root)


def trial_strip(study: yk.Study) -> bytes:
    """Draw the first main trial: a frame for each event, above any sound."""
    plan = plan_session(study)
    events = shown_events(plan.task, next(row for row in plan.trials if row["phase"] == "main"))
    files = yk.preview(study, study.root.parent / f"{study.root.name}-trial")
    frames = _cropped([np.asarray(Image.open(path)) for path in files if path.suffix == ".png"])
    sounds = [path for path in files if path.suffix == ".wav"]
    side = min(1.6, 8 / len(events))
    with styled_figure(side * len(events), side + 0.4 + 1.1 * len(sounds)) as figure:
        grid = figure.add_gridspec(
            1 + len(sounds), len(events), height_ratios=[side, *(0.7 for _ in sounds)]
        )
        for place, (event, frame) in enumerate(zip(events, frames, strict=True)):
            axes = figure.add_subplot(grid[0, place])
            axes.imshow(frame)
            axes.set_title(_label(event))
            axes.set_axis_off()
        for path in sounds:
            _waveform(figure.add_subplot(grid[1, :]), path)
        figure.savefig(file := io.BytesIO(), format="png", dpi=130, bbox_inches="tight")
    return file.getvalue()


def _cropped(frames: list[np.ndarray]) -> list[np.ndarray]:
    """Cut the same central square from each frame, with all that any of them shows."""
    rows, columns = np.nonzero(np.any([each != each[0, 0] for each in frames], axis=(0, 3)))
    y, x = frames[0].shape[0] // 2, frames[0].shape[1] // 2
    reach = max(np.abs(rows - y).max(initial=0), np.abs(columns - x).max(initial=0))
    half = min(max(round(1.15 * reach) + 20, 100), y)
    return [each[y - half : y + half, x - half : x + half] for each in frames]


def _label(event: Event) -> str:
    limit = "up to " if event.ends_on_response else ""
    return f"{event.name}\n{limit}{round(event.duration, 3):g} s"


def _waveform(axes: Axes, path: Path) -> None:
    rate_hz, samples = wavfile.read(path)
    left = samples.reshape(len(samples), -1)[:, 0]
    axes.plot(np.arange(len(left)) / rate_hz, left, color=PEOPLE, linewidth=0.3)
    axes.set(xlabel="time (s)", ylabel="sound", yticks=[])


def opening_figure(report: Path) -> bytes:
    """Return the first figure of a report."""
    found = re.search(r"data:image/png;base64,([^\"]+)", report.read_text("utf-8"))
    assert found
    return base64.b64decode(found[1])


def keep(name: str, picture: bytes) -> None:
    """Store a picture with few colours, which makes it a third of the size."""
    IMAGES.mkdir(exist_ok=True)
    image = Image.open(io.BytesIO(picture)).convert("RGB")
    image.quantize(128, Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)


def draw_gallery(folder: Path, tasks: Sequence[str] = ()) -> None:
    """Draw the pictures of these tasks, or of all, from studies that are kept in the folder."""
    for task in tasks or ENTRIES:
        study = study_of(task, folder)
        keep(f"{task}-twins", opening_figure(yk.analyze(study)))
        keep(f"{task}-trial", trial_strip(study))


if __name__ == "__main__":
    draw_gallery(Path(sys.argv[1]), sys.argv[2:])
