"""The report's section on the aperiodic slope and peaks."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.ticker import NullFormatter, ScalarFormatter

from yoked.core.labels import sides_of
from yoked.core.task import Contrast
from yoked.eeg.result import ALL_TRIALS, REST
from yoked.eeg.spectra.result import Spectra, quoted
from yoked.report.drawing import add_legend, draw_sample, label_columns, opacity
from yoked.report.page import Block, Caution, FigureBlock, Finding, Priority, Section, TableBlock
from yoked.report.style import GUIDE, colors_for, styled_figure
from yoked.report.wording import in_words, p_value, ranged, span
from yoked.stats.group_tests import paired_test
from yoked.stats.intervals import mean_interval

_HEADINGS = {
    "exponent": ("Exponent", 2),
    "offset": ("Offset", 2),
    "individual_alpha_hz": ("Alpha peak (Hz)", 1),
    "alpha_height_db": ("Its height (dB)", 1),
    "r_squared": ("R²", 3),
}
_FILES = "recordings"
"""Bare files may be one person's runs or conditions, so they get no test and no interval."""
_MOST_COLORS = 6


def section(
    spectra: Spectra, contrast: Contrast | None, who: str = _FILES, *, kind: str = ""
) -> Section:
    """Present the fits. `who` is what sentences call the participants, and `kind` their trials."""
    settings, fits = spectra.settings, spectra.fits
    blocks: list[Block] = [
        f"Each spectrum, from {span(spectra.span_hz)} Hz, is parted into peaks and a straight line "
        "on logarithmic axes. The exponent is how steeply that line falls, and the offset is its "
        f"log10 power at 1 Hz. The alpha peak is the tallest from {span(settings.peak_search_hz)} "
        "Hz. A weak peak can be missed, the more so in a short recording."
    ]
    step_hz = 1 / min(2, settings.spectra_window_s[1] - settings.spectra_window_s[0])
    if spectra.span_hz[0] > settings.spectra_hz[0] + step_hz / 2 or (
        spectra.span_hz[1] < settings.spectra_hz[1] - step_hz
    ):
        blocks.append(
            Caution(
                f"The range is narrower than the {span(settings.spectra_hz)} Hz that was set, to "
                "suit every recording's filters, rate and windows."
            )
        )
    if spectra.overall:
        blocks.append(_figure(spectra, who))
    is_shown = fits["factor"].isin([REST, ALL_TRIALS[0], contrast.column if contrast else ""])
    shown = fits[is_shown]
    if who == _FILES:
        shown = shown.assign(condition=shown["participant"] + ": " + shown["condition"])
    blocks.append(_means_table(shown, who))
    findings = [*_overall_findings(spectra, who), *_contrast_finding(spectra, contrast, who, kind)]
    return Section("EEG: aperiodic slope and peaks", blocks, findings)


def _overall_findings(spectra: Spectra, who: str) -> Iterator[Finding]:
    for name, rows in spectra.overall.items():
        if not len(rows := rows[rows["problem"].isna()]):
            continue
        peaks_hz = rows["individual_alpha_hz"].dropna()
        exponent = span(rows["exponent"].round(2)) if who == _FILES else _mean(rows["exponent"], 2)
        text = f"In {quoted(name)}, the exponent was {exponent}"
        if len(peaks_hz):
            text += f", and the alpha peak lay at {span(peaks_hz.round(1))} Hz"
            if len(rows) > 1:
                text += f" in {len(peaks_hz)} of {len(rows)} {who}"
        yield Finding(f"{text}.", priority=Priority.DETAIL)
    for text in spectra.shortfalls():
        yield Finding(text, priority=Priority.DETAIL)


def _contrast_finding(
    spectra: Spectra, contrast: Contrast | None, who: str, kind: str
) -> Iterator[Finding]:
    differences = spectra.differences(contrast)["exponent"].dropna()
    if contrast is None or len(differences) < 2 or who == _FILES:
        return
    test = paired_test(differences)
    claim = "did not clearly differ"
    if test.p < 0.05:
        claim = "was steeper" if test.mean > 0 else "was flatter"
    level, versus = sides_of(contrast)
    yield Finding(
        f"On {kind}{level} trials against {kind}{versus} ones, the slope "
        f"{claim}: the difference in the exponent was {_mean(differences, 2, '+')}, "
        f"{p_value(test.p)}.",
        f"Over {test.n} {who}; this test is exploratory.",
        Priority.DETAIL,
    )


