import mne
import numpy as np
import pytest

import yoked as yk
from tests.eeg.sensors import sensor
from yoked.eeg.alignment.edges import NoEdges, find_edges
from yoked.eeg.io.channels import channel_names
from yoked.eeg.session import place_trials
from yoked.lab import section
from yoked.lab.journal import read_journal
from yoked.lab.rig import read_rig
from yoked.study.cohort import Cohort
from yoked.study.eeg.session import recorded_sessions
from yoked.study.sessions.timing_check import check_timing
from yoked.support.editing import set_values
from yoked.support.errors import YokedWarning

RATE_HZ, N_TRIALS = 1000, 16
SAMPLES = 1000 + 704 * np.arange(N_TRIALS)


def saved(path, samples, codes, **channels):
    n = min(map(len, channels.values()))
    status = np.zeros(n)
    for sample, code in zip(samples, np.broadcast_to(codes, len(samples)), strict=True):
        status[sample : sample + 8] = code
    info = mne.create_info([*channels, "Status"], RATE_HZ, ["eeg"] * len(channels) + ["stim"])
    data = [*(each[:n] for each in channels.values()), status]
    path.parent.mkdir(exist_ok=True)
    mne.io.RawArray(data, info, verbose="error").save(path, verbose="error")
    return path


def seen(delays_s, durations_s=0.3, **rig):
    onsets_s = SAMPLES / RATE_HZ + delays_s
    return sensor(onsets_s, durations_s, RATE_HZ, np.random.default_rng(0), n_fine=4, **rig)


@pytest.fixture
def study(tmp_path):
    return yk.init(tmp_path / "s", task="orientation", seed=1, refresh_hz=100)


@pytest.mark.parametrize("delay_s", [0.003, 0.0174, 0.04])
@pytest.mark.parametrize(
    "rig",
    [
        {},
        {"pixel_s": 0.008, "noise": 0.1, "gain": -1e-4},
        {"pixel_s": 0.003, "coupling_s": 0.1, "pwm": (240.3, 0.6), "mains": (60, 0.4)},
        {"tone_hz": 300},
    ],
)
def test_a_delay_is_found_within_a_sample(delay_s, rig):
    delays_s = delay_s + np.linspace(-0.004, 0.004, N_TRIALS)
    edges = find_edges(seen(delays_s, **rig), RATE_HZ, SAMPLES)
    assert edges.delay_s == pytest.approx(delay_s, abs=1 / RATE_HZ)
    assert edges.jitter_s == pytest.approx(delays_s.std(ddof=1), abs=1 / RATE_HZ)


def test_a_backlight_that_is_off_at_every_onset_counts_in_the_delay():
    # The pulses are locked to the trials, and begin 2 ms after the pixels turn.
    edges = find_edges(seen(0.010, pixel_s=0.003, pwm=(250, 0.5)), RATE_HZ, SAMPLES)
    assert edges.delay_s == pytest.approx(0.012, abs=1 / RATE_HZ)


def test_an_input_that_picks_up_only_the_trigger_cable_is_refused():
    both = np.append(SAMPLES, SAMPLES + 350) / RATE_HZ
    signal = sensor(both, 0.01, RATE_HZ, np.random.default_rng(0), n_fine=4)
    with pytest.raises(NoEdges, match="trigger cable"):
        find_edges(signal, RATE_HZ, SAMPLES, others=SAMPLES + 350)


def test_the_check_names_missed_frames_and_stores_the_delay(study, tmp_path):
    delays_s, durations_s = np.full(N_TRIALS, 0.012), np.full(N_TRIALS, 0.3)
    delays_s[2], delays_s[4], durations_s[8] = 0.022, np.nan, 0.31
    light = seen(delays_s, durations_s, pixel_s=0.003)
    code = study.task.triggers[study.task.choices[0]]
    path = saved(tmp_path / "a_raw.fif", SAMPLES, code, Erg1=light, Erg2=seen(0, gain=0))
    before = (study.root / "rig.toml").read_text("utf-8").splitlines()

    found = {finding.name: finding for finding in check_timing(study, path)}
    assert "15 of 16 trials. It has none on 5." in found["Photodiode"].detail
    assert "2 of 15 trials began or ended a frame off the rest: 3, 9." in found["Frames"].detail
    assert found["Durations"].verdict == "pass"
    rig = read_rig(study.root / "rig.toml")
    assert (rig.screen.delay_s, rig.sound.delay_s) == (pytest.approx(0.012, abs=0.001), None)
    assert set(before) < set((study.root / "rig.toml").read_text("utf-8").splitlines())
    assert (study.root / "timing" / "rig-screen.png").exists()


@pytest.mark.parametrize("noise", [0, 1])
def test_a_dead_photodiode_stores_nothing_and_the_sound_is_kept_apart(tmp_path, noise):
    study = yk.init(tmp_path / "s", task="oddball", seed=1)
    tone, code = seen(0.031, tone_hz=300), study.task.triggers["standard"]
    dead = noise * np.random.default_rng(0).standard_normal(len(tone))
    path = saved(tmp_path / "a_raw.fif", SAMPLES, code, Photo=dead, Mic=tone)
    assert [x.name for x in check_timing(study, path) if x.verdict == "fail"] == ["Photodiode"]
    rig = read_rig(study.root / "rig.toml")
    assert (rig.screen.delay_s, rig.sound.delay_s) == (None, pytest.approx(0.031, abs=0.001))


def test_each_trial_is_timed_by_the_photodiode_in_place_of_the_rigs_delay(study):
    set_values(study.root / "rig.toml", "screen", {"delay_s": 0.05, "jitter_s": 0.0004})
    yk.run(study, autopilot="fixed-criterion", n_trials=N_TRIALS, fast=True)
    (folder,) = study.session_folders(simulated=True)
    journal = read_journal(folder.journal)
    cited = "the picture began 50 ms after its trigger, by a photodiode (SD 0.4 ms)"
    assert cited in section.methods([journal])["Presentation"]
    codes, times_s = np.array([c for t in journal.of_type("trial") for c in t["codes"]]).T
    samples = np.rint(RATE_HZ * (times_s + 2 - times_s[0])).astype(int)
    sent_s = samples[np.isin(codes, [study.task.triggers[x] for x in study.task.choices])] / RATE_HZ
    delays_s, rng = np.linspace(0.005, 0.035, N_TRIALS), np.random.default_rng(0)
    delays_s[6] = np.nan
    light = np.pad(sensor(sent_s + delays_s, 0.3, RATE_HZ, rng, n_fine=2), (0, 5000), "edge")
    cap = {name: rng.normal(0, 1e-5, len(light)) for name in ("Fz", "Pz")}
    saved(folder.path / "eeg" / "a_raw.fif", samples, codes, **cap, Photodiode=light)

    def placed(match):
        (session,) = recorded_sessions(Cohort.load(yk.Study.open(study.root))).values()
        with pytest.warns(YokedWarning, match=match):
            table, _ = place_trials(session, raw := session.read())
        assert channel_names(raw, "eeg") == ["Fz", "Pz"]
        return table["time_s"].to_numpy() - sent_s

    found_s = placed(r"no edge on 1 of 16 trials.*: 7\.")
    assert found_s == pytest.approx(np.nan_to_num(delays_s, nan=np.nanmean(delays_s)), abs=0.001)
    path = study.root / "study.toml"  # as it was written before there was such a setting
    path.write_text(path.read_text("utf-8").replace('onset_channel = "auto"', ""), "utf-8")
    assert placed("To time each trial by Photodiode, set onset_channel") == pytest.approx(0.05)
