"""Draw the manual's pictures again: ``python3 run.py pictures [GUIDE...]``.

A guide's picture comes from running its own examples, whose output is printed. Guides that show
real data need ``../shared/data``.
"""

import base64
import contextlib
import html
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import yoked as yk
from docs.draw_gallery import draw_gallery
from tests.conftest import SHARED_DATA
from tests.docs.running import run_page
from tests.eeg.sensors import sensor
from tests.study.sessions.test_timing_check import saved as saved_recording
from yoked.study.sessions.timing_check import check_timing

DOCS = Path(__file__).resolve().parent


def saved(pattern: str) -> bytes:
    """Return a picture that the examples saved."""
    return min(Path().glob(pattern)).read_bytes()


def reported(folder: str, name: str = "01-") -> bytes:
    """Return a report's figure with this in its name, or else its first."""
    number = int(min(Path(folder).glob(f"figures/figure-*{name}*")).name.split("-")[1])
    page = Path(folder, "report.html").read_text("utf-8")
    return base64.b64decode(re.findall(r"data:image/png;base64,([^\"]+)", page)[number - 1])


def findings(report: Path) -> list[str]:
    """Return the sentences of a report, which guides quote."""
    lists = re.findall(r'<ul class="findings">(.*?)</ul>', report.read_text("utf-8"), re.DOTALL)
    items = " ".join(" ".join(lists).split()).split("</li>")
    return [html.unescape(re.sub(r"<.*?>", "", item)).strip() for item in items]


def middle(pattern: str) -> bytes:
    """Return the middle of a frame that the examples saved."""
    frame, file = Image.open(io.BytesIO(saved(pattern))), io.BytesIO()
    x, y = frame.width // 2, frame.height // 2
    frame.crop((x - 300, y - 100, x + 300, y + 100)).save(file, "png")
    return file.getvalue()


def photodiode() -> bytes:
    """Return the figure of a timing check, for a simulated screen that lights up 13 ms late."""
    rng, samples = np.random.default_rng(1), 1000 + 900 * np.arange(100)
    onsets_s = samples / 1000 + rng.normal(0.013, 0.001, len(samples))
    light = sensor(onsets_s, 0.3, 1000, rng, pixel_s=0.003)
    recording = saved_recording(Path("simulated_raw.fif"), samples, 21, Photo=light)
    study = yk.init("timed", task="orientation", refresh_hz=100)
    print(*check_timing(study, recording, events=["21"]), sep="\n")
    return saved("timed/timing/*.png")


PICTURES: dict[str, dict[str, Callable[[], bytes]]] = {
    "tutorial": {"tutorial": partial(reported, "tilt-study/results")},
    "own-task": {"own-task": partial(middle, "results/preview/*arrows*.png")},
    "own-observer": {"own-observer": partial(saved, "estimates.png")},
    "planning": {"planning": partial(reported, "plan/results/power")},
    "importing": {"norton": partial(reported, "norton/results")},
    "fitting": {"fitting": partial(saved, "ranking.png")},
    "conditions": {"conditions": partial(reported, "theta/results", "coefficients")},
    "report": {"report": partial(reported, "example/results")},
    "lab": {"lab": photodiode},
    "eeg": {"eeg": partial(reported, "sounds/results", "difference-waves")},
    "eeg-models": {"eeg-models": partial(reported, "brains/results", "eeg-models")},
    "sharing": {},
    "networks": {"networks": partial(saved, "twins.png")},
}


def draw(guide: str) -> None:
    """Run a guide beside the real files that it names, and keep its pictures."""
    page = DOCS / "guides" / f"{guide}.md"
    with tempfile.TemporaryDirectory() as root:
        (folder := Path(root, "guide")).mkdir()
        for name in set(re.findall(r"[a-z]+\d{4}_\w+\.csv", page.read_text("utf-8"))):
            shutil.copy(SHARED_DATA / "behaviour" / name, folder)
        with contextlib.chdir(folder):
            run_page(page, is_quick=False)
        with contextlib.chdir(folder):
            for report in Path().glob("**/results/report.html"):
                print(*findings(report), sep="\n")
            for name, source in PICTURES[guide].items():
                (DOCS / "images" / f"{name}.png").write_bytes(source())


if __name__ == "__main__":
    for each in sys.argv[1:] or [*PICTURES, "gallery"]:
        print(f"\n# {each}", flush=True)
        if each == "gallery":
            with tempfile.TemporaryDirectory() as studies:
                draw_gallery(Path(studies))
        else:
            draw(each)