def _mean(values: pd.Series, decimals: int, sign: str = "") -> str:
    mean, low, high = (f"{x:{sign}z.{decimals}f}" for x in mean_interval(values)[:3])
    return f"{mean} (95% interval {low} to {high})" if len(values) > 1 else mean


def _means_table(fits: pd.DataFrame, who: str) -> TableBlock:
    rows = []
    for (factor, name), own in fits.groupby(["factor", "condition"], sort=False):
        row = {"Spectrum": "all trials" if (factor, name) == ALL_TRIALS else name}
        row["Fitted"] = f"{own['exponent'].count()} of {len(own)}"
        row["With an alpha peak"] = str(own["individual_alpha_hz"].count())
        for column, (heading, decimals) in _HEADINGS.items():
            if own[column].notna().any():
                limits = mean_interval(own[column])[:3]
                limits = (limits[0], limits[0], limits[0]) if column == "r_squared" else limits
                row[heading] = ranged(*limits, decimals=decimals)
        rows.append(row)
    caption = "Means over participants with 95% intervals. Each one's own are in aperiodic.tsv."
    table = pd.DataFrame(rows)
    values = [heading for heading, _ in _HEADINGS.values() if heading in table]
    if who == _FILES:
        return TableBlock(table[["Spectrum", *values]], "Each recording.")
    return TableBlock(table[["Spectrum", "Fitted", "With an alpha peak", *values]], caption)


def _figure(spectra: Spectra, who: str) -> FigureBlock:
    overall, curves = spectra.overall, spectra.curves
    curves = curves[curves["factor"].isin([REST, ALL_TRIALS[0]])]
    names = curves["condition"].where(curves["factor"] == REST, "all trials")
    if who == _FILES and len(overall) == 1 and curves["participant"].nunique() <= _MOST_COLORS:
        (fits,) = overall.values()
        overall, names = {name: fits.loc[[name]] for name in fits.index}, curves["participant"]
    colors, lines = colors_for(list(overall)), {}
    with styled_figure(height=2.8) as figure:
        whole, above, exponents = figure.subplots(1, 3, width_ratios=[3, 3, 2])
        above.axvspan(*spectra.settings.peak_search_hz, color=GUIDE, alpha=0.15, linewidth=0)
        for place, (name, fits) in enumerate(overall.items()):
            color, faint = colors[name], 0.6 * opacity(len(fits))
            wide = curves[names == name].pivot(index="frequency_hz", columns="participant")
            power, line = wide["power_db"], wide["aperiodic_db"]
            for axes, values in ((whole, power), (above, power - line)):
                axes.plot(values, color=color, alpha=faint, linewidth=0.6)
                (lines[name],) = axes.plot(values.mean(axis=1), color=color)
            whole.plot(line.mean(axis=1), "--", color=color, linewidth=1)
            peaks = fits["individual_alpha_hz"], fits["alpha_height_db"]
            above.plot(*peaks, "o", color=color, markersize=3.5, markeredgecolor="white")
            if who == _FILES:
                exponents.plot([place] * len(fits), fits["exponent"], "o", color=color)
            else:
                draw_sample(exponents, place, fits["exponent"], color)
        whole.set(xscale="log", title="Spectrum", ylabel="dB re 1 µV²/Hz")
        whole.set_xticks([1, 2, 5, 10, 20, 50, 100])
        whole.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        above.set(title="Above the line", ylabel="dB")
        for axes in (whole, above):
            axes.set(xlabel="Frequency (Hz)", xlim=spectra.span_hz)
        exponents.set(title="Exponent", xlim=(-0.6, len(overall) - 0.5))
        label_columns(exponents, list(overall), inches=1.5)
        add_legend(figure, lines)
    channels = in_words(spectra.channels)
    caption = (
        f"Spectra at {channels}. Thin lines and dots are individuals, thick lines their means, and "
        "dashes the mean aperiodic line. In the middle, dots mark alpha peaks, and grey is where "
        "they were sought."
    )
    if who != _FILES:
        caption += " A diamond is a mean, with its 95% interval."
    return FigureBlock("eeg-aperiodic", figure, caption, curves)
