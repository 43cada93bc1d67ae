"""The posterior density of a population, built from an observer's declared parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from yoked.analysis.fitting.hierarchical.between import Regression
from yoked.analysis.fitting.hierarchical.model_kernel import place, pull_back
from yoked.analysis.fitting.hierarchical.surface import Surface
from yoked.analysis.fitting.likelihood import Floats

DIMS = {
    "mean": ("parameter",),
    "median": ("parameter",),
    "sd": ("parameter",),
    "session_sd": ("varying",),
    "slope": ("predictor",),
    "scaled": ("session", "parameter"),
    "value": ("session", "parameter"),
}
"""What is kept of each draw. ``value`` holds each session's free parameters."""
_SMALLEST_PRECISION = 1e-9


class PopulationModel:
    """The log density of one unbounded vector, which is what the sampler moves.

    On the `Scale`, the population has a mean ~ Normal(0, 1) and an SD ~ HalfNormal(1). Each of a
    `Regression`'s slopes is ~ Normal(0, 1). Where people did several sessions, those vary about the
    person with an SD ~ HalfNormal(1), except in shared parameters.

    The vector holds the means, the slopes, the log SDs of people and of sessions, and then people's
    and sessions' offsets. Its parameters come with the profiled one first.
    """

    def __init__(self, surface: Surface, regressions: Sequence[Regression] = ()) -> None:
        self.surface, self.regressions = surface, regressions
        observer, names = surface.likelihoods[0].observer, surface.likelihoods[0].names
        keys = [each.sessions[0].key for each in surface.likelihoods]
        people, self._person = np.unique([key.participant for key in keys], return_inverse=True)
        self.order = np.array([surface.profiled, *surface.others])
        self._back = self.order.argsort()
        varies = [len(people) < len(keys) and not observer.parameters()[n].shared for n in names]
        self._varying = self._back[varies]
        self._ridge = _ridge(surface)
        slopes = [(each, column) for each in regressions for column in each.basis]
        self._basis = np.zeros((len(names), len(people), len(slopes)))
        for number, (each, column) in enumerate(slopes):
            row = self._back[names.index(each.name)]
            self._basis[row, :, number] = each.basis.loc[people, column]

        self.coords = {
            "parameter": names,
            "session": [f"{key.participant} {key.session}" for key in keys],
            "varying": [name for name, does in zip(names, varies, strict=True) if does],
            "predictor": [f"{each.name} {column}" for each, column in slopes],
        }
        n_free, n_varying = len(names), len(self._varying)
        sizes = (
            n_free,
            len(slopes),
            n_free,
            n_varying,
            n_free * len(people),
            n_varying * len(keys),
        )
        ends = np.cumsum(sizes).tolist()
        self._parts = list(map(slice, [0, *ends], ends))
        self.size = ends[-1]

    def log_density(self, vector: Floats) -> tuple[float, Floats]:
        """Return the log posterior density, up to a constant, and its gradient."""
        mean, slopes, log_sd, log_own_sd = (vector[part] for part in self._parts[:4])
        with np.errstate(all="ignore"):
            levels = self._levels(vector)
            scaled, density, placed = place(self._ridge, self._person, *levels)
            if not np.isfinite(density + scaled.sum()):
                return -np.inf, np.zeros(self.size)
            total, d_scaled = self.surface.summed(scaled[self._back].T)
            d_means, (d_sd, d_offsets), (d_own_sd, d_own_offsets) = pull_back(
                self._person, *levels, placed, np.ascontiguousarray(d_scaled.T[self.order])
            )
            sd, own_sd = levels[1][0], levels[2][0][self._varying]
            squares = mean @ mean + slopes @ slopes + sd @ sd + own_sd @ own_sd
            gradient = (
                d_means.sum(axis=1) - mean,
                np.einsum("pi,pis->s", d_means, self._basis) - slopes,
                (d_sd - sd) * sd + 1,
                (d_own_sd[self._varying] - own_sd) * own_sd + 1,
                d_offsets.ravel(),
                d_own_offsets[self._varying].ravel(),
            )
        density += total - squares / 2 + log_sd.sum() + log_own_sd.sum()
        return float(density), np.concatenate(gradient)

    def variables(self, vector: Floats) -> dict[str, Floats]:
        """Return those of `DIMS` that this model has."""
        mean, slopes, log_sd, log_own_sd = (vector[part] for part in self._parts[:4])
        scaled = place(self._ridge, self._person, *self._levels(vector))[0][self._back].T
        found = {
            "mean": mean[self._back],
            "median": self.surface.scale.values(mean[self._back]),
            "sd": np.exp(log_sd[self._back]),
            "session_sd": np.exp(log_own_sd),
            "slope": slopes,
            "scaled": scaled,
            "value": self.surface.scale.values(scaled),
        }
        return {name: np.array(each, order="C") for name, each in found.items() if each.size}

    def _levels(self, vector: Floats) -> tuple[Any, ...]:
        """Return the kernel's `means`, `people` and `sessions`."""
        mean, slopes, log_sd, log_own_sd, offsets, own = (vector[part] for part in self._parts)
        own_sd, own_offsets = np.zeros(len(mean)), np.zeros((len(mean), len(self._person)))
        own_sd[self._varying] = np.exp(log_own_sd)
        own_offsets[self._varying] = own.reshape(-1, len(self._person))
        people = np.exp(log_sd), offsets.reshape(len(mean), -1).copy()
        return mean[:, None] + self._basis @ slopes, people, (own_sd, own_offsets)


def _ridge(surface: Surface) -> Floats:
    """Lay the Laplace approximations out as the kernel reads them."""
    laplace = surface.laplace
    n_sessions, n_orders, n_others = laplace.modes.shape
    ridge = np.zeros((n_sessions, n_orders, n_others + 1, n_others + 3))
    ridge[:, 0, 0, 0] = laplace.profiled_mode
    ridge[:, 0, 0, 1] = np.log(laplace.profiled_precision + _SMALLEST_PRECISION)
    ridge[:, :, 1:, 0], ridge[:, :, 1:, 1] = laplace.modes, laplace.log_precisions
    ridge[:, :, 1:, 3:] = laplace.shears
    return ridge
