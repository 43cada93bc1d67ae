"""What a session is to do, worked out before any device is opened."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import pandas as pd

from yoked.core.events import Event, event_onsets
from yoked.core.guards import is_built_in
from yoked.core.outcomes import as_ended
from yoked.core.responses.controls import Control
from yoked.core.task import Task, possible_choices, rests_of
from yoked.core.trials import Trial
from yoked.lab.controls import controls_of
from yoked.lab.keys import response_keys, with_session_keys
from yoked.lab.needs import Needs, needs_of
from yoked.lab.rig import Rig
from yoked.lab.scenes.loudness import Mixer
from yoked.lab.settings import SessionSettings
from yoked.lab.wording import Wording


@dataclass(frozen=True)
class Plan:
    """One session's trials, with the rig and the words that they are shown with."""

    task: Task
    schedule: pd.DataFrame
    task_key_map: dict[str, str]
    """The choice that each of the task's own keys stands for, in this cell."""
    settings: SessionSettings
    rig: Rig
    wording: Wording

    def __post_init__(self) -> None:
        settings = with_session_keys(self.settings, response_keys(self.controls))
        object.__setattr__(self, "settings", settings)

    @cached_property
    def controls(self) -> dict[str, Control]:
        """How each response is given."""
        return controls_of(self.task, self.task_key_map, self.settings.keys)

    @property
    def key_map(self) -> dict[str, str]:
        """The choice that each key stands for, once the settings have replaced any."""
        return dict(self.controls["choice"].keys) if self.task_key_map else {}

    @property
    def keys(self) -> list[str]:
        """The task's keys and the operator's. The continue key may double as a response."""
        settings = self.settings
        keys = [settings.continue_key, settings.abort_key, settings.pause_key]
        if self.needs.flashes:
            keys.append(settings.warning_key)
        return list(dict.fromkeys([*response_keys(self.controls), *keys]))

    @property
    def is_typed(self) -> bool:
        """Whether some response needs a keyboard."""
        return not self.rig.button_keys.issuperset(response_keys(self.controls))

    @cached_property
    def hints(self) -> list[str]:
        """The lines that tell a participant how to give each response."""
        fill, say, lines = self.wording.fill, self.wording.translate, []
        for name, control in self.controls.items():
            response = say(name.removesuffix("_deg").replace("_", " "))
            meanings = {say(key).upper(): value for key, value in control.keys.items()}
            if not meanings:
                lines.append(fill(control.hint, response=response))
            elif all(key == str(value) for key, value in meanings.items()) and name != "choice":
                lines.append(fill("digits", digits=", ".join(meanings), response=response))
            else:
                for key, value in meanings.items():
                    meaning = say(value) if isinstance(value, str) else f"{response} {value}"
                    lines.append(fill(control.hint, key=key, choice=meaning))
            if name == "choice" and self.task.withheld:
                lines.append(fill("no_key", choice=say(self.task.withheld)))
        return lines

    @cached_property
    def rests(self) -> dict[int | None, list[Event]]:
        """The events of each rest, by the block that it precedes; None is after the last."""
        return rests_of(self.task, self.schedule["block"].unique().tolist())

    @cached_property
    def trials(self) -> list[Trial]:
        """The trials as scheduled, before any staircase."""
        return self.schedule.to_dict("records")

    @cached_property
    def needs(self) -> Needs:
        """What they ask of the rig."""
        return needs_of(self.task, self.trials)

    @cached_property
    def headroom_db(self) -> float:
        """The highest level at which no trial clips, nor its feedback."""
        mixer, task = Mixer(self.rig.sound, self.settings), self.task
        # Unless reshaped, one trial of yoked's own tasks is as loud as another.
        trials = self.trials[:20] if is_built_in(task) and not mixer.reshapes else self.trials
        choices = possible_choices(task)
        parts = chain(
            (task.timeline(trial) for trial in trials),
            (task.feedback(as_ended(task, trial, x), x) for trial in trials for x in choices),
            self.rests.values(),
        )
        return min(0.0, *(mixer.headroom_db(each, event_onsets(each)) for each in parts))

    def mixer(self) -> Mixer:
        """Return a mixer at the starting level, refusing a calibrated level that would clip."""
        mixer = Mixer(self.rig.sound, self.settings)
        if self.needs.has_sound and mixer.calibrated:
            mixer.refuse_clipping(self.headroom_db)
        elif self.needs.has_sound:
            mixer.level_dbfs = min(mixer.level_dbfs, self.headroom_db)
        return mixer
