"""The EEG paragraph of a paper's methods, or of a pre-registration."""

from typing import TYPE_CHECKING

from yoked.core.task import Contrast
from yoked.eeg.settings import EegSettings
from yoked.report.wording import counted, in_words, span

if TYPE_CHECKING:
    from yoked.eeg.group.result import EegResult


def describe_analysis(settings: EegSettings, result: "EegResult") -> str:
    """Describe what was done, leaving out any test that the data did not allow."""
    recordings = counted(len(result.sessions), "recording")
    analysed = f"{len(result.measured)} of {recordings} could be analysed."
    if not result.measured:
        return analysed
    is_tested = "p" in result.tests and result.tests["p"].notna().any()
    contrast = result.contrast if is_tested else None
    has_clusters = any(each.clusters is not None for each in result.maps)
    return f"{analysed} {describe_settings(settings, contrast, has_clusters=has_clusters)}"


def describe_settings(eeg: EegSettings, contrast: Contrast | None, *, has_clusters: bool) -> str:
    """Describe the analysis as it is set."""
    reference = eeg.reference if isinstance(eeg.reference, str) else in_words(eeg.reference)
    eyes = {"none": "not removed", "regression": "removed by regression"}.get(
        eeg.eye_removal,
        f"removed by ICA (up to {eeg.n_components} components; regression on small caps)",
    )
    bands = (
        f"{name} ({span(band.hz)} Hz, {span(band.window_s)} s) at {in_words(band.channels)}"
        for name, band in eeg.bands.items()
    )
    test = f" Each band was compared, {contrast}, by a two-sided paired t test." if contrast else ""
    clusters = f" Cluster tests used {eeg.n_permutations:,} permutations." if has_clusters else ""
    return (
        f"Data were filtered at {span(eeg.filter_hz)} Hz (zero-phase FIR), with the {reference} "
        f"reference. Flat channels and those with a local outlier factor of "
        f"{eeg.outlier_threshold:g} or more were interpolated, and eye artefacts were {eyes}. "
        f"Epochs of {span(eeg.epoch_s)} s were rejected above {eeg.reject_uv:g} µV peak to peak. "
        f"Power came from Morlet wavelets of {eeg.cycles_per_hz:g} cycles per hertz, in dB against "
        f"a baseline of {span(eeg.baseline_s)} s pooled over trials: {in_words(bands)}.{test}"
        f"{clusters}"
    )
