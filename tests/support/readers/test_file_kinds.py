"""Each kind of file gives its table and an account of the rest, or a refusal with its cause."""

import json
import pickle
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from yoked import YokedError
from yoked.support.readers.cells import read_cells, refuse_doubtful_letters

EXPECTED = {"subject", "choice", "rt", "trial"}
COLUMNS = {"subject": ["007"] * 3, "choice": ["left", "right", "up"], "rt": [512, 0.25, 1]}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
AS_TEXT = {name: list(map(str, column)) for name, column in COLUMNS.items()}
GRID = [list(COLUMNS), *(list(record.values()) for record in RECORDS)]
VECTORS = {"choice": np.array(COLUMNS["choice"], object), "rt": np.array(COLUMNS["rt"])}
STRUCTS = np.array([tuple(row) for row in GRID[1:]], [(name, object) for name in COLUMNS])
MAT_HEADER = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        if isinstance(content, dict):
            savemat(path, content, do_compression=True)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_cells(path, expected=EXPECTED, **options)

    return read


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def mat_array(kind, content, shape=(1, 1)):
    flags, size = element(6, struct.pack("<II", kind, 0)), element(5, struct.pack("<II", *shape))
    return element(14, flags + size + element(1, b"a") + content)


def nested_cells(depth):
    content = element(14, b"")
    for _ in range(depth):
        content = mat_array(1, content)
    return MAT_HEADER + content


def mat_table():
    names = b"".join(element(1, name) for name in (b"trials", b"MCOS", b"table"))
    handle = mat_array(13, element(6, bytes(4)))
    return MAT_HEADER + element(14, element(6, struct.pack("<II", 17, 0)) + names + handle)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps(RECORDS).encode("utf-16")),
        ("a.json", json.dumps({"trials": RECORDS})),
        ("a.json", json.dumps(COLUMNS)),
        ("a.json", json.dumps(COLUMNS | {"subject": "007"})),
        ("a.json", json.dumps(GRID)),
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("jatos.txt", json.dumps(RECORDS[:2]) + json.dumps(RECORDS[2:])),
        ("a.mat", VECTORS | {"subject": "007"}),
        ("a.mat", {"data": VECTORS | {"subject": "007"}}),
        ("a.mat", {"data": VECTORS, "subject": "007"}),
        ("a.mat", {"data": STRUCTS}),
        ("a.mat", {"data": np.array(GRID, object)}),
        ("e-prime.xls", pd.DataFrame(AS_TEXT).to_csv(sep="\t", index=False).encode("utf-16")),
    ],
    ids=lambda given: given if isinstance(given, str) and len(given) < 12 else "",
)
def test_every_layout_gives_the_same_cells(read, name, content):
    cells = read(name, content)
    assert cells.to_dict("list") == AS_TEXT
    assert cells.attrs["left_out"] == {}


def test_jspsych_s_values_are_written_as_in_its_csv(read):
    trials = [{"rt": None, "tones": [90, 1.5], "ok": True}, {"response": {"Q0": "a, b"}}]
    assert read("a.json", json.dumps(trials)).to_dict("index") == {
        1: {"rt": "null", "tones": "[90, 1.5]", "ok": "true", "response.q0": ""},
        2: {"rt": "", "tones": "", "ok": "", "response.q0": "a, b"},
    }


def test_a_workspace_s_leftovers_are_no_columns(read):
    workspace = {"data": VECTORS, "trial": 3, "screen": {"rect": np.arange(4)}}
    cells = read("a.mat", workspace)
    assert (list(cells), cells.attrs["left_out"]) == (["choice", "rt"], {"other variables": 2})
    with pytest.raises(YokedError, match=r"tables data, .*practice.*--sheet"):
        read("a.mat", workspace | {"practice": VECTORS})
    assert len(read("a.mat", workspace | {"practice": VECTORS}, sheet="data")) == 3


