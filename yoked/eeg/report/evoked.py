"""The report's section on evoked potentials, spectra and SSVEP."""

from collections.abc import Iterator

from yoked.core.labels import column_label
from yoked.core.task import Task
from yoked.eeg.group.result import EegResult
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.report.figures import (
    FROM_RESPONSE,
    FROM_TARGET,
    LINES,
    Panel,
    curves_figure,
)
from yoked.eeg.settings import EegSettings
from yoked.report.page import Block, Caution, FigureBlock, Section, TableBlock


def evoked_section(task: Task, result: EegResult, settings: EegSettings) -> Section:
    """Show what the recordings' channels allow; the section has no blocks if that is nothing."""
    blocks: list[Block] = []
    waves = {
        "vn": ("Visual negativity", FROM_TARGET, settings.vn_s),
        "cpp": ("Centro-parietal positivity", FROM_TARGET, settings.cpp_s),
        "cpp_response": ("Positivity at the response", FROM_RESPONSE, settings.cpp_slope_s),
    }
    spectra = {
        f"{name}_spectrum": (f"{name.capitalize()} region", [band.hz])
        for name, band in settings.bands.items()
    }
    rates_hz = result.ssvep["rate_hz"].round(1).unique() if len(result.ssvep) else []
    spectra["ssvep_spectrum"] = ("SSVEP region", [(hz - 1, hz + 1) for hz in rates_hz])
    rows = {
        "potentials": [
            Panel(title, curves, x_label, "Voltage (µV)", [window])
            for name, (title, x_label, window) in waves.items()
            if len(curves := result.curves(name))
        ],
        "spectra": [
            Panel(
                title, decibels(curves), "Frequency (Hz)", "dB re 1 µV²/Hz", shaded, has_zero=False
            )
            for name, (title, shaded) in spectra.items()
            if len(curves := result.curves(name))
        ],
    }
    factor = column_label(task, str(result.factor))
    captions = {
        "potentials": (
            f"Evoked potentials by '{factor}'. {LINES} Grey marks the window of each mean or slope."
        ),
        "spectra": (
            f"Spectra after the target, and during any flicker. {LINES} Grey marks each band and "
            "flicker rate. Another narrow peak, at 50 or 60 Hz, is the mains."
        ),
    }
    for name, panels in rows.items():
        if panels:
            figure, source = curves_figure(panels, result.levels, n_columns=len(panels))
            blocks.append(FigureBlock(f"eeg-{name}", figure, captions[name], source))
    if len(result.ssvep):
        blocks += _ssvep_blocks(result)
    return Section("EEG: evoked responses and spectra", blocks)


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
