"""Triggers and alignment under arbitrary harm: a right answer or a message, and nothing else."""

from itertools import pairwise

import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from yoked import YokedError
from yoked.core.triggers import counter_code
from yoked.eeg import Triggers, align, find_triggers
from yoked.eeg.io.triggers import decode_levels

pytestmark = pytest.mark.filterwarnings("ignore::yoked.YokedWarning")

RATE_HZ = 500
TOLERANCE_S = 0.01
SEEDS = st.integers(0, 2**32)


def heard(times_s, codes, limits_s):
    samples = np.rint(np.asarray(times_s, float) * RATE_HZ).astype(int)
    table = pd.DataFrame({"sample": samples, "time_s": samples / RATE_HZ})
    table["code"] = pd.Series(codes, dtype=int).astype("str")
    table["segment"] = np.searchsorted(limits_s, table["time_s"], "right") - 1
    table = table[table["segment"].between(0, len(limits_s) - 2)]
    return Triggers(table.sort_values("sample", ignore_index=True), [*pairwise(limits_s)], RATE_HZ)


def paired_s(*arguments, **options):
    """Return where each trial was found, or None for a refusal."""
    try:
        found = align(*arguments, **options).table["sample"].to_numpy() / RATE_HZ
    except YokedError:
        event("refused")
        return None
    event("aligned")
    return found


@given(
    st.lists(st.tuples(st.integers(1, 249), st.integers(2, 9), st.integers(2, 30)), min_size=1),
    st.sampled_from([0, 0xFF00, 0x3C0000]),
    SEEDS,
)
def test_pulses_are_decoded_though_their_lines_switch_apart(pulses, unused_lines, seed):
    rng, levels, expected = np.random.default_rng(seed), [0] * 300, []
    for code, n_high, n_low in pulses:
        early, late = (code & int(lines) for lines in rng.integers(256, size=2))
        expected.append([len(levels) + (early == 0), str(code)])
        levels += [early, *[code] * n_high, late, *[0] * n_low]
    info = mne.create_info(["Status"], RATE_HZ, "stim")
    raw = mne.io.RawArray([np.array(levels) | unused_lines], info, verbose="error")
    assert find_triggers(raw).table[["sample", "code"]].to_numpy().tolist() == expected


@given(st.lists(st.sampled_from([0, 1, 3, 255]) | st.integers(0, 255), min_size=1))
def test_any_levels_give_ordered_codes_that_were_on_the_lines(levels):
    samples, codes, glitches = decode_levels(levels := np.array(levels))
    assert (np.diff(samples) > 0).all()
    assert codes.all()
    assert not (codes & ~levels[samples + np.isin(samples, glitches)]).any()


@given(st.lists(st.floats(), min_size=9, max_size=30), st.lists(st.text(), max_size=8))
def test_any_trigger_channel_and_labels_are_read(values, labels):
    raw = mne.io.RawArray([values], mne.create_info(["Status"], RATE_HZ, "stim"), verbose="error")
    raw.annotations.append(np.arange(len(labels)) / RATE_HZ, np.zeros(len(labels)), labels)
    triggers = find_triggers(raw)
    assert triggers.table["sample"].is_monotonic_increasing
    for code, n_times in list(triggers.counts.items())[:2]:
        assert len(triggers.select([code])) == n_times


