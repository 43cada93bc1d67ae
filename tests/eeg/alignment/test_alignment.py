from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests.eeg.alignment.faulty_sessions import pairing_errors
from yoked import YokedError, YokedWarning
from yoked.core.triggers import counter_code
from yoked.eeg import Triggers, align

RATE_HZ = 1000


def heard(times_s, codes, limits_s=None):
    limits_s = limits_s or (0, max(times_s) + 1)
    samples = np.rint(np.asarray(times_s) * RATE_HZ).astype(int)
    table = pd.DataFrame({"sample": samples, "time_s": samples / RATE_HZ, "code": map(str, codes)})
    table["segment"] = np.searchsorted(limits_s, table["time_s"]) - 1
    spans = list(pairwise(limits_s))
    return Triggers(table.sort_values("sample", ignore_index=True), spans, RATE_HZ)


def session(n_trials=100, *, seed=0, n_codes=2):
    rng = np.random.default_rng(seed)
    return np.cumsum(rng.uniform(2, 3, n_trials)).round(3), 21 + rng.integers(
        n_codes, size=n_trials
    )


def test_lost_and_spurious_triggers_with_drift_pair_nothing_wrongly():
    found = pairing_errors(24, seed=1)
    assert found["paired"] > 13_000
    assert (found["wrong"], found["refused"]) == (0, 0)
    assert found["drift_error_ppm"] < 0.5


def test_a_lost_trigger_costs_its_own_trial_and_is_imputed_only_on_request():
    onsets, codes = session()
    triggers = heard([*np.delete(onsets, 40) + 7, 60.5], [*np.delete(codes, 40), 21])
    found = align(triggers, codes, onsets)
    assert found.table["trigger"].value_counts().to_dict() == {"matched": 99, "missing": 1}
    assert np.isnan(found.table["sample"][40])
    assert found.extra["time_s"].tolist() == [60.5]
    imputed = align(triggers, codes, onsets, impute=True).table.loc[40]
    assert (imputed["trigger"], imputed["sample"]) == ("imputed", round((onsets[40] + 7) * RATE_HZ))


def test_a_restarted_recording_and_a_resumed_task():
    onsets, codes = session(150)
    logged = np.concatenate([onsets[:110], onsets[110:] - onsets[110] + 4])
    recorded = np.concatenate([onsets[:50], onsets[60:] - 20 + 300 * (np.arange(60, 150) >= 110)])
    triggers = heard(recorded, np.delete(codes, range(50, 60)), (0, onsets[49] + 0.5, 1000))
    found = align(triggers, codes, logged, runs=np.arange(150) >= 110)
    np.testing.assert_allclose(found.table["sample"].dropna(), recorded * RATE_HZ)
    assert found.table["sample"][50:60].isna().all()
    assert len(found.drifts_ppm) == 3


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize("is_regular", [False, True])
def test_somebody_elses_recording_is_refused(seed, is_regular):
    (onsets, codes), (other_onsets, other_codes) = session(), session(seed=seed)
    if is_regular:
        onsets = other_onsets = 3.0 * np.arange(1, 101)
    with pytest.raises(YokedError, match="this session's"):
        align(heard(other_onsets, other_codes), codes, onsets)


def test_too_many_lost_triggers_are_refused():
    onsets, codes = session()
    kept = np.arange(100) % 6 != 2
    with pytest.raises(YokedError, match="83 of the 100 trials"):
        align(heard(onsets[kept], codes[kept]), codes, onsets)


@pytest.mark.parametrize("n_trials", [80, 400])
def test_one_code_at_a_constant_interval_aligns_only_if_it_is_whole(n_trials):
    onsets, codes = 3.0 * np.arange(1, n_trials + 1), np.full(n_trials, 21)
    times = 1.0001 * onsets + 7
    found = align(heard(times, codes), codes, onsets).table
    np.testing.assert_allclose(found["sample"], times * RATE_HZ, atol=0.51)
    for harmed in (times[:-1], [*times, times[-1] + 3], [*times[1:], times[-1] + 3, times[-1] + 6]):
        with pytest.raises(YokedError, match="two ways"):
            align(heard(harmed, [21] * len(harmed)), codes, onsets)


@pytest.mark.usefixtures("ignoring_notes")
def test_samples_lost_without_a_mark_misplace_no_trial():
    n_accepted = 0
    for seed in range(150):
        rng, (onsets, codes) = np.random.default_rng(seed), session(seed=seed, n_codes=1 + seed % 3)
        lost_s = np.exp(rng.uniform(np.log(0.02), np.log(30)))
        if seed % 3 == 2:  # the hardest loss to see is of whole intervals
            onsets, lost_s = 2.0 * np.arange(1, 101), 2.0 * rng.integers(1, 4)
        at_s = onsets[rng.choice([2, 50, 94, 97])] + 0.4
        true_s = np.where(onsets < at_s, onsets, onsets - lost_s)
        true_s[(onsets >= at_s) & (onsets < at_s + lost_s)] = np.nan
        arrives = np.isfinite(true_s)
        try:
            found = align(heard(true_s[arrives], codes[arrives]), codes, onsets, impute=True).table
        except YokedError:
            continue
        placed = found["sample"].dropna()
        errors = placed - true_s[placed.index] * RATE_HZ
        if seed % 3 == 2:  # next to the loss, trials with the same code cannot be told apart
            errors = errors[np.abs(onsets[placed.index] - at_s) > 16]
        assert (errors.abs() <= 2).all()
        n_accepted += 1
    assert n_accepted > 75


