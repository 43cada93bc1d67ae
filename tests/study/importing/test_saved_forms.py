"""Every combination of the ways in which people save a table gives the same result."""

import csv
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import yoked as yk
from yoked.support.readers.arrays import read_array

HEADER = ["Sujet", "Tâche", "Trial", "F 1", "tone 2 Hz", "tone_3_hz", "Réponse", "rt", "Notes"]
ROWS = [
    ["007", "pitch", 1, 336.5, 379.0, 2906.25, "low", 0.512, "tired, and late; wants a café"],
    ["007", "pitch", 2, 690.0, 778.5, 90.0, "", "", ""],
    ["007", "other", 1, 1.5, 1.5, 1.5, "x", 7.5, "it's 5\" | a b c d e f g h i j k l m n o p"],
    ["7", "pitch", 1, 482.0, 1482.5, 543.0, "high", 1.25, ""],
    ["NA", "pitch", 1, 90.0, 101.0, 612.0, "high", 0.8, "none"],
    ["Zoë", "pitch", 1, 95.0, 111.0, 1612.0, "low", 0.95, ""],
]
OPTIONS = {
    "map": {"participant": "Sujet", "tone_1_hz": "F 1", "choice": "Réponse"},
    "where": {"Tâche": "pitch"},
}
TITLES = [[], ["Données de l'été, 2026"], ["Lab A; 4 May, 2026", "", "Trial list, second try"]]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@st.composite
def saved(draw, header, rows, *, labels=()):
    """Draws a file's bytes, with the rows in the order given."""

    def one_of(*options):
        return draw(st.sampled_from(options))

    separator, mark, newline = one_of(*",;\t|"), one_of(*".,"), one_of("\n", "\r\n", "\r")
    case, padding = one_of(str, str.upper, str.title), one_of("", " ", "\xa0")
    trailing, encoding = one_of([], [""]), one_of(*ENCODINGS)

    def cell(value):
        text = str(value).replace(".", mark) if isinstance(value, float) else str(value)
        return padding + (case(text) if text in labels else text) + padding

    table = [[cell(value) for value in row] + trailing for row in [header, *rows]]
    table.insert(draw(st.integers(0, len(table))), one_of([], [""] * len(header)))
    lines = io.StringIO()
    lines.writelines(line + newline for line in one_of(*TITLES))
    quoting = one_of(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(lines, delimiter=separator, lineterminator=newline, quoting=quoting).writerows(table)
    form = "NFC" if encoding == "cp1252" else one_of("NFC", "NFD")
    return unicodedata.normalize(form, lines.getvalue()).encode(encoding)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("forms") / "étude à deux"
    return yk.init(root, task="tones", design={"sessions": ["unbiased"]})


@given(st.data(), st.permutations(ROWS), st.sampled_from(["python", "auto"]))
def test_a_trial_table_with_map_and_where(study, data, rows, storage):
    path = study.root / "mes données.csv"
    path.write_bytes(data.draw(saved(HEADER, rows, labels=[*HEADER, "low", "high", "pitch"])))
    # pandas keeps text in pyarrow where that is installed, and the base install has none.
    with pd.option_context("mode.string_storage", storage):
        trials = yk.import_files(
            study, path, preview=True, encoding="windows-1252", **OPTIONS
        ).trials
    names = ["participant", "trial", "tone_1_hz", "tone_2_hz", "tone_3_hz", "choice"]
    found = trials[[*names, "response_time"]].astype(object).fillna("").to_numpy().tolist()
    assert found == [[row[0], *row[2:-1]] for row in ROWS if row[1] == "pitch"]


@given(st.data(), st.integers(0, 1000))
def test_a_labelled_matrix(study, data, seed):
    names = ("V1", "area 3", "Hügel", "MT")
    values = np.random.default_rng(seed).normal(size=(4, 4)).round(2)
    rows = [[name, *row] for name, row in zip(names, values.tolist(), strict=True)]
    (path := study.root / "fc.csv").write_bytes(data.draw(saved(["region", *names], rows)))
    found = read_array(path)
    assert (found.values.tolist(), *found[1:]) == (values.tolist(), names, names)