@st.composite
def harmed_sessions(draw):
    """Draw trials, their true times on the amplifier's clock, and the triggers that arrived."""
    rng, n_trials = np.random.default_rng(draw(SEEDS)), draw(st.integers(1, 120))
    codes = 21 + rng.integers(draw(st.integers(1, 4)), size=n_trials)
    choices_s = draw(st.sampled_from([[2.0], [2.0, 2.5], np.arange(2, 3, 0.01)]))
    onsets_s = np.cumsum(rng.choice(choices_s, n_trials))
    runs = np.searchsorted(
        sorted(draw(st.sets(st.integers(0, n_trials), max_size=2))), range(n_trials)
    )
    speed = 1 + 1e-6 * draw(st.integers(-500, 500))
    true_s = speed * (onsets_s + np.cumsum(rng.uniform(20, 60, 3))[runs])
    logged_s = onsets_s - onsets_s[np.searchsorted(runs, runs)] + rng.uniform(3, 9, 3)[runs]

    times_s, sent = true_s + rng.normal(0, 0.001, n_trials), codes
    if echo_s := draw(st.sampled_from([0, 0, 0, 0.3])):
        times_s, sent = np.append(times_s, true_s + echo_s), np.tile(codes, 2)
    if has_counter := draw(st.booleans()):
        times_s = np.append(times_s, true_s - 0.5)
        sent = np.append(sent, [counter_code(n) for n in range(1, n_trials + 1)])
    p_lost, p_late, p_extra = (draw(st.sampled_from([0, 0.02, 0.05, 0.3])) for _ in range(3))
    times_s += (rng.random(len(sent)) < p_late) * rng.uniform(0, 1.5, len(sent))
    arrives, end_s = rng.random(len(sent)) >= p_lost, true_s[-1] + 3
    extra = rng.choice(sent, rng.binomial(len(sent), p_extra))
    times_s = np.append(times_s[arrives], rng.uniform(0, end_s, len(extra)))
    sent = np.append(sent[arrives], extra)

    # The recording may start late, stop early, and have a pause, which it closes up.
    start_s, stop_s = (
        draw(st.sampled_from([0, 0.4])) * end_s,
        draw(st.sampled_from([1, 0.7])) * end_s,
    )
    pause_s, lost_s = rng.uniform(start_s, stop_s), draw(st.sampled_from([0, 0, 15]))
    lost_s = min(lost_s, stop_s - pause_s)

    def recorded(t):
        closed = t - start_s - lost_s * (t >= pause_s)
        return np.where((t >= pause_s) & (t < pause_s + lost_s), -1e3, closed)

    limits_s = [0, *[pause_s - start_s] * bool(lost_s), stop_s - start_s - lost_s]
    numbers = np.arange(1, n_trials + 1) if has_counter else None
    options = {"runs": runs, "trial_numbers": numbers, "impute": draw(st.booleans())}
    return heard(recorded(times_s), sent, limits_s), codes, logged_s, options, recorded(true_s)


@settings(max_examples=4 * settings().max_examples)
@given(harmed_sessions())
def test_lost_extra_and_late_triggers_with_drift_never_pair_wrongly(session):
    triggers, codes, logged_s, options, true_s = session
    if (found_s := paired_s(triggers, codes, logged_s, **options)) is not None:
        assert not (np.abs(found_s - true_s) > 3 * TOLERANCE_S).any()


@given(
    SEEDS, st.integers(1, 150), st.integers(1, 6), st.sampled_from([0, 0.02, 0.2]), st.booleans()
)
def test_codes_alone_never_pair_wrongly(seed, n_trials, n_codes, p_harm, is_lost):
    rng = np.random.default_rng(seed)
    codes, true_s = 21 + rng.integers(n_codes, size=n_trials), 1.0 + np.arange(n_trials)
    harmed = rng.random(n_trials) < p_harm
    times_s = true_s[~harmed] if is_lost else [*true_s, *true_s[harmed] + 0.5]
    sent = codes[~harmed] if is_lost else [*codes, *rng.choice(codes, harmed.sum())]
    if (found_s := paired_s(heard(times_s, sent, [0, n_trials + 2]), codes)) is not None:
        assert not (np.abs(found_s - true_s) > 0).any()


@given(
    st.lists(st.tuples(st.floats(0, 99), st.sampled_from([21, 22, 151, 152]))),
    st.lists(st.tuples(st.floats(), st.sampled_from([21, 22]))),
    st.booleans(),
)
def test_arbitrary_triggers_and_trials_use_no_trigger_twice(sent, trials, has_times):
    (times_s, codes), (onsets_s, own) = (np.reshape(each, (-1, 2)).T for each in (sent, trials))
    triggers, numbers = heard(times_s, codes, [0, 50, 100]), np.arange(len(own))
    found_s = paired_s(
        triggers, own.astype(int), onsets_s if has_times else None, trial_numbers=numbers
    )
    if found_s is not None:
        used = pd.DataFrame({"time_s": found_s, "code": own.astype(int).astype(str)}).dropna()
        available = triggers.table.value_counts(["time_s", "code"])
        assert (available.sub(used.value_counts(), fill_value=0) >= 0).all()
