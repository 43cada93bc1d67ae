"""Whatever befalls a journal, it gives trials that were written, or a message."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoked.lab.journal import (
    JournalWriter,
    journal_records,
    read_journal,
    stimulus_intervals,
)
from yoked.lab.quality import sheet, summary
from yoked.support.errors import YokedError

N_TRIALS = 6
HEADER, RUN, TRIAL, *_ = journal_records(Path(__file__).with_name("format-1.jsonl"))
HEADER["n_planned"] = N_TRIALS
RUN["wording"] = {}
RUN["timing"] |= {"timing_valid": True, "rates": [{"asked_hz": 30.0, "shown_hz": 30.0}]}
RUN["calibration"]["sound"] = {"calibrated": True, "level_db_spl": 65.0, "equal_loudness": False}
TRIAL["sounds"] = [{"event": "stimulus", "onset_s": 3.1, "started_s": 3.1, "n_underruns": 0}]
TRIAL["flips_us"] = TRIAL["flips_us"][:9]

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(10**400),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def trial(number, run):
    row = TRIAL["row"] | {"trial": number, "run": run, "response_time": number / 10}
    return TRIAL | {"row": row, "run": run}


RECORDS = [
    HEADER,
    RUN,
    {"type": "volume", "run": 1, "level_dbfs": -30.0},
    {"type": "headphones", "run": 1, "passed": True},
    *(trial(number, 1) for number in (1, 2, 3)),
    {"type": "end", "run": 1, "reason": "aborted"},
    RUN | {"run": 2},
    *(trial(number, 2) for number in (4, 5, 6)),
    {"type": "end", "run": 2, "reason": "finished"},
]
ROWS = [record["row"] for record in RECORDS if record["type"] == "trial"]


def line(record):
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


LINES = [line(record) for record in RECORDS]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "journal.jsonl"


def used(path, content):
    """Return the rows, after all that commands do with a journal; None if it is refused."""
    path.write_bytes(content)
    try:
        journal = read_journal(path)
        timed = [each for each in journal_records(path) if each["type"] == "trial"]
    except YokedError:
        return None
    for each in timed:
        stimulus_intervals(each)
    assert len(journal.trials) == summary(journal)["n_trials"]
    assert all(map(str, sheet(journal)))
    return journal.rows


def test_the_unharmed_journal_is_read_however_an_editor_saved_it(path):
    whole = b"".join(LINES)
    for content in (whole, b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n\r\n"), whole.rstrip()):
        assert used(path, content) == ROWS


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3000), st.integers(0, 99)), max_size=5))
def test_any_series_of_crashes_keeps_every_trial_that_was_synced(path, crashes):
    def append(writer, record):
        fields = {name: value for name, value in record.items() if name not in ("type", "run")}
        writer.append(record["type"], **fields)

    path.write_bytes(line(HEADER))
    for n_synced, n_bytes_of_next, n_zeros in crashes:
        before = read_journal(path)
        writer, n_done = JournalWriter(path, len(before.runs) + 1), len(before.rows)
        records = [RUN, *(trial(n, writer.run) for n in range(n_done + 1, N_TRIALS + 1))]
        for record in records[:n_synced]:
            append(writer, record)
        synced, size = read_journal(path).rows, path.stat().st_size
        for record in records[n_synced : n_synced + 1]:
            append(writer, record)
        rows = used(path, path.read_bytes()[: size + n_bytes_of_next] + bytes(n_zeros))
        assert rows[: len(synced)] == synced
        assert len(rows) - len(synced) in (0, 1)


@given(st.data())
def test_lost_repeated_swapped_or_torn_lines_never_give_other_trials(path, data):
    lines = list(LINES)
    for harm in data.draw(
        st.lists(st.sampled_from(["lose", "repeat", "move", "tear"]), max_size=3)
    ):
        here, there = (data.draw(st.integers(0, len(lines) - 1)) for _ in range(2))
        taken = lines[here] if harm == "repeat" else lines.pop(here)
        if harm == "tear":
            lines.insert(here, taken[: data.draw(st.integers(0, len(taken)))])
        elif harm != "lose":
            lines.insert(there, taken)
    content = b"".join(lines)
    if (rows := used(path, content)) is not None:
        assert rows == ROWS[: len(rows)]
        assert rows == ROWS or b"\n" + LINES[-1] not in content


@given(st.integers(0, len(b"".join(LINES))), st.integers(0, 40), st.binary(max_size=40))
def test_garbled_bytes_lose_no_trial_unseen(path, start, n_lost, noise):
    whole = b"".join(LINES[:-1])
    rows = used(path, whole[:start] + noise + whole[start + n_lost :] + b"\n" + LINES[-1])
    assert rows is None or [row["trial"] for row in rows] == [row["trial"] for row in ROWS]


@given(st.sampled_from([b"", LINES[0], LINES[0] + LINES[1]]), st.binary() | ANY_JSON.map(line))
def test_arbitrary_bytes_are_no_trials(path, start, noise):
    assert not used(path, start + noise)


def fields(value, place=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value[:1])
    for key, each in inner:
        yield (*place, key)
        if isinstance(each, dict | list):
            yield from fields(each, (*place, key))


PLACES = [(n, *place) for n in (0, 2, 3, 8, 11, 12) for place in fields(RECORDS[n])]


def with_field(place, *value):
    """Return the journal with one field replaced or, with no value, removed."""
    holder = records = [json.loads(each) for each in LINES]
    for key in place[:-1]:
        holder = holder[key]
    if value:
        holder[place[-1]] = value[0]
    else:
        del holder[place[-1]]
    return b"".join(map(line, records))


@given(st.sampled_from(PLACES), ANY_JSON)
def test_any_value_in_any_field_is_read_or_named(path, place, value):
    rows = used(path, with_field(place, value))
    assert rows is None or len(rows) == N_TRIALS


def test_any_missing_field_is_unneeded_or_named(path):
    outcomes = [used(path, with_field(place)) for place in PLACES]
    assert {None if rows is None else len(rows) for rows in outcomes} == {None, N_TRIALS}
