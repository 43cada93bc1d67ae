"""Sessions with lost, spurious and jittered triggers, and the pairing errors in them."""

import numpy as np
import pandas as pd

from yoked.core.triggers import counter_code
from yoked.eeg import Triggers, align
from yoked.support.errors import YokedError


def faulty_session(rng, *, is_regular, has_counter, n_trials=600, rate_hz=512):
    """Return triggers, the trials' codes and times, and each trial's true sample.

    3% of triggers are lost and 2% are spurious, the recording starts late, the clocks are 100 ppm
    apart, and triggers jitter by 1 ms.
    """
    onsets_s = np.cumsum(np.full(n_trials, 3.0) if is_regular else rng.uniform(2.5, 3.5, n_trials))
    codes, drift = rng.choice([21, 22], n_trials, p=[0.7, 0.3]), rng.choice([-1e-4, 1e-4])
    times_s = (onsets_s - rng.uniform(0, 90)) * (1 + drift) + rng.normal(0, 1e-3, n_trials)
    sent = pd.DataFrame({"time_s": times_s, "code": codes})
    if has_counter:
        counters = [counter_code(trial) for trial in range(1, n_trials + 1)]
        sent = pd.concat([sent, pd.DataFrame({"time_s": times_s - 1, "code": counters})])
    spurious = sent.sample(frac=0.02, random_state=rng)
    spurious["time_s"] = rng.uniform(0, times_s[-1], len(spurious))
    table = pd.concat([sent[rng.random(len(sent)) > 0.03], spurious]).query("time_s > 0")
    samples = np.rint(table["time_s"] * rate_hz).astype(int)
    table = table.assign(
        sample=samples, time_s=samples / rate_hz, segment=0, code=table["code"].astype("str")
    )
    triggers = Triggers(
        table.sort_values("sample", ignore_index=True), [(0, times_s[-1] + 2)], rate_hz
    )
    return triggers, codes, onsets_s, np.rint(times_s * rate_hz), drift * 1e6


def pairing_errors(n_sessions, seed=0):
    """Count paired trials, wrong pairs and refusals, and find the worst error in drift."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(n_sessions):
        triggers, codes, onsets_s, truth, drift_ppm = faulty_session(
            rng, is_regular=number % 2, has_counter=number % 4 > 1
        )
        try:
            found = align(triggers, codes, onsets_s, trial_numbers=np.arange(1, len(codes) + 1))
        except YokedError:
            rows.append({"refused": 1})
            continue
        samples = found.table["sample"]
        counts = {"paired": samples.count(), "wrong": (samples.notna() & (samples != truth)).sum()}
        rows.append(
            counts | {"refused": 0, "drift_error_ppm": abs(found.drifts_ppm[0] - drift_ppm)}
        )
    return pd.DataFrame(rows).agg(
        {"paired": "sum", "wrong": "sum", "refused": "sum", "drift_error_ppm": "max"}
    )
