"""The analysis of one recording, from its opened file to its tables and maps."""

from collections.abc import Sequence

import mne
import numpy as np
import pandas as pd

from yoked.eeg.cleaning.epochs import (
    NoEpochsError,
    count_reasons,
    cut_epochs,
    group_epochs,
    group_means,
    group_rows,
    region_uv,
)
from yoked.eeg.cleaning.recording import clean_recording
from yoked.eeg.cleaning.spatial import Cleaning
from yoked.eeg.io.annotations import segments
from yoked.eeg.io.channels import channel_names, flat_positions, region
from yoked.eeg.measures.definitions import RESPONSE, Measure, is_response
from yoked.eeg.measures.evoked import evoked_potentials
from yoked.eeg.measures.power import band_power, condition_maps, own_maps, region_maps
from yoked.eeg.measures.regions import channels_of
from yoked.eeg.measures.resting import periodograms, resting_power, typical_spectrum
from yoked.eeg.measures.ssvep import flicker_epochs, measure_ssvep, whole_cycles_s
from yoked.eeg.measures.wavelets import SPECTRUM_HZ
from yoked.eeg.result import RecordingResult, note
from yoked.eeg.settings import EegSettings
from yoked.eeg.spectra.densities import Rests, alpha_peak, rest_spectra, trial_spectra, usable_hz
from yoked.report.wording import in_words, span
from yoked.support.errors import YokedError

MOST_LOST = 0.25
FEWEST_TRIALS = 30


def add_rest(result: RecordingResult, raw: mne.io.BaseRaw, settings: EegSettings) -> None:
    """Clean a recording that has no events, and add its band power to a result."""
    if not settings.bands or settings.bands != settings.mapped_bands:
        raise YokedError(
            "Potentials, and measures with sides or locked_to, need events. Name them with --event."
        )
    for name, potential in settings.potentials.items():
        if potential.planned:
            note(f"{name} is a potential, and is not measured at rest. It needs an --event.")
    keeps_blinks = settings.eye_removal == "auto"
    steady = None
    if keeps_blinks and settings.needs_spectra:
        # Blinks can double the exponent, so the spectra have a cleaning of their own.
        steady, _, cleaning, _ = clean_recording(raw, settings)
        result.quality["spectra_eye_removal"] = cleaning.eye_removal
    if keeps_blinks:
        # A minute or two is little for an ICA, and would clean open and closed eyes differently.
        settings = settings.model_copy(update={"eye_removal": "none"})
    cleaned, _ = _clean(result, raw, settings, [*settings.bands.values()])
    whole = {"rest": np.divide(segments(cleaned), cleaned.info["sfreq"]).tolist()}
    settings = _add_spectra(
        result, raw, cleaned if steady is None else steady, settings, rests=whole
    )
    measures = resting_power(cleaned, settings)
    result.trials, result.conditions = measures.trials.assign(condition="rest"), measures.conditions
    _store_courses(result, measures.courses)
    result.conditions = result.conditions.reset_index()


def add_trials(
    result: RecordingResult,
    raw: mne.io.BaseRaw,
    trials: pd.DataFrame,
    settings: EegSettings,
    *,
    by: Sequence[str],
    mapped: str | None = None,
    rests: Rests | None = None,
) -> None:
    """Clean a recording, and add every measure of its trials to a result.

    Parameters
    ----------
    trials
        Has `time_s` (the event's time in the recording), the columns `by`, and `rejected` (why a
        trial is left out beforehand). Optional, in seconds from the event: `response_s`,
        `flicker_s`, `flicker_end_s`, and the `lock_column` of each measure. With `block`, maps are
        kept for each block too, and `dropped_frames` keeps a trial out of the SSVEP.
    by
        The factors.
    mapped
        The factor that whole-head maps are made for; by default the first.
    rests
        Stretches with no trial, for their spectra.
    """
    if any(each.side_column for each in settings.measured.values()):
        trials, by = trials.assign(trials="all"), [*dict.fromkeys([*by, "trials"])]
    cleaned, cleaning = _clean(result, raw, settings, [*settings.measured.values()])
    trials, limit = trials.reset_index(drop=True), settings.reject_uv
    epochs = cut_epochs(
        cleaned, trials["time_s"], trials=trials, span_s=settings.epoch_s, reject_uv=limit
    )
    is_planned = trials["rejected"].isna().to_numpy()
    trials["rejected"] = [reasons[0] if reasons else None for reasons in epochs.drop_log]
    settings = _add_spectra(result, raw, cleaned, settings, rests=rests or {}, epochs=epochs, by=by)
    locked = _cut_at_locks(cleaned, trials, settings)
    del cleaned

    measures = [
        step(epochs, by=by, settings=settings, locked=locked)
        for step in (band_power, evoked_potentials)
    ]
    counts = _count_trials(trials[is_planned], by, locked.get(RESPONSE))
    result.trials = pd.concat([trials[["rejected"]], *(each.trials for each in measures)], axis=1)
    result.conditions = counts.assign(
        **{k: v for each in measures for k, v in each.conditions.items()}
    )
    for courses in (*(each.courses for each in measures), _spectra(epochs, by, settings)):
        _store_courses(result, courses)
    factor = mapped if mapped and epochs.metadata[mapped].notna().any() else by[0]
    if settings.mapped_bands:
        _store_maps(result, epochs, factor, settings)
    for band in (each for each in settings.bands.values() if not each.is_mapped):
        result.arrays["mapped_factor"] = np.array(factor)
        result.arrays |= own_maps(band, {None: epochs, **locked}, factor, settings)
    if settings.ssvep_hz:
        _add_ssvep(result, raw, cleaning, trials, by, settings)
    result.conditions = result.conditions.reset_index()
    n_kept, reasons = len(epochs), trials.loc[is_planned, "rejected"].fillna("")
    result.quality |= {
        "n_kept": n_kept,
        "n_lost": len(reasons) - n_kept,
        "lost": count_reasons(reasons.tolist()),
    }


