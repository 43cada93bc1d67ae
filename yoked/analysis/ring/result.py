"""Decoded positions, with their errors and their figure."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.report.drawing import label_rows
from yoked.report.style import PALETTE, styled_figure
from yoked.stats.intervals import mean_interval
from yoked.stimuli.hill import Array, Hill, wrapped
from yoked.support.errors import YokedError
from yoked.support.results import shows
from yoked.support.tsv import write_tsv

POPULATION_VECTOR, STATIC, ML, NETWORK, ADAPTING, CAUSAL, WHOLE_PATH = DECODERS = (
    "population vector",
    "static ring",
    "ML",
    "network",
    "adapting network",
    "ML+v, causal",
    "ML+v, whole path",
)
DECODER_COLORS = dict(zip(DECODERS, (PALETTE[k] for k in (6, 0, 4, 3, 2, 1, 5)), strict=True))
_PATHS_SHOWN = (POPULATION_VECTOR, STATIC, NETWORK)
_MOST_STEPS_SHOWN = 300


@shows("caution", "errors", "table")
@dataclass(frozen=True, repr=False)
class Decoding:
    """Where each decoder puts the stimulus. Positions are degrees, of shape (trials, steps)."""

    estimates: Mapping[str, Array]
    positions: Array | None
    """The true ones, if they are known."""
    bounds: Mapping[str, Array]
    """The Cramer-Rao bound at each step, for the decoders that maximise a likelihood."""
    hill: Hill
    """The shape and noise of the activity, as given or as estimated."""
    activity: Array
    """The first trial's, of shape (steps, units), with the units in order of position."""
    preferred_deg: Array
    """Of those units."""
    rates: Array
    """The network's in that trial."""

    def __repr__(self) -> str:
        return self.errors.round(2).to_string(index=False, na_rep="")

    @property
    def table(self) -> pd.DataFrame:
        """A row for each trial and step, and a column for each decoder, from 0 to 360 degrees."""
        trials, steps = 1 + np.indices(self.estimates[ML].shape).reshape(2, -1)
        truth = {} if self.positions is None else {"true": self.positions}
        angles = {name: each.ravel() % 360 for name, each in {**truth, **self.estimates}.items()}
        return pd.DataFrame({"trial": trials, "step": steps} | angles)

    @property
    def errors(self) -> pd.DataFrame:
        """Each decoder's RMS error with its 95% interval over trials, where the truth is known."""
        rows = []
        for name in self.estimates:
            row: dict[str, object] = {"decoder": name}
            if self.positions is not None:
                squares = self.squared_errors(name)
                whole = np.sqrt(np.maximum(mean_interval(squares.mean(axis=1))[:3], 0))
                row |= dict(zip(("error_deg", "low", "high"), whole, strict=True))
                row["second_half_deg"] = np.sqrt(squares[:, squares.shape[1] // 2 :].mean())
            bound = np.sqrt(np.mean(self.bounds.get(name, np.nan) ** 2))
            rows.append(row | {"bound_deg": bound})
        return pd.DataFrame(rows)

    def squared_errors(self, decoder: str) -> Array:
        """Return a decoder's squared error, the short way round, for each trial and step."""
        if self.positions is None:
            raise YokedError("Errors need the true positions. Give positions_deg.")
        return wrapped(self.estimates[decoder] - self.positions) ** 2

    @property
    def caution(self) -> str:
        """A warning if single steps stray from the best path by far more than noise explains."""
        strays = wrapped(self.estimates[ML] - self.estimates[WHOLE_PATH])
        typical, expected = np.median(np.abs(strays)), self.bounds[ML][0]
        if typical <= max(2 * expected, 1.0):
            return ""
        return (
            f"Single steps typically lie {typical:.0f} degrees from the best path at the given "
            f"speed, where noise explains about {expected:.0f}. Either the speed is wrong (it is "
            "in degrees a step, positive towards higher positions), or the activity is not one "
            "clear hill."
        )

    def save(self, folder: Path) -> None:
        """Write the positions and the errors."""
        write_tsv(self.table.round(4), folder / "positions.tsv")
        write_tsv(self.errors, folder / "errors.tsv")

    def plot(self) -> Figure:
        """Draw the first trial's input, rates and decoded path, and every decoder's error."""
        with styled_figure(7.5, 5.6) as figure:
            rows = figure.subfigures(2, squeeze=False).flat
            (given, rates), (paths, errors) = (row.subplots(1, 2) for row in rows)
            ring_deg = np.linspace(0, 360, self.rates.shape[1], endpoint=False)
            _draw_activity(given, self.activity, self.preferred_deg, "Input", "Activity")
            _draw_activity(rates, self.rates, ring_deg, "Network", "Rate, both rings")
            _draw_paths(paths, self)
            _draw_errors(errors, self)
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
