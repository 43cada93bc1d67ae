"""Joining two computers' copies of a study."""

import json
import shutil
import time

import pandas as pd
import pytest

import yoked as yk
from tests.lab.conftest import booth, make_study  # noqa: F401
from tests.study.people import answers, contents, holding, imported, people
from yoked.lab.journal import read_journal
from yoked.steps.plan import deviations
from yoked.study.enrolment.participants import enrol, read_participants
from yoked.study.plans import frozen_plan
from yoked.study.store import add_trials
from yoked.support import files

BRIEF = {"consented": True, "screened": True, "n_trials": 2}


def copy_of(study, name):
    return yk.Study.open(shutil.copytree(study.root, study.root.with_name(name)))


@pytest.fixture
def pair(make_study, booth):  # noqa: F811
    study = make_study(rig=True)
    return study, copy_of(study, "second")


def journal_of(study, participant):
    return study.session_folder(participant, 1, simulated=False).journal


def record(study, participant, samples):
    eeg = journal_of(study, participant).with_name("eeg")
    (part := eeg / f"part-{len([*eeg.glob('*')]) + 1}").mkdir(parents=True)
    (part / "made-up.edf").write_bytes(samples)


def recorded(study, participant):
    eeg = journal_of(study, participant).with_name("eeg")
    return [path.read_bytes() for path in sorted(eeg.glob("*/*"))]


def test_two_copies_enrol_three_people_each_and_nobody_is_lost(pair, tmp_path):
    first, second = (copy_of(pair[0], name) for name in ("lab-1", "lab-2"))
    ids = [yk.run(each, **BRIEF).folder.participant for each in (first, second) for _ in range(3)]
    assert len(set(ids)) == 6
    apart = pd.concat([yk.load_trials(first), yk.load_trials(second)])
    before = contents(second.root)

    assert len(yk.merge(first, second.root).added) == 3
    assert contents(second.root) == before
    expected = apart.sort_values(["participant", "trial"], ignore_index=True)
    pd.testing.assert_frame_equal(yk.load_trials(first), expected)
    assert [row["cell"] for row in read_participants(first).values()] == [*"012012"]
    merged = contents(first.root)
    again = yk.merge(first, second.root)
    assert (again.added, again.updated, again.notes, contents(first.root)) == ([], [], [], merged)

    gone = ids[4]
    seed = str(read_journal(journal_of(first, gone)).rows[0]["stimulus_seed"])
    assert holding(first.root, seed)
    assert yk.withdraw(first, gone) == []
    yk.merge(first, second.root)
    yk.merge(second, first.root)
    export = yk.export_bids(first, tmp_path / "export")
    for root in (first.root, second.root, export):
        assert holding(root, gone) + holding(root, seed) == []
    for study in (first, second):
        assert (people(study), study.n_withdrawn) == (set(ids) - {gone}, 1)


def test_only_the_original_gives_plain_ids_even_once_renamed(pair):
    moved = yk.Study.open(pair[0].root.rename(pair[0].root.with_name("moved")))
    assert yk.run(moved, **BRIEF).folder.participant == "p001"
    first, second = (yk.run(pair[1], **BRIEF).folder.participant for _ in range(2))
    assert (first[:4], len(first), second) == ("p001", 8, f"p002{first[4:]}")


def test_one_id_given_twice_is_two_people(pair):
    first, second = pair
    for study in pair:
        yk.run(study, participant="p001", **BRIEF)
    theirs, before = yk.load_trials(second), contents(first.root)
    with pytest.raises(yk.YokedError, match="--rename p001=NEW"):
        yk.merge(first, second.root)
    with pytest.raises(yk.YokedError, match="run or continued in both"):
        yk.merge(first, second.root, same=["p001"])
    with pytest.raises(yk.YokedError, match="P001 is taken"):
        yk.merge(first, second.root, rename={"p001": "P001"})
    assert contents(first.root) == before

    yk.merge(first, second.root, rename={"p001": "p101"})
    renamed = yk.load_trials(first).query("participant == 'p101'").reset_index(drop=True)
    pd.testing.assert_frame_equal(renamed, theirs.assign(participant="p101"))
    again = yk.merge(first, second.root)
    assert (again.renamed, again.added, again.updated) == ({"p001": "p101"}, [], [])
    back = yk.merge(second, first.root, rename={"p001": "p201"})
    assert (people(second), back.updated) == ({"p001", "p201"}, [])

    yk.withdraw(second, "p001")
    yk.merge(first, second.root)
    assert (people(first), first.has_withdrawn("p001")) == ({"p001"}, False)