def lock_column(locked_to: str) -> str:
    """Name the column of trials that holds the time of a measure's event or response."""
    return "response_s" if locked_to == RESPONSE else f"at {locked_to}"


def _add_spectra(
    result: RecordingResult,
    raw: mne.io.BaseRaw,
    cleaned: mne.io.BaseRaw,
    settings: EegSettings,
    *,
    rests: Rests,
    epochs: mne.BaseEpochs | None = None,
    by: Sequence[str] = (),
) -> EegSettings:
    """Add the spectra to be fitted, and return settings whose bands follow the alpha peak."""
    following, given_hz = settings.following_bands, settings.individual_alpha_hz
    if settings.needs_spectra:
        channels, missing = region(cleaned.ch_names, settings.spectra_channels)
        result.quality["spectra_channels"] = channels
        if not channels:
            raise YokedError(
                f"It has none of spectra_channels ({' '.join(missing)}). Choose others, from: "
                f"{' '.join(cleaned.ch_names[:70])}."
            )
        if missing:
            note(f"In the region of the spectra: {' '.join(missing)} missing.")
        span_hz = usable_hz(raw.info, cleaned.info["sfreq"], settings)
        if span_hz != settings.spectra_hz:
            note(f"Its filters and rate leave {span_hz[0]:g} to {span_hz[1]:g} Hz of spectra_hz.")
        tables = rest_spectra(cleaned, rests, span_hz, settings)
        if epochs is not None:
            tables += trial_spectra(epochs, by if settings.spectra else (), span_hz, settings)
        result.spectra = pd.concat(tables or [pd.DataFrame()], ignore_index=True)
    if not following:
        return settings
    found = (given_hz, "the settings") if given_hz else alpha_peak(result.spectra, settings)
    peak_hz, source = found or (None, None)
    result.quality |= {"individual_alpha_hz": peak_hz, "alpha_peak_from": source}
    if peak_hz is None:
        note(
            f"It has no true alpha peak from {span(settings.peak_search_hz)} Hz, so nothing is "
            f"measured for {in_words(following)}. To give it a peak, set individual_alpha_hz in "
            "its overrides."
        )
    return settings.with_alpha_peak(peak_hz)


def _cut_at_locks(
    cleaned: mne.io.BaseRaw, trials: pd.DataFrame, settings: EegSettings
) -> dict[str | None, mne.BaseEpochs]:
    """Cut the kept trials again: at the response, and at whatever else a measure locks to."""
    wanted = {each.locked_to: name for name, each in settings.measured.items() if each.locked_to}
    locked: dict[str | None, mne.BaseEpochs] = {}
    for lock in dict.fromkeys([RESPONSE, *wanted]):
        times_s = trials["time_s"] + trials.get(lock_column(lock), np.nan)
        span_s = settings.response_epoch_s if is_response(lock) else settings.epoch_s
        try:
            locked[lock] = cut_epochs(
                cleaned, times_s, trials=trials, span_s=span_s, reject_uv=settings.reject_uv
            )
        except NoEpochsError:
            if lock in wanted:
                note(f"{wanted[lock]} is not measured: no clean trial has a time for '{lock}'.")
    return locked


