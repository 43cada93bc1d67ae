"""Every row is accounted for, and what can be read in two ways has a remedy that works."""

import re
import shlex

import pandas as pd
import pytest
from typer.testing import CliRunner

import yoked as yk
from yoked.cli import study as commands

FIXED = {"mean_a_deg": -5, "mean_b_deg": 5, "category_sd_deg": 10, "answer": "A"}
JSPSYCH = {"trial_type": "html-keyboard-response", "time_elapsed": 0}


@pytest.fixture
def study(tmp_path):
    return yk.init(tmp_path / "study", task="orientation")


@pytest.fixture
def write(tmp_path):
    def write(name="data.csv", n=4, **columns):
        """Write n trials whose stimuli count up in running order. None removes a column."""
        usual = {"participant": "p1", "stimulus_deg": range(1, n + 1), **FIXED, "choice": "A"}
        table = pd.DataFrame({k: v for k, v in (usual | columns).items() if v is not None})
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


@pytest.fixture
def run(study):
    def run(*arguments):
        arguments = ["import", *map(str, arguments), "--study", str(study.root)]
        return CliRunner().invoke(commands.app, arguments, catch_exceptions=False).output

    return run


@pytest.fixture
def follow(study, run):
    def follow(remedy, *arguments):
        """Be refused, type the options that the message gives, and return what is stored."""
        with pytest.raises(yk.YokedError, match=remedy) as refusal:
            run(*arguments)
        assert yk.load_trials(study).empty or "import.toml" in str(refusal.value)
        run(*arguments, *shlex.split(re.search(remedy, str(refusal.value))[0]))
        return yk.load_trials(study)

    return follow


IN_ORDER = {"stimulus_deg": [1, 2, 3, 4], "trial": [1, 2, 3, 4]}


@pytest.mark.parametrize(
    ("columns", "remedy", "stored"),
    [
        ({"block": 1, "trial": [1, 2, 1, 2]}, "--number-trials", IN_ORDER),
        ({"trial": [None, 1, 2, 3]}, "--number-trials", IN_ORDER),
        ({"trial": [3, 1, 2, 4], "trials.thisN": range(4)}, "--number-trials", IN_ORDER),
        ({"trial": [3, 1, 2, 4], "block": [1, 1, 2, 2]}, "--map trial=", IN_ORDER),
        ({"block": "first.xlsx"}, "--map block=", IN_ORDER),
        ({"phase": [0.3, 1.2, 2.5, 0.1]}, "--map phase=", IN_ORDER),
        ({"day": [1, 1, 2, 2]}, "--map session=day", {"session": [1, 1, 2, 2]}),
        ({"day": [1, 1, 2, 2]}, "--map session=(?= )", IN_ORDER),
        ({"p_a": [80, 35, 80, 35]}, "--unit p_a=percent", {"p_a": [0.8, 0.35, 0.8, 0.35]}),
        ({"rt": [-1, 0.5, 0.5, 0.5]}, r"--value \S+", {"response_time": [None, 0.5, 0.5, 0.5]}),
        ({"rt": 50}, "--unit response_time=ms", {"response_time": [0.05] * 4}),
        (
            {"excluded": ["keep", "keep", "keep", "blink"]},
            r"--value \S+",
            {"excluded": [None, None, None, "blink"]},
        ),
        (
            {"block": ["Practice 1", "Practice 2", 1, 2]},
            '--map phase=block.*=practice"',
            {"phase": ["practice", "practice", "main", "main"]},
        ),
        ({"group": ["practice", "rest"] * 2}, "--map phase=(?= )", IN_ORDER),
        (
            {"participant": ["p1", "p1", "p1", "p2"], "choice": ["A", "A", "A", None]},
            '--where ".*"',
            {"participant": ["p1"] * 3},
        ),
        (
            {**JSPSYCH, "trial_index": range(4), "stimulus_deg": 1, "choice": [None, "A"] * 2},
            "--map trial=trial_index",
            {"choice": [None, "A"] * 2},
        ),
        (
            {**JSPSYCH, "trial_index": range(6), "stimulus_deg": [1, 1, 1, 2, 2, 2]}
            | {"stimulus": ["+", "x", "Correct", "+", "x", "Wrong"]}
            | {"choice": [None, "A", None] * 2},
            '--where ".*"',
            {"stimulus_deg": [1, 2]},
        ),
    ],
)
def test_a_remedy_works_when_it_is_followed(follow, write, columns, remedy, stored):
    trials = follow(remedy, write(**columns))
    for name, values in stored.items():
        assert [None if pd.isna(each) else each for each in trials[name]] == values


def test_rows_that_were_sorted_are_not_numbered_as_they_lie(follow, write):
    path = write(block=1, trial=[1, 1, 2, 2])
    assert len(follow("--map trial=", path, "--number-trials")) == 4