def test_a_namesakes_withdrawal_deletes_nobody(pair):
    first, second = pair
    for study in pair:
        yk.run(study, participant="p001", **BRIEF)
    yk.withdraw(second, "p001")
    with pytest.raises(yk.YokedError, match="has withdrawn there"):
        yk.merge(first, second.root)
    with pytest.raises(yk.YokedError, match="has withdrawn here"):
        yk.merge(second, first.root)
    yk.merge(first, second.root, rename={"p001": "p101"})
    yk.merge(first, second.root)
    assert (people(first), first.n_withdrawn, first.has_withdrawn("p101")) == ({"p001"}, 1, True)


def test_a_withdrawal_made_in_both_copies_counts_once(pair):
    imported(pair[0], "a1", "a2")
    second = copy_of(pair[0], "third")
    for study in (pair[0], second):
        yk.withdraw(study, "a1")
    yk.merge(pair[0], second.root)
    assert pair[0].n_withdrawn == 1


def test_a_session_continued_on_one_side_is_taken_whichever_way(pair, booth):  # noqa: F811
    first, usual = pair[0], booth.on_words
    booth.on_words = lambda words: booth.press("escape", after=0.1)
    yk.run(first, **BRIEF)
    booth.on_words = usual
    second, third = copy_of(first, "b"), copy_of(first, "c")
    yk.run(second, resume=True)
    assert yk.merge(second, first.root).updated == []
    assert len(yk.merge(first, second.root).updated) == 1
    assert read_journal(journal_of(first, "p001")).finished
    yk.run(third, resume=True)
    with pytest.raises(yk.YokedError, match="run or continued in both"):
        yk.merge(first, third.root)


def test_sessions_apart_are_one_persons_only_if_the_user_says_so(pair):
    first, second = pair
    add_trials(first, answers(first, "a1"))
    add_trials(second, answers(first, "a1", seed=1).assign(session=2))
    with pytest.raises(yk.YokedError, match="--same a1"):
        yk.merge(first, second.root)
    yk.merge(first, second.root, same=["a1"])
    add_trials(second, answers(first, "a1", seed=2).assign(session=3))
    yk.merge(first, second.root)
    assert set(yk.load_trials(first)["session"]) == {1, 2, 3}


def test_a_corrected_import_wins_and_two_corrections_conflict(pair):
    first = pair[0]
    imported(first, "a1")
    second, third = copy_of(first, "b"), copy_of(first, "c")
    add_trials(second, answers(first, "a1", seed=1), replace=True)
    add_trials(third, answers(first, "a1", seed=2), replace=True)
    assert yk.merge(second, first.root).updated == []
    yk.merge(first, second.root)
    assert contents(first.root / "data") == contents(second.root / "data")
    with pytest.raises(yk.YokedError, match="other trials in each copy"):
        yk.merge(first, third.root)


def test_withdrawn_trials_do_not_return_among_anothers_replaced_imports(pair):
    first, _ = pair
    trials = answers(first, "a1", seed=1)
    add_trials(first, trials.assign(participant="a2"))
    add_trials(first, answers(first, "a2", seed=2), replace=True)
    add_trials(first, trials)
    second, seed = copy_of(first, "third"), str(trials["stimulus_seed"].iloc[0])
    assert len(holding(second.root, seed)) == 2
    yk.withdraw(first, "a1")
    yk.merge(first, second.root)
    assert holding(first.root, seed) == []


def test_trials_that_had_a_wrong_id_do_not_count_twice(pair):
    first = pair[0]
    add_trials(first, trials := answers(first, "typo"))
    second = copy_of(first, "b")
    add_trials(first, trials.assign(participant="a1"), replace=True)
    yk.merge(first, second.root)
    assert (people(first), [p.name for p in (first.root / "data").iterdir()]) == (
        {"a1"},
        ["sub-a1"],
    )
    with pytest.raises(yk.YokedError, match="would count twice"):
        yk.merge(second, first.root)


def test_recordings_are_told_by_their_content(pair):
    first = pair[0]
    imported(first, "a1")
    record(first, "a1", b"shared")
    second = copy_of(first, "b")
    record(first, "a1", b"ours")
    record(second, "a1", b"theirs")
    for _ in range(2):
        yk.merge(first, second.root)
        assert recorded(first, "a1") == [b"shared", b"ours", b"theirs"]


