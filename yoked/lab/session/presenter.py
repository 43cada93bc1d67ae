"""Shows one trial after another, with its sound, triggers and responses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.events import Event, is_still
from yoked.core.outcomes import as_ended, blank_outcome
from yoked.core.task import Task, possible_choices
from yoked.core.trials import Trial
from yoked.core.triggers import block_code, counter_code
from yoked.lab.controls import controls_of, shown_timeline
from yoked.lab.devices.stage import Stage
from yoked.lab.devices.window import Drawing
from yoked.lab.scenes.layers import n_frames
from yoked.lab.scenes.loudness import Mixer
from yoked.lab.session.answers import Answers, Script
from yoked.lab.session.frames import Focus, Frames
from yoked.lab.session.trial_log import TrialLog
from yoked.lab.settings import SessionSettings
from yoked.support.errors import YokedError

MARKER_GAP_S = 0.05
"""From the block's code to the trial counter, and from there to the trial's first frame."""
SETTLE_S = 1.0
"""The blank between a screen of words and the next trial."""
_POLL_S = 0.005


class PreparedEvent(NamedTuple):
    """An event that is ready to show."""

    event: Event
    frames: list[Drawing]
    sound: NDArray[np.float32] | None
    """Its own sounds and those of the events that follow at fixed times, as one buffer."""


class _Unsaved(NamedTuple):
    answers: Answers
    log: TrialLog
    save: Callable[[TrialLog], None]


class Presenter:
    """Runs trials on a stage. Between two trials the last still frame stays up.

    One trial is saved and the next prepared during that frame, so neither delays the session. In a
    stream, which has no feedback, that frame is still part of the response window. Such a trial
    stays open until the next one's onset, and is saved during that one's last frame.
    """

    def __init__(
        self,
        stage: Stage,
        task: Task,
        key_map: Mapping[str, str],
        settings: SessionSettings,
        mixer: Mixer,
        focus: Focus | None = None,
    ) -> None:
        self.stage, self.task, self.settings, self.mixer = stage, task, settings, mixer
        self._controls = controls_of(task, key_map, settings.keys)
        self._frames = Frames(stage, settings, focus or Focus())
        self._words = ""
        self._open: _Unsaved | None = None
        self._closed: list[_Unsaved] = []
        self._due: float | None = None
        """When the last trial's own time runs out."""
        self._sounding: TrialLog | None = None
        """The log whose last sound the speaker holds."""
        self._silent_at = 0.0
        self._is_one_choice = not task.responses and not blank_outcome(task)
        """Whether every way that a trial can end is known beforehand."""

    def present(
        self,
        trial: Trial,
        save: Callable[[TrialLog], None],
        *,
        starts_block: bool,
        pause: Callable[[], None],
        script: Script | None = None,
        is_followed: bool = False,
    ) -> None:
        """Show a trial, and hand its log to `save` even if its feedback is interrupted.

        `pause` is called first if the pause key has been pressed by the time the trial is due. A
        `script` replaces the keys and the mouse. `is_followed` says that the next trial comes at
        once, whatever is answered, so that this one may be saved later.
        """
        frames, task = self._frames, self.task
        markers = [block_code(trial["block"])] if starts_block else []
        markers.append(counter_code(trial["trial"]))
        anticipation_s = self.settings.anticipation_s
        answers = Answers(task, trial, self._controls, anticipation_s=anticipation_s, script=script)
        try:
            timeline = list(self._prepare(shown_timeline(task, trial)))
            endings = {
                choice: list(self._prepare(task.feedback(as_ended(task, trial, choice), choice)))
                for choice in possible_choices(task)
            }
            is_fixed = self._is_one_choice and not timeline[-1].event.ends_on_response
            is_stream = is_fixed and not any(endings.values())
            self._lead_in(markers, timeline[0], pause)
            frames.listening.append(answers)
            for prepared in timeline:
                is_tail = is_stream and is_followed and prepared is timeline[-1]
                self._run(
                    prepared,
                    answers,
                    sound_started=prepared is timeline[0],
                    may_rest=is_tail and not any(x.flicker_hz for x in prepared.event.stimuli),
                )
            frames.log.n_timeline_events = len(frames.log.events)
            unsaved = _Unsaved(answers, frames.log, save)
            if is_stream:
                self._stay_open(unsaved, until_next=is_followed)
            else:
                self._give_feedback(unsaved, timeline[-1], endings[answers.choice])
        except BaseException:
            self._save_closed()
            raise

    def present_rest(self, events: Sequence[Event], pause: Callable[[], None]) -> TrialLog:
        """Show events that ask for no response."""
        frames, prepared = self._frames, list(self._prepare(events))
        self._lead_in([], prepared[0], pause)
        for each in prepared:
            self._run(each, sound_started=each is prepared[0])
        frames.resting = frames.blank
        frames.flip(frames.blank, begins_event=True)
        self._note_sound(required=True)
        log, frames.log = frames.log, TrialLog()
        return log

    def say(self, text: str) -> None:
        """Let the last trial's time run out, then put up a screen of words."""
        self._end_stream()
        self._frames.rest()
        self._words = text
        self._show_words(text)
        self._frames.rest_until, self._due, self._sounding = 0.0, None, None
        self._frames.poll()  # a key pressed before the words appeared does not answer them

    def wait(self, keys: Sequence[str] = (), *, seconds: float = np.inf) -> str | None:
        """Wait for one of some keys, or until the time is up."""
        clock, pressed = self.stage.clock, None
        deadline = clock.now() + seconds
        while pressed is None and clock.now() < deadline:
            clock.sleep_until(min(clock.now() + _POLL_S, deadline))
            self.stage.attend()
            pressed = next((str(key) for key, _ in self._frames.poll() if key in keys), None)
            if self._frames.focus.notice and not self.stage.has_focus:
                self._wait_for_focus()
        self._frames.pause_wanted = False
        return pressed

    def settle(self) -> None:
        """Clear the words away, and leave a moment before the next trial."""
        frames = self._frames
        frames.resting, frames.rest_until = frames.blank, self.stage.show(frames.blank) + SETTLE_S

    def _show_words(self, text: str) -> None:
        self.stage.show(self.stage.prepare(self.stage.canvas.message(text, self.task.background)))

    def _wait_for_focus(self) -> None:
        stage = self.stage
        self._show_words(self._frames.focus.notice)
        while not stage.has_focus:
            stage.clock.sleep_until(stage.clock.now() + _POLL_S)
            stage.attend()
            self._frames.poll()
        self._show_words(self._words)

    def _give_feedback(
        self, unsaved: _Unsaved, last: PreparedEvent, ending: list[PreparedEvent]
    ) -> None:
        frames, (answers, log, _) = self._frames, unsaved
        self._note_sound(required=True)
        self._closed.append(unsaved)
        frames.listening.remove(answers)
        if not self._is_one_choice:  # `ending` was an example, which has loaded its words and files
            if last.event.ends_on_response:  # its length is free, so preparing drops no frame of it
                frames.flip(last.frames[log.events[-1]["n_frames"] - 1])
            ending = list(self._prepare(self.task.feedback(answers.finished(), answers.choice)))
        frames.point(None)
        frames.resting, frames.rest_until = frames.blank, 0.0
        for prepared in ending:
            self._run(prepared, may_rest=prepared is ending[-1] and is_still(prepared.event))
        self._due = frames.rest_until or frames.flip(frames.blank, begins_event=True)
        self._note_sound()
        frames.log = TrialLog()
        self._save_closed()

    def _stay_open(self, unsaved: _Unsaved, *, until_next: bool) -> None:
        """Leave a stream's trial open until the next onset, or until its own time is up."""
        frames, events = self._frames, unsaved.log.events
        self._open = unsaved
        n_shown = sum(event["n_frames"] for event in events)
        self._due = frames.rest_until = events[0]["onset_s"] + n_shown * self.stage.frame_s
        if not until_next:
            frames.resting, frames.rest_until = frames.blank, 0.0
            self._end_stream()
        elif len(unsaved.log.flips) >= events[-1]["flip"] + events[-1]["n_frames"]:
            frames.resting = frames.blank  # it has had all its frames, so a gap must follow
            frames.point(None)
            frames.flip(frames.blank, begins_event=True)
        frames.log = TrialLog()

    def _end_stream(self) -> None:
        if not self._open:
            return
        frames = self._frames
        frames.hold(frames.rest_until)
        frames.resting = frames.blank
        frames.point(None)
        now = frames.show(frames.blank, None, begins_event=True)
        self._note_sound(required=True)
        self._close(now)
        frames.listen(now)
        self._save_closed()

    def _close(self, now: float) -> None:
        if self._open:
            self._open.answers.close(now)
            self._closed.append(self._open)
            self._open = None

    def _save_closed(self) -> None:
        closed, self._closed = self._closed, []
        for answers, log, save in closed:
            if answers in self._frames.listening:
                self._frames.listening.remove(answers)
            log.actions, log.trial = answers.actions, answers.finished()
            save(log)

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

    def _lead_in(self, markers: list[int], first: PreparedEvent, pause: Callable[[], None]) -> None:
        """Hold the resting frame until the trial is due, and send the markers that precede it."""
        stage, frames = self.stage, self._frames
        n_gap = max(n_frames(MARKER_GAP_S, stage.rate_hz), stage.line.n_frames_a_code)
        n_ahead = len(markers) * n_gap
        speaker = stage.speaker if first.sound is not None else None
        if self._open:
            frames.listen(stage.clock.now())
            self._save_closed()
        if speaker and first.sound is not None:
            if self._open:
                frames.hold(self._silent_at + stage.frame_s)  # loading a sound stops the last
                self._note_sound(required=True)
            speaker.load(first.sound)
            self._sounding = None
            n_ahead = max(n_ahead, n_frames(speaker.notice_s, stage.rate_hz))
        if self._open:
            frames.hold(frames.rest_until - (n_ahead + n_gap + 1) * stage.frame_s)
        else:
            frames.flip(frames.resting, begins_event=True)
            frames.rest(n_frames_early=n_ahead + 1)
        while frames.pause_wanted:
            pause()
            frames.rest(n_frames_early=n_ahead + 1)
        earliest = frames.flip(frames.resting) + (n_ahead + 1) * stage.frame_s
        onset = max(earliest, frames.rest_until) if self._open else earliest
        if speaker:
            speaker.start(onset)
        for place, code in enumerate(markers):
            frames.hold(onset - (len(markers) - place) * n_gap * stage.frame_s)
            frames.flip(frames.resting, code)
        if self._open:
            self._note_sound(required=True)
        frames.hold(onset)
        frames.point(None)
        frames.log.due = self._due

    def _run(
        self,
        prepared: PreparedEvent,
        answers: Answers | None = None,
        *,
        sound_started: bool = False,
        may_rest: bool = False,
    ) -> None:
        frames, event, drawings = self._frames, prepared.event, prepared.frames
        log, ended_by = frames.log, answers if event.ends_on_response else None
        if event.opens_response:
            frames.point(None)
        elif ended_by and ended_by.is_given:
            return
        shown: dict[str, Any] = {
            "name": event.name,
            "trigger": event.trigger,
            "flip": len(log.flips),
        }
        for index, drawing in enumerate(drawings):
            if index:
                frames.flip(drawing, n_left=len(drawings) - index)
            else:
                now = frames.show(drawing, event.trigger, begins_event=True)
                log.events.append(shown := shown | {"onset_s": now, "n_frames": len(drawings)})
                self._begin(prepared, answers, now, sound_started=sound_started)
                frames.listen(now, n_left=len(drawings))
            if frames.is_clear and ended_by and ended_by.is_given:
                shown["n_frames"] = index + 1
                break
            if frames.is_clear and may_rest:
                frames.resting = drawing
                frames.rest_until = shown["onset_s"] + len(drawings) * self.stage.frame_s
                break

    def _begin(
        self, prepared: PreparedEvent, answers: Answers | None, now: float, *, sound_started: bool
    ) -> None:
        log, event = self._frames.log, prepared.event
        self._close(now)
        if answers:
            answers.begin(event, now)
            if event.opens_response:
                self._frames.point(answers)
        if event.locks_eeg and log.locked is None:
            log.locked = now
        if prepared.sound is not None and self.stage.speaker:
            if not sound_started:
                self._note_sound()
                self.stage.speaker.play(prepared.sound)
            self._silent_at = now + len(prepared.sound) / self.mixer.rig.rate_hz
            unknown = {"started_s": None, "n_underruns": 0}
            log.sounds.append({"event": event.name, "onset_s": now, **unknown})
            self._sounding = log

    def _note_sound(self, *, required: bool = False) -> None:
        """Ask the driver about the sound that it holds."""
        speaker, log = self.stage.speaker, self._sounding
        if not (speaker and log):
            return
        log.sounds[-1] |= {"started_s": speaker.started(), "n_underruns": speaker.n_underruns()}
        begins_trial = log.sounds[-1]["onset_s"] == log.events[0]["onset_s"]
        if required and begins_trial and log.sounds[-1]["started_s"] is None:
            raise YokedError(
                f"The trial's sound never started on {speaker.name}. Check that it is plugged in."
            )