def _clean(
    result: RecordingResult, raw: mne.io.BaseRaw, settings: EegSettings, measures: list[Measure]
) -> tuple[mne.io.BaseRaw, Cleaning]:
    eeg, rate_hz = channel_names(raw, "eeg"), raw.info["sfreq"]
    result.quality |= {
        "duration_s": raw.n_times / rate_hz,
        "rate_hz": rate_hz,
        "n_channels": len(eeg),
    }
    cleaned, filtered, cleaning, result.quality["median_sd_uv"] = clean_recording(raw, settings)
    reference = settings.reference
    result.quality |= {
        "reference": reference if isinstance(reference, str) else " ".join(reference),
        "bad_channels": cleaning.bad_channels,
        "eye_removal": cleaning.eye_removal,
        "removed_components": {str(k): round(r, 2) for k, r in cleaning.removed.items()},
        "channels": cleaned.ch_names,
        "regions": _check_regions(cleaning, measures, settings),
    }
    for each in measures:
        result.quality[f"{each.name}_channels"] = channels_of(each, cleaned.ch_names)[0]
    result.arrays |= {
        "positions": flat_positions(cleaned.info),
        "spectrum_before": typical_spectrum(filtered),
        "spectrum_after": typical_spectrum(cleaned),
    }
    if (ica := cleaning.ica) is not None:
        result.arrays |= cleaning.component_arrays | {
            "ica_channels": np.array(ica.channels),
            "ica_unmixing": ica.unmixing,
            "ica_removed": np.array(ica.removed, int),
        }
    return cleaned, cleaning


def _check_regions(
    cleaning: Cleaning, measures: list[Measure], settings: EegSettings
) -> dict[str, str]:
    """Return each region's channels in words, and raise if nothing that is planned can be had."""
    cap = cleaning.info.ch_names
    regions = {each.name: channels_of(each, cap) for each in measures}
    needed = [each.name for each in measures if each.planned] or list(regions)
    if settings.ssvep_hz:
        regions["ssvep"] = region(cap, settings.ssvep_channels)
        needed.append("ssvep")
    described, empty = {}, {}
    for name, (present, missing) in regions.items():
        interpolated = [channel for channel in present if channel in cleaning.bad_channels]
        remarks = {"interpolated": interpolated, "missing": missing}
        said = ", ".join(f"{' '.join(names)} {what}" for what, names in remarks.items() if names)
        listed = " ".join(present) or "none"
        described[name] = f"{listed} ({said})" if said else listed
        if not present:
            empty[name] = f"It has none of the {name} region's channels ({' '.join(missing)})."
        elif name in needed and said:
            note(f"In the {name} region: {said}.")
    if empty:
        first = next(iter(empty))
        setting = "ssvep_channels" if first == "ssvep" else f"measures.{first}.channels"
        advice = f"Choose others, as in {setting}, from: {' '.join(cap[:70])}."
        if empty.keys() >= set(needed):
            raise YokedError(" ".join([*empty.values(), advice]))
        note(" ".join([*empty.values(), advice]))
    return described


def _count_trials(
    trials: pd.DataFrame, by: Sequence[str], at_response: mne.BaseEpochs | None
) -> pd.DataFrame:
    index, members = group_rows(trials, by)
    reasons = trials["rejected"].fillna("").to_numpy()
    counts = pd.DataFrame(
        {
            "n_trials": (members & (reasons == "")).sum(axis=1),
            "n_lost": (members & (reasons != "")).sum(axis=1),
            "lost": [count_reasons(reasons[rows].tolist()) or None for rows in members],
        },
        index,
    )
    if at_response is not None:
        counts["n_responses"] = (members & trials.index.isin(at_response.selection)).sum(axis=1)
    first = counts[index.get_level_values(0) == by[0]].droplevel(0)
    for condition, (n_kept, n_lost, why) in first[["n_trials", "n_lost", "lost"]].iterrows():
        if n_lost > MOST_LOST * (n_kept + n_lost):
            note(f"'{condition}' lost {n_lost} of its {n_kept + n_lost} trials: {why}.")
    if few := [f"{name} ({n})" for name, n in first["n_trials"].items() if n < FEWEST_TRIALS]:
        note(f"Under {FEWEST_TRIALS} trials make for noisy measures: {', '.join(few)}.")
    return counts


