import openpyxl
import pandas as pd
import pytest

import yoked as yk

CLEAN = """participant,trial,tone_1_hz,tone_2_hz,tone_3_hz,answer,choice,response_time
007,1,336,379,2906,low,low,0.512
007,2,690,778,90,high,,
7,1,482,482,543,high,low,1.25
NA,1,90,101,612,low,high,0.8
"""
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def study(tmp_path):
    return yk.init(tmp_path / "étude 1", task="tones")


@pytest.fixture
def read(study, tmp_path):
    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return yk.import_files(study, [path], **options)

    return read


def files_in(study):
    return {path: path.read_bytes() for path in study.root.rglob("[!.]*") if path.is_file()}


def test_ids_stay_text_and_values_are_stored_exactly(study, read):
    assert read(CLEAN).n_added == 4
    trials = yk.load_trials(study)
    assert trials["participant"].tolist() == ["007", "007", "7", "NA"]
    assert trials["response_time"].dropna().tolist() == [0.512, 1.25, 0.8]
    assert trials["choice"].isna().tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("Données de l'été, 2026\n\n" + CLEAN).encode("cp1252"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",\n") + ",,,,,,,,\n\n",
        "\n".join([HEADER.upper().replace("_", " "), *ROWS[::-1]]).replace("low", "Low"),
        "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
        CLEAN.replace("high,,", "high,None,NaN").replace("2906", '"2,906"'),
        CLEAN.replace("0.512", "512").replace("1.25", "1250").replace("0.8", "800"),
        CLEAN.replace("tone_1_hz", "Tone 1 (Hz)").replace("2906", "2'906"),
        "\n".join([HEADER, *ROWS[:2], f"\ufeff{HEADER}", *ROWS[2:]]),
        # As R's write.table saves it, with numbered rows and no name above them.
        "\n".join([HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))])
        .replace(",,", ",NA,NA")
        .replace(",", " "),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(read, variant):
    clean = read(CLEAN, preview=True).trials
    pd.testing.assert_frame_equal(read(variant).trials, clean)


def test_a_workbook_gives_the_clean_result(study, read, tmp_path):
    clean, path = read(CLEAN, preview=True).trials, tmp_path / "data.xlsx"
    with pd.ExcelWriter(path) as book:
        clean.to_excel(book, sheet_name="trials", startrow=2, index=False)
        clean[:1].to_excel(book, sheet_name="notes")
    with pytest.raises(yk.YokedError, match="sheets trials, notes"):
        yk.import_files(study, [path])
    pd.testing.assert_frame_equal(yk.import_files(study, [path], sheet="trials").trials, clean)


def test_of_several_sheets_the_one_with_trials_is_read_as_it_is_displayed(study, read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "one row for each trial"])
    sheet = book.create_sheet("Data")
    for row in (HEADER, *ROWS):
        sheet.append(row.split(","))
    for cell in (sheet["A2"], sheet["A3"]):
        cell.value, cell.number_format = 7, "000"
    book.save(path := tmp_path / "data.xlsx")
    pd.testing.assert_frame_equal(yk.import_files(study, path).trials, read(CLEAN).trials)


@pytest.mark.parametrize("name", ["participant", "subject", "subj"])
def test_a_filter_on_who_tells_007_from_7_and_is_not_remembered(study, read, name):
    text, who = CLEAN.replace("participant", name), "7" if name == "subj" else None
    assert read(text, where={name: 7}, participant=who).trials["tone_1_hz"].tolist() == [482]
    assert not (study.root / "import.toml").exists()


PSYCHOPY = """\
tones,corrAns,practice.thisN,trials.thisN,intro.keys,key_resp.keys,key_resp.rt,participant,session,date,
,,,,space,,,p01,001,2026-05-04_10h00,
"[336, 336, 379]",l,0,,,['l'],[0.9],p01,001,2026-05-04_10h00,
,,,,space,,,p01,001,2026-05-04_10h00,
"[690, 690, 778]",h,,0,,"['h', 'l']","[0.41, 0.9]",p01,001,2026-05-04_10h00,
"[90, 612, 2906]",h,,1,,None,,p01,001,2026-05-04_10h00,
"""
PSYCHOPY_OPTIONS = {
    "map": {f"tone_{i + 1}_hz": f"tones[{i}]" for i in range(3)}
    | {"choice": "key_resp.keys", "response_time": "key_resp.rt", "answer": "corrAns"},
    "values": {"l": "low", "h": "high"},
}


def test_psychopy_output_keeps_trials_marks_practice_and_drops_dates(study, read):
    trials = read(PSYCHOPY, **PSYCHOPY_OPTIONS).trials
    assert trials["phase"].tolist() == ["practice", "main", "main"]
    assert trials["choice"].fillna("").tolist() == ["low", "high", ""]
    assert trials["response_time"].dropna().tolist() == [0.9, 0.41]
    assert trials["tone_3_hz"].tolist() == [379, 778, 2906]
    assert not any(b"2026-05" in content for content in files_in(study).values())


def test_the_mapping_is_remembered_for_files_of_the_same_kind(read):
    read(PSYCHOPY, where={"participant": "p01"}, **PSYCHOPY_OPTIONS)
    second = read(PSYCHOPY.replace("p01", "p02"))
    assert second.n_added == 3
    assert "earlier options are used again" in second.notes


