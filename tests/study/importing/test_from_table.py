"""Studies and fits of tables that have no task."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk
from yoked.models import Guessing, LogisticRegression, Psychometric, QLearning
from yoked.steps.compare import Compare
from yoked.steps.designs import Designs
from yoked.steps.plan import deviations
from yoked.steps.step import Analysis
from yoked.steps.tiny_rnn import TinyRnn

QUICK = {"n_folds": 0, "interval": None, "warn": False}
COUNTS = pd.DataFrame({"level": [1, 2, 3, 4], "n_yes": [2, 7, 14, 19], "n": 20})


def trials(n_people=2, n_trials=40, seed=0):
    """As HDDM has them."""
    rng, n = np.random.default_rng(seed), n_people * n_trials
    strength = rng.normal(size=n).round(3)
    return pd.DataFrame(
        {
            "subj_idx": np.repeat(np.arange(n_people) + seed * n_people, n_trials),
            "strength": strength,
            "side": np.resize(["near", "far"], n),
            "response": (2 * strength + rng.normal(size=n) > 0).astype(float),
            "rt": rng.uniform(0.3, 1.2, n).round(3),
        }
    )


@pytest.fixture
def made(tmp_path):
    def make(table, name="study", **options):
        table.to_csv(path := tmp_path / f"{name}.csv", index=False)
        return yk.init_from(tmp_path / name, path, seed=1, **options)

    return make


def test_a_file_and_a_dataframe_are_read_alike(made):
    table = trials().assign(age=lambda t: 20 + t["subj_idx"], points=lambda t: t["response"])
    study = made(table.assign(rt=1000 * table["rt"]))
    task, direct = yk.task_of(table)
    assert study.task == task
    assert (task.choices, task.conditions) == (("0", "1"), ("side",))
    assert (task.axis, task.outcomes) == ("strength", ("points",))
    pd.testing.assert_frame_equal(yk.load_trials(study), direct, check_like=True, check_dtype=False)
    assert yk.Cohort.load(study).covariates(["age"])["age"].tolist() == [20, 21]


@pytest.mark.parametrize(
    ("given", "choices"),
    [
        ([1, -1], ("-1", "1")),
        ([10, 2], ("2", "10")),
        ([True, False], ("False", "True")),
        (["correct", "error"], ("error", "correct")),
    ],
)
def test_choices_take_an_order_that_the_rows_do_not_decide(given, choices):
    for labels in (given, given[::-1]):
        assert yk.task_of(pd.DataFrame({"choice": labels}))[0].choices == choices


@pytest.mark.parametrize(
    ("label", "time"), [("Timeout", 2.0), ("no response", np.nan), (99, np.nan), (-1, -1), (9, 0)]
)
def test_a_label_for_no_response_is_no_choice(made, capsys, label, time):
    table = trials().astype({"response": object})
    is_miss = pd.Series(table.index % 7 == 3)
    clean = table.assign(**table[["response", "rt"]].mask(is_miss))
    table.loc[is_miss, ["response", "rt"]] = label, time
    with pytest.warns(yk.YokedWarning, match="are taken as unanswered"):
        task, direct = yk.task_of(table)
    assert task == yk.task_of(clean)[0]
    pd.testing.assert_frame_equal(direct, yk.task_of(clean)[1])
    study = made(table)
    assert f"whose choice was {label}: {is_miss.sum()}" in capsys.readouterr().err
    pd.testing.assert_frame_equal(yk.load_trials(study), direct, check_like=True, check_dtype=False)


def test_a_choice_to_press_nothing_stays_a_choice():
    go_no_go = pd.DataFrame({"choice": ["go", "no response"], "rt": [0.4, np.nan]})
    assert yk.task_of(go_no_go)[0].choices == ("no response", "go")
    labels = ["left", "right", "stop"]
    stop_signal = pd.DataFrame({"choice": labels, "answer": labels, "rt": [0.4, 0.5, np.nan]})
    assert yk.task_of(stop_signal)[0].choices == tuple(labels)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda table: table.assign(session="pre"), "--value session:pre=1"),
        (lambda table: table.rename(columns={"response": "ACC"}), "add --map choice=acc"),
    ],
)
def test_named_sessions_and_bare_accuracy_get_the_option_that_reads_them(made, change, advice):
    with pytest.raises(yk.YokedError, match=advice):
        made(change(trials()))


@pytest.mark.parametrize(
    ("levels", "typed"),
    [
        ([True, False], ("TRUE", "false")),
        ([True, False], (True, False)),
        ([1, 0], ("1", 0.0)),
        (["Near", "Far"], ("near", "FAR")),
    ],
)
def test_a_planned_test_finds_its_levels_however_they_are_typed(made, levels, typed):
    table = trials(n_people=3).assign(side=levels * 60)
    study = made(table, design={"planned": ["side", *typed]})
    test = yk.analyze_behaviour(study.task, yk.load_trials(study)).contrasts.iloc[0]
    shares = table.groupby("side")["response"].mean()
    assert test["comparison"] == f"{levels[0]} minus {levels[1]}"
    assert test["difference"] == pytest.approx(shares[levels[0]] - shares[levels[1]])


@pytest.mark.parametrize(
    "held",
    [
        lambda table: table.set_index("subj_idx"),
        lambda table: table.set_index(["subj_idx", "side"]),
        lambda table: table.astype(object),
        lambda table: table.assign(rt=pd.to_timedelta(table["rt"], unit="s")),
        lambda table: table.assign(positions=[[1, 2]] * len(table)),
    ],
    ids=["ID in the index", "condition in the index", "objects", "durations", "lists"],
)
def test_a_dataframe_is_read_alike_however_it_is_held(held):
    (task, table), (usual_task, usual) = yk.task_of(held(trials())), yk.task_of(trials())
    assert task == usual_task
    pd.testing.assert_frame_equal(table[usual.columns], usual)


def test_sessions_in_the_index_are_not_pooled():
    task, table = yk.task_of(trials().assign(session=np.repeat([1, 2, 1, 2], 20)))
    pd.testing.assert_frame_equal(task.prepare(table.set_index(["participant", "session"])), table)


@pytest.mark.parametrize(
    ("change", "options", "choices"),
    [
        (lambda table: table, {}, ("no press", "go")),
        (lambda table: table.assign(answer=["go", "stop"] * 40), {}, ("stop", "go")),
        (lambda table: table.assign(answer=["go", None] * 40), {}, ("no press", "go")),
        (lambda table: table.drop(columns="response"), {"choice": ""}, ("no press", "press")),
    ],
    ids=["one key", "with right answers", "with blank answers", "times alone"],
)
def test_with_one_key_an_empty_cell_is_the_other_choice(made, change, options, choices):
    table = trials()
    is_pressed = table["response"] == 1
    table = table.assign(response="go", rt=table["rt"])
    table = change(table.assign(**table[["response", "rt"]].where(is_pressed)))
    study, (task, direct) = made(table, map=options), yk.task_of(table, options)
    assert study.task == task
    assert (task.choices, task.withheld) == (choices, choices[0])
    assert direct["choice"].tolist() == [choices[pressed] for pressed in is_pressed]
    pd.testing.assert_frame_equal(yk.load_trials(study), direct, check_like=True, check_dtype=False)


def test_an_empty_choice_with_a_time_like_any_other_is_not_taken_for_no_press(made):
    table = trials().replace({"response": {0: " ", 1: "f"}})
    for read in (made, yk.task_of):
        with pytest.raises(yk.YokedError, match="such as the space bar"):
            read(table)
    at_deadline = table.assign(rt=table["rt"].where(table["response"] == "f", 2 + table["rt"] / 99))
    assert made(at_deadline).task.withheld == yk.task_of(at_deadline)[0].withheld == "no press"


def test_the_space_bar_of_jspsych_is_a_choice_in_python_too(made):
    table = trials().replace({"response": {0: " ", 1: "f"}})
    table = table.assign(trial_type="html-keyboard-response", trial_index=np.arange(80) % 40)
    study = made(table, number_trials=True)
    assert study.task.choices == yk.task_of(table)[0].choices == ("f", "space")


@pytest.mark.parametrize(
    ("columns", "hint"),
    [
        ({"stimulus": [0, 1] * 40}, "--map answer=stimulus"),
        ({"rt": None, "rt_dec": 0.5}, "--map response_time=rt_dec"),
        ({"reward": [0, 1] * 40, "block": np.repeat([1, 2, 1, 2], 20)}, 'q-learning.by = "block"'),
    ],
)
def test_what_a_table_only_seems_to_hold_is_pointed_out(made, capsys, columns, hint):
    made(trials(), "plain")
    assert hint not in capsys.readouterr().err
    made(trials().assign(**columns).dropna(axis="columns"))
    assert hint in capsys.readouterr().err


def test_ratings_and_reports_need_no_choice(made):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"angle": rng.uniform(0, 180, 90), "sure": np.resize([1, 2, 4], 90)})
    task = made(table, map={"report_deg": "angle", "confidence": "sure"}).task
    assert (task.choices, task.angles, task.ratings) == ((), {"report_deg": 180}, {"confidence": 4})


def test_fits_twins_and_behaviour_take_a_plain_table():
    table, names = trials().rename(columns={"response": "key"}), {"choice": "key"}
    fits = yk.fit(Psychometric(), table, map=names, **QUICK)
    again = yk.fit(None, Psychometric(), table, map=names, **QUICK)
    task, prepared = yk.task_of(table, names)
    pd.testing.assert_frame_equal(fits.table, again.table)
    pd.testing.assert_frame_equal(fits.table, yk.fit(task, Psychometric(), prepared, **QUICK).table)
    overview = yk.compare(table, yk.replay(fits, table, map=names), map=names).overview()
    assert "accuracy" not in overview
    assert overview.loc["human", "p_choice_1"] == pytest.approx(table["key"].mean())
    assert "accuracy" not in yk.analyze_behaviour(table, map=names).participants


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.rename(columns={"response": "key"}), 'map={"choice": "COLUMN"}'),
        (lambda t: t.rename(columns={"subj_idx": "ID"}), 'map={"participant": "ID"}'),
        (lambda t: t.assign(rt=1000 * t["rt"]), "must be in seconds"),
        (lambda t: t.assign(rt=t["rt"] * (2 * t["response"] - 1)), "response_time"),
        (lambda t: t.assign(response=t["strength"]), 'map={"report": "COLUMN"}'),
        (lambda t: t[["side", "response"]].value_counts().reset_index(), '"count": "count"'),
    ],
)
def test_a_doubtful_dataframe_is_refused(change, message):
    with pytest.raises(yk.YokedError) as raised:
        yk.task_of(change(trials()))
    assert message in str(raised.value)


def test_a_stray_cell_does_not_turn_numbers_into_labels(made):
    table = trials().astype({"strength": str})
    table.loc[5, "strength"] = "lost"
    with pytest.raises(yk.YokedError, match="'strength' is 'lost' at line 7"):
        made(table)
    stored = yk.load_trials(made(table, values={"strength:lost": ""}))
    assert stored["strength"].isna().tolist() == [row == 5 for row in range(80)]
    assert yk.load_trials(made(table, "text", keep=["strength"]))["strength"][5] == "lost"


def test_a_unit_in_every_cell_leaves_numbers_and_two_units_are_refused(made):
    table = trials().assign(soa=np.resize(["5 ms", "12,5ms", None, "100 MS"], 80))
    assert yk.load_trials(made(table))["soa"][[0, 1, 3]].tolist() == [5, 12.5, 100]
    assert yk.load_trials(made(table, "text", keep=["soa"]))["soa"][0] == "5 ms"
    for mixed in (table.replace("100 MS", "1 s"), table.rename(columns={"soa": "soa_s"})):
        with pytest.raises(yk.YokedError, match=r"several units .*: ms, s"):
            made(mixed, "mixed")


def test_a_failed_init_leaves_the_folder_as_it_was(tmp_path):
    (home := tmp_path / "mine" / "data").mkdir(parents=True)
    trials().assign(rt=-1).to_csv(path := home / "trials.csv", index=False)
    before = set(tmp_path.rglob("*"))
    for folder in (home.parent, tmp_path / "new" / "study"):
        with pytest.raises(yk.YokedError, match="takes some time"):
            yk.init_from(folder, path)
    assert set(tmp_path.rglob("*")) == before


def test_counts_become_the_same_trials_in_any_form(made):
    stored = yk.load_trials(made(COUNTS))
    assert stored["choice"].eq("yes").groupby(stored["level"]).agg(
        ["sum", "size"]
    ).to_numpy().tolist() == (COUNTS[["n_yes", "n"]].to_numpy().tolist())
    both = COUNTS.assign(n_no=COUNTS["n"] - COUNTS["n_yes"]).drop(columns="n")[::-1]
    pd.testing.assert_frame_equal(yk.load_trials(made(both, "both")), stored)
    with pytest.raises(yk.YokedError, match=r"line 5.*cannot be less than n_yes"):
        made(COUNTS.assign(n=15), "too-few")


@dataclass(frozen=True)
class Tiring(yk.Observer):
    """Declares no history, and has none at its default."""

    fatigue: float = yk.parameter(0.0, bounds=(0, 1))

    def predict(self, trials):
        p = 0.5 + 0.4 * self.fatigue * trials["trial"] / (trials["trial"] + 50)
        return np.column_stack([1 - p, p])


@pytest.mark.parametrize("observer", [LogisticRegression(), Tiring()])
def test_no_observer_reads_the_order_of_counts(observer):
    with pytest.raises(yk.YokedError, match="made from counts"):
        yk.fit(observer, COUNTS, **QUICK)


def test_a_study_of_counts_names_what_needs_an_order(made):
    analysis = Analysis(yk.Cohort.load(made(COUNTS)))
    assert "history" not in set(analysis[Compare].table["measure"])
    for step in (Compare, TinyRnn):
        assert "have no order" in " ".join(step(analysis).omissions())
    text = Designs(analysis).methods(analysis[Designs])["Task"]
    assert "order of trials was not known" in text
    assert " ms" not in text


def test_samples_join_their_trials_by_key(made, tmp_path):
    table = pd.DataFrame({"subject": ["a", "a", "b"], "trial": [1, 2, 1], "choice": [0, 1, 1]})
    rows = [("b", 1, 2, 6), ("a", 2, 1, 3), ("a", 1, 2, 2), ("a", 1, 1, 1), ("a", 2, 2, 4)]
    samples = pd.DataFrame(rows, columns=["subject", "trial", "sample", "tilt"])
    samples.to_csv(path := tmp_path / "samples.csv", index=False)
    study = made(table, samples=path)
    assert study.task.sample_columns == ("tilt_1", "tilt_2")
    stored = yk.load_trials(study)[["tilt_1", "tilt_2", "mean_sample"]]
    np.testing.assert_array_equal(stored, [[1, 2, 1.5], [3, 4, 3.5], [np.nan, 6, 6]])
    with pytest.raises(yk.YokedError, match="Line 2 of the samples belongs to no trial"):
        made(table[:2], "short", samples=path)


def test_samples_take_the_names_of_a_task_that_has_some(tmp_path):
    study = yk.init(tmp_path / "study", task="tones", seed=1)
    drawn = yk.draw_schedule(study.task, seed=1, participant="p1", n_trials=12)
    tones, key = ["tone_1_hz", "tone_2_hz", "tone_3_hz"], ["participant", "trial"]
    drawn.drop(columns=[*tones, *study.task.derive(drawn)]).assign(choice="low").to_csv(
        tmp_path / "trials.csv", index=False
    )
    long = drawn.melt(key, tones, value_name="hertz").drop(columns="variable")
    long.to_csv(tmp_path / "tones.csv", index=False)
    read = yk.import_files(study, tmp_path / "trials.csv", samples=tmp_path / "tones.csv").trials
    np.testing.assert_allclose(read[tones], drawn[tones])


def test_virtual_participants_answer_peoples_own_trials():
    table = trials().assign(reward=1, comment="Ann was tired")
    task, people = yk.task_of(table, planned=("side", "near", "far"))
    virtual = yk.simulate(task, Psychometric(), n_participants=2)
    assert virtual["strength"].tolist() == people["strength"].tolist()
    assert not {"reward", "comment"} & set(virtual)
    power = yk.power(task, Psychometric(), n_participants=4, n_trials=40, n_virtual=8).table
    assert power["power"].between(0, 1).all()
    with pytest.raises(yk.YokedError, match="fitted but not simulated"):
        yk.simulate(task, QLearning())
    twins = yk.replay(task, [QLearning(), Guessing()], people)
    assert twins.groupby("source")["one_step_ahead"].count().to_dict() == {
        "guessing": 0,
        "q-learning": len(people),
    }


def test_the_life_of_a_study(made, tmp_path):
    study = made(trials(seed=1).assign(name=lambda t: "Ann Lee " + t["subj_idx"].astype(str)))
    for refused in (yk.preview, lambda s: yk.run(s, participant="p9")):
        with pytest.raises(yk.YokedError, match="needs a display"):
            refused(study)
    plan, draft = yk.freeze(study)
    assert (plan.n_seen, study.pilots) == (2, set())
    assert "already in the study" in draft.read_text("utf-8")

    trials().to_csv(tmp_path / "more.csv", index=False)
    assert yk.import_files(study, tmp_path / "more.csv").n_added == 80
    study = yk.Study.open(study.root)
    assert not deviations(study, plan)

    out = yk.export_bids(study, tmp_path / "bids")
    assert not any("Ann Lee" in path.read_text("utf-8") for path in out.rglob("*.tsv"))
    yk.add_virtual_participants(study, "guessing", n_participants=1)
    yk.withdraw(study, "0")
    assert yk.status(study)["participant"].tolist() == ["1", "2", "3"]


def test_an_export_imports_again(made, tmp_path):
    study = made(COUNTS)
    assert yk.import_files(study, yk.export_bids(study, tmp_path / "bids")).n_added == 0
