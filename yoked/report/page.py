"""Sections of findings, figures and tables, and the page that holds them."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from yoked.core.jobs import JobMap, Record, job_map
from yoked.report.cells import columns_of
from yoked.report.rendering import EDITABLE_FORMATS, render
from yoked.report.terms import terms_in
from yoked.support.files import remove, replacing, write_text
from yoked.support.tsv import write_tsv

_MOST_OPEN_ROWS = 25
"""A table with more rows starts folded."""
_PIXELS_PER_INCH = 115
_MOST_OPENING_FINDINGS = 6
_FEWEST_ANSWERS = 3
"""Notices take places from other findings, and leave them at least so many."""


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
    """Offers it for the first screen, where a task's first such figure goes. It should fit in
    7 by 2.6 inches, and its caption in three lines."""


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
    """The test that the study was run for or, with no plan, its clearest effect."""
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


class Opening(NamedTuple):
    """What the first screen says of a page, or of one of its parts."""

    part: str
    figure: FigureBlock | None
    findings: list[tuple[Finding, int]]
    """Each with the number of its section."""


def opening_of(sections: Sequence[tuple[int, Section]]) -> Opening:
    """Choose among the figures and findings of numbered sections. In a tie, the earlier wins."""
    ranked = sorted(
        ((each, number) for number, section in sections for each in _findings(section)),
        key=lambda pair: pair[0].priority,
    )
    n_notices = sum(each.priority is Priority.NOTICE for each, _ in ranked)
    first = ranked[: max(_MOST_OPENING_FINDINGS, n_notices + _FEWEST_ANSWERS)]
    offered = (each for _, section in sections for each in _figures(section) if each.opens)
    findings = [pair for pair in first if pair[0].priority is not Priority.DETAIL]
    return Opening(sections[0][1].part, next(offered, None), findings)


def write_page(
    path: Path,
    *,
    title: str,
    provenance: str,
    simulated: bool,
    sections: Sequence[Section],
    figures: Path | None = None,
    formats: Sequence[str] = EDITABLE_FORMATS,
    jobs: JobMap | int = 1,
) -> Path:
    """Write a report. `provenance` says what in it is measured and what is simulated.

    With `figures`, each figure is also saved in that folder in `formats`, with its source table.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("yoked.report", "."), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"columns_of": columns_of, "kind": lambda block: type(block).__name__}
    numbered = groupby(enumerate(sections, 1), lambda each: each[1].part)
    parts = [(part, list(members)) for part, members in numbered]
    openings = [opening_of(members) for _, members in parts]
    is_long = len(sections) > 2
    parts = [
        (part, [(number, _after(opening, each, is_long=is_long)) for number, each in members])
        for (part, members), opening in zip(parts, openings, strict=True)
    ]
    blocks = [opening.figure for opening in openings if opening.figure]
    blocks += [each for _, members in parts for _, rest in members for each in _figures(rest)]
    kinds = ("png", *(formats if figures else ()))
    drawn = job_map(jobs)(render, [(each.figure, kinds) for each in blocks], label="Drawing")
    if figures:
        _save_figures(figures, blocks, drawn, formats, simulated=simulated)
    html = environment.get_template("page.html.jinja").render(
        title=title,
        provenance=provenance,
        simulated=simulated,
        is_long=is_long,
        openings=openings,
        parts=parts,
        images=[_image(each) for each in drawn],
        terms=terms_in("\n".join([provenance, *_texts(sections)])),
        most_open_rows=_MOST_OPEN_ROWS,
        figures=figures.name if figures and blocks else "",
        formats=formats,
        version=version("yoked"),
    )
    write_text(path, html)
    return path


def _findings(section: Section) -> list[Finding]:
    return [Finding(each) if isinstance(each, str) else each for each in section.findings]


def _figures(section: Section) -> list[FigureBlock]:
    return [each for each in section.blocks if isinstance(each, FigureBlock)]


def _after(opening: Opening, section: Section, *, is_long: bool) -> Section:
    """Take from a section what the opening shows. Only a long page repeats the findings."""
    said = [] if is_long else [finding for finding, _ in opening.findings]
    return replace(
        section,
        blocks=[each for each in section.blocks if each is not opening.figure],
        findings=[each for each in _findings(section) if each not in said],
    )


def _save_figures(
    folder: Path,
    blocks: Sequence[FigureBlock],
    drawn: Sequence[Record],
    formats: Sequence[str],
    *,
    simulated: bool,
) -> None:
    earlier, kinds = set(folder.glob("figure-*")), ("tsv", *formats)
    for number, (block, files) in enumerate(zip(blocks, drawn, strict=True), 1):
        mark = "-simulated" if simulated and not block.measured else ""
        name = re.sub(r"\W+", "-", block.name, flags=re.ASCII)[:80] + mark
        paths = {kind: folder / f"figure-{number:02d}-{name}.{kind}" for kind in kinds}
        has_labels = any(block.source.index.names)
        write_tsv(block.source.reset_index(drop=not has_labels), paths["tsv"])
        for kind in formats:
            with replacing(paths[kind]) as scratch:
                scratch.write_bytes(files[kind])
        earlier -= set(paths.values())
    for path in earlier:
        remove(path)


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
