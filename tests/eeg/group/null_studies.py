"""Studies with no effect, and the p values that every EEG test gives them.

Power is drawn directly, with 1 dB of block wander and no effect, in two designs: conditions that
fill whole blocks, and a likely and a rare condition within every block.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from yoked.eeg import block_test, cluster_test, paired_test
from yoked.eeg.group.statistics import contrast_db, latent_slope, relative_difference
from yoked.eeg.measures.wavelets import decibels
from yoked.eeg.simulation.power_model import THETA

NULL = replace(THETA, effect_db=0, effect_sd_db=0, block_sd_db=1.0)
N_PEOPLE, N_BLOCKS, N_BLOCK_TRIALS, N_RARE = 20, 10, 20, 6
BLOCKS = np.repeat(np.arange(N_BLOCKS), N_BLOCK_TRIALS)
DESIGNS = {
    "between blocks": BLOCKS % 3 == 1,
    "within blocks": np.arange(len(BLOCKS)) % N_BLOCK_TRIALS < N_RARE,
}
MAP = (27, 71)


def region_p_values(rng):
    """Yield each region test's name and p value in one study with no effect."""
    for design, is_level in DESIGNS.items():
        people = [NULL.draw(is_level, BLOCKS, rng) for _ in range(N_PEOPLE)]
        yield (
            f"paired, {design}",
            paired_test([contrast_db(p, is_level, ~is_level) for p in people]).p,
        )
        one = decibels(NULL.draw(is_level, BLOCKS, rng))
        yield f"one person, {design}", block_test(one, BLOCKS, is_level, seed=rng.integers(2**32)).p
        yield (
            f"(t over trials, not used), {design}",
            stats.ttest_ind(one[is_level], one[~is_level])[1],
        )
    # A latent that moves with the blocks is the hard case, since power wanders with them too.
    latent, sessions = np.sin(BLOCKS) + rng.normal(0, 0.3, len(BLOCKS)), np.ones(len(BLOCKS))
    slopes = []
    for _ in range(N_PEOPLE):
        power, baseline = decibels(NULL.draw(False, np.tile(BLOCKS, 2), rng)).reshape(2, -1)
        slopes.append(latent_slope(power, latent, baseline_db=baseline, sessions=sessions))
    yield "regression on a latent", paired_test(slopes).p


def map_p_values(rng):
    """Yield each cluster test's name and smallest p value in one study with no effect."""

    def smallest_p(*maps):
        return cluster_test(*maps, seed=rng.integers(2**32)).p.min(initial=1)

    def block_maps(n_trials):
        return NULL.draw_maps(np.full(N_BLOCKS, n_trials), MAP, rng)

    def within_blocks():
        wander = block_maps(10**9)
        still, sizes = replace(NULL, block_sd_db=0), (N_RARE, N_BLOCK_TRIALS - N_RARE)
        return [wander * still.draw_maps(np.full(N_BLOCKS, n), MAP, rng) for n in sizes]

    is_level = DESIGNS["between blocks"][::N_BLOCK_TRIALS]
    people = [block_maps(N_BLOCK_TRIALS) for _ in range(N_PEOPLE)]
    between = [relative_difference(p[is_level].mean(0), 3, p[~is_level].mean(0), 7) for p in people]
    yield "cluster, between blocks", smallest_p(np.array(between))
    one = decibels(people[0])
    yield "cluster in one person, between blocks", smallest_p(one[is_level], one[~is_level])
    people = [within_blocks() for _ in range(N_PEOPLE)]
    within = [relative_difference(rare.mean(0), 3, likely.mean(0), 7) for rare, likely in people]
    yield "cluster, within blocks", smallest_p(np.array(within))
    rare, likely = people[0]
    yield (
        "cluster in one person, within blocks",
        smallest_p(relative_difference(rare, 3, likely, 7)),
    )


def false_positives(p_values, n_studies, seed=0):
    """Return the share of studies in which each test rejects at 0.05."""
    rng = np.random.default_rng(seed)
    return (pd.DataFrame(dict(p_values(rng)) for _ in range(n_studies)) < 0.05).mean()
