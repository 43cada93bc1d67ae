"""The paper's four panels, the errors over repeats, and the sweeps."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, StrMethodFormatter

from yoked.analysis.ring.result import DECODER_COLORS, DECODERS, NETWORK, STATIC
from yoked.analysis.ring.section import figure_blocks
from yoked.replications.papers.moving_bump.measurements import SWEEPS, USUAL, Results
from yoked.report.drawing import add_legend, legend_entries
from yoked.report.page import FigureBlock, Section, TableBlock
from yoked.report.style import GUIDE, styled_figure
from yoked.stats.intervals import mean_interval

_AXIS_LABELS = {
    "speed_deg": "Speed (degrees a step)",
    "noise_sd": "Noise SD (hill height = 1)",
    "gain": "Input gain of the network and the static ring",
    "told_share": "Speed told to the decoders / true speed",
}


def sections(results: Results) -> list[Section]:
    """Return the report's sections."""
    errors = results.usual()[list(DECODERS)]
    table = pd.DataFrame(
        {
            "RMS error": errors.mean(),
            "SD over repeats": errors.std(),
            "Last 50 steps": results.usual("second_half_deg").mean(),
            "Cramer-Rao bound": results.usual("bound_deg").mean(),
        },
        index=pd.Index(DECODERS, name="Decoder"),
    )
    over_repeats = TableBlock(
        table.reset_index().round(2), f"Errors in degrees, as means of {results.n_repeats} repeats."
    )
    lowest, highest = (results.at("gain", SWEEPS["gain"][end]).mean() for end in (0, -1))
    finding = (
        f"A low gain flatters the moving ring: the static ring's error is lag, and falls from "
        f"{lowest[STATIC]:.1f} to {highest[STATIC]:.1f} degrees over the gains tried, while the "
        f"network's goes from {lowest[NETWORK]:.1f} to {highest[NETWORK]:.1f}."
    )
    return [
        Section("The paper's four panels, from the first repeat", figure_blocks(results.example)),
        Section("Errors", [over_repeats]),
        Section("Sweeps", [_sweep_figure(results)], [finding]),
    ]


def _sweep_figure(results: Results) -> FigureBlock:
    with styled_figure(7.5, 6) as figure:
        panels = figure.subplots(2, 2, sharey=True)
        for axes, sweep in zip(panels.flat, SWEEPS, strict=True):
            _draw_sweep(axes, results, sweep)
        for axes in panels[:, 0]:
            axes.set_ylabel("RMS error (degrees)")
        add_legend(figure, legend_entries([axes]))
    caption = (
        "Each decoder's error as one thing varies: the mean of the repeats and its 95% interval, "
        "which on this log scale is cut off at a third of the mean. "
        "Dotted lines mark the usual value. Guessing gives 104 degrees. The adapting network keeps "
        "its own gain throughout."
    )
    return FigureBlock("sweeps", figure, caption, results.sweeps)


def _draw_sweep(axes: Axes, results: Results, sweep: str) -> None:
    values = SWEEPS[sweep]
    errors = pd.concat([results.at(sweep, value) for value in values], axis=1)
    for name in DECODERS:
        mean, low, high, _ = mean_interval(errors[name])
        color = DECODER_COLORS[name]
        axes.plot(values, mean, "o-", color=color, ms=3, label=name)
        axes.fill_between(values, low.clip(mean / 3), high, color=color, alpha=0.2, linewidth=0)
    axes.axvline(getattr(USUAL, sweep), color=GUIDE, linestyle=":")
    axes.set(xlabel=_AXIS_LABELS[sweep], yscale="log")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    if sweep == "gain":
        axes.set_xscale("log")
        axes.set_xticks(values, [f"{value:g}" for value in values])
        axes.xaxis.set_minor_locator(NullLocator())
