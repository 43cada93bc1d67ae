"""One visual style for every figure: colour-blind safe, with people always in black."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler

from yoked.support.notebooks import ShownOnce

PEOPLE = "#000000"
GUIDE = "#8a8a8a"
"""Chance levels, zero lines and other references."""
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999933")
"""Okabe and Ito's colours, with olive in place of their faint yellow."""
NETWORK = PALETTE[3]
MISSING_GLYPH = r"Glyph \d+ .*missing from font"
"""The warning that a letter which no installed font has is drawn as a box."""

_INSTALLED = set(get_font_names())
# Fallback fonts of Linux, Windows and macOS, for scripts that matplotlib's own font lacks.
_OTHER_SCRIPTS = (
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei"),
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
    "Arial Unicode MS",
)
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "font.family": ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in _INSTALLED)],
    "font.size": 9,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "text.parse_math": False,  # a label with dollar signs in it stays text
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}


class Plot(ShownOnce, Figure):
    """A figure that a notebook can draw without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", MISSING_GLYPH)
            self.savefig(buffer, format="png", dpi=120, bbox_inches="tight")
        return buffer.getvalue()


@contextmanager
def styled_figure(width: float = 7.5, height: float = 3.2) -> Iterator[Figure]:
    """Yield a figure (size in inches) to draw on in yoked's style. It needs no screen."""
    with mpl.rc_context(_STYLE):
        yield Plot(figsize=(width, height), layout="constrained")


def colors_for(names: Iterable[str]) -> dict[str, str]:
    """Give each condition a colour of its own, in the order given."""
    names = list(names)
    colors = PALETTE if len(names) <= len(PALETTE) else graded_colors(len(names))
    return dict(zip(names, colors, strict=False))


def graded_colors(n: int) -> list[str]:
    """Return colours from dark to light, for levels that have an order."""
    return [to_hex(color) for color in mpl.colormaps["viridis"](np.linspace(0, 0.85, n))]


def model_colors(observers: Iterable[str], others: Iterable[str] = ()) -> dict[str, str]:
    """Colour observers in the order given. The first other model gets the networks' colour.

    >>> model_colors(["a", "b"], ["net"]) == model_colors(["a", "b"]) | {"net": NETWORK}
    True
    """
    colors = cycle(color for color in PALETTE if color != NETWORK)
    of_observers = dict(zip(observers, colors, strict=False))
    return of_observers | dict(zip(others, chain([NETWORK], colors), strict=False))