@pytest.mark.parametrize(
    ("first", "second", "remedy", "name", "value"),
    [
        ({"rt": 486}, {"rt": 0.486}, "--unit response_time=s", "response_time", 0.486),
        ({"p_a": 80}, {"p_a": 0.8}, "--unit p_a=proportion", "p_a", 0.8),
    ],
)
def test_a_remembered_unit_is_not_forced_on_a_file_in_another(
    run, follow, write, first, second, remedy, name, value
):
    run(write(**first), "--unit", f"{name}={'percent' if name == 'p_a' else 'ms'}")
    assert follow(remedy, write(participant="p2", **second))[name].tolist() == [value] * 8


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (
            {"participant": ["p1", "p1", "p2", "p2"], "p_a": [80, 80, 0.8, 0.8]},
            {"units": {"p_a": "percent"}},
            "percent for some sessions",
        ),
        ({"rt": [400, 500, 0.4, 0.5]}, {}, "No one unit"),
        ({}, {"units": {"stimulus_deg": "ms"}}, "Choose from: deg, rad"),
        ({"session": [1, 1, 2, 2]}, {"session": 1}, "holds several"),
        ({"choice": [None] * 4}, {}, "No row holds a response"),
        (
            {"n": 20, "stimulus_deg": 1, "trial": [*range(10)] * 2, "rt": [*range(400, 410)] * 2},
            {"number_trials": True},
            "line 12, rows repeat earlier ones",
        ),
    ],
)
def test_what_no_option_can_settle_is_refused(study, write, columns, options, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.import_files(study, write(**columns), **options)


def test_one_file_a_block_is_one_session_in_the_order_of_its_blocks(follow, write):
    late = write("a.csv", stimulus_deg=[3, 4], block=10, trial=[1, 2])
    early = write("b.csv", stimulus_deg=[1, 2], block=2, trial=[1, 2])
    trials = follow("--number-trials", late, early, early)
    assert trials[list(IN_ORDER)].to_dict("list") == IN_ORDER


def test_files_of_one_session_with_no_order_are_refused(study, write):
    with pytest.raises(yk.YokedError, match=r"a\.csv, b\.csv, and nothing says which ran first"):
        yk.import_files(study, [write("a.csv"), write("b.csv", choice="B")])


def test_every_row_is_a_trial_or_has_a_reason(study, write):
    yk.import_files(study, write(participant="gone"))
    yk.withdraw(study, "gone")
    path = write(
        participant=["p1"] * 4 + ["gone"],
        stimulus_deg=[1, 2, None, 3, 4],
        **{name: [value, value, None, value, value] for name, value in FIXED.items()},
        choice=["A", None, None, "B", "A"],
        rt=[400, 0, None, 500, 600],
        task=["x", "x", "x", "y", "x"],
    )
    imported = yk.import_files(study, path, where={"task": "x"})
    assert (imported.n_rows, len(imported.trials)) == (5, 2)
    assert list(imported.left_out.values()) == [1, 1, 1]
    assert "rows left out, of people who have withdrawn: 1" in imported.notes
    assert "response times left out, on trials with no response: 1" in imported.notes
    assert yk.load_trials(study)["response_time"].dropna().tolist() == [0.4]
    assert yk.import_files(study, write(participant="gone")).trials.empty


def test_choosing_a_person_does_not_forget_which_task_is_wanted(study, write):
    path = write(participant=["p1", "p1", "p2", "p2"], task=["x", "y"] * 2)
    yk.import_files(study, path, where={"task": "x", "participant": "p1"})
    assert yk.import_files(study, path, where={"participant": "p2"}).n_added == 1


@pytest.mark.parametrize("name", ["Jane_Doe_2026-03-04", "anna1", "JD", "p01_Doe", "20260304"])
def test_a_file_s_name_is_no_id_unless_it_is_a_code(study, write, name):
    path = write(f"{name}.csv", participant=None)
    with pytest.raises(yk.YokedError, match="--participant ID"):
        yk.import_files(study, path)
    yk.import_files(study, path, participant="p7")
    yk.import_files(study, write("sub-01.csv", participant=None))
    assert set(yk.load_trials(study)["participant"]) == {"p7", "sub-01"}


def test_the_space_bar_can_be_named_as_it_is_written(study, run, write):
    columns = {"choice": None, "response": ["f", " ", "null", " "], "rt": [400, 410, "null", 420]}
    path = write(**JSPSYCH, trial_index=range(4), **columns)
    run(path, "--map", "choice=response", "--value", "f=A", "--value", " =B")
    assert yk.load_trials(study)["choice"].fillna("").tolist() == ["A", "B", "", "B"]


def test_an_answer_that_the_stimulus_contradicts_is_not_overwritten(tmp_path):
    study = yk.init(tmp_path / "six", task="six-stimuli")
    (path := tmp_path / "p1.csv").write_text("stimulus,offset,answer,choice\n2,0.6,go,go\n")
    with pytest.raises(yk.YokedError, match="--map answer="):
        yk.import_files(study, path)
    assert yk.import_files(study, path, map={"answer": ""}).trials["answer"][0] == "no-go"


def test_stored_percentages_open_are_not_analysed_and_can_be_replaced(study, run, write):
    run(write(p_a=0.8))
    (stored,) = study.root.rglob("trials-from-1.tsv")
    stored.write_text(stored.read_text("utf-8").replace("\t0.8\t", "\t80\t"), "utf-8")
    assert set(yk.load_trials(study)["p_a"]) == {80}
    with pytest.raises(yk.YokedError, match=r"'p_a'.*--replace"):
        yk.Cohort.load(study)
    run(write(p_a=80), "--replace", "--unit", "p_a=percent")
    assert set(yk.Cohort.load(study).trials["p_a"]) == {0.8}
