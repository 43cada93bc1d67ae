"""A known table, as each program writes it, comes back whole and in order, or is refused."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import yoked as yk

N_DRAWS = 12
TASK = '''
from dataclasses import dataclass
import pandas as pd
import yoked as yk

@dataclass(frozen=True)
class Mine(yk.Task):
    """A made-up task."""
    choices, keys, withheld, stimulus_columns = {}
    observers = ("guessing",)

    def schedule(self, rng, *, session, cell):
        stimuli = dict.fromkeys(self.stimulus_columns, 1.5)
        return pd.DataFrame({{"answer": self.choices * 2, **stimuli}})

    def timeline(self, trial):
        return [yk.Event("show", 1.0, (yk.FIXATION,), opens_response=True)]
'''
DECLARED = {
    "with a stimulus": (("left", "right"), ("f", "j"), None, ("level",)),
    "answers only": (("left", "right"), ("f", "j"), None, ()),
    "go/no-go": (("stay", "go"), ("space",), "stay", ()),
}


@dataclass
class Known:
    """The trials in running order, and the keys that a program would write for them."""

    trials: pd.DataFrame
    keys: dict

    @classmethod
    def draw(cls, rng, task):
        n_blocks, n_parts, n = rng.integers(1, 4), rng.integers(1, 3), rng.integers(5, 9)
        rows = [("practice", 1, 1, i) for i in range(1, rng.choice([0, 4]) + 1)]
        rows += [("main", *np.add(place, 1)) for place in np.ndindex(n_blocks, n_parts, n)]
        table = pd.DataFrame(rows, columns=["phase", "block", "part", "count"])
        pressed = task.key_map(0)
        is_miss = (rng.random(len(table)) < rng.choice([0.1, 0.5])) & (table["count"] != 2)
        table["ran"] = np.arange(len(table)) + 1
        table["level"] = rng.uniform(1, 9, len(table)).round(3)
        table["answer"] = rng.choice(task.choices, len(table))
        table["choice"] = pd.Series(rng.choice([*pressed.values()], len(table))).mask(is_miss)
        table["ms"] = pd.Series(rng.integers(200, 1500, len(table))).mask(is_miss)
        return cls(table, {choice: key for key, choice in pressed.items()})

    def rows(self, none):
        for t in self.trials.itertuples():
            yield t, self.keys.get(t.answer, none), self.keys.get(t.choice, none)


def psychopy(known, rng, none="None", clock=True):
    rows, is_nested = [{"welcome.keys": "space"}], rng.random() < 0.5
    for t, right, key in known.rows(none):
        row = {"ran": t.ran, "level": t.level, "corrAns": right, "resp.keys": key}
        row |= {"resp.corr": int(key == right), "resp.rt": t.ms / 1000}
        if t.phase == "practice":
            row["practice.thisN"] = t.count - 1
        elif is_nested:
            outer = {"blocks.thisN": 2 * t.block + t.part - 3}
            row |= outer | {"trials.thisN": t.count - 1}
            rows += [outer | {"rest.keys": "space"}] if t.count == 1 else []
        else:
            row["trials.thisN"] = t.ran
        rows.append(row)
    table = pd.DataFrame([*rows, {"thanks.started": 99.5}]).assign(participant="p01", date="2026")
    if clock:
        table["thisRow.t"] = 2.5 * np.arange(len(table))
    return table, {"choice": "resp.keys", "response_time": "resp.rt", "answer": "corrAns"}, {}


def pavlovia(known, rng):
    return psychopy(known, rng, none="", clock=False)


def jspsych(known, rng):
    rows, is_tagged = [{"rt": 2011, "response": " ", "stimulus": "Welcome"}], rng.random() < 0.7
    is_on_timeline = rng.random() < 0.5
    for t, right, key in known.rows("null"):
        data = {"ran": t.ran, "level": t.level, "correct_response": right.replace("space", " ")}
        tag = "practice" if t.phase == "practice" else "response"
        cross = {"rt": "null", "response": "null", "stimulus": "+", "task": "fixation"}
        rows.append(cross | data if is_on_timeline else cross)
        rt = "null" if key == "null" else t.ms
        rows.append({"rt": rt, "response": key.replace("space", " "), "task": tag, **data})
    table = pd.DataFrame(rows).assign(trial_type="html-keyboard-response", subject="p01")
    table = table.assign(trial_index=table.index, time_elapsed=900 * table.index)
    if not is_tagged:
        table = table.assign(practice=table.pop("task") == "practice")
    return table, {"choice": "response", "answer": "correct_response"}, {}


def opensesame(known, rng):
    rows = [
        {"subject_nr": "p01", "practice": "yes" if t.phase == "practice" else "no", "ran": t.ran}
        | {"level": t.level, "count_logger": t.ran - 1, "live_row": t.count - 1}
        | {
            "correct_response": right,
            "response": key,
            "response_time": np.nan_to_num(t.ms, nan=2001),
        }
        for t, right, key in known.rows("None")
    ]
    names = {"participant": "subject_nr", "choice": "response", "answer": "correct_response"}
    return pd.DataFrame(rows), names, {}


def eprime(known, rng):
    rows = [
        {"Subject": "p01", "Session": 1, "Block": t.block, "Trial": t.count, "ran": t.ran}
        | {"Running": "PracList" if t.phase == "practice" else "TrialList", "level": t.level}
        | {"Probe.CRESP": right, "Probe.RESP": key, "Probe.RT": np.nan_to_num(t.ms)}
        for t, right, key in known.rows("")
    ]
    names = {"choice": "Probe.RESP", "answer": "Probe.CRESP", "response_time": "Probe.RT"}
    if rng.random() < 0.2:
        return pd.DataFrame(rows), names, {}
    phases = {"phase:PracList": "practice", "phase:*": "main"}
    return pd.DataFrame(rows), names | {"phase": "Running"}, phases


def spreadsheet(known, rng):
    table = known.trials.rename(columns={"ms": "rt"}).assign(participant="p01")
    table["trial"] = table[rng.choice(["count", "ran"])]
    return table.drop(columns=["count", "part"]), {}, {}


@pytest.fixture(scope="module", params=DECLARED)
def study(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    (root / "mine.py").write_text(TASK.format(DECLARED[request.param]))
    return yk.init(root, task="mine")


@pytest.mark.parametrize("write", [psychopy, pavlovia, jspsych, opensesame, eprime, spreadsheet])
def test_the_same_rows_come_back_in_the_same_order_or_are_refused(study, write, tmp_path):
    task, n_accepted = study.task, 0
    for seed in range(N_DRAWS):
        rng = np.random.default_rng(seed)
        known = Known.draw(rng, task)
        table, names, values = write(known, rng)
        if seed % 4 == 3:
            table = table.sample(frac=1, random_state=rng)
        table.to_csv(
            path := tmp_path / "data.csv",
            index=False,
            sep=rng.choice([",", "\t"]),
            quoting=seed % 2,
        )
        options = {"map": names, "values": values | task.key_map(0), "number_trials": True}
        try:
            imported = yk.import_files(study, path, keep="ran", preview=True, **options)
        except yk.YokedError:
            continue
        n_accepted += 1
        wanted = known.trials.assign(
            trial=known.trials["ran"], response_time=known.trials["ms"] / 1000
        )
        wanted["choice"] = wanted["choice"].fillna(task.withheld or np.nan)
        found = imported.trials.assign(phase=imported.trials.get("phase", "main"))
        columns = [
            "trial",
            "ran",
            "phase",
            "answer",
            "choice",
            "response_time",
            *task.stimulus_columns,
        ]
        pd.testing.assert_frame_equal(
            found[columns], wanted[columns], check_dtype=False, obj=f"draw {seed}"
        )
        assert imported.n_rows == len(table) == len(found) + sum(imported.left_out.values())
    assert n_accepted > N_DRAWS / 2
