"""Counting the objects in a scene that match a cue.

The task follows Govindarajan, Iyer and Fiete, "A Feedback Model of Flexible Context Guided Sensory
Processing". The scenes' geometry, the shares of the counts and all timing are ours.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, cycle, islice
from typing import Any, ClassVar, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.declarations import setting
from yoked.core.encoding import Encoding
from yoked.core.events import Event
from yoked.core.schedule import block_columns
from yoked.core.stimuli.images import Image
from yoked.core.stimuli.marks import FIXATION, Text
from yoked.core.table import require_columns
from yoked.core.task import Task, require_design
from yoked.core.trials import Trial, Trials, recorded
from yoked.stimuli.scenes.objects import (
    ANY,
    COLORS,
    MOST_OBJECTS,
    OBJECT_SIZES,
    SHAPES,
    Cue,
    hue_distance_deg,
)
from yoked.support.columns import refuse_rows
from yoked.support.names import spelled_as

Split = Literal["test", "validation", "training"]
SPLITS = get_args(Split)
"""A scene's seed, modulo 3, is its split's place here. People see test scenes."""

CUE_TYPES = ("color", "shape", "conjunction")
P_COUNT = np.array([30, 22, 16, 11, 8, 5, 3.5, 2, 1.5, 1]) / 100
"""Always answering 0 scores 30%, the paper's chance level."""
FEWEST_OBJECTS = 3
NETWORK_NOISE_SD = 0.01
"""Of each pixel of the scene, whose values run from 0 to 1."""
HELD_OUT_MARGIN_DEG = 15
"""No cue in training has a hue this near to a held-out colour's. The nearest two are 27 apart."""
_CURRICULUM_CUES, _TRIALS_A_CUE = 800, 8
_ALL_OBJECTS_AT, _GROWTH = 0.6, 1.6
_ONE_COLOR_FADES = (0.3, 0.55)
_SCENE_COLUMNS = ("cue_color", "cue_shape", "n_objects", "answer", "stimulus_seed")


