"""A sensor's traces, with the delay and the duration of each trial."""

import numpy as np
from matplotlib.figure import Figure

from yoked.eeg.alignment.edges import Edges
from yoked.eeg.arrays import Array
from yoked.report.style import GUIDE, PALETTE, styled_figure

_MOST_TRACES = 60


def edge_figure(title: str, edges: Edges, durations_s: Array | None) -> Figure:
    """Draw what `find_edges` found."""
    delays_ms, delay_ms = 1000 * edges.delays_s, 1000 * edges.delay_s
    trials, times_ms = np.arange(1, len(delays_ms) + 1), 1000 * edges.times_s
    n_panels = 2 if durations_s is None else 3
    with styled_figure(width=3.3 * n_panels, height=3) as figure:
        figure.suptitle(title)
        traces, delays, *lengths = figure.subplots(1, n_panels)
        is_shown = (times_ms > min(delay_ms, 0) - 10) & (times_ms < np.nanmax(delays_ms) + 30)
        some = edges.traces[:: -(-len(trials) // _MOST_TRACES), is_shown]
        traces.plot(times_ms[is_shown], some.T, color=GUIDE, alpha=0.3, linewidth=0.6)
        mean = edges.traces[edges.is_found].mean(axis=0)
        traces.plot(times_ms[is_shown], mean[is_shown], color=PALETTE[0], label="Mean")
        traces.axvline(delay_ms, color=PALETTE[1], label=f"{delay_ms:.1f} ms")
        traces.set(xlabel="Time from the trigger (ms)", ylabel="Signal (usual step = 1)")
        traces.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)

        delays.axhline(delay_ms, color=PALETTE[1])
        delays.plot(trials, delays_ms, ".")
        if len(missing := trials[~edges.is_found]):
            marks = np.full(len(missing), delay_ms)
            delays.plot(missing, marks, "x", color=PALETTE[5], label="No edge")
            delays.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
        delays.set(xlabel="Trial", ylabel="Delay (ms)")
        if durations_s is not None:
            lengths[0].plot(trials, 1000 * durations_s, ".")
            lengths[0].set(xlabel="Trial", ylabel="Time lit (ms)")
    return figure
