"""The rig, opened and measured: everything that a presenter needs to show a frame."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from yoked.core.events import Event
from yoked.core.stimuli.kind import Color
from yoked.lab.devices.buttons import ButtonBox, Buttons, Gamepad
from yoked.lab.devices.clocks import Clock, FakeClock
from yoked.lab.devices.inputs import Inputs
from yoked.lab.devices.keyboard import Keyboard, Press
from yoked.lab.devices.mouse import Mouse
from yoked.lab.devices.ports import TriggerLine
from yoked.lab.devices.refresh import (
    Refresh,
    counting_rate,
    measure_refresh,
    pacing_rate,
    screen_problem,
)
from yoked.lab.devices.speaker import Speaker
from yoked.lab.devices.window import REHEARSAL_SIZE_PX, Drawing, Window, has_display
from yoked.lab.needs import Needs
from yoked.lab.rig import Rig
from yoked.lab.scenes.contrast import ASSUMED, calibration_problem, contrast_problem
from yoked.lab.scenes.layers import Canvas, Scene, make_canvas, n_frames, updates_by_frame
from yoked.lab.wording import Wording
from yoked.support.errors import YokedError, warn_user


@dataclass
class Stage:
    """The open devices. A rehearsal may lack the window, the inputs or the speaker."""

    clock: Clock
    canvas: Canvas
    line: TriggerLine
    rate_hz: float
    """The nominal rate at which seconds become frames."""
    refresh: Refresh | None = None
    timing_valid: bool = False
    """Whether the screen's own refresh times the frames. If not, the clock does."""
    window: Window | None = None
    inputs: Inputs | None = None
    speaker: Speaker | None = None
    mouse: Mouse | None = None
    _due: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        self.line.count_frames_at(self.rate_hz)
        self.frame_s = 1 / (self.refresh.hz if self.refresh and self.timing_valid else self.rate_hz)

    def prepare(self, scene: Scene) -> Drawing:
        """Make one scene ready to draw."""
        return self.window.prepare(scene) if self.window else ()

    def frames(self, event: Event) -> list[Drawing]:
        """Make every frame of an event ready. Frames that look alike are the same object."""
        updates = updates_by_frame(event, self.rate_hz)
        distinct = list(dict.fromkeys(updates))
        if not self.window:
            return [()] * len(updates)
        scenes = self.canvas.scenes(event, distinct)
        drawings = dict(zip(distinct, map(self.window.prepare, scenes), strict=True))
        return [drawings[at] for at in updates]

    def show(self, drawing: Drawing, *, begins_event: bool = True) -> float:
        """Show a frame and return when it appeared. A fake clock draws events' first frames."""
        window = self.window if begins_event or not isinstance(self.clock, FakeClock) else None
        if window:
            window.draw(drawing)
        if not self.timing_valid:
            self._due = max(self._due + self.frame_s, self.clock.now())
            self.clock.sleep_until(self._due)
        if window:
            window.flip()
        return self.clock.now()

    def attend(self) -> None:
        """Answer the window system while no frames are being shown."""
        if self.window:
            self.window.attend()

    @property
    def has_focus(self) -> bool:
        """Whether the keyboards counted when they were last read."""
        return self.inputs is None or self.inputs.has_focus

    def presses(self, from_anywhere: Collection[str] = ()) -> list[Press]:
        """Return the presses since the last call. Of typing in other windows, only these keys."""
        return self.inputs.presses(from_anywhere) if self.inputs else []

    def describe_timing(self, needs: Needs) -> dict[str, Any]:
        """Return what a journal records of the screen."""
        counts = {period: n_frames(period, self.rate_hz) for period in needs.periods}
        return {
            "timing_valid": self.timing_valid,
            "refresh_hz": 1 / self.frame_s,
            "measured_hz": self.refresh and self.refresh.hz,
            "frame_sd_ms": self.refresh and self.refresh.sd_ms,
            "vsync": self.refresh and self.refresh.vsync,
            "rates": [
                {"asked_hz": 1 / period, "n_frames": n, "shown_hz": 1 / (n * self.frame_s)}
                for period, n in counts.items()
            ],
            "size_px": self.window and self.window.size_px,
            "px_per_deg": self.canvas.px_per_deg,
            "flashing_area_sr": needs.flashing_area_sr,
        }


