"""One visual style for every figure: colour-blind safe, with people always in black."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

PEOPLE = "#000000"
GUIDE = "#8a8a8a"
"""Chance levels, zero lines and other references."""
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999933")
"""Okabe and Ito's colours, with olive in place of their faint yellow."""

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a label with dollar signs in it stays text
}


@contextmanager
def styled_figure(width: float = 7.5, height: float = 3.2) -> Iterator[Figure]:
    """Yield a figure (size in inches) to draw on in yoked's style. It needs no screen."""
    with mpl.rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def colors_for(names: Iterable[str]) -> dict[str, str]:
    """Give each model or condition a colour, in the order given."""
    return dict(zip(names, cycle(PALETTE)))
