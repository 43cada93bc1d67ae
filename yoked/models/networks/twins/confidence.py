"""A twin's confidence: its own choice's lead, cut where the person's use of the scale says."""

from typing import NamedTuple

import numpy as np

from yoked.core.responses.kind import Floats


class Criteria(NamedTuple):
    """The ratings that a person gave, and the lead at which each after the lowest begins."""

    ratings: list[float]
    leads: list[float]

    @classmethod
    def matching(cls, ratings: Floats, leads: Floats) -> "Criteria":
        """Cut a twin's leads so that it gives each rating as often as the person did.

        >>> Criteria.matching(np.array([1.0, 3, 3, 3]), np.linspace(0, 1, 5))
        Criteria(ratings=[1.0, 3.0], leads=[0.25])
        """
        used, counts = np.unique(ratings, return_counts=True)
        return cls(used.tolist(), np.quantile(leads, counts.cumsum()[:-1] / len(ratings)).tolist())

    def rate(self, leads: Floats) -> Floats:
        """Return the rating of each lead."""
        return np.take(self.ratings, np.searchsorted(self.leads, leads))
