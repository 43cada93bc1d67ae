"""Python's cost for a frame of bars or of a Gabor against PsychoPy's ways, and a session's memory.

It starts a virtual screen, so it needs Linux and Xvfb. Costs are CPU time on the main thread, up to
the flip. They include what the software renderer does on that thread, which is the same for all.
"""

import os
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Row, in_own_process
from yoked.core.events import Event
from yoked.core.schedule import draw_schedule
from yoked.core.stimuli.patterns import Grating
from yoked.experiments import Flicker
from yoked.lab.devices.clocks import Clock
from yoked.lab.devices.ports import TriggerLine
from yoked.lab.devices.stage import Stage
from yoked.lab.devices.window import Window
from yoked.lab.journal import JournalWriter
from yoked.lab.rig import TriggerSettings
from yoked.lab.scenes.layers import Canvas, updates_by_frame
from yoked.lab.wording import read_wording
from yoked.study.creation import init
from yoked.study.sessions.running import run

N_ROUNDS = 7
UPDATED = "one ElementArrayStim, updated each frame"


def rows() -> Iterator[Row]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1000x800x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            display = f":{server.stdout.readline().strip()}"
            (ms, same), _, peak_mb = in_own_process(frame_costs, display)
            gabor_ms, _, gabor_peak_mb = in_own_process(gabor_costs, display)
            memory_mb, _, session_peak_mb = in_own_process(memory_over_a_session, display)
        finally:
            server.terminate()
    agreement = f"{same:.2%} of pixels equal"
    for work, ours, peer, against, target in (
        ("a frame of 400 bars", "draw", "update", UPDATED, 2),
        ("the same, with all building", "draw+build", "update+place", UPDATED, 2),
        ("a frame of 400 bars", "draw", "prebuilt", "a prebuilt ElementArrayStim", None),
    ):
        times = f"{ms[ours]:.3f} against {ms[peer]:.3f} ms; {agreement}"
        yield Row(work, against, ms[peer] / ms[ours], target, times, peak_mb)
    for work, ours, peer, target in (
        ("a frame of a drifting Gabor", "draw", "peer", 2),
        ("the same, with all building", "draw+build", "peer", None),
        ("the same, with the renderer's threads", "all", "peer's all", None),
    ):
        times = f"{gabor_ms[ours]:.3f} against {gabor_ms[peer]:.3f} ms"
        ratio = gabor_ms[peer] / gabor_ms[ours]
        yield Row(
            work, "GratingStim, its phase set each frame", ratio, target, times, gabor_peak_mb
        )
    early, late = memory_mb[127], memory_mb[-1]
    held = f"{early:.1f} and {late:.1f} MB"
    yield Row("memory at trial 1,280", "at trial 128", early / late, 0.95, held, session_peak_mb)


def frame_costs(display: str) -> tuple[dict[str, float], float]:
    """Return milliseconds a frame for each way of drawing a target, and how alike they look."""
    os.environ["DISPLAY"] = display
    task = Flicker()
    window = Window(task.background, read_wording(), screen=0, full=False)
    canvas = Canvas(window.size_px, 1500)
    stage = Stage(Clock(), canvas, TriggerLine(TriggerSettings()), 100, window=window)
    trial = draw_schedule(task, seed=1, participant="p").iloc[0].to_dict()
    target = task.timeline(trial)[1]
    fields, updates = target.stimuli[:2], updates_by_frame(target, 100)
    target = type(target)("bars", target.duration, fields)
    colors = np.repeat([field.color for field in fields], task.n_bars, axis=0)

    def placed(at: tuple[int, ...]) -> dict[str, Any]:
        both = (field.place(update) for field, update in zip(fields, at, strict=False))
        positions, angles, depths = map(np.concatenate, zip(*both, strict=True))
        order, radius = depths.argsort(), np.hypot(*positions.T)[:, None]
        pixels = positions / radius * canvas.distance_px * np.tan(np.radians(radius))
        return {"xys": pixels[order], "oris": -angles[order], "colors": colors[order]}

    def element_array(values: dict[str, Any]) -> Any:
        from psychopy.visual import ElementArrayStim

        size = 2 * canvas.distance_px * np.tan(np.radians(task.bar_deg) / 2)
        plain = {"elementTex": None, "elementMask": None, "colorSpace": "rgb1", "autoLog": False}
        array = ElementArrayStim(
            window.psychopy, nElements=400, sizes=[size] * 400, **plain, **values
        )
        array.draw()
        return array

    def update(values: dict[str, Any]) -> None:
        array.xys, array.oris, array.colors = values["xys"], values["oris"], values["colors"]
        array.draw()

    def seconds(draw: Callable[[Any], object], frames: list[Any]) -> float:
        total = 0.0
        for frame in frames:
            start = time.thread_time()
            draw(frame)
            total += time.thread_time() - start
            window.flip()
        return total

    def picture(draw: Callable[[Any], object], frame: Any) -> np.ndarray:
        window.flip()
        draw(frame)
        return np.asarray(window.psychopy.getMovieFrame(buffer="back"), int)

    values = [placed(at) for at in updates]
    array, prebuilt = element_array(values[0]), [element_array(each) for each in values]
    rounds = []
    for _ in range(N_ROUNDS):
        start = time.thread_time()
        drawings = stage.frames(target)
        building, drawing = time.thread_time() - start, seconds(window.draw, drawings)
        rounds.append(
            {
                "draw": drawing,
                "draw+build": drawing + building,
                "update": seconds(update, values),
                "update+place": seconds(lambda at: update(placed(at)), updates),
                "prebuilt": seconds(lambda each: each.draw(), prebuilt),
            }
        )
    difference = np.abs(picture(window.draw, drawings[9]) - picture(update, values[9])).max(axis=2)
    ms = {way: 1000 * statistics.median(r[way] for r in rounds) / len(updates) for way in rounds[0]}
    return ms, float(np.mean(difference == 0))