@dataclass(frozen=True)
class Counting(Task):
    """See a colour, a shape or both, and then count the objects in a scene that match it.

    The cue and the count are drawn first, and the scene is built to suit them.

    >>> Counting(cues=("conjunction",), held_out_colors=("blue", "green")).cue_set(held_out=True)[0]
    Cue(color='blue', shape='cylinder')
    """

    cues: tuple[str, ...] = setting(
        CUE_TYPES, "Kinds of cue, with a block for each: 'color', 'shape' or 'conjunction'."
    )
    n_block_trials: int = setting(100, "Trials in each block.")
    n_practice: int = setting(9, "Practice trials, with every kind of cue.")
    fixation_s: float = setting(0.5, "Fixation before the cue, and between it and the scene.")
    cue_s: float = setting(0.8, "Duration of the cue.")
    scene_s: float = setting(4.0, "The longest that the scene stays.")
    deadline_s: float = setting(2.0, "Further time to answer, once it has gone.")
    scene_deg: float = setting(16.0, "Width and height of the cue and the scene.")
    screen_px: int = setting(768, "Their resolution for people.")
    network_px: int = setting(32, "Their resolution for networks. The paper's is 128.")
    held_out_colors: tuple[str, ...] = setting(
        (), "Colours that are never a cue in a network's training. Objects and people get them."
    )
    hue_jitter_deg: float = setting(
        0.0, "Largest turn of hue in a network's training. A cue and its scenes turn together."
    )
    object_size: Literal["large", "clevr"] = setting(
        "large", "Size of objects: 'large' can be told apart at 32 px; 'clevr' needs 128."
    )

    choices = tuple(str(count) for count in range(MOST_OBJECTS + 1))
    keys = choices
    instructions = (
        "You will see a colour, a white shape or a coloured shape, and then a scene. Count the "
        "objects that have that colour, that shape, or both, whatever their size. Answer with the "
        "number keys in the top row. The answer is often 0."
    )
    stimulus_columns = ("n_objects",)
    conditions = ("cue_type", "answer")
    column_labels: ClassVar = {"answer": "True count", "cue_type": "Kind of cue"}
    column_notes: ClassVar = {
        "answer": "How many objects matched the cue.",
        "cue_type": "Whether the cue was a colour, a shape, or the conjunction of the two.",
    }
    triggers: ClassVar = {"cue": 10, "color": 21, "shape": 22, "conjunction": 23}
    network = "feedback-network"
    background = (0.58, 0.58, 0.58)

    def __post_init__(self) -> None:
        for name, known in (("cues", CUE_TYPES), ("held_out_colors", tuple(COLORS))):
            spelled = tuple(spelled_as(known, each) for each in getattr(self, name))
            object.__setattr__(self, name, spelled)
        hued = [name for name in COLORS if name != "grey"]
        durations = (self.fixation_s, self.cue_s, self.scene_s, self.deadline_s)
        known_cues = self.cues and set(self.cues) <= set(CUE_TYPES)
        rules = {
            f"cues must list some of {', '.join(CUE_TYPES)}": known_cues,
            f"held_out_colors must be among {', '.join(hued)}": {*self.held_out_colors} <= {*hued},
            "n_block_trials must be above 0": self.n_block_trials > 0,
            "n_practice cannot be negative": self.n_practice >= 0,
            "durations and scene_deg must be above 0": min(*durations, self.scene_deg) > 0,
            "screen_px must be from 16 to 2048": 16 <= self.screen_px <= 2048,
            "network_px must be from 16 to 256": 16 <= self.network_px <= 256,
            "hue_jitter_deg must be from 0 to 180": 0 <= self.hue_jitter_deg <= 180,
            "object_size must be 'large' or 'clevr'": self.object_size in OBJECT_SIZES,
        }
        require_design(self, rules)

    @property
    def n_cells(self) -> int:
        return len(self.cues)

    def cue_set(self, *, held_out: bool) -> list[Cue]:
        """Return the cues that networks are trained on, or those that they never are."""
        every = [cue for cue_type in self.cues for cue in _cues_of(cue_type)]
        return [cue for cue in every if (cue.color in self.held_out_colors) == held_out]

    def schedule(self, rng: np.random.Generator, *, session: int, cell: int) -> pd.DataFrame:
        order = np.roll(self.cues, -cell)
        types = [*np.resize(order, self.n_practice), *order.repeat(self.n_block_trials)]
        trials = _trials([_any_of(_cues_of(each), rng) for each in types], "test", rng)
        return trials.assign(**block_columns(len(trials), self.n_practice, self.n_block_trials))

    def new_scenes(
        self, split: Split, n_trials: int, rng: np.random.Generator, *, held_out: bool = False
    ) -> Trials:
        """Draw trials to score a network on, with the cues that it was trained on or the others."""
        cues = self.cue_set(held_out=held_out)
        require_design(self, {"held-out cues need held_out_colors and a coloured cue": cues})
        table = _trials([_any_of(cues, rng) for _ in range(n_trials)], split, rng)
        return Trials.from_table(table.assign(**self.derive(table)), self.choices)

    def training_schedule(self, rng: np.random.Generator) -> pd.DataFrame:
        return self.curriculum(rng, progress=1)

    def curriculum(self, rng: np.random.Generator, *, progress: float) -> pd.DataFrame:
        """Scenes grow from 1 object to 9, and a conjunction's start with the cue's colour alone.

        With other colours there from the start, a network settles for counting by colour.
        """
        runs = islice(self._training_cues(rng), _CURRICULUM_CUES)
        cues, turns = zip(*(each for each in runs for _ in range(_TRIALS_A_CUE)), strict=True)
        growth = min(progress / _ALL_OBJECTS_AT, 1) ** _GROWTH
        trials = _trials(cues, "training", rng, 1 + int((MOST_OBJECTS - 1) * growth))
        is_early = rng.random(len(trials)) < np.interp(progress, _ONE_COLOR_FADES, (1, 0))
        is_conjunction = np.array([ANY not in cue for cue in cues])
        return trials.assign(hue_turn_deg=turns, has_one_color=is_early & is_conjunction)

    def _training_cues(self, rng: np.random.Generator) -> Iterator[tuple[Cue, float]]:
        """Yield cues in turn, so that any few together are balanced, each with its turn of hue."""
        rounds = zip(*(cycle(_cues_of(each)) for each in self.cues), strict=False)
        for cue in chain.from_iterable(islice(rounds, int(rng.integers(24)), None)):
            turn_deg = rng.uniform(-1, 1) * self.hue_jitter_deg
            distances = [hue_distance_deg(cue.color, turn_deg, c) for c in self.held_out_colors]
            is_near = any(each < HELD_OUT_MARGIN_DEG for each in distances)
            if cue.color not in self.held_out_colors and not is_near:
                yield cue, turn_deg

    def timeline(self, trial: Trial) -> Sequence[Event]:
        def shown(draw: Callable[[Trial, int], NDArray[np.float32]]) -> tuple[Image]:
            size = (self.scene_deg, self.scene_deg)
            return (Image(lambda update: draw(trial, self.screen_px), size_deg=size),)

        return [
            Event("fixation", self.fixation_s, (FIXATION,)),
            Event("cue", self.cue_s, shown(_draw_cue), trigger=self.triggers["cue"]),
            Event("delay", self.fixation_s, (FIXATION,)),
            Event(
                "scene",
                self.scene_s,
                shown(partial(_draw_scene, object_size=self.object_size)),
                trigger=self.triggers[recorded(trial, "cue_type", self.cues[0])],
                opens_response=True,
                ends_on_response=True,
                locks_eeg=True,
            ),
            Event("respond", self.deadline_s, (Text("How many?"),), ends_on_response=True),
        ]

    def derive(self, table: pd.DataFrame) -> Mapping[str, Any]:
        derived: dict[str, Any] = {}
        if {"cue_color", "cue_shape"} <= set(table):
            for name, known in (("cue_color", (*COLORS, ANY)), ("cue_shape", (*SHAPES, ANY))):
                given = table[name].fillna(ANY)
                derived[name] = given.map({x: spelled_as(known, str(x)) for x in given.unique()})
                rule = f"it must be one of {', '.join(known)}"
                refuse_rows(table, name, ~derived[name].isin(known), rule)
            lacks = [derived["cue_shape"] == ANY, derived["cue_color"] == ANY]
            refuse_rows(table, "cue_color", lacks[0] & lacks[1], "a cue needs a colour or a shape")
            derived["cue_type"] = np.select(lacks, CUE_TYPES[:2], CUE_TYPES[2])
        if {"n_objects", "answer"} <= set(table):
            derived["n_distractors"] = table["n_objects"] - pd.to_numeric(table["answer"])
            is_wrong = (derived["n_distractors"] < 0) | (table["n_objects"] > MOST_OBJECTS)
            refuse_rows(table, "n_objects", is_wrong, f"it runs from the answer to {MOST_OBJECTS}")
        return derived

    def encode(
        self, trials: Trials, *, dt: float, noise: float, rng: np.random.Generator
    ) -> Encoding:
        """Two pictures, whatever `dt`: the cue, and then the scene with noise in every pixel."""
        present = [name for name in trials.columns if name != "stimulus_seed"]
        if len(trials.stimulus_seeds()) == len(trials):
            present.append("stimulus_seed")
        require_columns(present, _SCENE_COLUMNS, "A network, which must see the very scenes,")
        sizes = self.network_px, self.object_size
        frames = np.array([pictures(trial, *sizes) for trial in trials.rows()])
        grain = rng.standard_normal(frames[:, 1].shape, np.float32)
        frames[:, 1] += np.float32(noise * NETWORK_NOISE_SD) * grain
        return Encoding.of_choices(frames, trials.answer_index, n_choices=len(P_COUNT), opens=1)


