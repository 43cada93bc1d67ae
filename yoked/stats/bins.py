"""Bins along a continuous axis, such as that of a psychometric curve."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def quantile_bins(
    values: pd.Series, n_bins: int, *, most_levels: int | None = None
) -> NDArray[np.intp]:
    """Return each value's bin, from 0 upwards, or -1 where it is missing.

    Up to `most_levels` distinct values (by default, `n_bins`) get a bin each. More are cut into
    `n_bins` of equal count, or fewer where values tie.

    >>> quantile_bins(pd.Series([0.4, 0.1, None, 0.3, 0.2]), 2).tolist()
    [1, 0, -1, 1, 0]
    """
    if values.nunique() > (most_levels or n_bins):
        values = pd.qcut(values, n_bins, labels=False, duplicates="drop")
    return pd.factorize(values, sort=True)[0]