def _spectra(
    epochs: mne.BaseEpochs, by: Sequence[str], settings: EegSettings
) -> dict[str, pd.DataFrame]:
    """Return each region's spectrum from the event to the end of the epoch."""
    index, members = group_epochs(epochs, by)
    spectra = {}
    for name, band in settings.mapped_bands.items():
        if (data := region_uv(epochs, band.channels)) is not None:
            bins_hz, density = periodograms(
                data[..., epochs.times >= min(0, epochs.tmax - 1)], epochs.info["sfreq"]
            )
            means = group_means(members, density.mean(axis=1))
            rows = [np.interp(SPECTRUM_HZ, bins_hz, mean, right=np.nan) for mean in means]
            spectra[f"{name}_spectrum"] = pd.DataFrame(rows, index, SPECTRUM_HZ)
    return spectra


def _store_courses(result: RecordingResult, courses: dict[str, pd.DataFrame]) -> None:
    for name, course in courses.items():
        result.arrays[name] = course.reindex(result.conditions.index).to_numpy(np.float32)
        result.arrays[f"{name}_axis"] = course.columns.to_numpy(float)


def _store_maps(
    result: RecordingResult, epochs: mne.BaseEpochs, factor: str, settings: EegSettings
) -> None:
    maps = condition_maps(epochs, by=factor, settings=settings)
    result.arrays |= {
        "mapped_factor": np.array(factor),
        "map_channels": np.array(epochs.ch_names),
        "map_power": maps.power,
        "map_baseline": maps.baseline,
        "map_conditions": np.array(maps.conditions, str),
        "map_n_trials": np.array(maps.n_trials),
        "map_frequencies_hz": maps.frequencies_hz,
        "map_times_s": maps.times_s,
    }
    if "block" not in epochs.metadata:
        return
    levels, blocks = group_epochs(epochs, [factor])[1], group_epochs(epochs, ["block"])[1]
    cells = levels[:, None] & blocks
    level, block = np.nonzero(cells.any(axis=-1))
    result.arrays["block_cells"] = np.column_stack([level, block, cells[level, block].sum(axis=1)])
    for name, band in settings.mapped_bands.items():
        if (power := region_maps(epochs, band, cells[level, block], settings)) is not None:
            result.arrays[f"{name}_block_maps"] = power


def _add_ssvep(
    result: RecordingResult,
    raw: mne.io.BaseRaw,
    cleaning: Cleaning,
    trials: pd.DataFrame,
    by: Sequence[str],
    settings: EegSettings,
) -> None:
    rate_hz, (start_s, end_s) = raw.info["sfreq"], settings.ssvep_s
    onsets_s = trials.get("flicker_s", pd.Series(0.0, trials.index))
    if "flicker_end_s" in trials:
        end_s = min(end_s, (trials["flicker_end_s"] - onsets_s).min())
        inside = (
            onsets_s.max() <= settings.baseline_s[0]
            and trials["flicker_end_s"].min() >= settings.baseline_s[1]
        )
        result.quality["baseline_in_flicker"] = bool(inside)
    rates_hz = [hz for hz in settings.ssvep_hz if hz < 0.45 * rate_hz]
    if len(rates_hz) < len(settings.ssvep_hz) or not end_s - start_s >= 0.5:
        note(f"SSVEP needs 0.5 s of flicker in ssvep_s, and flicker under {0.45 * rate_hz:g} Hz.")
        if not (rates_hz and end_s - start_s >= 0.5):
            return
    is_kept = trials["rejected"].isna()
    has_dropped = is_kept & (trials.get("dropped_frames", 0) > 0)
    if has_dropped.any():
        note(f"Trials with dropped frames are left out of the SSVEP: {has_dropped.sum()}.")
    starts_s = (trials["time_s"] + onsets_s + start_s).where(is_kept & ~has_dropped)
    duration_s = whole_cycles_s(rates_hz, end_s - start_s)
    epochs = flicker_epochs(raw, cleaning, starts_s, duration_s, trials=trials, settings=settings)
    if epochs is None:
        return
    mains_hz = settings.mains_hz or raw.info["line_freq"]
    result.ssvep, spectra = measure_ssvep(epochs, rates_hz, by=by, mains_hz=mains_hz)
    _store_courses(result, {"ssvep_spectrum": spectra})
    if result.ssvep["mains"].isna().any():
        note("A flicker rate may equal the mains frequency. Set mains_hz, so that this is known.")
    elif result.ssvep["mains"].any():
        note(f"Mains confounds the SSVEP at {mains_hz:g} Hz, and no filter can separate the two.")