def test_all_that_is_passed_over_is_counted(read, tmp_path):
    text = "Pilot study\n\n,choice,rt\n0,a,1\n,,\n,choice,rt,\n1,b,2\n"
    cells = read("a.csv", text)
    assert cells["choice"].to_dict() == {4: "a", 7: "b"}
    assert cells.attrs["left_out"] == {
        "rows above the header": 1,
        "empty rows": 2,
        "repeated headers": 1,
        "columns with no name": 1,
    }
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="notes")
        pd.DataFrame(COLUMNS).to_excel(book, sheet_name="trials", index=False)
    cells = read_cells(tmp_path / "a.xlsx", expected=EXPECTED)
    assert cells.attrs["left_out"] == {"other sheets": 1}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "*** Header Start ***\r\nSubject: 1\r\n".encode("utf-16"), "log.*E-DataAid"),
        ("a.edat3", b"\xd0\xcf\x11\xe0", "E-Prime's own data file.*E-DataAid"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1", "old Excel workbook"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0\xa1", "password"),
        ("a.ods", b"PK", r"save it as \.xlsx"),
        ("a.psydat", pickle.dumps(RECORDS), r"Give the \.csv file"),
        ("a.log", "8.3021 \tEXP \tCreated window\n", "PsychoPy's log"),
        ("a.csv", "side,n,keys_raw,,order\nl,2,f,j,0,3\n", "PsychoPy's summary"),
        ("a.csv", "side,n,keys_raw,order\nl,1,f,1\nr,1,j,0\n", "PsychoPy's summary"),
        ("a.sav", b"$FL2", "SPSS"),
        ("a.RData", b"\x1f\x8b", r"write\.csv"),
        ("a.csv", "<!DOCTYPE html>\n<html>", "web page"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "'-v7'"),
        ("a.mat", mat_table(), "object.*writetable"),
        ("a.mat", {"data": np.ones((5, 3))}, "data have no names.*array2table"),
        ("a.mat", {"data": VECTORS | {"levels": np.ones(2)}}, "rt has 3, levels has 2"),
        ("a.mat", {"a": {"b": {"c": VECTORS}}}, "holds no table"),
        ("a.mat", b"choice,rt\n", "damaged"),
        ("a.mat", MAT_HEADER + mat_array(6, element(99, bytes(8))), "damaged"),
        ("a.mat", MAT_HEADER + mat_array(1, b"", (10**6, 10**6)), "50,000,000 numbers"),
        ("a.mat", nested_cells(40), "30 levels"),
        ("a.json", '[{"a": ' + "[" * 40 + "]" * 40 + "}]", "30 levels"),
        ("a.json", "[" * 100_000, "30 levels"),
        ("a.json", json.dumps(RECORDS)[:-9], "cut short"),
        ("a.json", '[{"rt": 1, "rt": 2}]', "'rt' twice"),
        ("a.csv", "choice,rt\na,1\nrt,choice\n2,b\n", "other columns at line 3"),
        ("a.csv", "choice,rt,x\na,1,1\nchoice,rt,x,trial\nb,2,1,1\n", "other columns at line 3"),
        ("a.csv", "a,1\nchoice,rt\nd,2\n", "line 1 looks like data"),
        ("a.csv", 'choice,rt,x\na,1,"so\nb,2,\nc,3,"so\nd,4,\n', "quote in line 2 never closes"),
    ],
    ids=lambda given: given if isinstance(given, str) and len(given) < 25 else "",
)
def test_a_refusal_names_the_true_cause(read, name, content, message):
    with pytest.raises(YokedError, match=message):
        read(name, content)


def test_a_matlab_file_is_unpacked_only_up_to_the_limit(read, monkeypatch):
    monkeypatch.setattr("yoked.support.readers.matlab.MAX_MB", 1)
    with pytest.raises(YokedError, match="1 MB, once unpacked"):
        read("a.mat", MAT_HEADER + element(15, zlib.compress(bytes(2 * 10**6))))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Dvořák", "windows-1250"), ("田中", "cp932"), ("Ayşe", "cp1254"), ("Muñoz", "windows-1252")],
)
def test_letters_are_stored_only_in_a_known_encoding(read, name, encoding):
    text = f"subject,choice\n{name},a\n"
    cells = read("a.csv", text.encode(encoding))
    refuse_doubtful_letters(cells, cells[["choice"]])
    with pytest.raises(YokedError, match="--encoding"):
        refuse_doubtful_letters(cells, cells)
    for saved_as in (encoding, "utf-8", "utf-16"):
        cells = read("a.csv", text.encode(saved_as), encoding=encoding)
        refuse_doubtful_letters(cells, cells)
        assert cells["subject"].tolist() == [name]


def test_a_wrong_or_unknown_encoding_is_refused(read):
    content = "subject,choice\n田中、はい,a\n".encode("cp932")
    for encoding, message in [(None, "--encoding"), ("utf-8", "in utf-8"), ("ansii", "Unknown")]:
        with pytest.raises(YokedError, match=message):
            read("a.csv", content, encoding=encoding)


def test_plain_ascii_is_not_taken_for_another_encoding(read):
    assert not read("a.csv", "subject,choice\np1,left\n").attrs["is_encoding_assumed"]
