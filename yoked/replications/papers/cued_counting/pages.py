"""The report's sections: the scenes, accuracy, the gains, the dynamics and entropy."""

from collections.abc import Sequence

import pandas as pd

from yoked.replications.papers.cued_counting import figures
from yoked.replications.papers.cued_counting.claims import entropy_slope
from yoked.replications.papers.cued_counting.measurements import (
    COLOUR,
    LESIONS,
    MAIN_TESTS,
    MODELS,
    MODULATED,
    TESTS,
    VARIANTS,
    Results,
)
from yoked.report.page import Section, TableBlock
from yoked.report.wording import ranged


def sections(results: Results) -> list[Section]:
    """Return the report's sections."""
    means = (f"{results.accuracy(t, MODULATED).mean:.1f}% by {t.lower()}" for t in MAIN_TESTS)
    finding = f"On new scenes the modulated network counts exactly: {', '.join(means)}."
    accuracy = _accuracy_table(results, TESTS, MODELS, "Percent correct, with 95% intervals.")
    caption = (
        "Percent correct with the gains of some areas held at 1, and no retraining. That also "
        "changes the areas' overall drive."
    )
    lesions = _accuracy_table(results, MAIN_TESTS, [MODULATED, *LESIONS], caption)
    return [
        Section("The scenes", [figures.scenes(results)]),
        Section(
            "Accuracy",
            [_models(results), figures.accuracy(results), accuracy, figures.learning(results)],
            [finding],
        ),
        Section("The modulation", [figures.gains(results), lesions]),
        Section("Dynamics", [figures.trajectories(results.trajectories)]),
        Section("Entropy", [figures.entropies(results), _entropy_table(results)]),
    ]


def _models(results: Results) -> str:
    modulated, unmodulated, plain = (results.networks[COLOUR, each] for each in VARIANTS)
    sizes = {name: results.networks[name, MODULATED].network.size for name in results.tasks}
    seen = (f"{each.n_updates * each.batch_size:,} for {k.lower()}" for k, each in sizes.items())
    return (
        f"The modulated network has {modulated.n_weights:,} weights. The unmodulated one "
        f"({unmodulated.n_weights:,}) has no gains, and carries its state over from the cue. The "
        f"feedforward one ({plain.n_weights:,}) is a plain convolutional network, which sees both "
        f"pictures at once. Each learnt one kind of cue from fresh scenes ({', '.join(seen)}), "
        "by a recipe that was chosen for the modulated network. With shuffled cues, that "
        "network gets another scene's cue. Six colours are the cues of a further network's "
        "training, and new colours are blue and green, which were never its cue. No hue was "
        "jittered. With only those two, half of the shuffled cues are still right."
    )


def _accuracy_table(
    results: Results, tests: Sequence[str], models: Sequence[str], caption: str
) -> TableBlock:
    cells = {
        test: [ranged(*results.accuracy(test, model)[:3], decimals=1) for model in models]
        for test in tests
    }
    n_scenes = len(results.scenes[COLOUR])
    table = pd.DataFrame({"Model": models} | cells)
    return TableBlock(table, f"{caption} Each column has {n_scenes:,} scenes of its own.")


def _entropy_table(results: Results) -> TableBlock:
    rows = []
    for test in MAIN_TESTS:
        answers, is_right = results.rows(test, MODULATED), results.correct(test, MODULATED) == 1
        means = (answers["entropy"][each].mean() for each in (is_right, ~is_right))
        rows.append((test, *means, ranged(*entropy_slope(answers)[:3], decimals=3)))
    table = pd.DataFrame(rows, columns=["Cue", "When right", "When wrong", "For each distractor"])
    return TableBlock(table, "Entropy in nats. The slope is at a fixed count, with a 95% interval.")
