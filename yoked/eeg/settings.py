"""How a study's recordings are analysed. Every default is our choice, not a paper's."""

import math
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from yoked.support.errors import YokedError
from yoked.support.settings import Settings, validate

BANDS = ("alpha", "theta")
REACH_PER_CYCLE = 5 / math.tau
"""A wavelet is cut off at five SDs, which is this many seconds for each cycle per hertz."""


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise YokedError(f"give the lower limit first, not {list(pair)}.")
    return pair


_Limit = Annotated[float, Field(ge=-10_000, le=10_000)]
Span = Annotated[tuple[_Limit, _Limit], AfterValidator(_ascending)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]


class Band(NamedTuple):
    """Where, when and at which frequencies a rhythm is measured."""

    hz: tuple[float, float]
    window_s: tuple[float, float]
    channels: Names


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
    bad_channels: Names = Field((), description="Channels to interpolate, besides those found.")
    good_channels: Names = Field((), description="Channels to keep, whatever is found.")
    outlier_threshold: float = Field(
        2.5, gt=1, description="A channel is bad from this local outlier factor upwards."
    )
    eye_removal: Literal["auto", "ica", "regression", "none"] = Field(
        "auto",
        description='"ica" (regression with under 12 channels), "regression" or "none". "auto" is '
        '"ica" for a task and "none" at rest.',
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
    exclude: str | None = Field(None, description="A reason to leave the recording out.")


class EegSettings(RecordingSettings):
    """The ``[eeg]`` table of ``study.toml``.

    Examples
    --------
    >>> settings = EegSettings(overrides={"p01": {"bad_channels": ["T7"]}})
    >>> settings.for_session("p01", 1).bad_channels, settings.for_session("p02", 1).bad_channels
    (('T7',), ())
    """

    filter_hz: Span = Field((0.1, 40.0), description="Pass band for everything but SSVEP.")
    reference: Literal["average", "recorded"] | tuple[str, ...] = Field(
        "average", description='"average" of the good channels, "recorded", or a list of channels.'
    )
    epoch_s: Span = Field((-1.0, 2.0), description="The stretch cut around each target.")
    baseline_s: Span = Field((-0.5, -0.25), description="Power baseline, pooled over all trials.")
    frequencies_hz: Span = Field((4.0, 30.0), description="Range of the maps, in 1 Hz steps.")
    cycles_per_hz: float = Field(
        0.5, ge=0.1, description="Wavelet cycles per hertz: 0.5 gives SDs of 80 ms and 2 Hz."
    )
    alpha_hz: Span = Field((8.0, 12.0), description="The alpha band.")
    alpha_s: Span = Field((0.3, 1.0), description="Its window after the target.")
    alpha_channels: Names = Field(
        ("P1", "Pz", "P2", "POz"), description="Its region. A cap without P1 and P2 uses P3 Pz P4."
    )
    theta_hz: Span = Field((4.0, 7.0), description="The theta band.")
    theta_s: Span = Field((0.25, 0.625), description="Its window after the target.")
    theta_channels: Names = Field(("Fz", "FCz", "FC1", "FC2"), description="Its region.")
    response_s: Span = Field((-0.3, 0.1), description="Window of both bands around the response.")
    ssvep_hz: tuple[Annotated[float, Field(gt=0)], ...] = Field(
        (), description="Flicker rates. By default, those that the task showed."
    )
    ssvep_s: Span = Field((0.3, 1.8), description="SSVEP window after the flicker's onset.")
    ssvep_channels: Names = Field(("O1", "Oz", "O2", "POz"), description="Region of the SSVEP.")
    erp_baseline_s: Span = Field((-0.2, 0.0), description="Baseline of evoked potentials.")
    vn_s: Span = Field((0.15, 0.3), description="Window of the visual negativity.")
    vn_channels: Names = Field(("Oz", "O1", "O2"), description="Its region.")
    cpp_s: Span = Field((0.2, 0.75), description="Window of the centro-parietal positivity.")
    cpp_slope_s: Span = Field((-0.35, -0.05), description="Window of its slope, at the response.")
    cpp_channels: Names = Field(("CPz", "Pz"), description="Its region.")
    n_permutations: int = Field(
        1000, ge=1000, le=100_000, description="Permutations in each cluster or block test."
    )
    overrides: dict[str, dict[str, Any]] | None = Field(
        None,
        description="Reading and cleaning settings for one participant or session, in tables "
        'such as [eeg.overrides.ID] and [eeg.overrides."ID/2"].',
    )

    @property
    def bands(self) -> dict[str, Band]:
        """Alpha and theta."""
        return {
            "alpha": Band(self.alpha_hz, self.alpha_s, self.alpha_channels),
            "theta": Band(self.theta_hz, self.theta_s, self.theta_channels),
        }

    @property
    def reach_s(self) -> float:
        """How far every wavelet reaches each way."""
        return REACH_PER_CYCLE * self.cycles_per_hz

    @property
    def response_epoch_s(self) -> tuple[float, float]:
        """The stretch cut around each response: its windows, and room for a time course."""
        first = min(self.response_s[0], self.cpp_slope_s[0], -0.5)
        last = max(self.response_s[1], self.cpp_slope_s[1], 0.25)
        return first - self.reach_s - 0.001, last + self.reach_s + 0.001

    def for_session(self, participant: str, session: int) -> Self:
        """Return the settings with a participant's overrides applied, then the session's."""
        keys = (participant, f"{participant}/{session}")
        changes = {name: value for key in keys for name, value in self._override(key).items()}
        return self.model_copy(update=changes | {"overrides": None})

    def _override(self, key: str) -> dict[str, Any]:
        given = validate(RecordingSettings, (self.overrides or {}).get(key, {}), f"overrides.{key}")
        return {name: getattr(given, name) for name in given.model_fields_set}

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for key in self.overrides or {}:
            self._override(key)
        (start, end), (lowest, highest) = self.epoch_s, self.frequencies_hz
        if not 0.001 <= self.filter_hz[0] < lowest < highest <= self.filter_hz[1]:
            raise YokedError(
                "frequencies_hz must lie inside filter_hz, which must start at 0.001 or above."
            )
        if not self.reference:
            raise YokedError("reference names no channel.")
        for name, band in self.bands.items():
            if band.hz[0] < lowest or band.hz[1] > highest:
                raise YokedError(f"{name}_hz must lie inside frequencies_hz.")
        margins = dict.fromkeys(("baseline_s", "alpha_s", "theta_s"), self.reach_s)
        for name, margin in (margins | {"erp_baseline_s": 0, "vn_s": 0, "cpp_s": 0}).items():
            first, last = getattr(self, name)
            if first - margin < start or last + margin > end:
                why = f" Wavelets from {lowest:g} Hz up reach {margin:.2f} s each way."
                raise YokedError(
                    f"{name} needs epoch_s to run from {min(start, first - margin - 0.005):.2f} "
                    f"to {max(end, last + margin + 0.005):.2f} s.{why if margin else ''}"
                )
        for name in (*margins, "response_s", "erp_baseline_s", "vn_s", "cpp_s", "cpp_slope_s"):
            first, last = getattr(self, name)
            if last - first < 0.04:
                raise YokedError(f"{name} must last at least 0.04 s.")
        return self


DEFAULTS = EegSettings.model_construct()