def gabor_costs(display: str) -> dict[str, float]:
    """Return milliseconds a frame for one second of a Gabor that is 256 pixels across."""
    os.environ["DISPLAY"] = display
    window = Window((0.5, 0.5, 0.5), read_wording(), screen=0, full=False)
    from psychopy.visual import GratingStim
    from pyglet import gl

    canvas = Canvas(window.size_px, 32 / np.radians(1))
    stage = Stage(Clock(), canvas, TriggerLine(TriggerSettings()), 100, window=window)
    gabor = Grating(2, contrast=0.5, sigma_deg=1, orientation_deg=45, drift_hz=4)
    alike = {"size": 256, "sf": 2 / 32, "ori": 45, "contrast": 0.5, "maskParams": {"sd": 4}}
    peer = GratingStim(window.psychopy, mask="gauss", autoLog=False, **alike)

    def drift(phase: float) -> None:
        peer.phase = phase
        peer.draw()

    def seconds(draw: Callable[[Any], object], frames: list[Any]) -> tuple[float, float]:
        own = everyones = 0.0
        for frame in frames:
            start_of_all, start = time.process_time(), time.thread_time()
            draw(frame)
            own += time.thread_time() - start
            gl.glFinish()
            everyones += time.process_time() - start_of_all
            window.flip()
        return own, everyones

    rounds = []
    for _ in range(N_ROUNDS):
        start = time.thread_time()
        drawings = stage.frames(Event("gabor", 1.0, (gabor,)))
        building = time.thread_time() - start
        ours, theirs = seconds(window.draw, drawings), seconds(drift, list(np.arange(100) * 0.04))
        rounds.append([ours[0], ours[0] + building, ours[1], *theirs])
    ways = ("draw", "draw+build", "all", "peer", "peer's all")
    return dict(zip(ways, 1000 * np.median(rounds, axis=0) / len(drawings), strict=True))


def memory_over_a_session(display: str) -> list[float]:
    """Return resident megabytes after each trial. Every frame is built, and a few are drawn."""
    os.environ["DISPLAY"] = display
    warnings.simplefilter("ignore")
    megabytes, append = [], JournalWriter.append

    def measured(writer: JournalWriter, kind: str, /, **fields: Any) -> None:
        append(writer, kind, **fields)
        if kind == "trial":
            n_pages = int(Path("/proc/self/statm").read_text().split()[1])
            megabytes.append(n_pages * os.sysconf("SC_PAGE_SIZE") / 1e6)

    JournalWriter.append = measured  # type: ignore[method-assign]
    with tempfile.TemporaryDirectory() as folder:
        study = init(folder, task="flicker", seed=1, design={"n_practice": 0, "n_staircase": 0})
        run(study, autopilot="learned-prior", fast=True)
    return megabytes