def test_a_loss_of_whole_intervals_is_refused_where_the_codes_show_it():
    onsets, codes = 2.0 * np.arange(1, 101), session()[1]
    codes[90:] = [21, 21, 21, 21, 22, 21, 22, 21, 22, 21]
    # Trial 90 is lost, and the next three triggers each fit the trial before their own.
    with pytest.raises(YokedError, match="whole number of trials"):
        align(heard(onsets[:-1], np.delete(codes, 90)), codes, onsets)


def test_the_trial_that_holds_a_loss_is_left_out_aloud():
    onsets, codes = session()
    with pytest.warns(YokedWarning, match="loses samples"):
        found = align(
            heard(onsets - 0.3 * (np.arange(100) > 94), codes), codes, onsets, impute=True
        )
    assert found.table["sample"].dropna().index.tolist() == list(range(94))


@pytest.mark.parametrize("first", [1, 30])
def test_one_code_at_a_constant_interval_needs_the_counter(first):
    trials = np.arange(1, 81)
    onsets, codes = 3.0 * trials, np.full(80, 21)
    times = onsets[first:] - 3 * first
    with pytest.raises(YokedError, match="two ways"):
        align(heard(times, codes[first:]), codes, onsets)
    counted = heard([*times, *times - 1], [*codes[first:], *map(counter_code, trials[first:])])
    found = align(counted, codes, onsets, trial_numbers=trials).table
    np.testing.assert_array_equal(found["sample"][first:], times * RATE_HZ)


@pytest.mark.parametrize("lost", [0, 100])
def test_a_code_sent_twice_a_trial_needs_a_choice(lost):
    onsets, codes = session()
    triggers = heard(np.delete([*onsets, *onsets + 0.8], lost), np.delete([*codes, *codes], lost))
    with pytest.raises(YokedError, match="Set repeated_trigger"):
        align(triggers, codes, onsets)
    for repeat, lag_s in (("first", 0), ("last", 0.8)):
        found = align(triggers, codes, onsets, repeat=repeat).table["sample"][1:]
        np.testing.assert_allclose(found, (onsets[1:] + lag_s) * RATE_HZ)


def test_whole_echoes_do_not_stand_in_for_onsets_of_which_half_were_lost():
    onsets, codes = session()
    triggers = heard([*onsets[::2], *onsets + 0.3], [*codes[::2], *codes])
    with pytest.raises(YokedError, match="Set repeated_trigger"):
        align(triggers, codes, onsets)


def test_a_segment_that_fits_nothing_is_left_out_aloud():
    (onsets, codes), (other_onsets, other_codes) = session(), session(30, seed=1)
    triggers = heard([*onsets, *other_onsets + 400], [*codes, *other_codes], (0, 399, 500))
    with pytest.warns(YokedWarning, match="from 399 to 500 s"):
        assert (align(triggers, codes, onsets).table["trigger"] == "matched").all()


def test_no_trigger_of_the_trials_says_what_there_is():
    with pytest.raises(YokedError, match=r"codes are 21, but its triggers are 5 \(x2\)"):
        align(heard([1, 2], [5, 5]), [21, 21], [1, 2])


@pytest.mark.parametrize("seed", range(20))
def test_codes_alone_never_pair_wrongly_when_triggers_are_lost(seed):
    onsets, codes = session(200, seed=seed, n_codes=4)
    kept = np.random.default_rng(seed).random(200) > 0.02
    samples = align(heard(onsets[kept], codes[kept]), codes).table["sample"]
    assert samples.count() > 175
    np.testing.assert_allclose(samples.dropna(), onsets[samples.notna()] * RATE_HZ)


def test_codes_alone_allow_for_practice_that_the_table_lacks():
    onsets, codes = session()
    np.testing.assert_allclose(
        align(heard(onsets, codes), codes[25:]).table["sample"], onsets[25:] * RATE_HZ
    )


@pytest.mark.parametrize(
    ("rows", "sent", "cause"),
    [
        ([21] * 50, [21] * 50, "too alike"),
        ([21, 22] * 40, [21, 22] * 20, "fit in 21 places"),
        (session()[1], session(60, seed=1)[1], "do not fit at any offset"),
        ([21, 22, 22], [21, 22], "too few"),
    ],
)
def test_codes_alone_refuse_what_is_ambiguous(rows, sent, cause):
    with pytest.raises(YokedError, match=cause):
        align(heard(np.arange(1, len(sent) + 1), sent), rows)
