import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.legibility import Page, figure_faults
from yoked.report.cells import columns_of
from yoked.report.page import (
    Caution,
    FigureBlock,
    Finding,
    Priority,
    Section,
    TableBlock,
    write_page,
)
from yoked.report.rendering import render
from yoked.report.style import styled_figure

pytestmark = pytest.mark.usefixtures("drawn_figures")
MARKUP = '"><script src="https://example.org/x.js"></script>'


def small_figure(label="x"):
    with styled_figure(2, 1.5) as figure:
        figure.subplots().set(xlabel=label)
    return figure


def test_every_text_stays_text_and_nothing_is_fetched(tmp_path):
    table = pd.DataFrame({MARKUP: [MARKUP]})
    figure = FigureBlock(f"../{MARKUP}", small_figure("<a>$"), MARKUP, table)
    blocks = [MARKUP, Caution(MARKUP), TableBlock(table, MARKUP), figure]
    sections = [
        Section(MARKUP, blocks, [MARKUP, Finding(MARKUP, MARKUP)], MARKUP),
        Section("b", []),
        Section("c", []),
    ]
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


def opened(tmp_path, sections):
    """The page's first screen, and the rest."""
    options = {"title": "t", "provenance": "p", "simulated": False, "sections": sections}
    first, _, rest = (
        write_page(tmp_path / "p.html", **options).read_text("utf-8").partition("</header>")
    )
    return first.partition("<header")[2], rest


def said(priority, n):
    name = priority.name
    return [Finding(f"{name}-{k}.", f"mind-{name}-{k}", priority) for k in range(n)]


def test_a_page_opens_with_its_six_foremost_findings_and_keeps_the_rest(tmp_path):
    groups = [said(Priority.DETAIL, 1), said(Priority.RESULT, 5), said(Priority.EFFECT, 2)]
    first, rest = opened(tmp_path, [Section("s", [], each) for each in groups])
    shown = [*groups[2], *groups[1][:4]]
    assert first.count("<li") == 6
    places = [first.index(words) for each in shown for words in (each.text, each.caution)]
    assert places == sorted(places)
    assert all(each.text in rest and each.caution in rest for group in groups for each in group)


def test_a_detail_never_opens_a_page_and_a_short_page_says_nothing_twice(tmp_path):
    first, rest = opened(tmp_path, [Section("s", [], ["An answer.", *said(Priority.DETAIL, 1)])])
    assert ("An answer." in first, "An answer." in rest) == (True, False)
    assert ("DETAIL-0" in first, "DETAIL-0" in rest) == (False, True)


@pytest.mark.parametrize(("n_notices", "n_answers"), [(1, 5), (3, 3), (8, 3)])
def test_no_notice_is_left_off_and_some_answers_remain(tmp_path, n_notices, n_answers):
    findings = [*said(Priority.VERDICT, 9), *said(Priority.NOTICE, n_notices)]
    first, _ = opened(tmp_path, [Section("s", [], findings)])
    assert first.count('class="notice"') == n_notices
    assert first.count("mind-VERDICT") == n_answers


def test_each_part_opens_with_the_first_figure_that_it_offers(tmp_path):
    def figure(name, opens=True):
        return FigureBlock(name, small_figure(), f"caption-{name}", pd.DataFrame(), opens=opens)

    one = Section("s", [figure("a", False), figure("b"), figure("c")], ["x"] * 7, "one")
    first, rest = opened(tmp_path, [one, Section("s", [figure("d")], ["y"] * 7, "two")])
    numbered = r"Figure (\d).</strong> caption-(\w)"
    assert re.findall(numbered, first) == [("1", "b"), ("2", "d")]
    assert re.findall(numbered, rest) == [("3", "a"), ("4", "c")]
    assert first.count("<li") == 12
