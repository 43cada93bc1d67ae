"""A compiled form of the loop over lesions in `flow.flow_distances`, which defines it."""

import numpy as np

from yoked.core.encoding import FloatArray
from yoked.support.compiling import kernel


@kernel(fastmath={"reassoc", "contract", "nsz"})
def lesion_sweep(
    rates: FloatArray, drives: FloatArray, outgoing: FloatArray, axes: FloatArray, floor: np.float32
) -> FloatArray:
    """Return the flow distances, of shape (units, points).

    A lesion takes only one term from each unit's drive, so no matrix product is repeated.
    """
    n_points, n_units = rates.shape
    distances = np.zeros((n_units, n_points), np.float32)
    first_axis, second_axis = axes[0], axes[1]
    for point in range(n_points):
        drive = drives[point]
        intact = np.maximum(drive, floor)
        for cut in range(n_units):
            rate, weights = rates[point, cut], outgoing[cut]
            if rate == 0:
                continue
            first = second = np.float32(0)
            for unit in range(n_units):
                lesioned = drive[unit] - weights[unit] * rate
                change = (lesioned if lesioned > floor else floor) - intact[unit]
                first += change * first_axis[unit]
                second += change * second_axis[unit]
            distances[cut, point] = np.sqrt(first * first + second * second)
    return distances
