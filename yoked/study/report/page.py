"""Sections of findings, figures and tables, and the page that holds them."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.core.files import replacing, write_text
from yoked.core.jobs import JobMap, Record, job_map
from yoked.core.tsv import write_tsv
from yoked.study.report.rendering import EDITABLE_FORMATS, render


@dataclass(frozen=True)
class FigureBlock:
    """A figure with its caption, which explains every mark, and the numbers that it draws."""

    name: str
    """Unique within a report, and fit for a file name."""
    figure: Figure
    caption: str
    source: pd.DataFrame
    measured: bool = False
    """True for real data in a report that is otherwise simulated."""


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
    path: Path,
    *,
    title: str,
    provenance: str,
    simulated: bool,
    sections: Sequence[Section],
    figures: Path | None = None,
    jobs: JobMap | int = 1,
) -> Path:
    """Write a report. `provenance` says what in it is measured and what is simulated.

    With `figures`, each figure is also saved in that folder as SVG and PDF, with its source table.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("yoked.study.report", "."), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"cell": _cell, "kind": lambda block: type(block).__name__}
    blocks = [each for s in sections for each in s.blocks if isinstance(each, FigureBlock)]
    formats = ("png", *(EDITABLE_FORMATS if figures else ()))
    drawn = job_map(jobs)(render, [(each.figure, formats) for each in blocks], label="Drawing")
    if figures:
        _save_figures(figures, blocks, drawn, simulated=simulated)
    html = environment.get_template("page.html.jinja").render(
        title=title,
        provenance=provenance,
        simulated=simulated,
        sections=sections,
        images=[base64.b64encode(each["png"]).decode() for each in drawn],
        version=version("yoked"),
    )
    write_text(path, html)
    return path


def _save_figures(
    folder: Path, blocks: Sequence[FigureBlock], drawn: Sequence[Record], *, simulated: bool
) -> None:
    earlier = set(folder.glob("figure-*"))
    for number, (block, files) in enumerate(zip(blocks, drawn, strict=True), 1):
        mark = "-simulated" * (simulated and not block.measured)
        name = re.sub(r"\W+", "-", block.name, flags=re.ASCII) + mark
        paths = {kind: folder / f"figure-{number:02d}-{name}.{kind}" for kind in ("tsv", *files)}
        has_labels = any(block.source.index.names)
        write_tsv(block.source.reset_index(drop=not has_labels), paths["tsv"])
        for kind in EDITABLE_FORMATS:
            with replacing(paths[kind]) as scratch:
                scratch.write_bytes(files[kind])
        earlier -= set(paths.values())
    for path in earlier:
        path.unlink(missing_ok=True)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:,.1f}" if abs(float(value)) >= 100 else f"{value:.3g}"
    return str(value)
