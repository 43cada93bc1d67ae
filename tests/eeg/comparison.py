"""yoked's side of the comparison with plain MNE.

Imports lie inside the functions, so that the benchmark charges them to yoked alone.
"""

import numpy as np

CODES = (21, 22)


def write_recording(path, n_trials, rate_hz):
    """Simulate a flicker session of 3 s a trial, with every artefact."""
    from yoked.core.schedule import draw_schedule
    from yoked.eeg import log_session, simulate_recording
    from yoked.experiments import Flicker

    task = Flicker(
        "HHVV", n_trials // 4, n_practice=0, n_staircase=0, noise_s=(0.6, 0.72), blank_s=(0.4, 0.6)
    )
    trials = draw_schedule(task, seed=1, participant="sim001")
    log = log_session(task, trials, np.random.default_rng(1))
    return simulate_recording(log, seed=1, rate_hz=rate_hz).write(path)


def with_yoked(path, n_components=20):
    from yoked.eeg import EegSettings, analyze_files

    settings = EegSettings(n_components=n_components)
    (result,) = analyze_files([path], events=CODES, settings=settings).recordings
    kept = result.trials[result.trials["rejected"].isna()]
    maps = result.arrays["map_power"] / result.arrays["map_baseline"][..., None]
    return {
        "kept": kept.index.to_numpy(),
        "alpha": kept["alpha_db"].to_numpy(),
        "theta": kept["theta_db"].to_numpy(),
        "maps": 10 * np.log10(maps),
    }


def largest_differences(ours, theirs):
    """Return the largest difference in dB on any trial, and at any point of any map."""
    np.testing.assert_array_equal(ours["kept"], theirs["kept"])
    largest = {name: np.abs(ours[name] - theirs[name]).max() for name in ("alpha", "theta", "maps")}
    return max(largest["alpha"], largest["theta"]), largest["maps"]
