import numpy as np
import pytest

from yoked.analysis.ring.likelihood import cramer_rao, fit_hill, likeliest_positions
from yoked.stimuli.hill import Hill, bump, evenly_spaced, speeds_by_step, wrapped


def test_the_decoders_equal_a_search_by_brute_force_for_uneven_units_and_a_changing_speed():
    hill, speeds = Hill(noise_sd=0.2), speeds_by_step(3 * np.sin(np.arange(8)), 1, 8)
    preferred = np.random.default_rng(0).uniform(0, 360, 70)
    activity, _ = hill.moving(speeds, n_trials=1, n_steps=8, preferred_deg=preferred)
    found = likeliest_positions(activity, speeds, preferred, hill.width_deg)
    paths = evenly_spaced(18_000)[:, None] + speeds[0].cumsum()
    misfits = ((activity[0] - bump(preferred - paths[..., None], hill.width_deg)) ** 2).sum(axis=2)
    totals = (misfits, misfits.cumsum(axis=1), misfits.sum(axis=1, keepdims=True))
    for decoded, total in zip(found, totals, strict=True):
        assert np.abs(wrapped(decoded[0] - paths[total.argmin(axis=0), np.arange(8)])).max() < 0.02


def test_with_little_noise_each_decoder_reaches_its_bound():
    hill, preferred = Hill(noise_sd=0.1, width_deg=25), evenly_spaced(100)
    activity, positions = hill.moving(2.0, n_trials=1500, n_steps=6)
    found = likeliest_positions(activity, speeds_by_step(2, 1500, 6), preferred, hill.width_deg)
    for decoded, bound in zip(found, cramer_rao(hill, preferred, 6), strict=True):
        errors = np.sqrt(np.mean(wrapped(decoded - positions) ** 2, axis=0))
        assert errors == pytest.approx(bound, rel=0.06)


def test_a_hill_s_shape_is_recovered():
    true = Hill(width_deg=30, height=40, baseline=5, noise_sd=8)
    found = fit_hill(true.moving(1.0, n_trials=5)[0], evenly_spaced(100))
    assert vars(found) == pytest.approx(vars(true), rel=0.03)
