"""A figure as the bytes of image files."""

import io
import warnings
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from yoked.core.jobs import Record
from yoked.report.style import MISSING_GLYPH

EDITABLE_FORMATS = ("svg", "pdf")
_DPI = 150
# Text stays text, so that a drawing program can edit it.
_EDITABLE_TEXT: dict = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "yoked"}
_NO_DATES = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(job: tuple[Figure, Sequence[str]]) -> Record:
    """Return a figure in each of the formats, and its width and height in `inches`."""
    figure, formats = job
    with mpl.rc_context(_EDITABLE_TEXT), warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPH)  # the SVG and the table hold the letter
        box = _lay_out(figure)
        files: Record = {"inches": box.size}
        for kind in formats:
            buffer = io.BytesIO()
            figure.savefig(
                buffer,
                format=kind,
                dpi=_DPI,
                metadata=_NO_DATES[kind],
                bbox_inches=None if box is figure.bbox_inches else box,
            )
            files[kind] = np.frombuffer(buffer.getvalue(), np.uint8)
    return files


def _lay_out(figure: Figure) -> Bbox:
    """Fix a figure's layout once for all formats, and return the box that holds all of it.

    The box is larger than the figure if a label hangs over its edge, which happens when the
    layout's last step changes the ticks.
    """
    figure.set_dpi(_DPI)
    renderer, engine = FigureCanvasAgg(figure).get_renderer(), figure.get_layout_engine()
    if engine is None:
        return figure.bbox_inches
    engine.execute(figure)
    # "none" leaves a placeholder engine, for which savefig would draw twice. None removes that.
    figure.set_layout_engine("none")
    figure.set_layout_engine(None)
    drawn, whole = figure.get_tightbbox(renderer), figure.bbox_inches
    fits = whole.contains(drawn.x0, drawn.y0) and whole.contains(drawn.x1, drawn.y1)
    return whole if fits else Bbox.union([whole, drawn.padded(0.03)])
