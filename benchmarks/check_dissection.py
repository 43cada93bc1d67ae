"""Two figures that need many runs: the imaging check's false alarms, and the rings' efficiency."""

import numpy as np

import yoked as yk
from tests.analysis.dissection.brains import unrelated_brain
from yoked.analysis.ring.result import ADAPTING, CAUSAL, NETWORK
from yoked.support.progress import track

N_BRAINS, N_REPEATS = 200, 200


def false_alarms() -> None:
    p_values = []
    for seed in track(range(N_BRAINS), total=N_BRAINS, label="Imaging checks"):
        functional, structural, centres = unrelated_brain(np.random.default_rng(seed))
        check = yk.check_imaging(functional, structural, centres=centres, seed=seed)
        p_values.append(check.tests.set_index(["control", "test"])["p"])
    print(f"Share of {N_BRAINS} unrelated brains with p < 0.05:")
    print((sum(p < 0.05 for p in p_values) / N_BRAINS).to_string())


def efficiency() -> None:
    squares, speed = [], np.degrees(0.02)
    for seed in range(N_REPEATS):
        activity, positions = yk.Hill().moving(speed, seed=seed)
        result = yk.decode(activity, speed, positions_deg=positions, hill=yk.Hill())
        squares.append([result.squared_errors(n).mean(axis=0) for n in (NETWORK, ADAPTING, CAUSAL)])
    for name, steps in (("all steps", slice(None)), ("after the first step", slice(1, None))):
        *rings, causal = np.sqrt(np.array(squares)[..., steps].mean(axis=(0, 2)))
        ratios = ", ".join(f"{error / causal:.3f}" for error in rings)
        print(f"Network and adapting network over causal ML+v, {name}: {ratios}")


if __name__ == "__main__":
    efficiency()
    false_alarms()