JSPSYCH = """\
"rt","stimulus","response","trial_type","trial_index","time_elapsed","task","tone_1_hz","tone_2_hz","tone_3_hz"
"2011","<p>Welcome,
press a key</p>"," ","html-keyboard-response","0","2012","","","",""
"null","+","null","html-keyboard-response","1","2513","fixation","336","336","379"
"45","a.wav","l","audio-keyboard-response","2","3700","response","336","336","379"
"null","+","null","html-keyboard-response","3","4200","fixation","690","690","778"
"52","b.wav","h","audio-keyboard-response","4","5400","response","690","690","778"
"""


def test_jspsych_output_is_one_person_a_file_in_milliseconds(read):
    options = {"map": {"choice": "response"}, "values": {"l": "low", "h": "high"}}
    trials = read(JSPSYCH, name="s12.csv", **options).trials
    assert trials[["participant", "trial", "choice", "response_time"]].to_numpy().tolist() == [
        ["s12", 1, "low", 0.045],
        ["s12", 2, "high", 0.052],
    ]


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("trials.thisN", "{n}"),
        ("blocks.thisN,trials.thisN,date,thisRow.t", "0,0,2026-05-04_10h00,{n}.5"),
        ("trial_type,trial_index,time_elapsed", "audio,{n},0"),
    ],
)
def test_a_program_s_rows_may_have_been_sorted(read, columns, cells):
    rows = [f"{100 + n},90,90,low,{cells.format(n=n)}" for n in (10, 0, 2)]
    text = "\n".join([f"tone_1_hz,tone_2_hz,tone_3_hz,choice,{columns}", *rows])
    assert read(text, name="p1.csv").trials["tone_1_hz"].tolist() == [100, 102, 110]


def test_importing_twice_adds_nothing_and_changed_data_is_refused(study, read):
    read(CLEAN)
    before = files_in(study)
    assert read(CLEAN).n_added == 0
    with pytest.raises(yk.YokedError, match="already in the study, with another 'choice'"):
        read(CLEAN.replace("high,low", "high,high") + "new,1,90,90,90,low,low,1\n")
    assert files_in(study) == before
    assert read(CLEAN + "7,2,90,90,90,low,low,1\n").n_added == 1


def test_trials_numbered_by_block_can_be_numbered_through(read):
    rows = [
        f"p1,{block},{trial},{100 * block + trial},90,90,low"
        for block in (2, 1)
        for trial in (1, 2)
    ]
    text = "\n".join(["participant,block,trial,tone_1_hz,tone_2_hz,tone_3_hz,choice", *rows])
    assert read(text, number_trials=True).trials["tone_1_hz"].tolist() == [101, 102, 201, 202]


def test_simulated_trials_stay_simulated(study, read):
    read("\n".join([f"source,{HEADER}", f"signal,{ROWS[0]}", f"prolific,{ROWS[2]}"]))
    assert yk.load_trials(study)["participant"].tolist() == ["7"]
    assert yk.load_trials(study, simulated=True)["participant"].tolist() == ["007"]


def test_hostile_ids_stay_inside_the_study(study, read, tmp_path):
    read(CLEAN.replace("007", "../../x").replace("NA", "=1+1"))
    assert set(yk.load_trials(study)["participant"]) == {"../../x", "7", "=1+1"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "étude 1"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (HEADER, {}, "is empty"),
        (bytes(range(256)) * 9, {}, "damaged"),
        (CLEAN[:-12], {}, "cut short"),
        (CLEAN.replace("high,low", 'high,"low'), {}, "quote"),
        (CLEAN.replace("0.512", "0,512"), {}, "line 2: there are more cells"),
        (CLEAN.replace("high,low", "high,l"), {}, "'l' at line 4.*--value"),
        (CLEAN.replace("336", "33b"), {}, "'33b' at line 2"),
        (CLEAN.replace("007,2", "007,1"), {}, "trial 1 occurs more than once"),
        (CLEAN.replace("choice", "response"), {}, "--map choice=response"),
        (CLEAN.replace("tone_2_hz", "tone2"), {}, "no column 'tone_2_hz'.*Did you mean 'tone2'"),
        (CLEAN.replace("participant", "subj"), {}, "--map participant=subj"),
        (CLEAN.replace("trial", "trial_nr"), {}, "--map trial=trial_nr"),
        (CLEAN, {"map": {"choise": "answer"}}, "Did you mean 'choice'"),
        (CLEAN, {"map": {"choice": "anser"}}, "Did you mean 'answer'"),
        (CLEAN, {"where": {"answer": "hihg"}}, "Did you mean 'high'"),
        (CLEAN.replace("0.512", "512"), {}, "unit in doubt"),
        (CLEAN.replace("0.512", "512"), {"units": {"response_time": "s"}}, "cannot be seconds"),
        (f"{HEADER}\n" + 'p1,1,"1,234",90,90,low,low,1', {}, "decimals or thousands"),
        (f"{HEADER}\np,1,1.234,9,9,low,low,1\np,2,990,9,9,low,low,1", {}, "decimals or thousands"),
        (CLEAN.replace(",,", ",,1").replace(",", " "), {}, "line 3: there are fewer cells"),
        (CLEAN.replace("NA", '"N\nA"'), {}, r"'N\\nA' at line 6.*control character"),
        (CLEAN.replace("007,2", "007,1e30"), {}, "whole number, of up to 15 digits"),
        (CLEAN + "na,1,90,90,90,low,low,1\n", {}, "differ only in letter case"),
        (CLEAN + "p9,1,90,90,90,low,,\n", {}, "p9 has no response"),
    ],
)
def test_bad_files_get_one_message_and_change_nothing(study, read, content, options, message):
    before = files_in(study)
    with pytest.raises(yk.YokedError, match=message):
        read(content, **options)
    assert files_in(study) == before
