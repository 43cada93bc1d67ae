"""How one recording is read and cleaned. Every default is our choice, not a paper's."""

from typing import Annotated, Literal

from pydantic import Field

from yoked.eeg.measures.definitions import Names
from yoked.support.settings import Settings


class RecordingSettings(Settings):
    """How a recording is read and cleaned: all that may differ between participants."""

    mains_hz: Literal[50, 60] | None = Field(
        None, description="Mains frequency, 50 or 60. Needed only to judge SSVEP, and for BIDS."
    )
    scale: float = Field(
        1.0, gt=0, description="Multiplies the signal, where a file states the wrong unit."
    )
    allow_truncated: bool = Field(False, description="Use what is left of a file cut short.")
    xdf_stream: str | None = Field(None, description="The EEG stream's name, if there are several.")
    rename: dict[str, str] = Field({}, description='New channel names, as in { A19 = "Pz" }.')
    montage: str | None = Field(
        None, description="One of MNE's montages. By default it follows from the channel names."
    )
    eog_channels: Names = Field((), description="Eye channels whose names do not say so.")
    trigger_bits: Literal[8, 16] = Field(8, description="Trigger lines in use, 8 or 16.")
    trigger_column: str | None = Field(
        None, description="The column of an imported table that holds each trial's trigger code."
    )
    trigger_tolerance_s: float = Field(
        0.01, gt=0, le=0.2, description="How far a trigger may lie from its trial's logged time."
    )
    repeated_trigger: Literal["first", "last"] | None = Field(
        None, description='"first" or "last": the target\'s, if each trial sent its code twice.'
    )
    impute_onsets: bool = Field(
        False, description="Keep a trial whose trigger was lost, at the time that its log implies."
    )
    screen_delay_s: float | None = Field(
        None,
        ge=-0.5,
        le=0.5,
        description="From trigger to picture or sound. By default, the rig's delay_s, or else 0.",
    )
    onset_channel: str = Field(
        "none",
        min_length=1,
        description="The photodiode's or microphone's channel, which then times each trial in "
        'place of that delay. "auto" finds one called Photo or Mic. If it is left out, "none".',
    )
    bad_channels: Names = Field((), description="Channels to interpolate, besides those found.")
    good_channels: Names = Field((), description="Channels to keep, whatever is found.")
    outlier_threshold: float = Field(
        2.5, gt=1, description="A channel is bad from this local outlier factor upwards."
    )
    eye_removal: Literal["auto", "ica", "regression", "none"] = Field(
        "auto",
        description='"ica" (regression with under 12 channels), "regression" or "none". "auto" is '
        '"ica" for a task and "none" for the bands of resting files.',
    )
    n_components: int = Field(20, ge=2, description="ICA components; never more than the rank.")
    eog_correlation: float = Field(
        0.5, gt=0, le=1, description="A frontal component goes if it follows the eyes this closely."
    )
    remove_components: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(
        None, description="ICA components to remove, counted from 0, in place of those found."
    )
    reject_uv: float = Field(
        150.0, gt=0, description="A trial is rejected above this peak-to-peak range, after ICA."
    )
    individual_alpha_hz: float | None = Field(
        None, description="The alpha peak that bands follow, in place of the one that is found."
    )
    exclude: str | None = Field(None, description="A reason to leave the recording out.")
