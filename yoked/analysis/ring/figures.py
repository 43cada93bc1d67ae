"""The figure of a decoding: input, rates, decoded path and errors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.analysis.ring.result import (
    CAUSAL,
    DECODERS,
    NETWORK,
    POPULATION_VECTOR,
    STATIC,
    Decoding,
)
from yoked.report.drawing import label_rows
from yoked.report.style import PALETTE, styled_figure
from yoked.stimuli.hill import Array, wrapped

DECODER_COLORS = dict(zip(DECODERS, (PALETTE[k] for k in (6, 0, 4, 3, 2, 1, 5)), strict=True))
_PATHS_SHOWN = (POPULATION_VECTOR, STATIC, NETWORK)
_MOST_STEPS_SHOWN = 300


def plot_decoding(decoding: Decoding) -> Figure:
    """Draw the first trial's input, rates and decoded path, and every decoder's error."""
    with styled_figure(7.5, 5.6) as figure:
        rows = figure.subfigures(2, squeeze=False).flat
        (given, cleaned), (paths, errors) = (row.subplots(1, 2) for row in rows)
        ring_deg = np.linspace(0, 360, decoding.rates.shape[1], endpoint=False)
        _draw_activity(given, decoding.activity, decoding.preferred_deg, "Input", "Activity")
        _draw_activity(cleaned, decoding.rates, ring_deg, "Network", "Rate, both rings")
        _draw_paths(paths, decoding)
        _draw_errors(errors, decoding)
    return figure


def _draw_activity(axes: Axes, values: Array, preferred_deg: Array, title: str, unit: str) -> None:
    shown = values[:_MOST_STEPS_SHOWN]
    steps = 1 + np.arange(len(shown))
    mesh = axes.pcolormesh(steps, preferred_deg, shown.T, cmap="cividis", rasterized=True)
    axes.figure.colorbar(mesh, label=unit)
    axes.set(xlabel="Step", ylabel="Preferred position (degrees)", title=title)


def _draw_paths(axes: Axes, decoding: Decoding) -> None:
    is_known = decoding.positions is not None
    known = decoding.estimates[CAUSAL] if decoding.positions is None else decoding.positions
    guide = np.unwrap(known[0, :_MOST_STEPS_SHOWN] % 360, period=360)
    steps = 1 + np.arange(len(guide))
    for name in _PATHS_SHOWN:
        path = guide + wrapped(decoding.estimates[name][0, : len(guide)] - guide)
        width = 0.7 if name == POPULATION_VECTOR else 1.6
        axes.plot(steps, path, color=DECODER_COLORS[name], linewidth=width, label=name)
    axes.plot(steps, guide, "k--", linewidth=0.9, label="true position" if is_known else CAUSAL)
    axes.set(xlabel="Step", ylabel="Position (degrees)", title="Decoded path")
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.2 * (high - low))
    axes.legend(fontsize=7, ncols=2, loc="upper center")


def _draw_errors(axes: Axes, decoding: Decoding) -> None:
    table = decoding.errors
    places = np.arange(len(table))
    if decoding.positions is not None:
        colors = [DECODER_COLORS[name] for name in table["decoder"]]
        axes.barh(places, table["error_deg"], 0.6, color=colors)
        axes.hlines(places, table["low"], table["high"], color="black", linewidth=1)
        for place, row in enumerate(table.itertuples()):
            end = np.fmax(row.high, np.fmax(row.error_deg, row.bound_deg))
            axes.text(end, place, f"  {row.error_deg:.2f}", va="center", fontsize=7)
    axes.plot(table["bound_deg"], places - 0.3, "kv", markersize=3.5)
    label_rows(axes, list(table["decoder"]))
    axes.margins(x=0.2)
    axes.set_xlabel("RMS error (degrees)")
    axes.set_title("Bounds" if decoding.positions is None else "Errors")
