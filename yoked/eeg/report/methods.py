"""The EEG paragraph of a paper's methods, or of a pre-registration."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

import pandas as pd

from yoked.core.task import Contrast
from yoked.eeg.measures.definitions import LATERAL, BandPower, Measure
from yoked.eeg.settings import MOST_PEAKS, PEAK_WIDTHS_HZ, EegSettings
from yoked.report.wording import counted, in_words, span

if TYPE_CHECKING:
    from yoked.eeg.group.result import EegResult


def describe_analysis(settings: EegSettings, result: "EegResult") -> str:
    """Describe what was done, leaving out any test that the data did not allow."""
    recordings = counted(len(result.sessions), "recording")
    analysed = f"{len(result.measured)} of {recordings} could be analysed."
    if not result.measured:
        return analysed
    tested = result.tests.dropna(subset="p")["contrast"].tolist() if len(result.tests) else []
    has_clusters = any(each.clusters is not None for each in result.maps)
    text = describe_settings(
        settings,
        [each for each in result.measures if each not in result.unmeasured],
        result.contrast if str(result.contrast) in tested else None,
        event=result.event,
        is_of_correct_trials=result.is_of_correct_trials,
        tests_sides=LATERAL in tested,
        has_clusters=has_clusters,
        fitted_hz=result.spectra.span_hz if result.spectra else None,
    )
    if n_lacking := len(result.without_alpha_peak):
        text += f" No alpha peak was found in {counted(n_lacking, 'recording')}."
    return " ".join([analysed, *_onsets(result.quality), text])


def _onsets(quality: pd.DataFrame) -> Iterator[str]:
    """Say how the stimulus's delay after its trigger was allowed for."""
    rows = quality.reindex(columns=["screen_delay_s", "onset_channel", "n_without_edge"])
    rows = rows.dropna(subset="screen_delay_s")
    delays_ms = (1000 * rows["screen_delay_s"].astype(float)).round(1)
    if (is_sensed := rows["onset_channel"].notna()).any():
        yield (
            f"In {counted(is_sensed.sum(), 'recording')}, each trial's onset was taken from a "
            f"photodiode or microphone, on average {span(delays_ms[is_sensed])} ms after its "
            "trigger."
        )
    if n_without := int(rows["n_without_edge"].sum()):
        yield f"The recording's mean was used for {counted(n_without, 'trial')} with no edge."
    if len(fixed_ms := delays_ms[~is_sensed & (delays_ms != 0)]):
        yield (
            f"In {counted(len(fixed_ms), 'recording')}, onsets were corrected for a fixed delay of "
            f"{span(fixed_ms)} ms after the trigger."
        )


def describe_settings(
    eeg: EegSettings,
    measures: Sequence[Measure],
    contrast: Contrast | None,
    *,
    event: str,
    is_of_correct_trials: bool,
    tests_sides: bool,
    has_clusters: bool,
    fitted_hz: tuple[float, float] | None = None,
) -> str:
    """Describe the analysis as it is set."""
    reference = eeg.reference if isinstance(eeg.reference, str) else in_words(eeg.reference)
    eyes = {"none": "not removed", "regression": "removed by regression"}.get(
        eeg.eye_removal,
        f"removed by ICA (up to {eeg.n_components} components; regression on small caps)",
    )
    sentences = [
        f"Data were filtered at {span(eeg.filter_hz)} Hz (zero-phase FIR), with the {reference} "
        f"reference. Flat channels and those with a local outlier factor of "
        f"{eeg.outlier_threshold:g} or more were interpolated, and eye artefacts were {eyes}. "
        f"Epochs of {span(eeg.epoch_s)} s around the {event} were rejected above "
        f"{eeg.reject_uv:g} µV peak to peak.",
        *(f"{each.title} was {each.describe(event)}." for each in measures),
    ]
    if bands := [each for each in measures if isinstance(each, BandPower)]:
        baselines = in_words(dict.fromkeys(band.baseline_words for band in bands))
        sentences.append(
            f"Power came from Morlet wavelets of {eeg.cycles_per_hz:g} cycles per hertz, in dB "
            f"against a baseline of {baselines} pooled over trials."
        )
    compared = [each.label for each in measures if each.planned and not each.side_column]
    if contrast and compared:
        trials = (
            "correct trials, with all trials beside it" if is_of_correct_trials else "all trials"
        )
        sentences.append(
            f"The planned test of {in_words(compared)} was a two-sided paired t test, {contrast}, "
            f"on {trials}."
        )
    if tests_sides and (sided := [e.label for e in measures if e.planned and e.side_column]):
        sentences.append(
            f"The planned test of {in_words(sided)} was a two-sided t test of {LATERAL} against "
            "zero, on all trials."
        )
    if has_clusters:
        sentences.append(f"Cluster tests used {eeg.n_permutations:,} permutations.")
    if eeg.spectra or any(band.around_peak_hz for band in bands):
        sentences.append(_describe_spectra(eeg, event, fitted_hz))
    return " ".join(sentences)


def _describe_spectra(eeg: EegSettings, event: str, fitted_hz: tuple[float, float] | None) -> str:
    fitted = f"{span(fitted_hz or eeg.spectra_hz)} Hz"
    if fitted_hz is None:
        fitted += ", less any filter's edge,"
    library = "specparam" if fitted_hz is None else f"specparam {version('specparam')}"
    text = (
        f"Spectra at {in_words(eeg.spectra_channels)} were means of Hann-windowed periodograms: of "
        f"{span(eeg.spectra_window_s)} s from the {event}, with the evoked potential removed, and "
        f"of half-overlapping 2 s windows in any rest. They were fitted from {fitted} with "
        f"{library} (Donoghue et al., 2020; no knee, up to {MOST_PEAKS} peaks of "
        f"{span(PEAK_WIDTHS_HZ)} Hz width and at least 1 dB). A peak of the summed Gaussians "
        "counted if the spectrum rose into it and its prominence was at least 1 dB and five "
        f"standard errors. The alpha peak was the tallest from {span(eeg.peak_search_hz)} Hz."
    )
    if eeg.following_bands and eeg.individual_alpha_hz:
        text += f" Bands were set around {eeg.individual_alpha_hz:g} Hz in place of that peak."
    elif eeg.following_bands:
        text += (
            " Bands followed each recording's peak at rest or, failing that, in all trials. A "
            "recording with no peak was left out of those bands, unless one was given by hand."
        )
    return text
