"""Tuning curves: one number spread over a row of channels."""

import numpy as np
from numpy.typing import NDArray


def tuning_curves(
    values: NDArray[np.floating], *, span: tuple[float, float], n_channels: int
) -> NDArray[np.floating]:
    """Return Gaussian responses, peak 1, on a new last axis of channels spread over `span`.

    Each curve's SD is the spacing of the channels. Values beyond the span count as its ends.
    """
    centres, spacing = np.linspace(*span, n_channels, retstep=True)
    return np.exp(-0.5 * ((values.clip(*span)[..., None] - centres) / spacing) ** 2)
