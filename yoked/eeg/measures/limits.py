"""Refusals of a measure whose band or windows the maps and epochs cannot hold."""

from yoked.eeg.measures.definitions import RESPONSE, BandPower, Measure, Span, is_response
from yoked.support.errors import YokedError

_SHORTEST_WINDOW_S = 0.02


def check_band(band: BandPower, setting: str, frequencies_hz: Span, peak_search_hz: Span) -> None:
    """Refuse a band that could leave the maps' frequencies. `setting` is what users call it."""
    lowest, highest = frequencies_hz
    if around := band.around_peak_hz:
        low, high = (hz + by for hz, by in zip(peak_search_hz, around, strict=True))
        said = f"measures.{band.name}.around_peak_hz counts from the peak, as in [-2, 2]"
        if around[0] >= peak_search_hz[0]:
            raise YokedError(f"{said}. For a fixed band, set band_hz.")
        if low < lowest or high > highest:
            raise YokedError(
                f"{said}, and could give {low:g} to {high:g} Hz. Widen frequencies_hz, or "
                "narrow peak_search_hz."
            )
    elif band.band_hz[0] < lowest or band.band_hz[1] > highest:
        raise YokedError(f"{setting} must lie inside frequencies_hz.")


def check_windows(
    measure: Measure, setting: str, epoch_s: Span, *, reach_s: float, lowest_hz: float
) -> None:
    """Refuse windows that are too short, or that leave the epoch once wavelets' reach is added."""
    names = {
        "window_s": setting,
        "baseline_s": f"The baseline of {measure.name}",
        "response_s": f"The window of {measure.name} at the {RESPONSE}",
    }
    start, end = epoch_s
    shortest = 2 * _SHORTEST_WINDOW_S if reach_s else _SHORTEST_WINDOW_S
    for field, name in names.items():
        if (window := getattr(measure, field)) is None:
            continue
        first, last = window
        if last - first < shortest - 1e-9:
            raise YokedError(f"{name} must last at least {shortest:g} s.")
        if max(-first, last) > 30:
            raise YokedError(f"{name} is in seconds, and must lie within 30 of them.")
        # Epochs at a response are cut to fit its windows.
        if field == "response_s" or (field == "window_s" and is_response(measure.locked_to)):
            continue
        if first - reach_s < start or last + reach_s > end:
            why = f" Wavelets from {lowest_hz:g} Hz up reach {reach_s:.2f} s each way."
            raise YokedError(
                f"{name} needs epoch_s to run from {min(start, first - reach_s - 0.005):.2f} to "
                f"{max(end, last + reach_s + 0.005):.2f} s.{why if reach_s else ''}"
            )