def pictures(
    trial: Trial, size_px: int, object_size: str = "large"
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Render a trial's cue and its scene."""
    return _draw_cue(trial, size_px), _draw_scene(trial, size_px, object_size)


def _draw_cue(trial: Trial, size_px: int) -> NDArray[np.float32]:
    from yoked.stimuli.scenes.pictures import cue_picture

    cue = Cue(trial["cue_color"], trial["cue_shape"])
    return cue_picture(cue, size_px, trial.get("hue_turn_deg", 0.0))


def _draw_scene(trial: Trial, size_px: int, object_size: str) -> NDArray[np.float32]:
    from yoked.stimuli.scenes.layout import build_scene
    from yoked.stimuli.scenes.pictures import scene_picture

    cue = Cue(trial["cue_color"], trial["cue_shape"])
    seed, count, n_objects = (int(trial[name]) for name in ("stimulus_seed", "answer", "n_objects"))
    build = partial(build_scene, count=count, n_objects=n_objects, radii=OBJECT_SIZES[object_size])
    if trial.get("has_one_color"):
        scene = build(seed, Cue(shape=cue.shape))
        scene["color"] = list(COLORS).index(cue.color)
    else:
        scene = build(seed, cue)
    return scene_picture(scene, size_px, trial.get("hue_turn_deg", 0.0))


def _cues_of(cue_type: str) -> list[Cue]:
    """Return every cue of a type, with colours and shapes each in turn: 8 and 3 share no factor."""
    colors = [ANY] if cue_type == "shape" else COLORS
    shapes = [ANY] if cue_type == "color" else SHAPES
    return list(islice(map(Cue, cycle(colors), cycle(shapes)), len(colors) * len(shapes)))


def _any_of(options: Sequence[Any], rng: np.random.Generator) -> Any:
    return options[int(rng.integers(len(options)))]


def _trials(
    cues: Sequence[Cue], split: Split, rng: np.random.Generator, most_objects: int = MOST_OBJECTS
) -> pd.DataFrame:
    shares, n = P_COUNT[: most_objects + 1], len(cues)
    counts = rng.choice(len(shares), n, p=shares / shares.sum())
    fewest = np.maximum(counts, np.clip(most_objects - 2, 1, FEWEST_OBJECTS))
    return pd.DataFrame(cues, columns=["cue_color", "cue_shape"]).assign(
        n_objects=rng.integers(fewest, most_objects, endpoint=True),
        answer=counts.astype(str),
        stimulus_seed=len(SPLITS) * rng.integers(2**46, size=n) + SPLITS.index(split),
    )
