"""Training every network, and its answer to every test scene."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from statsmodels.stats.proportion import proportion_confint

from yoked.core.jobs import Record
from yoked.core.trials import Trials
from yoked.experiments import Counting
from yoked.models.networks.feedback.family import FeedbackNetwork
from yoked.models.networks.feedback.trained import TrainedFeedbackNetwork, entropy
from yoked.models.networks.training import train_together
from yoked.replications.claims import Request
from yoked.replications.papers.cued_counting.dynamics import Trajectories, top_area_trajectories
from yoked.stats.intervals import Interval, mean_interval
from yoked.support.seeds import derive_rng, derive_seed

COLOUR, SHAPE, CONJUNCTION = "Colour", "Shape", "Conjunction"
SIX_COLOURS, NEW_COLOURS = "Six colours", "New colours"
MAIN_TESTS = (COLOUR, SHAPE, CONJUNCTION)
TASKS = {
    COLOUR: Counting(cues=("color",)),
    SHAPE: Counting(cues=("shape",)),
    CONJUNCTION: Counting(cues=("conjunction",)),
    SIX_COLOURS: Counting(cues=("color",), held_out_colors=("blue", "green")),
}
TESTS = (*TASKS, NEW_COLOURS)

MODULATED, UNMODULATED, FEEDFORWARD = VARIANTS = ("modulated", "unmodulated", "feedforward")
SHUFFLED, COMMONEST, UNTRAINED = "shuffled cues", "commonest answer", "untrained"
MODELS = (*VARIANTS, SHUFFLED, COMMONEST)
LESIONS = {"top gain removed": (2,), "top two removed": (1, 2), "all gains removed": (0, 1, 2)}

RECIPES = {
    name: FeedbackNetwork(n_updates=n_updates)
    for name, n_updates in {COLOUR: 1500, SHAPE: 4500, CONJUNCTION: 3000, SIX_COLOURS: 1500}.items()
}
FIVE_STEPS = FeedbackNetwork(n_steps=5, n_updates=700)
"""Two steps make no trajectory, so a further colour network takes the paper's five."""


@dataclass(frozen=True)
class Results:
    """Everything measured."""

    tasks: dict[str, Counting]
    networks: dict[tuple[str, str], TrainedFeedbackNetwork]
    """By task and variant."""
    scenes: dict[str, Trials]
    """By test."""
    answers: pd.DataFrame
    """A row for each test, model and scene."""
    trajectories: Trajectories
    untrained_trajectories: Trajectories

    def rows(self, test: str, model: str) -> pd.DataFrame:
        """Return one model's answers in one test, in the order of its scenes."""
        return self.answers[(self.answers["test"] == test) & (self.answers["model"] == model)]

    def correct(self, test: str, model: str) -> NDArray[np.float64]:
        """Return 1 for each scene that was counted exactly, and 0 for the others."""
        rows = self.rows(test, model)
        return (rows["choice"] == rows["count"]).to_numpy(float)

    def accuracy(self, test: str, model: str) -> Interval:
        """Return the percentage correct, with Wilson's interval."""
        correct = self.correct(test, model)
        low, high = proportion_confint(correct.sum(), len(correct), method="wilson")
        return Interval(100 * correct.mean(), 100 * low, 100 * high, len(correct))

    def advantage(self, test: str, model: str, other: str) -> Interval:
        """Return how many points one model is ahead of another, paired by scene."""
        return mean_interval(100 * (self.correct(test, model) - self.correct(test, other)))


class _Evaluation(NamedTuple):
    task: Counting
    network: TrainedFeedbackNetwork
    scenes: Trials
    seed: int
    lesioned: Collection[int] = ()
    shuffle_cues: bool = False


def run(request: Request) -> Results:
    """Train, and test once."""
    tasks, recipe_of, five_steps, n_scenes = TASKS, RECIPES, FIVE_STEPS, 4000
    if request.quick:
        brief, n_scenes = FeedbackNetwork(n_updates=100, batch_size=4, n_steps=1), 50
        tasks = {name: replace(task, network_px=16) for name, task in tasks.items()}
        recipe_of, five_steps = dict.fromkeys(tasks, brief), replace(brief, n_steps=2)
    keys = [(name, variant) for name in tasks for variant in VARIANTS]
    recipes = [(tasks[name], replace(recipe_of[name], variant=v)) for name, v in keys]  # type: ignore[arg-type]
    seed = derive_seed(request.seed, "training")
    further = (five_steps, *(replace(x, n_updates=0) for x in (five_steps, recipe_of[COLOUR])))
    [five_step_network], [five_step_untrained], [untrained], *trained = train_together(
        [*((tasks[COLOUR], each) for each in further), *recipes], 1, seed, request.jobs
    )
    networks = {key: only for key, [only] in zip(keys, trained, strict=True)}

    evaluations: dict[tuple[str, str], _Evaluation] = {}
    scenes = {}
    for test in TESTS:
        name = SIX_COLOURS if test == NEW_COLOURS else test
        rng = derive_rng(request.seed, test)
        scenes[test] = tasks[name].new_scenes("test", n_scenes, rng, held_out=test == NEW_COLOURS)
        case = _Evaluation(tasks[name], networks[name, MODULATED], scenes[test], request.seed)
        evaluations |= {(test, v): case._replace(network=networks[name, v]) for v in VARIANTS}
        evaluations[test, SHUFFLED] = case._replace(shuffle_cues=True)
        evaluations[test, UNTRAINED] = case._replace(network=untrained)
        if test in MAIN_TESTS:
            evaluations |= {
                (test, label): case._replace(lesioned=a) for label, a in LESIONS.items()
            }
    records = request.jobs(_evaluate, list(evaluations.values()), label="Testing")
    given = dict(zip(evaluations, records, strict=True))
    given |= {(test, COMMONEST): {"choice": 0} for test in TESTS}
    answers = pd.concat(
        _table(scenes[test], record).assign(test=test, model=model)
        for (test, model), record in given.items()
    )
    rng = derive_rng(request.seed, "course")
    paths, untrained_paths = (
        top_area_trajectories(tasks[COLOUR], network, scenes[COLOUR], rng)
        for network in (five_step_network, five_step_untrained)
    )
    return Results(tasks, networks, scenes, answers, paths, untrained_paths)


def _evaluate(case: _Evaluation) -> Record:
    rng, options = derive_rng(case.seed, "noise"), {"shuffle_cues": case.shuffle_cues}
    p = case.network.probabilities(case.task, case.scenes, rng, lesioned=case.lesioned, **options)
    return {"choice": p.argmax(1), "entropy": entropy(p)}


def _table(scenes: Trials, record: Record) -> pd.DataFrame:
    truth = {"count": scenes.answer_index, "n_distractors": scenes["n_distractors"]}
    return pd.DataFrame(truth | record)
