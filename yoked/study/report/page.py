"""Sections of findings, figures and tables, and the page that holds them."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.core.files import write_text


@dataclass(frozen=True)
class FigureBlock:
    """A figure with its caption, which explains every mark, and the numbers that it draws."""

    name: str
    """Unique within a report, and fit for a file name."""
    figure: Figure
    caption: str
    source: pd.DataFrame


@dataclass(frozen=True)
class TableBlock:
    """A table, with column headings meant for readers. A long one starts folded."""

    table: pd.DataFrame
    caption: str


@dataclass(frozen=True)
class Caution:
    """Something that the reader must not miss."""

    text: str


Block = str | FigureBlock | TableBlock | Caution


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. Its `findings`, in plain sentences, also open the report."""

    title: str
    blocks: Sequence[Block]
    findings: Sequence[str] = ()


def write_page(
    path: Path, *, title: str, provenance: str, simulated: bool, sections: Sequence[Section]
) -> Path:
    """Write a report. `provenance` says what in it is measured and what is simulated."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("yoked.study.report", "."), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"png": _png, "cell": _cell, "kind": lambda block: type(block).__name__}
    html = environment.get_template("page.html.jinja").render(
        title=title,
        provenance=provenance,
        simulated=simulated,
        sections=sections,
        version=version("yoked"),
    )
    write_text(path, html)
    return path


def _png(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150, metadata={"Software": None})
    return base64.b64encode(buffer.getvalue()).decode()


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
