"""Decoding one recording's epochs, as one job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from yoked.core.jobs import Record
from yoked.eeg.decoding.decoders import decode
from yoked.eeg.decoding.settings import DecodingSettings
from yoked.eeg.decoding.targets import Target, require_decodable
from yoked.eeg.folds import block_folds
from yoked.eeg.session import RecordedSession
from yoked.eeg.settings import EegSettings
from yoked.eeg.single_trials import SingleTrials, require_window, single_trials
from yoked.support.errors import YokedError

if TYPE_CHECKING:
    import mne

MOST_GENERALISED_TIMES = 260


@dataclass(frozen=True)
class DecodingPlan:
    """What is done to every recording."""

    targets: Sequence[Target]
    settings: DecodingSettings
    window_s: tuple[float, float]
    baseline_s: tuple[float, float]

    @classmethod
    def of(
        cls, targets: Sequence[Target], settings: DecodingSettings, eeg: EegSettings
    ) -> "DecodingPlan":
        """Join the two tables of settings, and refuse a window that cannot be had."""
        window_s = settings.window_in(eeg.epoch_s)
        require_window(window_s, eeg.epoch_s, "decoding.window_s")
        require_window(eeg.erp_baseline_s, eeg.epoch_s, "erp_baseline_s")
        n_times = round((window_s[1] - window_s[0]) * settings.rate_hz)
        if settings.generalisation and n_times > MOST_GENERALISED_TIMES:
            raise YokedError(
                f"Generalisation takes at most {MOST_GENERALISED_TIMES} times, not {n_times:,}. "
                "Lower decoding.rate_hz, or shorten decoding.window_s."
            )
        return cls(targets, settings, window_s, eeg.erp_baseline_s)

    def single_trials(self, epochs: "mne.BaseEpochs") -> SingleTrials:
        """Return what the decoders see of some epochs."""
        rate_hz = self.settings.rate_hz
        return single_trials(
            epochs, window_s=self.window_s, rate_hz=rate_hz, baseline_s=self.baseline_s
        )

    def decode(self, epochs: "mne.BaseEpochs") -> Record:
        """Decode every target in some epochs."""
        return self.decode_trials(self.single_trials(epochs))

    def decode_trials(self, every: SingleTrials) -> Record:
        """Return `times_s`, and for target N its `facts_N`, `scores_N` and `generalisation_N`."""
        settings = self.settings
        record: Record = {"times_s": every.times_s}
        for number, target in enumerate(self.targets):
            values: np.ndarray = target.values(every.trials)
            has_value = ~np.isnan(values)
            used = every if has_value.all() else every.take(has_value)
            values = values[has_value].astype(np.intp if target.classes else float)
            folds = block_folds(used.trials, settings.n_folds)
            facts = {"n_trials": len(values), "n_without_value": int((~has_value).sum())}
            try:
                require_decodable(target, values, folds, settings.min_trials)
            except YokedError as error:
                record[f"facts_{number}"] = facts | {"problem": str(error)}
                continue
            decoded = decode(
                used.uv,
                values,
                folds,
                shrinkage=settings.shrinkage,
                generalisation=settings.generalisation,
            )
            record[f"facts_{number}"] = facts | {
                "n_folds": int(folds.fold.max()) + 1,
                "held_out": folds.unit,
            }
            record[f"scores_{number}"] = decoded.scores
            if decoded.generalisation is not None:
                record[f"generalisation_{number}"] = decoded.generalisation.astype(np.float32)
        return record


def decode_session(item: tuple[RecordedSession, DecodingPlan]) -> Record:
    """Clean and decode one session of a study."""
    from yoked.eeg.epoching import from_epochs

    session, plan = item
    return from_epochs(session, plan.decode)
