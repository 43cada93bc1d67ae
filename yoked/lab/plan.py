"""What a session is to do, worked out before any device is opened."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.events import event_onsets
from yoked.core.task import Task
from yoked.core.trials import Trial
from yoked.lab.loudness import Mixer
from yoked.lab.needs import Needs, survey
from yoked.lab.rig import Rig
from yoked.lab.settings import SessionSettings
from yoked.lab.wording import Wording


@dataclass(frozen=True)
class Plan:
    """One session's trials, with the rig and the words that they are shown with."""

    task: Task
    schedule: pd.DataFrame
    key_map: dict[str, str]
    settings: SessionSettings
    rig: Rig
    wording: Wording

    def __post_init__(self) -> None:
        if len(set(self.keys)) < len(self.keys):
            raise YokedError(
                f"One key has two jobs among {', '.join(self.keys)}. Change abort_key, pause_key "
                "or continue_key under [session] in study.toml."
            )

    @property
    def keys(self) -> list[str]:
        """The task's keys and the operator's. The continue key may double as a response."""
        settings = self.settings
        responses = dict.fromkeys([*self.key_map, settings.continue_key])
        return [*responses, settings.abort_key, settings.pause_key]

    @cached_property
    def trials(self) -> list[Trial]:
        """The trials as scheduled, before any staircase."""
        return self.schedule.to_dict("records")

    @cached_property
    def needs(self) -> Needs:
        """What they ask of the rig."""
        return survey(self.task, self.trials)

    @cached_property
    def headroom_db(self) -> float:
        """The highest level at which no trial clips. Unless reshaped, one trial is like another."""
        mixer = Mixer(self.rig.sound, self.settings)
        timelines = map(self.task.timeline, self.trials if mixer.reshapes else self.trials[:20])
        return min(0.0, *(mixer.headroom_db(each, event_onsets(each)) for each in timelines))

    def mixer(self) -> Mixer:
        """Return a mixer at the starting level, refusing a calibrated level that would clip."""
        mixer = Mixer(self.rig.sound, self.settings)
        if self.needs.has_sound and mixer.calibrated:
            mixer.refuse_clipping(self.headroom_db)
        elif self.needs.has_sound:
            mixer.level_dbfs = min(mixer.level_dbfs, self.headroom_db)
        return mixer
