"""Shows one trial after another, frame by frame, with its sound, triggers and response."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.events import Event, is_still
from yoked.core.task import Task, possible_choices
from yoked.core.trials import Trial
from yoked.core.triggers import block_code, counter_code, response_code
from yoked.lab.devices.keyboard import Press
from yoked.lab.devices.stage import Stage
from yoked.lab.devices.window import Drawing
from yoked.lab.scenes.layers import n_frames
from yoked.lab.scenes.loudness import Mixer
from yoked.lab.session.trial_log import TrialLog
from yoked.lab.settings import SessionSettings
from yoked.support.errors import YokedError

MARKER_GAP_S = 0.05
"""From the block's code to the trial counter, and from there to the trial's first frame."""
SETTLE_S = 1.0
"""The blank between a screen of words and the next trial."""
_POLL_S = 0.005


class Aborted(YokedError):
    """The abort key was pressed."""


class PreparedEvent(NamedTuple):
    """An event that is ready to show."""

    event: Event
    frames: list[Drawing]
    sound: NDArray[np.float32] | None
    """Its own sounds and those of the events that follow at fixed times, as one buffer."""


class Presenter:
    """Runs trials on a stage. Between two trials the last still frame stays up.

    One trial is saved and the next prepared during that frame, so neither delays the session.
    """

    def __init__(
        self,
        stage: Stage,
        task: Task,
        key_map: Mapping[str, str],
        settings: SessionSettings,
        mixer: Mixer,
    ) -> None:
        self.stage, self.task, self.key_map = stage, task, key_map
        self.settings, self.mixer = settings, mixer
        self._pause_wanted = False
        self._log = TrialLog()
        self._blank = self._resting = stage.prepare(stage.canvas.patch(lit=False))
        self._rest_until = 0.0
        self._unsent_code: int | None = None
        self._listen: Callable[[float, list[Press]], None] | None = None

    def present(
        self,
        trial: Trial,
        save: Callable[[TrialLog], None],
        *,
        starts_block: bool,
        pause: Callable[[], None],
        scripted: Sequence[Press] | None = None,
    ) -> None:
        """Show a trial, and hand its log to `save` even if its feedback is interrupted.

        `pause` is called first if the pause key has been pressed by the time the trial is due.
        `scripted` presses, timed from the opening of the response window, replace real ones.
        """
        timeline = list(self._prepare(self.task.timeline(trial)))
        endings = {
            choice: list(self._prepare(self.task.feedback(trial, choice)))
            for choice in possible_choices(self.task)
        }
        self._lead_in(trial, timeline[0], pause, starts_block=starts_block)
        self._listen = lambda now, presses: self._take_response(now, presses, scripted)
        for prepared in timeline:
            self._run(prepared, sound_started=prepared is timeline[0])
        self._listen, log = None, self._log
        log.n_timeline_events = len(log.events)
        self._note_sound(required=timeline[0].sound is not None and len(log.sounds) == 1)
        ending = endings[self.choice(log)]
        self._resting, self._rest_until = self._blank, 0.0
        try:
            for prepared in ending:
                self._run(prepared, may_rest=prepared is ending[-1])
            if not self._rest_until:
                self._flip(self._blank, begins_event=True)
            self._note_sound()
        finally:
            self._log = TrialLog()
            save(log)

    def choice(self, log: TrialLog) -> str | None:
        """Return what a trial's response means."""
        return self.key_map[log.response.key] if log.response else self.task.withheld

    def say(self, text: str) -> None:
        """Let the last trial's blank run out, then put up a screen of words."""
        self._rest()
        self.stage.show(self.stage.prepare(self.stage.canvas.message(text, self.task.background)))
        self._rest_until = 0.0
        self._poll()  # a key pressed before the words appeared does not answer them

    def wait(self, keys: Sequence[str] = (), *, seconds: float = np.inf) -> str | None:
        """Wait for one of some keys, or until the time is up."""
        clock, pressed = self.stage.clock, None
        deadline = clock.now() + seconds
        while pressed is None and clock.now() < deadline:
            clock.sleep_until(min(clock.now() + _POLL_S, deadline))
            self.stage.attend()
            pressed = next((press.key for press in self._poll() if press.key in keys), None)
        self._pause_wanted = False
        return pressed

    def settle(self) -> None:
        """Clear the words away, and leave a moment before the next trial."""
        self._resting, self._rest_until = self._blank, self.stage.show(self._blank) + SETTLE_S

    def _rest(self, *, n_frames_early: int = 0) -> None:
        """Finish the blank after a trial, and any pulse that is still on the line."""
        stage = self.stage
        last_flip = self._rest_until - (n_frames_early + 1.5) * stage.frame_s
        while stage.clock.now() < last_flip or self._unsent_code or not stage.line.is_free():
            self._flip(self._resting, n_left=stage.line.n_frames_a_code)

    def _prepare(self, events: Sequence[Event]) -> Iterator[PreparedEvent]:
        frames = [self.stage.frames(event) for event in events]
        # Only a response makes later onsets uncertain, so only there does a new buffer begin.
        starts = [0, *(i + 1 for i, event in enumerate(events) if event.ends_on_response)]
        ends = dict(zip(starts, [*starts[1:], len(events)], strict=True))
        for i, event in enumerate(events):
            lengths = [len(each) * self.stage.frame_s for each in frames[i : ends.get(i, i)]]
            onsets = list(accumulate(lengths, initial=0.0))
            yield PreparedEvent(
                event, frames[i], self.mixer.mix(events[i : ends.get(i, i)], onsets)
            )

    def _lead_in(
        self, trial: Trial, first: PreparedEvent, pause: Callable[[], None], *, starts_block: bool
    ) -> None:
        """Hold the resting frame until the trial is due, and send the markers that precede it."""
        stage = self.stage
        n_gap = max(n_frames(MARKER_GAP_S, stage.rate_hz), stage.line.n_frames_a_code)
        markers = [counter_code(trial["trial"])]
        if starts_block:
            markers.insert(0, block_code(trial["block"]))
        n_marked = n_ahead = len(markers) * n_gap
        speaker = stage.speaker if first.sound is not None else None
        if speaker and first.sound is not None:
            speaker.load(first.sound)
            n_ahead = max(n_marked, n_frames(speaker.notice_s, stage.rate_hz))
        self._flip(self._resting, begins_event=True)
        self._rest(n_frames_early=n_ahead + 1)
        while self._pause_wanted:
            pause()
            self._rest(n_frames_early=n_ahead + 1)
        self._rest_until = self._flip(self._resting) + (n_ahead + 1) * stage.frame_s
        if speaker:
            speaker.start(self._rest_until)
        self._rest(n_frames_early=n_marked)
        for code in markers:
            self._flip(self._resting, code)
            for _ in range(n_gap - 1):
                self._flip(self._resting)

    def _run(
        self, prepared: PreparedEvent, *, sound_started: bool = False, may_rest: bool = False
    ) -> None:
        event, frames, log, line = prepared.event, prepared.frames, self._log, self.stage.line
        ends_early = event.ends_on_response and self._listen is not None
        if ends_early and log.response:
            return
        may_rest = may_rest and is_still(event)
        shown: dict[str, Any] = {
            "name": event.name,
            "trigger": event.trigger,
            "flip": len(log.flips),
        }
        for index, drawing in enumerate(frames):
            if index:
                self._flip(drawing, n_left=len(frames) - index)
            else:
                now = self._show(drawing, event.trigger, begins_event=True)
                log.events.append(shown := shown | {"onset_s": now, "n_frames": len(frames)})
                self._begin(prepared, now, sound_started=sound_started)
                self._respond(now, n_left=len(frames))
            if self._unsent_code is None and line.is_free(in_frames=1):
                if ends_early and log.response:
                    shown["n_frames"] = index + 1
                    break
                if may_rest:
                    self._resting = drawing
                    self._rest_until = log.events[-1]["onset_s"] + len(frames) * self.stage.frame_s
                    break

    def _begin(self, prepared: PreparedEvent, now: float, *, sound_started: bool) -> None:
        log = self._log
        if prepared.event.opens_response and log.opened is None:
            log.opened = now
        if prepared.event.locks_eeg and log.locked is None:
            log.locked = now
        if prepared.sound is not None and self.stage.speaker:
            if not sound_started:
                self._note_sound()
                self.stage.speaker.play(prepared.sound)
            unknown = {"started_s": None, "n_underruns": 0}
            log.sounds.append({"event": prepared.event.name, "onset_s": now, **unknown})

    def _note_sound(self, *, required: bool = False) -> None:
        if self._log.sounds and self.stage.speaker:
            self._log.sounds[-1]["started_s"] = started = self.stage.speaker.started()
            self._log.sounds[-1]["n_underruns"] = self.stage.speaker.n_underruns()
            if required and started is None:
                raise YokedError(
                    f"The trial's sound never started on {self.stage.speaker.name}. Check that it "
                    "is plugged in."
                )

    def _flip(
        self,
        drawing: Drawing,
        code: int | None = None,
        *,
        begins_event: bool = False,
        n_left: int = 0,
    ) -> float:
        now = self._show(drawing, code, begins_event=begins_event)
        self._respond(now, n_left=n_left)
        return now

    def _show(self, drawing: Drawing, code: int | None, *, begins_event: bool) -> float:
        now = self.stage.show(drawing, begins_event=begins_event)
        if code is None:
            self.stage.line.pass_frame()
        else:
            self._send(code)
        self._log.flips.append(now)
        return now

    def _respond(self, now: float, *, n_left: int) -> None:
        """Read the keys. A response's code waits until it cannot run into an event's."""
        presses, line = self._poll(), self.stage.line
        if self._listen:
            self._listen(now, presses)
        if self._unsent_code and line.is_free() and n_left >= line.n_frames_a_code:
            self._send(self._unsent_code)
            self._unsent_code = None

    def _send(self, code: int) -> None:
        self.stage.line.send(code)
        self._log.codes.append((code, self.stage.clock.now()))

    def _take_response(
        self, now: float, presses: list[Press], scripted: Sequence[Press] | None
    ) -> None:
        log = self._log
        if scripted is not None:
            opened = np.inf if log.opened is None or log.response else log.opened
            presses = [
                Press(key, opened + after) for key, after in scripted if opened + after <= now
            ]
        for press in presses:
            if press.key not in self.key_map:
                continue  # other keys are never recorded, since they could be anybody's typing
            log.keys.append(press)
            if not log.response and log.opened is not None and press.time >= log.opened:
                log.response = press
                choice = self.key_map[press.key]
                self._unsent_code = response_code(self.task.choices.index(choice))

    def _poll(self) -> list[Press]:
        presses = self.stage.presses()
        for press in presses:
            if press.key == self.settings.abort_key:
                self.stage.show(self._blank)
                raise Aborted("The abort key was pressed.")
            self._pause_wanted |= press.key == self.settings.pause_key
        return presses
