"""All that the fit of one fold is told."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.encoding import FloatArray


class FoldJob(NamedTuple):
    """Everybody's sessions laid end to end, person by person, and the networks to fit to them."""

    inputs: FloatArray
    """(inputs, trials)"""
    is_first: NDArray[np.bool_]
    """Marks each session's first trial."""
    person: NDArray[np.intp]
    targets: NDArray[np.intp]
    """The choices to fit, with `NO_CHOICE` on any trial that is held out or not scored."""
    is_held_out: NDArray[np.bool_]
    n_choices: int
    n_networks: int
    n_units: int
    seed: int
