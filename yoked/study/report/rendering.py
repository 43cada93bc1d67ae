"""A figure as the bytes of image files."""

import io
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from yoked.core.jobs import Record

EDITABLE_FORMATS = ("svg", "pdf")
_DPI = 150
# Text stays text, so that a drawing program can edit it.
_EDITABLE_TEXT: dict = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "yoked"}
_NO_DATES = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(job: tuple[Figure, Sequence[str]]) -> Record:
    """Return a figure in each of the formats."""
    figure, formats = job
    files = {}
    with mpl.rc_context(_EDITABLE_TEXT):
        for kind in formats:
            figure.savefig(buffer := io.BytesIO(), format=kind, dpi=_DPI, metadata=_NO_DATES[kind])
            files[kind] = np.frombuffer(buffer.getvalue(), np.uint8)
            # Laying out costs as much as drawing, and once is enough.
            figure.set_layout_engine("none")
            figure.set_layout_engine(None)
    return files
