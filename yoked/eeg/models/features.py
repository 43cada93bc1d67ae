"""What a model holds on each trial: an observer's latent quantities, or a network's activity."""

from typing import Any, NamedTuple

import numpy as np

from yoked.core.observer import Observer
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.eeg.arrays import Array
from yoked.eeg.models.linear import leading_components
from yoked.models.networks.family import TrainedNetwork
from yoked.models.networks.priors import session_log_priors
from yoked.support.errors import YokedError
from yoked.support.results import shows

N_ORDERS = 256
"""Their mean's noise must be slight beside the little of a belief that the nuisance leaves."""
_ROUNDING = 1e-6


@shows()
class Features(NamedTuple):
    """Principal components, of shape (trials, components). The first has an SD of 1."""

    whole: Array
    from_history: Array
    """Of the state, less the model's state on the same trial after an average history.

    No function of the trial alone is left in these, however steep or jagged it is.
    """


def model_features(model: Any, task: Task, session: Trials, *, n_components: int = 10) -> Features:
    """Return what an observer, a network or a network's twin holds on a whole session's trials."""
    if isinstance(model, Observer):
        whole, from_history = _latents(model, session)
    else:
        whole, from_history = _activity(network_of(model), task, session)
    return Features(_reduced(whole, n_components), _reduced(from_history, n_components))


def network_of(model: Any) -> TrainedNetwork:
    """Return a network, or the one that a twin is made from."""
    network = model if isinstance(model, TrainedNetwork) else getattr(model, "network", None)
    if not isinstance(network, TrainedNetwork):
        raise YokedError("It is neither an observer nor a network.")
    return network


def _reduced(values: Array, n_components: int) -> Array:
    scores = leading_components(values, n_components)
    return scores / scores[:, 0].std() if scores.size else scores


def _latents(observer: Observer, session: Trials) -> tuple[Array, Array]:
    """Return the latents, and their departures from those with the trials in random orders."""
    names = list(observer.latents(session))
    if not names:
        raise YokedError("It has no latent quantities.")
    whole, rng = _as_columns(observer, session, names), np.random.default_rng(0)
    usual = np.empty((N_ORDERS, *whole.shape))
    for each in usual:
        order = rng.permutation(len(session))
        each[order] = _as_columns(observer, session.take(order), names)
    whole = np.ma.masked_invalid(whole)
    from_history = whole - np.ma.masked_invalid(usual).mean(axis=0)
    least = _ROUNDING * np.abs(whole).max(axis=0)
    return _standardised(whole, least), _standardised(from_history, least)


def _as_columns(observer: Observer, session: Trials, names: list[str]) -> Array:
    latents = observer.latents(session)
    for name in names:
        values = np.asarray(latents.get(name))
        if values.shape != (len(session),) or values.dtype.kind not in "biuf":
            raise YokedError(f"Its latent quantity '{name}' must be one number for each trial.")
    return np.column_stack([latents[name] for name in names]).astype(float)


def _standardised(values: Any, least_sd: Any) -> Array:
    """Return the z-scores of the columns of a masked array that vary, with 0 for a gap."""
    varying = values[:, np.ma.filled(values.std(axis=0) > least_sd, False)]
    return np.ma.filled((varying - varying.mean(axis=0)) / varying.std(axis=0), 0.0)


def _activity(network: TrainedNetwork, task: Task, session: Trials) -> tuple[Array, Array]:
    """Return the activity, and its departure from that with the prior held at its mean."""
    if network.expectation == "learning" and network.prior_gain:
        raise YokedError("Its activity is not followed while its weights change during a session.")
    if network.expectation != "tracked" or not network.prior_gain:
        return network.activity(task, session).reshape(len(session), -1), np.empty(
            (len(session), 0)
        )
    rate = network.prior_rate or network.network.prior_rate  # type: ignore[attr-defined]
    priors = network.prior_gain * session_log_priors(session, rate)
    whole, usual = (
        network.activity(task, session, each).reshape(len(session), -1)
        for each in (priors, np.broadcast_to(priors.mean(axis=0), priors.shape))
    )
    from_history = whole - usual
    return whole, from_history[:, from_history.std(axis=0) > _ROUNDING * np.abs(whole).max()]
