"""Testing a rig before anybody sits in it: disk, triggers, sound, screen and keys."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.ports import TriggerLine
from yoked.lab.devices.refresh import VSYNC_UNKNOWN, mains_problem, measure_refresh, screen_problem
from yoked.lab.devices.speaker import Speaker
from yoked.lab.devices.stage import description_problem, open_window, size_problem
from yoked.lab.findings import Finding, judged
from yoked.lab.input_checks import check_inputs
from yoked.lab.plan import Plan
from yoked.lab.scenes.contrast import calibration_problem, contrast_problem, describe_contrast
from yoked.lab.scenes.layers import make_canvas
from yoked.lab.scenes.loudness import REFERENCE_HZ
from yoked.lab.scenes.luminance import describe_match
from yoked.lab.screen_fit import check_frames
from yoked.support.errors import YokedError
from yoked.support.files import sync

FREE_MB_NEEDED = 50
TEST_CODES = (1, 2, 4, 8, 16, 32, 64, 128)
"""One for each wire, so that a recording shows a dead one."""
_SLOW_SYNC_S = 0.2

Confirm = Callable[[str], bool]
"""Asks the operator a question. Without one, what only a person can tell is left unproven."""


def check_rig(plan: Plan, folder: Path, confirm: Confirm | None = None) -> Iterator[Finding]:
    """Test everything that a session of this plan uses, going on after a failure."""
    tests = {
        "Disk": partial(_disk, folder),
        "Triggers": partial(_triggers, plan, confirm),
        "Sound": partial(_sound, plan, confirm),
        "Task": partial(_task, plan),
        "Screen": partial(_screen_and_keys, plan, attended=confirm is not None),
    }
    for name, test in tests.items():
        try:
            yield from test()
        except YokedError as error:
            yield Finding("fail", name, str(error))


def disk_problem(folder: Path) -> str | None:
    """Say if a session could not be kept in this folder."""
    if (free_mb := shutil.disk_usage(folder).free / 1e6) >= FREE_MB_NEEDED:
        return None
    return (
        f"Only {free_mb:.0f} MB are free on the disk of {folder.resolve()}. Make room for at least "
        f"{FREE_MB_NEEDED} MB."
    )


def _disk(folder: Path) -> Iterator[Finding]:
    seconds = []
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            for _ in range(10):
                start = time.perf_counter()
                file.write(bytes(4096))
                sync(file)
                seconds.append(time.perf_counter() - start)
    except OSError as error:
        remedy = "Move the study to a local disk that you may write to."
        raise YokedError(
            f"Cannot write in {folder.resolve()}: {error.strerror}. {remedy}"
        ) from error
    took = f"Syncing a trial takes up to {1000 * max(seconds):.0f} ms"
    if problem := disk_problem(folder):
        yield Finding("fail", "Disk", problem)
    elif max(seconds) > _SLOW_SYNC_S:
        yield Finding("warn", "Disk", f"{took}, which can delay the next. Use a local disk.")
    else:
        free_gb = shutil.disk_usage(folder).free / 1e9
        yield Finding("pass", "Disk", f"{took}; {free_gb:.1f} GB free.")


def _triggers(plan: Plan, confirm: Confirm | None) -> Iterator[Finding]:
    settings = plan.rig.triggers
    if settings.kind == "none":
        yield Finding("warn", "Triggers", "None. For EEG, fill in [triggers] in the rig's file.")
        return
    with closing(TriggerLine(settings)) as line:
        line.count_frames_at(1 / settings.pulse_s)
        for code in TEST_CODES:
            line.send(code)
            for _ in range(10):
                time.sleep(settings.pulse_s)
                line.pass_frame()
    sent = f"Sent {', '.join(map(str, TEST_CODES))} to {settings.port}."
    remedy = "A missing code is a dead wire or a masked bit: check the cable and the recorder."
    yield _confirmed("Triggers", sent, "Did the recorder show all eight?", remedy, confirm)


def _sound(plan: Plan, confirm: Confirm | None) -> Iterator[Finding]:
    if not plan.needs.has_sound:
        yield Finding("pass", "Sound", "The task has none.")
        return
    mixer, clock = plan.mixer(), Clock()
    problem = "Not calibrated. Measure 'yoked check --reference-tone', and set reference_db_spl."
    passed = f"{plan.settings.level_db_spl:g} dB SPL at 1 kHz, and no trial clips."
    yield judged("Sound level", None if mixer.calibrated else problem, passed, at_worst="warn")
    with closing(Speaker(plan.rig.sound, clock)) as speaker:
        tone = mixer.scaled(mixer.tone(REFERENCE_HZ, 0.5))
        left, right = np.outer(tone, (1, 0)), np.outer(tone, (0, 1))
        speaker.play(np.concatenate([left, right], dtype=np.float32))
        clock.sleep_until(clock.now() + 1.3)
        played = f"Played a tone on {speaker.name}, left and then right."
    remedy = "Check the plug and the volume, or name another device in the rig's file."
    yield _confirmed("Sound", played, "Did you hear it so?", remedy, confirm)


def _task(plan: Plan) -> Iterator[Finding]:
    needs, rig = plan.needs, plan.rig
    if needs.flashes:
        area = f" over up to {needs.flashing_area_sr:.3f} sr" if needs.flashing_area_sr else ""
        detail = f"The task flickers{area} and can provoke seizures. Screen every participant."
        yield Finding("warn", "Flicker", detail)
    if problem := mains_problem(needs.periods, rig.mains_hz):
        yield Finding("warn", "Mains", problem)
    if match := describe_match(needs.matched_colors, rig.luminance):
        shown = ", ".join(f"{x['levels']} at {x['cd_m2']:.3g} cd/m2" for x in match["colors"])
        problem = "Not matched. Measure 'yoked check --photometer', and fill in [luminance]."
        yield judged("Luminance", None if shown else problem, f"Matched: {shown}.", at_worst="warn")
    if scale := describe_contrast(rig, needs):
        passed = f"Linear up to {scale['highest']:.1%}, round {scale['background_cd_m2']} cd/m2."
        unshown = calibration_problem(rig, needs) or contrast_problem(rig, needs)
        yield judged("Contrast", unshown, passed)
    if problem := description_problem(rig):
        yield Finding("fail", "Geometry", problem)


def _screen_and_keys(plan: Plan, *, attended: bool) -> Iterator[Finding]:
    rig, needs, clock = plan.rig, plan.needs, Clock()
    with closing(open_window(rig, plan.wording, plan.task.background)) as window:
        canvas = make_canvas(rig, needs, plan.wording, window.size_px)
        if not rig.screen.missing:
            across, up = (2 * reach for reach in canvas.reach_deg)
            spans = f"{window.size_px[0]} x {window.size_px[1]} pixels span {across:.1f} x {up:.1f}"
            yield judged("Geometry", size_problem(canvas, needs), f"{spans} degrees.")
        refresh = measure_refresh(window.flip, clock, hides_vsync=window.hides_vsync)
        problem = screen_problem(refresh, rig.screen.refresh_hz, needs)
        if refresh.vsync is None and not problem:
            yield Finding(
                "unknown", "Screen", f"{refresh.hz:.2f} Hz fits the task. {VSYNC_UNKNOWN}"
            )
        else:
            steady = f"{refresh.hz:.2f} Hz with vsync (SD {refresh.sd_ms:.2f} ms)"
            yield judged("Screen", problem, f"{steady}, which fits the task.")
        if problem and refresh.vsync is not False and not rig.screen.refresh_hz:
            yield check_frames(plan.task, round(refresh.hz))
        yield from check_inputs(plan, window, canvas, clock, attended=attended)


def _confirmed(
    name: str, done: str, question: str, remedy: str, confirm: Confirm | None
) -> Finding:
    if confirm is None:
        return Finding("warn", name, f"{done} Nobody confirmed it: run this on a terminal.")
    return judged(name, None if confirm(f"{done} {question}") else f"{done} {remedy}", done)
