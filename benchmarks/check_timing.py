"""Is a known delay found within one sample, and a dead sensor refused? All of it is simulated."""

import itertools

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from tests.eeg.sensors import sensor
from yoked.eeg.alignment.edges import NoEdges, find_edges, lit_durations

N_TRIALS, INTERVAL_S, LIT_S, JITTER_S = 40, 0.7, 0.2, 0.001
RATES_HZ = (250, 500, 1000, 2048)
DELAYS_S = (0.003, 0.011, 0.024, 0.04)
RIGS = {
    "sudden": {},
    "pixels of 2 ms": {"pixel_s": 0.002},
    "pixels of 8 ms": {"pixel_s": 0.008},
    "noise of 15%": {"pixel_s": 0.004, "noise": 0.15},
    "inverted": {"pixel_s": 0.004, "gain": -1e-3},
    "AC, 0.1 s": {"pixel_s": 0.004, "coupling_s": 0.1},
    "PWM, 240 Hz": {"pixel_s": 0.004, "pwm": (240.3, 0.6)},
    "PWM, 430 Hz": {"pixel_s": 0.004, "pwm": (430, 0.3)},
    "hum, 50 Hz": {"pixel_s": 0.004, "mains": (50, 0.5)},
    "hum, 60 Hz": {"pixel_s": 0.004, "mains": (60, 0.5)},
    "all at once": {
        **{"pixel_s": 0.005, "noise": 0.08, "gain": -1, "coupling_s": 0.16},
        **{"pwm": (240.3, 0.7), "mains": (50, 0.2)},
    },
    "tone": {"tone_hz": 0.3},  # as a share of the sampling rate
}


def triggers(rate_hz: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return when triggers were sent, and the first sample at which each is seen."""
    sent_s = 1 + np.cumsum(INTERVAL_S + rng.uniform(0, 0.1, N_TRIALS))
    return sent_s, np.ceil(sent_s * rate_hz).astype(int)


def errors(name: str, rate_hz: float, delay_s: float, rng: np.random.Generator) -> dict:
    rig, (sent_s, samples) = dict(RIGS[name]), triggers(rate_hz, rng)
    if "tone_hz" in rig:
        rig["tone_hz"] *= rate_hz
    onsets_s = sent_s + delay_s + rng.normal(0, JITTER_S, N_TRIALS)
    signal = sensor(onsets_s, LIT_S, rate_hz, rng, **rig)
    edges = find_edges(signal, rate_hz, samples)
    lit_s = LIT_S if edges.oscillates else lit_durations(signal, rate_hz, samples, edges)
    return {
        "rig": name,
        "rate_hz": rate_hz,
        "delay_samples": (edges.delay_s - np.mean(onsets_s - sent_s)) * rate_hz,
        "trial_sd_ms": 1000 * np.nanstd(samples / rate_hz + edges.delays_s - onsets_s),
        "duration_ms": 1000 * np.abs(lit_s - np.full(N_TRIALS, LIT_S)).max(),
        "n_missing": np.sum(~edges.is_found),
    }


def dead_sensors(rate_hz: float, rng: np.random.Generator) -> dict[str, bool]:
    """Say of each kind of dead sensor whether it was refused."""
    _, samples = triggers(rate_hz, rng)
    others = samples + round(0.35 * rate_hz)
    noise = rng.standard_normal(others[-1] + round(rate_hz))
    pulses = np.zeros(len(noise))
    pulses[np.append(samples, others)[:, None] + np.arange(round(0.01 * rate_hz))] = 1
    signals = {
        "flat": np.full(len(noise), 0.2),
        "noise": noise,
        "hum": np.sin(2 * np.pi * 50 * np.arange(len(noise)) / rate_hz) + 0.01 * noise,
        "drift": np.cumsum(noise),
        "slow waves": lfilter([1], [1, -1.96, 0.9604], noise),
        "pops": lfilter([1], [1, -0.99], noise * (rng.random(len(noise)) < 3 / rate_hz)),
        "trigger cable": pulses + 0.02 * noise,
    }
    refused = {}
    for name, signal in signals.items():
        try:
            find_edges(signal, rate_hz, samples, others=others)
            refused[name] = False
        except NoEdges:
            refused[name] = True
    return refused


def _furthest(values: pd.Series) -> float:
    return values.iloc[np.argmax(np.abs(values.to_numpy()))]


def main() -> None:
    rng = np.random.default_rng(1)
    table = pd.DataFrame(errors(*x, rng) for x in itertools.product(RIGS, RATES_HZ, DELAYS_S))
    worst = table.groupby(["rig", "rate_hz"], sort=False).agg(_furthest).unstack()
    print("The worst of four delays:", worst.round(2).to_string(), sep="\n")
    refused = pd.DataFrame(dead_sensors(hz, rng) for hz in RATES_HZ for _ in range(10))
    print("Dead sensors refused:", refused.mean().to_string(), sep="\n")
    assert table["delay_samples"].abs().max() <= 1
    assert refused.all(axis=None)


if __name__ == "__main__":
    main()
