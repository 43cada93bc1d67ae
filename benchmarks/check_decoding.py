"""How often decoding finds an effect where there is only a slow drift, and where there is one."""

import numpy as np

from tests.eeg.decoding.planted import BLOCKS, cues, decoded, epochs_of

N_STUDIES, N_PEOPLE = 200, 10
CASES = {
    "random order, drift": (0.5, 0),
    "20% early and 80% late, drift": (np.where(BLOCKS < 4, 0.2, 0.8), 0),
    "effect of half an SD, drift": (0.5, 0.5),
}


def main():
    rng = np.random.default_rng(1)
    for name, (p_right, effect) in CASES.items():
        found = []
        for _ in range(N_STUDIES // 10 if effect else N_STUDIES):
            people = [
                epochs_of(rng, cues(rng, p_right), effect=effect, drift=5) for _ in range(N_PEOPLE)
            ]
            course = decoded(people).columns[0].course
            is_above = course.clusters.t > 0
            found.append([(course.significant & side).any() for side in (is_above, ~is_above)])
        above, below = np.sum(found, axis=0)
        print(f"{name}: {above} of {len(found)} studies above chance, {below} below", flush=True)


if __name__ == "__main__":
    main()
