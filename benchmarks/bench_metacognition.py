"""Meta-d' against metadpy's maximum-likelihood fit, from the same counts of ratings."""

import warnings

import numpy as np

import yoked as yk
from benchmarks.measure import Row, median_seconds
from yoked.analysis.behaviour.metacognition import meta_d_prime, rating_counts
from yoked.analysis.simulation.population import draw_observers
from yoked.experiments import Confidence
from yoked.models import MetaDetection

N_PEOPLE, N_LEVELS = 16, 5


def with_metadpy(counts):
    """It takes padded counts, from the surest first choice to the surest second."""
    from metadpy.mle import fit_metad

    first, second = np.hstack([counts[:, 0, ::-1], counts[:, 1]]) + 1 / (2 * N_LEVELS)
    with warnings.catch_warnings(action="ignore"):
        return fit_metad(first, second, nRatings=N_LEVELS)["meta_d"]


def rows():
    task = Confidence()
    trials = yk.simulate(task, draw_observers(MetaDetection(), N_PEOPLE, seed=1), seed=1)
    people = [
        rating_counts(each.answer_index, each.choice_index, each["confidence"], N_LEVELS)
        for each in task.as_trials(trials).sessions()
    ]
    contenders = {
        "ours": lambda: [meta_d_prime(counts).meta_d_prime for counts in people],
        "peer": lambda: [with_metadpy(counts) for counts in people],
    }
    # This first call also leaves the peer's imports and compilation out of the timing.
    gap = np.abs(np.subtract(contenders["ours"](), contenders["peer"]())).max()
    seconds = median_seconds(contenders)
    agreement = f"within {gap:.1g}; {seconds['ours'] / N_PEOPLE * 1000:.1f} ms a person"
    yield Row(
        f"Meta-d', {N_PEOPLE} people", "metadpy", seconds["peer"] / seconds["ours"], 10, agreement
    )
