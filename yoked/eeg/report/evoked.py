"""The report's parts on evoked potentials, spectra and SSVEP."""

from collections.abc import Iterator

import pandas as pd

from yoked.core.task import Task
from yoked.eeg.group.result import EegResult
from yoked.eeg.measures.definitions import BandPower, Potential
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.report.figures import LINES, Panel, curves_figure, factor_words, time_label
from yoked.report.page import Block, Caution, FigureBlock, Section, TableBlock
from yoked.report.wording import ranged
from yoked.stats.intervals import mean_interval


def evoked_blocks(task: Task, result: EegResult) -> Iterator[Block]:
    """Show each potential by condition, and the difference waves of those that are planned."""
    potentials = [each for each in result.measures if isinstance(each, Potential)]
    panels = [
        Panel(
            course.label,
            curves,
            time_label(course.locked_to, result.event),
            "Contra minus ipsi (µV)" if each.side_column else "Voltage (µV)",
            [course.window_s],
        )
        for each in potentials
        for course in each.courses
        if len(curves := result.curves(course.name))
    ]
    if panels:
        figure, source = curves_figure(panels, result.levels, n_columns=min(3, len(panels)))
        caption = (
            f"Evoked potentials by {factor_words(task, result)}. {LINES} Grey marks the window of "
            "each mean or slope."
        )
        yield FigureBlock("eeg-potentials", figure, caption, source)
    if len(result.waves):
        yield from _difference_waves(result, [each for each in potentials if each.planned])


def _difference_waves(result: EegResult, potentials: list[Potential]) -> Iterator[Block]:
    panels, rows, waves, sizes = [], [], result.waves, result.differences
    for each in potentials:
        if (own := waves[waves["measure"] == each.column]).empty:
            continue
        curves = own.pivot(
            index=["contrast", "participant"], columns="time_s", values="difference_uv"
        )
        x_label = time_label(each.locked_to, result.event)
        panels.append(Panel(each.title, curves, x_label, "Difference (µV)", [each.window_s]))
        for contrast, peaks in sizes[sizes["measure"] == each.column].groupby("contrast"):
            row = {"Measure": each.title, "Wave": contrast}
            row["Participants with a peak"] = f"{peaks['peak_s'].count()} of {len(peaks)}"
            if peaks["peak_s"].notna().any():
                row["Latency (ms)"] = ranged(*mean_interval(1000 * peaks["peak_s"])[:3], decimals=0)
            rows.append(row)
    if not panels:
        return
    names = waves["contrast"].unique().tolist()
    figure, source = curves_figure(panels, names, n_columns=min(3, len(panels)))
    caption = f"Difference waves. {LINES} Grey marks the window that is measured."
    yield FigureBlock("eeg-difference-waves", figure, caption, source)
    caption = (
        "The peak of each participant's difference wave within the window, as a mean with its 95% "
        "interval. Noise has peaks too, so read a latency only where the wave differs from zero."
    )
    yield TableBlock(pd.DataFrame(rows), caption)


def spectra_section(result: EegResult) -> Section:
    """Show what the recordings' channels allow; the section has no blocks if that is nothing."""
    blocks: list[Block] = []
    spectra = {
        f"{each.name}_spectrum": (
            f"{each.title} region",
            [] if each.around_peak_hz else [each.band_hz],
        )
        for each in result.measures
        if isinstance(each, BandPower)
    }
    rates_hz = result.ssvep["rate_hz"].round(1).unique() if len(result.ssvep) else []
    spectra["ssvep_spectrum"] = ("SSVEP region", [(hz - 1, hz + 1) for hz in rates_hz])
    panels = [
        Panel(title, decibels(curves), "Frequency (Hz)", "dB re 1 µV²/Hz", shaded, has_zero=False)
        for name, (title, shaded) in spectra.items()
        if len(curves := result.curves(name))
    ]
    if panels:
        figure, source = curves_figure(panels, result.levels, n_columns=min(3, len(panels)))
        caption = (
            f"Spectra after the {result.event}, and during any flicker. {LINES} Grey marks each "
            "fixed band and flicker rate. Another narrow peak, at 50 or 60 Hz, is the mains."
        )
        blocks.append(FigureBlock("eeg-spectra", figure, caption, source))
    if len(result.ssvep):
        blocks += _ssvep_blocks(result)
    return Section("EEG: spectra", blocks)


def _ssvep_blocks(result: EegResult) -> Iterator[Block]:
    own = result.ssvep[result.ssvep["factor"] == result.factor]
    key = [own["rate_hz"].round(1), "condition"]
    headings = {
        "snr_db": "SNR (dB)",
        "amplitude_uv": "Phase-locked amplitude (µV)",
        "coherence": "Coherence",
    }
    means = own.groupby([*key, "participant"])[list(headings)].mean().groupby(level=[0, 1]).mean()
    table = means.rename(columns=headings).rename_axis(["Rate (Hz)", "Condition"]).reset_index()
    caption = (
        "SSVEP at the rates shown, as means over participants. SNR is the power at the rate over "
        "that at nearby frequencies. Coherence is 1 if the phase is the same on every trial, and "
        "near 0 if it is random."
    )
    yield TableBlock(table, caption)
    if (suspect := result.ssvep[result.ssvep["mains"].ne(False)]).size:
        sure = "is" if suspect["mains"].notna().any() else "may be"
        yield Caution(
            f"The SSVEP at {suspect['rate_hz'].iloc[0]:.0f} Hz {sure} confounded by mains, which "
            "no filter can separate from it. Under 50 Hz mains, use 40 Hz on a 120 Hz screen."
        )
