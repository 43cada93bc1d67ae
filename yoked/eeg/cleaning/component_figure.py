"""Every ICA component of a recording, as the quality page shows it."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.interpolate import RBFInterpolator

from yoked.eeg.arrays import Array
from yoked.eeg.cleaning.component_facts import SPECTRUM_HZ, TRACE_S
from yoked.eeg.result import RecordingResult
from yoked.report.page import FigureBlock
from yoked.report.style import GUIDE, PALETTE, PEOPLE, styled_figure

_N_COLUMNS = 5
_CELL = (2.6, 2.15)
"""Width and height, in diameters of a head."""
_PIXELS = 32
_RANGE_DB = 35
_MARKED_HZ = (10, 20, 30)
_REMOVED = PALETTE[5]


def component_table(result: RecordingResult) -> pd.DataFrame:
    """Return a row for each component."""
    arrays, channels = result.arrays, np.array(result.quality["channels"])
    numbers = np.arange(len(arrays["component_shares"]))
    return pd.DataFrame(
        {
            "component": numbers,
            "removed": np.isin(numbers, list(map(int, result.quality["removed_components"]))),
            "variance_share": arrays["component_shares"],
            "eye_correlation": arrays["component_eye_correlations"],
            "largest_at": channels[np.nanargmax(np.abs(arrays["component_patterns"]), axis=1)],
        }
    )


def component_figure(name: str, result: RecordingResult) -> FigureBlock:
    """Draw each component's map, spectrum and course."""
    table, arrays = component_table(result), result.arrays
    width, height = _N_COLUMNS * _CELL[0], math.ceil(len(table) / _N_COLUMNS) * _CELL[1]
    rows, columns = np.divmod(np.arange(len(table)), _N_COLUMNS)
    corners = np.column_stack([columns * _CELL[0] + 0.08, height - (rows + 1) * _CELL[1]])
    # All on one pair of axes: sixty would take seconds for every recording.
    with styled_figure(height=7.5 * height / width) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[])
        if np.isfinite(positions := arrays["positions"]).all():
            _draw_maps(axes, np.add(corners, (0.5, 1.1)), positions, arrays["component_patterns"])
        _draw_curves(axes, corners, arrays["component_spectra"], arrays["component_traces"])
        for (x, y), row in zip(corners, table.to_dict("records"), strict=True):
            eyes = "" if np.isnan(r := row["eye_correlation"]) else f", eyes {r:.2f}"
            title = f"{row['component']} removed" if row["removed"] else str(row["component"])
            color = _REMOVED if row["removed"] else PEOPLE
            axes.text(x, y + 1.9, title, color=color, weight="bold", size=8)
            facts = f"{row['variance_share']:.0%} at {row['largest_at']}{eyes}"
            axes.text(x, y + 1.72, facts, size=6.5)
        axes.set(xlim=(0, width), ylim=(0, height), aspect="auto")
    caption = (
        "Every ICA component, with its share of the components' variance, the channel where it is "
        "largest, and its correlation with the eye channels. Left: its scalp map (nose up, sign "
        f"arbitrary), if the channels have positions. Right: its spectrum from 1 to 40 Hz, over "
        f"{_RANGE_DB} dB, with lines at 10, 20 and 30 Hz. Below: {TRACE_S:g} s in which it is "
        "strong. Eyes lie at the forehead and move in slow jumps. Muscle lies at the rim, with "
        "power above 20 Hz. Brain sources have smooth maps, and often a peak near 10 Hz."
    )
    return FigureBlock(name, figure, caption, table)


def _draw_maps(axes: Axes, centres: Array, positions: Array, patterns: Array) -> None:
    radius, side = max(1.0, np.linalg.norm(positions, axis=1).max()), np.linspace(-1, 1, _PIXELS)
    pixels, known = np.stack(np.meshgrid(side, side), -1).reshape(-1, 2), np.isfinite(patterns[0])
    values = patterns[:, known].T / np.nanmax(np.abs(patterns), axis=1)
    surface = RBFInterpolator(positions[known] / radius, values, kernel="linear", smoothing=1e-6)
    pictures = np.where(np.linalg.norm(pixels, axis=1) <= 1.02, surface(pixels).T, np.nan)
    for (x, y), picture in zip(centres, pictures.reshape(-1, _PIXELS, _PIXELS), strict=True):
        extent = (x - 0.5, x + 0.5, y - 0.5, y + 0.5)
        axes.imshow(picture, "RdBu_r", vmin=-1, vmax=1, extent=extent, origin="lower")
    angles = np.linspace(0, math.tau, 49)
    head = 0.5 * np.column_stack([np.sin(angles), np.cos(angles)])
    head[[0, -1], 1] = 0.57  # the nose
    axes.add_collection(
        LineCollection(list(centres[:, None] + head), colors=PEOPLE, linewidths=0.7)
    )


def _draw_curves(axes: Axes, corners: Array, spectra: Array, traces: Array) -> None:
    def across(hz: Array) -> Array:
        return 1.15 + 1.15 * hz / SPECTRUM_HZ[-1]

    levels = 10 * np.log10(spectra / np.nanmax(spectra, axis=1, keepdims=True) + 1e-12)
    heights = 1.6 + np.maximum(levels / _RANGE_DB, -1)
    traces = traces - (traces.max(axis=1, keepdims=True) + traces.min(axis=1, keepdims=True)) / 2
    traces = 0.33 + 0.2 * traces / np.maximum(traces.max(axis=1, keepdims=True), 1e-12)
    marks = [[(x, 0.6), (x, 1.6)] for x in across(np.array(_MARKED_HZ))]
    guides = [corner + mark for corner in corners for mark in np.array(marks)]
    axes.add_collection(LineCollection(guides, colors=GUIDE, linewidths=0.3))
    along = np.linspace(0, 2.3, traces.shape[1])
    for x, curves, linewidth in ((across(SPECTRUM_HZ), heights, 0.8), (along, traces, 0.35)):
        lines = np.stack(np.broadcast_arrays(x, curves), axis=-1) + corners[:, None]
        axes.add_collection(LineCollection(list(lines), colors=PEOPLE, linewidths=linewidth))