def test_rows_and_decisions_travel_with_their_person(pair):
    first, second = pair
    enrol(first, "a1", {"age": "30", "notes": "glasses", "screening": "passed"})
    enrol(second, "a1", {"age": "31", "hand": "left", "notes": "late", "screening": "failed"})
    imported(second, "a1")
    settings = second.root / "study.toml"
    text = settings.read_text("utf-8").replace(
        "participants = {}", 'participants = { a1 = "slept" }'
    )
    settings.write_text(f'{text}overrides."a1/1".scale = 2.0\n')
    with pytest.raises(yk.YokedError, match="age '30' here and '31' there"):
        yk.merge(first, second.root)
    enrol(first, "a1", {"age": "31"})
    for _ in range(2):
        yk.merge(first, second.root)
    row = read_participants(first)["a1"]
    assert (row["hand"], row["notes"], row["screening"]) == ("left", "glasses; late", "failed")
    merged = yk.Study.open(first.root).settings
    assert merged.exclusions.participants == {"a1": "slept"}
    assert merged.eeg.for_session("a1", 1).scale == 2


@pytest.mark.parametrize("into_frozen", [True, False])
def test_whoever_began_before_the_plan_is_a_pilot_in_either_copy(pair, into_frozen):
    first, second = pair
    yk.run(first, participant="early1", **BRIEF)
    yk.run(second, participant="early2", **BRIEF)
    time.sleep(1)  # a plan is dated to the second
    yk.freeze(first)
    yk.run(second, participant="late", **BRIEF)
    study, other = pair if into_frozen else reversed(pair)
    yk.merge(study, other.root)
    assert study.pilots == {"early1", "early2"}
    assert deviations(study, frozen_plan(study)) == []


def test_different_plans_tasks_and_designs_are_refused(pair, make_study):  # noqa: F811
    first, second = pair
    for other, message in [
        (make_study("tones", name="t"), "Only copies of one study"),
        (make_study(name="d", p_likely=0.8), r"p_likely = 0\.7.*p_likely = 0\.8"),
        (first, "this study itself"),
    ]:
        with pytest.raises(yk.YokedError, match=message):
            yk.merge(first, other.root)
    for study in pair:
        yk.freeze(study)
    yk.merge(first, second.root)
    path = second.plan_files[1]
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"hash": "another"}), "utf-8")
    with pytest.raises(yk.YokedError, match="different plans"):
        yk.merge(first, second.root)


def test_an_interrupted_merge_stops_analysis_until_it_is_finished(pair, monkeypatch):
    first, second = pair
    imported(first, "a1")
    imported(second, "a1", "a2", seed=5)
    record(second, "a1", b"samples")
    whole, rename = copy_of(first, "whole"), {"a1": "b1"}
    yk.merge(whole, second.root, rename=rename)
    for n_allowed in range(1, 7):  # the first write marks the merge as under way
        study, calls = copy_of(first, f"cut-{n_allowed}"), iter(range(n_allowed))

        def replacing(path, calls=calls, real=files.replacing):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            return real(path)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(files, "replacing", replacing)
            yk.merge(study, second.root, rename=rename)
        with pytest.raises(yk.YokedError, match="merge was interrupted"):
            yk.Cohort.load(study)
        yk.merge(study, second.root, rename=rename)
        assert contents(study.root) == contents(whole.root)


def test_a_journal_kept_beside_a_namesakes_is_rescued_as_the_message_says(pair, yoked_command):
    first, second = pair
    for study in pair:
        yk.run(study, participant="p001", **BRIEF)
    both = journal_of(first, "p001").with_name("journal (2).jsonl")
    shutil.copyfile(journal_of(second, "p001"), both)
    with pytest.raises(yk.YokedError, match=r"journal \(2\)\.jsonl.*yoked merge FILE"):
        yk.Cohort.load(first)
    outside = both.rename(first.root.parent / both.name)
    said = yoked_command("merge", outside, "--rename", "p001=p101", "--study", first.root).stdout
    assert "Sessions added: 1, of p101." in said
    assert people(first) == set(read_participants(first)) == {"p001", "p101"}


def test_notes_in_an_unknown_encoding_are_not_taken_over_garbled(pair):
    study, other = pair
    path, text = other.root / "participants.tsv", "participant\tnotes\np1\tpřišel pozdě\n"
    path.write_text(text, encoding="cp1250")
    with pytest.raises(yk.YokedError, match="could garble"):
        yk.merge(study, other.root)
    path.write_text(text, encoding="utf-16")
    yk.merge(study, other.root)
    assert read_participants(study)["p1"]["notes"] == "přišel pozdě"
