import numpy as np
import pytest

from yoked import YokedError
from yoked.models import DoubleRing
from yoked.stimuli.hill import bump, evenly_spaced, wrapped

RING = DoubleRing()


def one_flash(n_steps):
    activity = np.zeros((1, n_steps, 100))
    activity[0, 0] = 20 * bump(evenly_spaced(100) - 90, 17)
    return activity


@pytest.mark.parametrize("speed", [0.0, 0.3, -1.1, 5.0, 8.5])
def test_with_no_input_the_bump_travels_at_the_speed_asked_for(speed):
    path = RING.decode(one_flash(80), speed)[0]
    assert wrapped(np.diff(path))[20:] == pytest.approx(speed, abs=2e-3)


def test_it_follows_a_speed_that_changes_at_every_step():
    speeds = np.random.default_rng(0).uniform(-2, 2, 80)
    path = RING.decode(one_flash(80), speeds)[0]
    assert path[1:] == pytest.approx(90 + speeds[1:].cumsum(), abs=0.1)


def test_the_resting_bump_and_the_speed_input_have_their_known_values():
    rates = RING.run(one_flash(60), 0)[0, -1]
    assert (rates.max(), rates.sum()) == pytest.approx((0.072, 0.99), rel=0.01)
    assert np.sum(rates > rates.max() / 2) == 13
    speeds = np.degrees([0.0161, 0.0318, 0.0613, 0.1232])
    assert RING.bias_for(speeds) == pytest.approx([0.05, 0.1, 0.2, 0.5], rel=0.005)


def test_speeds_and_settings_that_it_cannot_follow_are_refused():
    with pytest.raises(YokedError, match=r"cannot follow 9 degrees a step.*8\.594"):
        RING.run(one_flash(3), [0, 1, -9])
    with pytest.raises(YokedError, match="no steadily moving bump"):
        DoubleRing(width_deg=120).bias_for(1)
