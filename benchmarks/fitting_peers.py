"""The same fits as yoked's, done the usual ways, each tuned as far as its method allows."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit, ndtr

TONE_NAMES = ("sigma_sensory", "p_distractor", "p_low")
_BOUNDS = np.array([[0.02, 2], [0.001, 0.99], [0.001, 0.999]])
_PLAUSIBLE = np.array([[0.1, 0.35], [0.05, 0.8], [0.35, 0.65]])


def _tone_data(trials):
    trials = trials[trials["phase"] == "main"]
    hertz = trials[["tone_1_hz", "tone_2_hz", "tone_3_hz"]].to_numpy()
    tones, index = np.unique(hertz, return_inverse=True)
    return np.log10(tones), index.T, (trials["choice"] == "high").to_numpy()


def _evidence(percepts, noise, p_distractor):
    variance = 0.1**2 + noise**2
    flat = p_distractor / 1.56112 * np.sqrt(2 * np.pi * variance) / (1 - p_distractor)
    low, high = (np.exp(-((percepts - mean) ** 2) / (2 * variance)) for mean in (2.55, 2.85))
    return np.log((flat + high) / (flat + low))


def _cost(p_high, is_high, least):
    return -np.log(np.where(is_high, p_high, 1 - p_high).clip(least)).sum()


def monte_carlo_with_pybads(trials, n_draws=1000):
    """Draw percepts once for each distinct tone and position, not for each trial."""
    from pybads import BADS

    (tones, index, is_high), rng = _tone_data(trials), np.random.default_rng(0)

    def cost(values):
        noise, p_distractor, p_low = values
        percepts = tones[:, None] + noise * rng.standard_normal((3, len(tones), n_draws))
        each = _evidence(percepts, noise, p_distractor).astype(np.float32)
        total = each[0, index[0]] + each[1, index[1]] + each[2, index[2]]
        return _cost((total > logit(p_low)).mean(axis=1), is_high, 0.5 / n_draws)

    options = {"display": "off", "uncertainty_handling": True, "random_seed": 0}
    found = BADS(cost, _PLAUSIBLE.mean(axis=1), *_BOUNDS.T, *_PLAUSIBLE.T, options=options)
    return dict(zip(TONE_NAMES, found.optimize()["x"].tolist(), strict=True))


def percept_grid_with_nelder_mead(trials, n_cells=200):
    """Sum over two tones' cells, and read the third's share from a cumulative table."""
    tones, index, is_high = _tone_data(trials)
    edges = np.linspace(0.7, 4.7, n_cells + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    edges[[0, -1]] = -np.inf, np.inf
    first, second, third = np.sort(index, axis=0)

    def cost(values):
        noise, p_distractor, p_low = values
        evidence = _evidence(centres, noise, p_distractor)
        order = evidence.argsort()
        evidence, mass = evidence[order], np.diff(ndtr((edges - tones[:, None]) / noise))[:, order]
        below = np.pad(mass.cumsum(axis=1), ((0, 0), (1, 0)))
        needed = np.searchsorted(evidence, logit(p_low) - evidence[:, None] - evidence)
        p_low_choice = mass @ below.take(needed, axis=1) @ mass.T
        return _cost(1 - p_low_choice[second, first, third], is_high, 1e-12)

    options = {"xatol": 1e-3, "fatol": 1e-2}
    start = _PLAUSIBLE.mean(axis=1)
    found = minimize(cost, start, method="Nelder-Mead", bounds=_BOUNDS, options=options)
    return dict(zip(TONE_NAMES, found.x.tolist(), strict=True))


def plain_pymc_model(sessions, scale, *, centred):
    """Write the conservative-prior population model in PyTensor, with one scan over all people."""
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    def column(read):
        return np.array([read(session) for session in sessions], float).T

    def values(scaled):
        return scale.low + scale.span * pt.sigmoid(scale.centre + scale.unit * scaled)

    evidence, separation, category_sd = (
        column(lambda session, name=name: session[name])
        for name in ("evidence", "separation", "category_sd")
    )
    answers, sides = column(lambda s: s.answer_index), column(lambda s: 2 * s.choice_index - 1)
    with pm.Model() as model:
        mean, sd = pm.Normal("mean", 0, 1, shape=3), pm.HalfNormal("sd", 1, shape=3)
        if centred:
            scaled = pm.Normal("scaled", mean, sd, shape=(len(sessions), 3))
        else:
            scaled = mean + sd * pm.Normal("offset", 0, 1, shape=(len(sessions), 3))
        pm.Deterministic("median", values(mean))
        value = pm.Deterministic("value", values(scaled))
        sigma, alpha, w = value[:, 0], value[:, 1], value[:, 2]
        start = pt.full((len(sessions),), 0.5, "float64")
        averages = pytensor.scan(
            lambda answer, average, alpha: average + alpha * (answer - average),
            sequences=[pt.as_tensor(answers[:-1])],
            outputs_info=[start],
            non_sequences=[alpha],
            return_updates=False,
        )
        belief = 0.5 + w * (pt.concatenate([start[None], averages]) - 0.5)
        shift = (category_sd**2 + sigma**2) * pt.log(belief / (1 - belief)) / separation
        z = sides * (evidence + shift) / sigma
        pm.Potential("responses", pt.log(0.00005 + 0.9999 * pt.erfc(-z / np.sqrt(2)) / 2).sum())
    return model
