"""One run of a session: instructions, set-up, trials and breaks, each trial kept as it ends."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from yoked.core.model import Model
from yoked.core.session import Stretch, run_session
from yoked.core.trials import Trial
from yoked.lab.devices.refresh import mains_problem
from yoked.lab.devices.stage import open_stage
from yoked.lab.journal import Journal, JournalFailure, JournalWriter, plain
from yoked.lab.plan import Plan
from yoked.lab.session import listening
from yoked.lab.session.answers import Script, with_answers
from yoked.lab.session.autopilot import script_of
from yoked.lab.session.frames import Aborted, Focus
from yoked.lab.session.presenter import Presenter
from yoked.lab.session.provenance import describe_run
from yoked.lab.session.trial_log import TrialLog
from yoked.support.errors import YokedError, warn_user
from yoked.support.progress import console
from yoked.support.seeds import derive_rng

_AUTOPILOT_READS_S = 0.3


def present_session(
    plan: Plan,
    path: Path,
    claim: Callable[[], Journal],
    *,
    rehearsal: bool,
    fast: bool = False,
    autopilot: Model | None = None,
    notes: str = "",
) -> None:
    """Open the rig and run the trials that the journal at `path` lacks.

    `claim` starts or reopens that journal. It is called only once the rig has passed, so a session
    that cannot start leaves nothing behind.
    """
    mixer, needs = plan.mixer(), plan.needs
    if problem := mains_problem(needs.periods, plan.rig.mains_hz):
        warn_user(problem)
    with open_stage(
        plan.rig,
        needs,
        plan.wording,
        background=plan.task.background,
        keys=[*plan.keys, *listening.KEYS],
        rehearsal=rehearsal,
        fast=fast,
        uses_mouse=any(control.uses_mouse for control in plan.controls.values()),
    ) as stage:
        if rehearsal and needs.flashes and stage.window:
            warning = "The window is about to flicker. Anyone who is photosensitive must look away."
            warn_user(warning)
        journal = claim()
        writer = JournalWriter(path, len(journal.runs) + 1)
        writer.append("run", **describe_run(plan, stage, mixer), fast=fast, notes=notes)
        focus = _focus(plan, is_attended=not fast and autopilot is None)
        presenter = Presenter(stage, plan.task, plan.task_key_map, plan.settings, mixer, focus)
        routine = _Routine(plan, presenter, journal, writer, autopilot, unattended=fast)
        with _ending_recorded(writer), _manual_garbage_collection():
            routine.run()


def _focus(plan: Plan, *, is_attended: bool) -> Focus:
    is_typed, flashes = is_attended and plan.is_typed, plan.needs.flashes
    must_wait = is_typed or (is_attended and flashes)
    return Focus(plan.wording.fill("lost_focus") if must_wait else "", is_typed, flashes)


class _Routine:
    """The responder of a lab session: a person at the keys, or an autopilot in their place."""

    def __init__(
        self,
        plan: Plan,
        presenter: Presenter,
        journal: Journal,
        writer: JournalWriter,
        autopilot: Model | None,
        *,
        unattended: bool,
    ) -> None:
        self.plan, self.presenter, self.journal, self.writer = plan, presenter, journal, writer
        self.autopilot, self.unattended = autopilot, unattended or autopilot is not None
        self.done: list[Trial] = list(journal.rows)
        self._block: tuple[str, int] | None = None
        """The phase and block of this run's latest trial."""
        self._unsaved: list[Trial] = []
        """What the autopilot has answered since the last trial in the journal."""
        self._rested: list[int | None] = []

    def run(self) -> None:
        if self.plan.needs.flashes:
            self.warn_of_flicker()
        if self.plan.needs.has_sound:
            self.set_up_sound()
        self.show_and_wait("instructions")
        run_session(self.plan.task, self.plan.schedule, self)
        self.rest(None)
        with suppress(Aborted):  # every trial is kept, so this only closes the last screen
            self.show_and_wait("finished")

    @property
    def n_done(self) -> int:
        return len(self.done)

    def answered(self, row: int) -> Trial:
        return self.done[row]

    def respond(self, stretch: Stretch) -> None:
        """Present the trials up to the end of a block, after any rest or screen that is due."""
        block, same_block = next(groupby(stretch.trials(), itemgetter("phase", "block")))
        trials = list(same_block)
        if block != self._block:
            self.rest(trials[0]["block"])
            self.introduce_block(trials[0])
        for trial in trials:
            script = self.script(trial)
            gc.collect()
            if self._block is None:  # all is loaded by now, and later passes need not go through it
                gc.freeze()
            self.presenter.present(
                trial,
                self.save_trial,
                starts_block=block != self._block,
                pause=self.pause,
                script=script,
                is_followed=trial is not trials[-1],
            )
            self._block = block

    def rest(self, block: int | None) -> None:
        """Show the rest that comes before a block, or after the last, unless it has been had."""
        had = [record["block"] for record in self.journal.of_type("rest")] + self._rested
        if block in self.plan.rests and block not in had:
            self.show_and_wait("rest")
            record = self.presenter.present_rest(self.plan.rests[block], self.pause).record()
            kept = {name: record[name] for name in ("events", "codes", "sounds")}
            self.writer.append("rest", block=block, after_trial=len(self.done), **kept)
            self._rested.append(block)

    def introduce_block(self, first: Trial) -> None:
        phase = first["phase"]
        if self._block is None:
            self.show_and_wait("resume" if self.done else phase)
        elif phase != self._block[0]:
            self.show_and_wait(phase)
        else:
            self.take_break()
        name = f"block {first['block']}" if phase == "main" else phase
        # A progress bar would redraw from a thread of its own, in mid-trial.
        console.print(f"Trial {first['trial']} of {len(self.plan.trials)}: {name}")

    def warn_of_flicker(self) -> None:
        """Wait for a key that does nothing else, so that no habit can dismiss the warning."""
        key = self.plan.settings.warning_key
        shown = {"continue_key": self.plan.wording.translate(key).upper()}
        text = self.text("flicker_warning", **shown)
        if text == self.text("flicker_warning"):  # a study's own words, which name no key
            text += "\n\n" + self.text("go_on", **shown)
        self.presenter.say(text)
        self.wait_to_continue(key)

    def show(self, screen: str, **values: object) -> None:
        self.presenter.say(self.text(screen, **values))

    def text(self, screen: str, **values: object) -> str:
        plan, wording, n_done = self.plan, self.plan.wording, len(self.done)
        controls = plan.settings.model_dump(include={"abort_key", "pause_key", "continue_key"})
        return wording.fill(
            screen,
            **{name: wording.translate(key).upper() for name, key in controls.items()} | values,
            keys="\n".join(plan.hints),
            instructions=wording.translate(plan.task.instructions),
            n_done=n_done,
            n_total=len(plan.trials),
            percent_done=100 * n_done // len(plan.trials),
        )

    def show_and_wait(self, screen: str, **values: object) -> None:
        """Show a screen until the participant goes on; an autopilot does so by itself."""
        self.show(screen, **values)
        self.wait_to_continue(self.plan.settings.continue_key)

    def wait_to_continue(self, key: str, *, is_pause: bool = False) -> None:
        goes_on = self.unattended and not is_pause
        self.presenter.wait([key], seconds=_AUTOPILOT_READS_S if goes_on else np.inf)
        self.presenter.settle()

    def log_event(self, kind: str) -> None:
        now = self.presenter.stage.clock.now()
        self.writer.append(kind, after_trial=len(self.done), time_s=round(now, 6))

    def pause(self) -> None:
        self.show("pause")
        self.log_event("pause")
        self.wait_to_continue(self.plan.settings.continue_key, is_pause=True)

    def take_break(self) -> None:
        main = self.plan.schedule["phase"] == "main"
        blocks = self.plan.schedule["block"][main]
        progress = {
            "n_blocks_done": blocks[blocks.index < len(self.done)].nunique(),
            "n_blocks": blocks.nunique(),
        }
        self.show("break", **progress)
        self.log_event("break")
        self.presenter.wait(seconds=0 if self.unattended else self.plan.settings.break_s)
        self.show_and_wait("break_over", **progress)

    def set_up_sound(self) -> None:
        """Set the level and check the headphones, once a session: a resumed run keeps both."""
        presenter, mixer = self.presenter, self.presenter.mixer
        earlier = self.journal.of_type("volume") if self.done else []
        if earlier and not mixer.calibrated:
            mixer.level_dbfs = earlier[-1]["level_dbfs"]
        attended = presenter.stage.speaker is not None and not self.unattended
        if attended:
            adjustable = not mixer.calibrated and not earlier
            headroom = self.plan.headroom_db
            listening.set_volume(presenter, self.show, adjustable=adjustable, headroom_db=headroom)
        self.writer.append("volume", level_dbfs=mixer.level_dbfs)
        passed = any(check["passed"] for check in self.journal.of_type("headphones"))
        if attended and self.plan.settings.headphone_check and not passed:
            self.check_headphones()

    def check_headphones(self) -> None:
        for attempt in (1, 2):
            rng = self.rng("headphones", self.writer.run, attempt)
            n_correct = listening.check_headphones(self.presenter, self.show, rng)
            passed = n_correct >= listening.N_TO_PASS
            n_trials = listening.N_CHECK_TRIALS
            self.writer.append("headphones", n_correct=n_correct, n_trials=n_trials, passed=passed)
            if passed:
                return
            self.show_and_wait("headphones_failed")
        raise YokedError(
            "The headphone check was failed twice. Check that the sound comes from the headphones, "
            "in stereo, and that both sides work."
        )

    def script(self, trial: Trial) -> Script | None:
        if self.autopilot is None:
            return {} if self.unattended else None
        task, rng = self.plan.task, self.rng("autopilot", trial["trial"])
        script = script_of(self.autopilot, task, [*self.done, *self._unsaved, trial], rng)
        self._unsaved.append(plain(with_answers(task, trial, script)))
        return script

    def rng(self, *purpose: object) -> np.random.Generator:
        header = self.journal.header
        return derive_rng(header["seed"], header["participant"], header["session"], *purpose)

    def save_trial(self, log: TrialLog) -> None:
        timing = log.measures(frame_s=self.presenter.stage.frame_s)
        source = self.journal.header["source"]
        row = plain({**log.trial, "source": source, **timing, "run": self.writer.run})
        self.writer.append("trial", row=row, **log.record())
        self.done.append(row)
        del self._unsaved[:1]


@contextmanager
def _ending_recorded(writer: JournalWriter) -> Iterator[None]:
    try:
        yield
    except JournalFailure:
        raise
    except BaseException as error:
        reason = "aborted" if isinstance(error, Aborted | KeyboardInterrupt) else "failed"
        with suppress(JournalFailure):
            writer.append("end", reason=reason, detail=str(error) or type(error).__name__)
        raise
    writer.append("end", reason="finished", detail="")


@contextmanager
def _manual_garbage_collection() -> Iterator[None]:
    """Keep the garbage collector, whose full pass lasts several frames, out of trials."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        gc.unfreeze()
