import numpy as np
import pytest

from yoked.stimuli.bars import SEGMENT, BarField, vertical_energy


@pytest.mark.parametrize("n_bars", [1, 7, 200])
@pytest.mark.parametrize("seed", [0, 12345, 2**32, 2**53 - 1])
def test_the_kernel_gives_the_energy_of_the_very_bars_that_are_drawn(seed, n_bars):
    cases = [(0, 0.0, 0.0), (3, 0.3, 90.0), (61, 0.5, 0.0), (2, 1.0, 30.0)]
    segments = np.array([((seed, i % 2, i // 2), *each) for i, each in enumerate(cases)], SEGMENT)
    for segment, found in zip(segments, vertical_energy(segments, 5, n_bars), strict=True):
        key, first, coherence, angle = segment.tolist()
        field = BarField(tuple(key.tolist()), first + 5, n_bars, (1, 2), coherence, angle)
        shown = -np.cos(np.radians(2.0 * field.angles_deg[first:])).mean(axis=1)
        np.testing.assert_allclose(found, shown, atol=2e-6)