@contextmanager
def open_stage(
    rig: Rig,
    needs: Needs,
    wording: Wording,
    *,
    background: Color,
    keys: Iterable[str],
    rehearsal: bool,
    fast: bool = False,
    uses_mouse: bool = False,
) -> Iterator[Stage]:
    """Open what a session needs. What would spoil people's data only warns in a rehearsal."""

    def refuse(problem: str | None, instead: str) -> None:
        if problem and not rehearsal:
            raise YokedError(problem)
        if problem:
            warn_user(f"{problem} The rehearsal {instead}.")

    if not rehearsal and (problem := description_problem(rig)):
        raise YokedError(problem)
    refuse(calibration_problem(rig, needs), ASSUMED)
    if problem := contrast_problem(rig, needs):
        raise YokedError(problem)
    clock = FakeClock() if fast else Clock()
    window = inputs = speaker = refresh = None
    with ExitStack() as opened:
        # Before the window covers the terminal, since a marker stream waits for its recorder.
        line = opened.enter_context(closing(TriggerLine(rig.triggers)))
        if needs.has_sound and not fast:
            try:
                speaker = opened.enter_context(closing(Speaker(rig.sound, clock)))
            except YokedError as error:
                refuse(str(error), "is silent")
        if has_display() or not fast:
            window = opened.enter_context(closing(open_window(rig, wording, background)))
            buttons = []
            for open_buttons in () if fast else button_devices(rig, clock).values():
                try:
                    buttons.append(opened.enter_context(closing(open_buttons())))
                except YokedError as error:
                    refuse(str(error), "goes without it")
            keyboard = opened.enter_context(closing(open_keyboard(rig, clock, keys)))
            inputs = Inputs(window, keyboard, buttons)
        canvas = make_canvas(rig, needs, wording, window.size_px if window else REHEARSAL_SIZE_PX)
        rate_hz, timing_valid = pacing_rate(needs), False
        if window and not fast:
            refuse(size_problem(canvas, needs), "shows them wrongly")
            refresh = measure_refresh(window.flip, clock, hides_vsync=window.hides_vsync)
            problem = screen_problem(refresh, rig.screen.refresh_hz, needs)
            refuse(problem, f"keeps {rate_hz:.4g} Hz by the clock, so its timing proves nothing")
            if timing_valid := problem is None:
                rate_hz = counting_rate(rig.screen.refresh_hz or refresh.hz, needs.periods)
        if window and not timing_valid:
            window.ignore_refresh()
        mouse = Mouse(window, canvas, clock) if window and uses_mouse else None
        devices = (window, inputs, speaker, mouse)
        yield Stage(clock, canvas, line, rate_hz, refresh, timing_valid, *devices)


def open_window(rig: Rig, wording: Wording, background: Color) -> Window:
    """Open the rig's screen, or a small window on it while its geometry is not known."""
    return Window(background, wording, screen=rig.screen.number, full=not rig.screen.missing)


def open_keyboard(rig: Rig, clock: Clock, keys: Iterable[str]) -> Keyboard:
    """Open the keyboards, which must have each of these keys that no button stands for."""
    return Keyboard(clock, [key for key in keys if key not in rig.button_keys])


def button_devices(rig: Rig, clock: Clock) -> dict[str, Callable[[], Buttons]]:
    """Return what opens each of the rig's devices with buttons, by name. A window must be open."""
    devices: dict[str, Callable[[], Buttons]] = {}
    if rig.button_box.buttons:
        devices[ButtonBox.name] = lambda: ButtonBox(rig.button_box, clock)
    if rig.gamepad.buttons:
        devices[Gamepad.name] = lambda: Gamepad(rig.gamepad, clock)
    return devices


def description_problem(rig: Rig) -> str | None:
    """Say what the rig's file lacks for testing people."""
    if not rig.screen.missing:
        return None
    return (
        f"The rig's file does not give {', '.join(rig.screen.missing)} under [screen]. Measure "
        "them and fill them in; until then only a rehearsal can run."
    )


def size_problem(canvas: Canvas, needs: Needs) -> str | None:
    """Say if the stimuli reach beyond the screen, or are finer than its pixels."""
    if needs.finest_cpd > canvas.px_per_deg / 2:
        return (
            f"The stimuli have detail of {needs.finest_cpd:.3g} cycles a degree, and the screen's "
            f"pixels can show {canvas.px_per_deg / 2:.3g}. Seat the participant further away and "
            "update distance_cm, or make the stimuli coarser."
        )
    if all(asked <= room for asked, room in zip(needs.reach_deg, canvas.reach_deg, strict=True)):
        return None
    asked, room = (f"{2 * x:.1f} x {2 * y:.1f}" for x, y in (needs.reach_deg, canvas.reach_deg))
    return (
        f"The stimuli span {asked} degrees and the screen only {room}. Seat the participant "
        "nearer and update distance_cm, or make the stimuli smaller."
    )
