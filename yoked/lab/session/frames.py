"""Flips, and what happens on each: a trigger code goes out, and the keys and mouse are read."""

from collections import deque
from typing import NamedTuple

from yoked.lab.controls import ink
from yoked.lab.devices.stage import Stage
from yoked.lab.devices.window import Drawing
from yoked.lab.session.answers import Answers, Timed
from yoked.lab.session.trial_log import TrialLog
from yoked.lab.settings import SessionSettings
from yoked.support.errors import YokedError


class Aborted(YokedError):
    """The abort key was pressed."""


class Focus(NamedTuple):
    """What a session has at stake when another window takes the keyboard."""

    notice: str = ""
    """What to show until the focus is back. With none, the session goes on without it."""
    is_typed: bool = False
    """Whether responses would be lost."""
    flashes: bool = False
    """Whether the abort key must still stop a trial, for safety's sake."""


class Frames:
    """Shows frames and logs them. Between trials, `resting` stays up until `rest_until`."""

    def __init__(self, stage: Stage, settings: SessionSettings, focus: Focus) -> None:
        self.stage, self.settings, self.focus = stage, settings, focus
        self.blank = self.resting = stage.prepare(stage.canvas.patch(lit=False))
        self.rest_until = 0.0
        self.log = TrialLog()
        self.listening: list[Answers] = []
        """The trials that can still get a response."""
        self.pause_wanted = False
        self._unsent: deque[int] = deque()
        self._pointing: Answers | None = None

    @property
    def is_clear(self) -> bool:
        """Whether no code is waiting, and the next flip could carry one."""
        return not self._unsent and self.stage.line.is_free(in_frames=1)

    @property
    def _is_in_trial(self) -> bool:
        return bool(self.listening or self.log.events)

    def flip(
        self,
        drawing: Drawing,
        code: int | None = None,
        *,
        begins_event: bool = False,
        n_left: int = 0,
    ) -> float:
        """Show a frame and listen. `n_left` frames, this one too, are free of other codes."""
        now = self.show(drawing, code, begins_event=begins_event)
        self.listen(now, n_left=n_left)
        return now

    def show(self, drawing: Drawing, code: int | None, *, begins_event: bool) -> float:
        """Show a frame, send its code, and return when it appeared."""
        now = self.stage.show(drawing + self._marker(), begins_event=begins_event)
        if code is None:
            self.stage.line.pass_frame()
        else:
            self._send(code)
        self.log.flips.append(now)
        return now

    def listen(self, now: float, *, n_left: int = 0) -> None:
        """Take responses. A response's code waits until it cannot run into an event's."""
        actions, line = (
            self.poll(may_flash=self.focus.flashes and self._is_in_trial),
            self.stage.line,
        )
        for answers in self.listening:
            if self.focus.is_typed and not self.stage.has_focus:
                answers.note_lost_focus()
            self._unsent.extend(answers.take(actions, now))
        if self._unsent and line.is_free() and n_left >= line.n_frames_a_code:
            self._send(self._unsent.popleft())

    def poll(self, *, may_flash: bool = False) -> list[Timed]:
        """Return the presses and clicks since the last call, and heed the operator's keys."""
        presses = self.stage.presses([self.settings.abort_key] if may_flash else [])
        if self.focus.notice and not self.stage.has_focus:
            self.pause_wanted = True
        for press in presses:
            if press.key == self.settings.abort_key:
                self.stage.show(self.blank)
                raise Aborted("The abort key was pressed.")
            self.pause_wanted |= press.key == self.settings.pause_key
        clicks = self.stage.mouse.clicks() if self.stage.mouse else []
        return sorted([*presses, *clicks], key=lambda action: action[1])

    def hold(self, until: float) -> None:
        """Keep the resting frame up, so that the next flip is at this time and can carry a code."""
        stage = self.stage
        while True:
            n_left = round((until - stage.clock.now()) / stage.frame_s) - 1
            if n_left <= 0 and stage.line.is_free(in_frames=1):
                return
            self.flip(self.resting, n_left=max(n_left, 0))

    def rest(self, *, n_frames_early: int = 0) -> None:
        """Finish the blank after a trial, and any code that is waiting or still on the line."""
        stage = self.stage
        last_flip = self.rest_until - (n_frames_early + 1.5) * stage.frame_s
        while stage.clock.now() < last_flip or self._unsent or not stage.line.is_free():
            self.flip(self.resting, n_left=stage.line.n_frames_a_code)

    def point(self, answers: Answers | None) -> None:
        """Offer the pointer to a window that has just opened, or take it away."""
        if answers and not (answers.current and answers.controls[answers.current].uses_mouse):
            answers = None
        if self.stage.mouse and answers:
            self.stage.mouse.show()
        elif self.stage.mouse and self._pointing:
            self.stage.mouse.hide()
        self._pointing = answers

    def _marker(self) -> Drawing:
        """Mark the value that was given or, until then, the one under the pointer."""
        answers, stage = self._pointing, self.stage
        if not (answers and answers.current and stage.mouse):
            return ()
        control = answers.controls[answers.current]
        if answers.is_given:
            value = answers.given[answers.current].value
        elif (value := control.read(stage.mouse.position_deg, answers.trial)) is None:
            return ()
        marker = control.marker(value, answers.trial, ink(answers.task))
        return stage.prepare(stage.canvas.still(*marker))

    def _send(self, code: int) -> None:
        self.stage.line.send(code)
        self.log.codes.append((code, self.stage.clock.now()))
