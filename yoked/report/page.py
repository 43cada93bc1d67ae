"""Sections of findings, figures and tables, and the page that holds them."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from yoked.core.jobs import JobMap, Record, job_map
from yoked.report.cells import columns_of
from yoked.report.rendering import EDITABLE_FORMATS, render
from yoked.report.terms import terms_in
from yoked.support.files import replacing, write_text
from yoked.support.tsv import write_tsv

_MOST_OPEN_ROWS = 25
"""A table with more rows starts folded."""
_PIXELS_PER_INCH = 115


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
    opens: bool = False
    """Offers it for the first screen, where a task's first such figure goes. Keep it wide and low
    (about 8 by 2.4 inches), with a caption of two lines."""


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


class Priority(IntEnum):
    """A finding's claim to a place on the first screen. The lowest number comes first."""

    NOTICE = 0
    """What was not done, or not as planned. It is never left off."""
    EFFECT = 1
    """The test that the study was run for."""
    VERDICT = 2
    """Which model explains the data."""
    COMPARISON = 3
    """How near the models come to the participants."""
    RESULT = 4
    """Any other answer, which opens the report if there is room."""
    DETAIL = 5
    """It stays in its section."""


@dataclass(frozen=True)
class Finding:
    """One plain sentence, and what a reader must know so as not to make too much of it."""

    text: str
    caution: str = ""
    priority: Priority = Priority.RESULT

    def __str__(self) -> str:
        return f"{self.text} {self.caution}".strip()


@dataclass(frozen=True)
class Section:
    """A heading, its findings and its blocks. The foremost findings also open the report."""

    title: str
    blocks: Sequence[Block]
    findings: Sequence[Finding | str] = ()
    """A plain string is a `Finding` with no caution."""
    part: str = ""
    """A heading that consecutive sections share, in a page with several parts."""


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
        loader=jinja2.PackageLoader("yoked.report", "."), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"columns_of": columns_of, "kind": lambda block: type(block).__name__}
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
        parts=[
            (part, list(members))
            for part, members in groupby(enumerate(sections, 1), lambda each: each[1].part)
        ],
        images=[_image(each) for each in drawn],
        terms=terms_in("\n".join([provenance, *_texts(sections)])),
        most_open_rows=_MOST_OPEN_ROWS,
        figures=figures.name if figures and blocks else "",
        version=version("yoked"),
    )
    write_text(path, html)
    return path


def _save_figures(
    folder: Path, blocks: Sequence[FigureBlock], drawn: Sequence[Record], *, simulated: bool
) -> None:
    earlier, kinds = set(folder.glob("figure-*")), ("tsv", *EDITABLE_FORMATS)
    for number, (block, files) in enumerate(zip(blocks, drawn, strict=True), 1):
        mark = "-simulated" if simulated and not block.measured else ""
        name = re.sub(r"\W+", "-", block.name, flags=re.ASCII)[:80] + mark
        paths = {kind: folder / f"figure-{number:02d}-{name}.{kind}" for kind in kinds}
        has_labels = any(block.source.index.names)
        write_tsv(block.source.reset_index(drop=not has_labels), paths["tsv"])
        for kind in EDITABLE_FORMATS:
            with replacing(paths[kind]) as scratch:
                scratch.write_bytes(files[kind])
        earlier -= set(paths.values())
    for path in earlier:
        path.unlink(missing_ok=True)


def _image(files: Record) -> dict[str, Any]:
    width, height = (round(_PIXELS_PER_INCH * inches) for inches in files["inches"])
    return {"base64": base64.b64encode(files["png"]).decode(), "width": width, "height": height}


def _texts(sections: Sequence[Section]) -> Iterator[str]:
    for section in sections:
        yield from map(str, section.findings)
        for block in section.blocks:
            match block:
                case TableBlock(table, caption):
                    yield caption
                    for heading, cells, _ in columns_of(table):
                        yield from (heading, *set(cells))
                case FigureBlock(caption=text) | Caution(text) | str(text):
                    yield text
