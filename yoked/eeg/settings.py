"""How a study's recordings are analysed. Every default is our choice, not a paper's."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from yoked.core.task import Task
from yoked.eeg.alignment.timing import locked_event
from yoked.eeg.measures.definitions import (
    RESPONSE,
    BandPower,
    Measure,
    MeasureSettings,
    Names,
    Potential,
    Span,
    is_response,
)
from yoked.eeg.measures.limits import check_band, check_windows
from yoked.eeg.recording_settings import RecordingSettings
from yoked.support.errors import YokedError
from yoked.support.settings import validate

REACH_PER_CYCLE = 5 / math.tau
"""A wavelet is cut off at five SDs, which is this many seconds for each cycle per hertz."""
PEAK_WIDTHS_HZ, MOST_PEAKS = (1.0, 8.0), 6
_USUAL_ALPHA_HZ = 10.0
_MARKERS = re.compile(rf"(before|after|{RESPONSE}):.+")
_BAND_FIELDS = {"band_hz", "around_peak_hz"}
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")
_TAKEN = re.compile(
    r"(map|mapped|ica|ssvep|spectra|spectrum|removed|component)(_.*)?"
    r"|trials|lost|responses|positions|block_cells|result|bad|n"
)
"""Names that a recording's result has other uses for."""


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
    epoch_s: Span = Field((-1.0, 2.0), description="The stretch cut around each event.")
    baseline_s: Span = Field((-0.5, -0.25), description="Power baseline, pooled over all trials.")
    frequencies_hz: Span = Field((4.0, 30.0), description="Range of the maps, in 1 Hz steps.")
    cycles_per_hz: float = Field(
        0.5, ge=0.1, description="Wavelet cycles per hertz: 0.5 gives SDs of 80 ms and 2 Hz."
    )
    alpha_hz: Span = Field((8.0, 12.0), description="The alpha band.")
    alpha_s: Span = Field((0.3, 1.0), description="Its window after the event.")
    alpha_channels: Names = Field(
        ("P1", "Pz", "P2", "POz"), description="Its region. A cap without P1 and P2 uses P3 Pz P4."
    )
    theta_hz: Span = Field((4.0, 7.0), description="The theta band.")
    theta_s: Span = Field((0.25, 0.625), description="Its window after the event.")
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
    measures: dict[str, dict[str, Any] | Literal[False]] | None = Field(
        None,
        description="Measures of your own, in tables such as [eeg.measures.p3] with channels, "
        "window_s and, for power, band_hz. Under [eeg.measures], vn = false drops one.",
    )
    spectra: bool = Field(False, description="Part spectra into an aperiodic slope and peaks.")
    spectra_hz: Span = Field((2.0, 35.0), description="The range to fit, less any filter's edge.")
    spectra_s: Span | None = Field(
        None, description="The part of each epoch to take. By default, from the event to its end."
    )
    spectra_channels: Names = Field(
        ("P1", "Pz", "P2", "POz"), description="Region of the slope and of the alpha peak."
    )
    peak_search_hz: Span = Field((7.0, 14.0), description="Where the alpha peak is sought.")
    planned_trials: Literal["all", "correct"] = Field(
        "all",
        description='Trials in the planned contrast: "correct", since errors have EEG of their '
        'own and are commoner on rare trials, or "all". If it is left out, "all".',
    )
    n_permutations: int = Field(
        1000, ge=1000, le=100_000, description="Permutations in each cluster or block test."
    )
    overrides: dict[str, dict[str, Any]] | None = Field(
        None,
        description="Reading and cleaning settings for one participant or session, in tables "
        'such as [eeg.overrides.ID] and [eeg.overrides."ID/2"].',
    )

    @property
    def measured(self) -> dict[str, Measure]:
        """Every measure, by name: the standard four, changed or joined by those of `measures`."""
        found = self._standard()
        for name, table in (self.measures or {}).items():
            if table is False:
                found.pop(name, None)
                continue
            try:
                found[name] = self._measure(name, _given(name, table), found.get(name))
            except YokedError as error:
                raise YokedError(f"measures.{name}: {error}") from error
        return found

    @property
    def bands(self) -> dict[str, BandPower]:
        """The measures of power."""
        return {name: each for name, each in self.measured.items() if isinstance(each, BandPower)}

    @property
    def mapped_bands(self) -> dict[str, BandPower]:
        """Those that count from the task's own event, and have no sides."""
        return {name: band for name, band in self.bands.items() if band.is_mapped}

    @property
    def potentials(self) -> dict[str, Potential]:
        """The measures of voltage."""
        return {name: each for name, each in self.measured.items() if isinstance(each, Potential)}

    @property
    def following_bands(self) -> list[str]:
        """The names of the bands that follow the alpha peak."""
        return [name for name, band in self.bands.items() if band.around_peak_hz]

    @property
    def needs_spectra(self) -> bool:
        """Whether spectra are fitted, for their own sake or for the alpha peak."""
        return self.spectra or bool(self.following_bands and not self.individual_alpha_hz)

    @property
    def spectra_window_s(self) -> tuple[float, float]:
        """The part of an epoch whose spectrum is fitted. By default it lasts at least 1 s."""
        start, end = self.epoch_s
        return self.spectra_s or (max(start, min(0.0, end - 1)), end)

    def with_alpha_peak(self, peak_hz: float | None) -> Self:
        """Return one recording's settings. With no peak, they lack the bands that follow it."""
        if peak_hz is not None:
            return self.model_copy(update={"individual_alpha_hz": peak_hz})
        dropped = dict.fromkeys(self.following_bands, False)
        return self.model_copy(update={"measures": (self.measures or {}) | dropped})

    @property
    def reach_s(self) -> float:
        """How far every wavelet reaches each way."""
        return REACH_PER_CYCLE * self.cycles_per_hz

    @property
    def response_epoch_s(self) -> tuple[float, float]:
        """The stretch cut around each response: its windows, and room for a time course."""
        measures = self.measured.values()
        windows = [each.window_s for each in measures if is_response(each.locked_to)]
        windows += [each.response_s for each in measures if each.response_s]
        first = min(-0.5, *(each[0] for each in windows), 0)
        last = max(0.25, *(each[1] for each in windows), 0)
        return first - self.reach_s - 0.001, last + self.reach_s + 0.001

    def for_task(self, task: Task) -> Self:
        """Return the settings with a task's own measures, having checked all that are measured."""
        settings = self._declaring(task.eeg_measures)
        if any(table and "locked_to" in table for table in (settings.measures or {}).values()):
            usual = locked_event(task)
            tables = {
                name: table and {k: v for k, v in table.items() if (k, v) != ("locked_to", usual)}
                for name, table in (settings.measures or {}).items()
            }
            settings = settings.model_copy(update={"measures": tables})
        return settings._checked()

    def for_files(self) -> Self:
        """Return checked settings for bare files, where new measures replace the standard ones."""
        named = {name: table for name, table in (self.measures or {}).items() if table is not False}
        settings = self._declaring(named if named.keys() - self._standard().keys() else {})
        for each in settings.measured.values():
            if each.locked_to and not _MARKERS.fullmatch(each.locked_to):
                raise YokedError(
                    f"measures.{each.name}: in bare files, locked_to gives markers and where they "
                    "lie from each --event, as in before:11, after:21,22 or response:101,102."
                )
        return settings._checked()

    def for_session(self, participant: str, session: int) -> Self:
        """Return the settings with a participant's overrides applied, then the session's."""
        keys = (participant, f"{participant}/{session}")
        changes = {name: value for key in keys for name, value in self._override(key).items()}
        return self.model_copy(update=changes | {"overrides": None})

    def _override(self, key: str) -> dict[str, Any]:
        given = validate(RecordingSettings, (self.overrides or {}).get(key, {}), f"overrides.{key}")
        return {name: getattr(given, name) for name in given.model_fields_set}

    def _standard(self) -> dict[str, Measure]:
        """Return the measures that have settings of their own, such as `alpha_hz`."""
        bands = [
            BandPower(
                name=name,
                label=name,
                channels=getattr(self, f"{name}_channels"),
                window_s=getattr(self, f"{name}_s"),
                band_hz=getattr(self, f"{name}_hz"),
                baseline_s=self.baseline_s,
                response_s=self.response_s,
            )
            for name in ("alpha", "theta")
        ]
        potentials = [
            Potential(
                name=name,
                label=label,
                channels=getattr(self, f"{name}_channels"),
                window_s=getattr(self, f"{name}_s"),
                baseline_s=self.erp_baseline_s,
                response_s=slope_s,
                planned=False,
                step_s=1 / 128,
            )
            for name, label, slope_s in (
                ("vn", "visual negativity", None),
                ("cpp", "centro-parietal positivity", self.cpp_slope_s),
            )
        ]
        return {each.name: each for each in (*bands, *potentials)}

    def _is_changed(self, name: str) -> bool:
        """Say whether a standard measure's own settings were changed, which shows it is wanted."""
        own = (each for each in type(self).model_fields if each.startswith(f"{name}_"))
        return any(getattr(self, each) != getattr(DEFAULTS, each) for each in own)

    def _measure(self, name: str, given: dict[str, Any], measure: Measure | None) -> Measure:
        if around := given.get("around_peak_hz"):
            if "band_hz" in given:
                raise YokedError("give either band_hz or around_peak_hz.")
            peak_hz = self.individual_alpha_hz or _USUAL_ALPHA_HZ
            given["band_hz"] = (peak_hz + around[0], peak_hz + around[1])
        if measure is None:
            if missing := [each for each in ("channels", "window_s") if each not in given]:
                raise YokedError(f"{missing[0]} is missing.")
            needed: dict[str, Any] = {k: given[k] for k in ("channels", "window_s")} | {
                "name": name,
                "label": name.replace("_", " "),
            }
            if "band_hz" in given:
                measure = BandPower(**needed, band_hz=given["band_hz"], baseline_s=self.baseline_s)
            else:
                measure = Potential(**needed, baseline_s=self.erp_baseline_s)
        if "slope_s" in given and isinstance(measure, Potential):
            if given.keys() & {"locked_to", "side_column"}:
                raise YokedError("slope_s cannot go with locked_to or side_column.")
            given["response_s"] = given.pop("slope_s")
        return measure.changed(given)

    def _declaring(self, declared: Mapping[str, Mapping[str, Any]]) -> Self:
        """Put declared measures in place of the standard ones. `measures` has the last word."""
        tables: dict[str, Any] = {name: _given(name, table) for name, table in declared.items()}
        for name, table in (self.measures or {}).items():
            if table is False and name not in tables | self._standard():
                raise YokedError(f"measures.{name} is false, and there is no such measure to drop.")
            if table and table.keys() & _BAND_FIELDS:  # either kind of band replaces the other
                tables[name] = {
                    k: v for k, v in tables.get(name, {}).items() if k not in _BAND_FIELDS
                }
            tables[name] = table is not False and tables.get(name, {}) | _given(name, table)
        if declared:
            unused = (name for name in self._standard() if not self._is_changed(name))
            tables |= {name: False for name in unused if name not in tables}
        return self.model_copy(update={"measures": tables or None})

    def _checked(self) -> Self:
        if not (measures := self.measured.values()):
            raise YokedError("Every EEG measure is dropped. Keep one, or add one of your own.")
        names = [q.column for each in measures for q in each.quantities]
        names += [course.name for each in measures for course in each.courses]
        if repeated := [name for name, n in Counter(names).items() if n > 1]:
            raise YokedError(f"Two EEG measures would both give {repeated[0]}. Rename one.")
        for each in measures:
            self._check_windows(each)
        if self.spectra or self.following_bands:
            self._check_spectra()
        return self

    def _check_spectra(self) -> None:
        (start, end), (low, high) = self.spectra_window_s, self.spectra_hz
        if start < self.epoch_s[0] or end > self.epoch_s[1] or end - start < 1 - 1e-9:
            raise YokedError("spectra_s must lie inside epoch_s, and last at least 1 s.")
        if not 0 < low < self.peak_search_hz[0] or high <= self.peak_search_hz[1]:
            raise YokedError("peak_search_hz must lie inside spectra_hz, which starts above 0.")

    def _check_windows(self, measure: Measure) -> None:
        has_own_settings = measure.name in self._standard().keys() - (self.measures or {}).keys()
        band, window = f"measures.{measure.name}.band_hz", f"measures.{measure.name}.window_s"
        if has_own_settings:
            band, window = f"{measure.name}_hz", f"{measure.name}_s"
        lowest, highest = self.frequencies_hz
        reach_s = 0.0
        if isinstance(measure, BandPower):
            if not self.filter_hz[0] < lowest < highest <= self.filter_hz[1]:
                raise YokedError("frequencies_hz must lie inside filter_hz.")
            check_band(measure, band, self.frequencies_hz, self.peak_search_hz)
            reach_s = self.reach_s
        check_windows(measure, window, self.epoch_s, reach_s=reach_s, lowest_hz=lowest)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        given = [self._override(key).get("individual_alpha_hz") for key in self.overrides or {}]
        for hz in (self.individual_alpha_hz, *given):
            if hz is not None and not self.peak_search_hz[0] <= hz <= self.peak_search_hz[1]:
                raise YokedError(
                    f"individual_alpha_hz must lie inside peak_search_hz, not at {hz}."
                )
        if self.filter_hz[0] < 0.001:
            raise YokedError("filter_hz must start at 0.001 or above.")
        if not self.reference:
            raise YokedError("reference names no channel.")
        for name, table in (self.measures or {}).items():
            _given(name, table or {})
        # Whether the rest are measured at all depends on the task, so `for_task` checks them.
        for name, measure in self._standard().items():
            if self._is_changed(name) and name not in (self.measures or {}):
                self._check_windows(measure)
        return self


def _given(name: str, table: Mapping[str, Any]) -> dict[str, Any]:
    """Check a measure's name and table, and return the values that it sets."""
    if not _NAME.fullmatch(name) or _TAKEN.fullmatch(name):
        raise YokedError(
            f"A measure cannot be called '{name[:50]}'. Choose another name, of letters, digits "
            "and _, that begins with a letter."
        )
    return validate(MeasureSettings, table, f"measures.{name}").model_dump(exclude_none=True)


DEFAULTS = EegSettings.model_construct()
