"""A workbook is read as a spreadsheet would display it."""

import zipfile

import openpyxl
import pytest

from yoked import YokedError
from yoked.support.readers.cells import read_cells

HEADER = ["subject", "trial", "answer", "choice"]


def saved(tmp_path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    book.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


def with_formula(tmp_path, cell, *, recalculates=False):
    """Rewrite one cell's XML, as other programs than openpyxl would save it."""
    path = saved(tmp_path, [HEADER, ["p1", 1, "left", "left"], ["p1", 2, "left", 77]])
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet, plain = "xl/worksheets/sheet1.xml", '<c r="D3" t="n"><v>77</v></c>'
    assert plain in parts[sheet]
    parts[sheet] = parts[sheet].replace(plain, cell)
    if not recalculates:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace('fullCalcOnLoad="1"', "")
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def test_a_merged_cell_holds_for_every_trial_that_it_spans(tmp_path):
    rows = [["Trial"], HEADER, ["p1", 1, "left", "up"], [None, 2, "up"], [None, 3, "left"]]
    rows += [["p2", 1, "up"]]
    path = saved(tmp_path, rows, ["A1:D1", "A3:A5", "D3:D4", "C5:D5"])
    assert read_cells(path, expected=HEADER).to_numpy().tolist() == [
        ["p1", "1", "left", "up"],
        ["p1", "2", "up", "up"],
        ["p1", "3", "left", "left"],
        ["p2", "1", "up", ""],
    ]


@pytest.mark.parametrize(
    ("cell", "recalculates"),
    [
        ('<c r="D3"><f>C3</f><v/></c>', False),
        ('<c r="D3" t="str"><f>C3</f></c>', False),
        ('<c r="D3"><f>C3</f><v>0</v></c>', True),
    ],
)
def test_a_formula_that_was_never_calculated_is_no_miss(tmp_path, cell, recalculates):
    with pytest.raises(YokedError, match="formula in cell D3 has no saved value"):
        read_cells(with_formula(tmp_path, cell, recalculates=recalculates), expected=HEADER)


@pytest.mark.parametrize(("kind", "value"), [("str", "left"), ("str", ""), ("n", "0")])
def test_a_calculated_formula_gives_its_value(tmp_path, kind, value):
    path = with_formula(tmp_path, f'<c r="D3" t="{kind}"><f>C3</f><v>{value}</v></c>')
    assert read_cells(path, expected=HEADER)["choice"].tolist() == ["left", value]
