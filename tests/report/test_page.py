import io

import numpy as np
import pandas as pd
from PIL import Image

from tests.legibility import Page, figure_faults
from yoked.report.cells import columns_of
from yoked.report.page import Caution, FigureBlock, Section, TableBlock, write_page
from yoked.report.rendering import render
from yoked.report.style import styled_figure

MARKUP = '"><script src="https://example.org/x.js"></script>'


def small_figure(label="x"):
    with styled_figure(2, 1.5) as figure:
        figure.subplots().set(xlabel=label)
    return figure


def test_every_text_stays_text_and_nothing_is_fetched(tmp_path):
    table = pd.DataFrame({MARKUP: [MARKUP]})
    figure = FigureBlock(f"../{MARKUP}", small_figure("<a>$"), MARKUP, table)
    blocks = [MARKUP, Caution(MARKUP), TableBlock(table, MARKUP), figure]
    sections = [Section(MARKUP, blocks, [MARKUP], MARKUP), Section("b", []), Section("c", [])]
    path = write_page(
        tmp_path / "page.html",
        title=MARKUP,
        provenance=MARKUP,
        simulated=True,
        sections=sections,
        figures=tmp_path / "figures",
    )
    assert Page(path).faults() == []
    assert "<script" not in path.read_text(encoding="utf-8")
    assert sorted(each.suffix for each in tmp_path.glob("figures/*")) == [".pdf", ".svg", ".tsv"]
    assert "&lt;a&gt;$" in next(tmp_path.glob("figures/*.svg")).read_text(encoding="utf-8")


def test_the_checks_find_planted_faults(tmp_path):
    (path := tmp_path / "page.html").write_text('<img src="x.png" onload="f()"><a href="#b">nan')
    assert len(Page(path).faults()) == 5
    figure = small_figure("a label that is far wider than this figure")
    for words in ("one", "two"):
        figure.text(0.5, 0.7, words)
    render((figure, []))
    cut_off, overlapping = figure_faults(figure)
    assert "cut off" in cut_off
    assert overlapping == "'one' overlaps 'two'"


def test_an_image_grows_to_hold_a_label_that_hangs_over_its_edge():
    files = render((small_figure("a label that is far wider than this figure"), ["png"]))
    pixels = np.asarray(Image.open(io.BytesIO(files["png"])).convert("L"))
    assert files["inches"][0] > 2.4
    assert (pixels[:, [0, -1]] == 255).all()


def test_a_column_has_one_number_of_decimals_and_no_false_zero():
    table = pd.DataFrame({"bias": [12.34, -3.0, 45.678, 0.0004, 20.0], "empty": np.nan})
    (column,) = columns_of(table)
    assert column.cells == ["12.3", "-3.0", "45.7", "0.0004", "20.0"]
