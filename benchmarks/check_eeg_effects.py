"""Planted EEG effects, read back from 20 simulated people of 200 trials. About 4 CPU minutes.

Checks that artefacts do not move the effects, that blinks locked to the target give a theta effect
only where they are not cleaned, and that `PowerModel` varies as the pipeline's output does.
"""

import dataclasses
import tempfile
from pathlib import Path

import pandas as pd

from tests.eeg.simulated_studies import (
    LOCKED_BLINKS,
    NO_EFFECT,
    UNCLEANED,
    analysed,
    power_model_spreads,
    simulated_study,
    spreads,
)
from yoked.eeg import NO_ARTEFACTS, Artefacts
from yoked.eeg.settings import DEFAULTS


def main(seed=2):
    with tempfile.TemporaryDirectory() as scratch:

        def study(**options):
            return simulated_study(Path(tempfile.mkdtemp(dir=scratch)), seed=seed, **options)

        results = {
            "effects, all artefacts": analysed(study(artefacts=Artefacts())),
            "effects, no artefacts": analysed(study(artefacts=NO_ARTEFACTS)),
            "no effect, no artefacts": analysed(study(brain=NO_EFFECT, artefacts=NO_ARTEFACTS)),
        }
        for size_uv in (150, 300):
            blinks = dataclasses.replace(LOCKED_BLINKS, blink_uv=size_uv)
            blinking = study(brain=NO_EFFECT, artefacts=blinks)
            results[f"{size_uv} µV blinks, cleaned"] = analysed(blinking)
            results[f"{size_uv} µV blinks, not cleaned"] = analysed(blinking, **UNCLEANED)
    tests = pd.concat({name: each.tests[each.tests["planned"]] for name, each in results.items()})
    print(tests.droplevel(1)[["measure", "n_participants", "mean", "low", "high", "p"]].to_string())
    found = results["effects, all artefacts"]
    print(found.clusters.groupby(["band", "map"]).head(1).drop(columns="extent").to_string())
    for band in DEFAULTS.bands:
        drawn = power_model_spreads(found.trials, band).quantile([0.5, 0.025, 0.975]).T
        drawn.columns = ["PowerModel", "2.5%", "97.5%"]
        print(f"\n{band}\n{drawn.assign(pipeline=spreads(found.trials, f'{band}_db')).round(2)}")


if __name__ == "__main__":
    main()
