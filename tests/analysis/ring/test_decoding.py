import numpy as np
import pandas as pd
import pytest

import yoked as yk

ACTIVITY, POSITIONS = yk.Hill().moving(1.0, n_trials=4, n_steps=60)


def errors(result):
    return result.errors.set_index("decoder")["error_deg"]


def test_the_unit_of_activity_and_the_order_of_units_change_nothing():
    order = np.random.default_rng(0).permutation(100)
    plain = yk.decode(ACTIVITY, 1.0, positions_deg=POSITIONS)
    other = yk.decode(
        5 + 40 * ACTIVITY[..., order], 1.0, positions_deg=POSITIONS, preferred_deg=3.6 * order
    )
    assert errors(other).tolist() == pytest.approx(errors(plain).tolist(), rel=1e-3)


def test_spike_counts_of_uneven_units_at_a_changing_speed():
    rng, speeds = np.random.default_rng(1), 3 * np.sin(np.arange(150) / 12)
    preferred, hill = (
        rng.uniform(0, 360, 200),
        yk.Hill(width_deg=22, height=2, baseline=0.5, noise_sd=0),
    )
    means, positions = hill.moving(speeds, n_trials=6, n_steps=150, preferred_deg=preferred)
    result = yk.decode(rng.poisson(means), speeds, positions_deg=positions, preferred_deg=preferred)
    error = errors(result)
    assert max(error["network"], error["adapting network"]) < error["ML"] / 2
    assert error["static ring"] > 3 * error["ML"]
    assert not result.caution


def test_only_the_whole_path_decoder_reads_the_future():
    early, whole = (yk.decode(ACTIVITY[:, :n], 1.0, hill=yk.Hill()).estimates for n in (30, 60))
    unchanged = {name for name in early if np.allclose(early[name], whole[name][:, :30])}
    assert set(early) - unchanged == {"ML+v, whole path"}


def test_a_wrong_speed_is_pointed_out():
    assert "speed is wrong" in yk.decode(ACTIVITY, np.radians(1.0)).caution
    assert not yk.decode(ACTIVITY, 1.0).caution


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"speed_deg": 12}, "cannot follow 12 degrees"),
        ({"speed_deg": np.ones(59)}, "each of the 60 steps"),
        ({"speed_deg": np.nan}, "gaps"),
        ({"activity": np.ones((9, 100))}, "no hill"),
        ({"activity": np.ones(100)}, r"\(steps, units\)"),
        (
            {"activity": np.where(ACTIVITY[1, 2, 3] == ACTIVITY, np.nan, 1)},
            "trial 2, step 3, unit 4",
        ),
        ({"positions_deg": POSITIONS.T}, r"needs \(4, 60\)"),
        ({"preferred_deg": np.linspace(-np.pi, np.pi, 100, endpoint=False)}, "radians"),
    ],
)
def test_bad_input_is_refused(given, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.decode(**({"activity": ACTIVITY, "speed_deg": 1.0} | given))


def test_the_command_decodes_files(tmp_path, yoked_command):
    pd.DataFrame(ACTIVITY[0]).add_prefix("unit ").to_csv(tmp_path / "activity.csv")
    pd.Series(np.ones(60), name="speed").to_csv(tmp_path / "speed.csv", index=False)
    np.savetxt(tmp_path / "true.txt", POSITIONS[0])
    options = ["--speed", "speed.csv", "--positions", "true.txt", "--out", "out"]
    yoked_command("decode", "activity.csv", *options, cwd=tmp_path)
    table = pd.read_csv(tmp_path / "out" / "positions.tsv", sep="\t")
    expected = yk.decode(ACTIVITY[0], 1.0).estimates["network"][0] % 360
    assert table["network"].to_numpy() == pytest.approx(expected, abs=1e-3)
    assert "RMS error is" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_an_uneven_clock_is_not_taken_for_a_unit(tmp_path):
    times = np.random.default_rng(0).uniform(0.01, 0.03, 60).cumsum()
    np.savetxt(tmp_path / "a.csv", np.column_stack([times, ACTIVITY[0]]), delimiter=",")
    with pytest.raises(yk.YokedError, match=r"first column .* only ever rises"):
        yk.decode(tmp_path / "a.csv", 1.0)


UNITS = pd.DataFrame(ACTIVITY[0]).add_prefix("unit")
CLOCK = (np.arange(60) / 30).round(3)


def with_column(place, name, values):
    table = UNITS.copy()
    table.insert(place, name, values)
    return table


@pytest.mark.parametrize("place", [0, 40, 100])
def test_a_column_of_times_is_no_unit_wherever_it_stands(tmp_path, place):
    with_column(place, "time_s", CLOCK)[::-1].to_csv(tmp_path / "a.csv", index=False)
    found, expected = (yk.decode(each, 1.0) for each in (tmp_path / "a.csv", ACTIVITY[0]))
    assert np.array_equal(found.activity, expected.activity)


@pytest.mark.parametrize(
    ("table", "header", "message"),
    [
        (with_column(100, "t", CLOCK), False, "Column 101 .* only ever rises"),
        (with_column(40, "t", -CLOCK), False, "Column 41 .* only ever falls"),
        (with_column(100, "t", CLOCK).T, False, "Row 101 .* only ever rises"),
        (with_column(100, "time", np.arange(60) % 30), True, "time among its numbered units"),
        (with_column(0, "frame", [*range(30), *range(31, 61)]), True, "frame among"),
        (with_column(3, "Winkel", POSITIONS[0]), True, "Winkel among"),
        (UNITS.sort_index(axis="columns"), True, "alphabetical order"),
        (UNITS.assign(unit99=np.nan), True, "step 1, unit 100"),
        (UNITS.drop(7).reindex(range(60)), True, "line 9 has only empty cells"),
    ],
)
def test_what_would_shift_the_units_or_the_steps_is_refused(tmp_path, table, header, message):
    table.to_csv(tmp_path / "a.csv", index=False, header=header)
    with pytest.raises(yk.YokedError, match=message):
        yk.decode(tmp_path / "a.csv", 1.0)


def test_units_that_rise_for_want_of_noise_are_units():
    hill = yk.Hill(noise_sd=0)
    activity, _ = hill.moving(1.0, n_trials=1, n_steps=25)
    assert yk.decode(activity, 1.0, hill=yk.Hill()).activity.shape == (25, 100)
