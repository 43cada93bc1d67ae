"""An observer with response times: evidence diffuses to a bound, from a start that it learns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yoked.core.declarations import lapse_parameter, parameter
from yoked.core.design import example_session, response_window_s
from yoked.core.observer import Observer, Probabilities
from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.observers.evidence import ANY_SIZE, REMEDIES, EvidenceScale, reversed_evidence
from yoked.models.observers.history import expectations
from yoked.models.observers.priors import learned_belief, learning_rate, require_two_choices
from yoked.support.errors import YokedError

Floats = NDArray[np.float64]
_DEADLINE_WITH_NO_TASK_S = 10.0
_LATE_BY_A_FEW_FRAMES_S = 0.1
_DRIFT = EvidenceScale("drift", power=-1, plausible=(0.8, 2.2), bounds=(0, 20))


@dataclass(frozen=True)
class Diffusion(Observer):
    """Gathers noisy evidence until it meets a bound, starting nearer to the choice it expects.

    The walk has an SD of 1 after a second. It starts at the share of the way between the bounds
    that a conservative-prior observer believes the second choice to have. A walk that outlasts
    `deadline_s` (by default the task's) gives no response. Such trials are not scored, so
    probabilities and likelihoods are those given a response in time.

    >>> from yoked import simulate
    >>> from yoked.experiments import Flicker
    >>> trials = simulate(Flicker(blocks="HV"), Diffusion(), seed=1)
    >>> bool(trials["response_time"].dropna().between(0, 1.44).all())
    True
    """

    requires = ("evidence", "answer")
    fitted_to = "choice+time"
    remedies = REMEDIES
    drift: float = parameter(
        0.35,
        bounds=(0, ANY_SIZE),
        plausible=(0.05, 0.6),
        unit="1/s per unit of evidence",
        description="drift rate",
    )
    boundary: float = parameter(
        1.3, bounds=(0.2, 8), plausible=(0.9, 1.8), description="distance between the bounds"
    )
    non_decision_s: float = parameter(
        0.3, bounds=(0, 3), plausible=(0.2, 0.45), unit="s", description="non-decision time"
    )
    alpha: float = learning_rate()
    w: float = parameter(
        0.5,
        bounds=(0, 0.98),
        plausible=(0.2, 0.7),
        description="weight of the learned prior in the starting point",
    )
    p_lapse: float = lapse_parameter(free=False)
    deadline_s: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.deadline_s is not None and not 0 <= self.deadline_s < np.inf:
            raise YokedError(f"deadline_s must be a time in seconds, not {self.deadline_s}.")

    def predict(self, trials: Trials) -> Probabilities:
        from yoked.models.observers.diffusion_kernel import reached_in_time

        reached = reached_in_time(*self._walks(trials), self._deadline - self.non_decision_s)
        either = (1 - self.p_lapse) * reached + self.p_lapse / 2 + SMALLEST_PROBABILITY
        return either / either.sum(axis=1, keepdims=True)

    def log_likelihood(self, trials: Trials) -> Floats:
        """Return the log density of each choice and its time; 0 where either is missing."""
        return self._scores(trials, np.ones(len(trials)))[0]

    def gradient(
        self, trials: Trials, names: Sequence[str], weights: Floats
    ) -> tuple[float, Floats]:
        scores = self._scores(trials, weights)
        total, _, _, d_boundary, d_delay, d_lapse = scores.sum(axis=1)
        d_rate, d_start = scores[1:3]
        gradient = {
            "drift": d_rate @ trials["evidence"],
            "boundary": d_boundary,
            "non_decision_s": d_delay,
            "p_lapse": d_lapse,
        }
        if "alpha" in names or "w" in names:
            step = 1e-7 if self.alpha < 0.5 else -1e-7
            bias, moved = (learned_belief(trials, self.alpha + x, 1) - 0.5 for x in (0, step))
            gradient |= {"alpha": self.w * (d_start @ (moved - bias)) / step, "w": d_start @ bias}
        return float(total), np.array([gradient[name] for name in names])

    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses:
        from yoked.models.observers.diffusion_kernel import walk

        choices, times = walk(*self._walks(trials), self._deadline - self.non_decision_s, rng)
        lapsed = rng.random(len(trials)) < self.p_lapse
        guesses = rng.integers(2, size=len(trials)), rng.uniform(0, self._deadline, len(trials))
        return Responses(
            np.where(lapsed, guesses[0], choices),
            np.where(lapsed, guesses[1], times + self.non_decision_s),
        )

    def latents(self, trials: Trials) -> Mapping[str, Floats]:
        return expectations(trials, learned_belief(trials, self.alpha, self.w))

    def for_task(self, task: Task) -> Self:
        """Take the task's deadline, and expect a drift that suits the size of its evidence."""
        timed = self._replace(deadline_s=self.deadline_s or response_window_s(task))
        return _DRIFT.for_design(timed, example_session(task))

    def for_data(self, task: Task, trials: Trials) -> Self:
        return _DRIFT.for_data(self, example_session(task), trials)

    def diagnose(self, session: Trials) -> str:
        return reversed_evidence(session)

    def check_fits(self, task: Task, trials: Trials) -> None:
        require_two_choices(self, task)
        super().check_fits(task, trials)
        if "response_time" in trials and "choice" in trials:
            times = trials["response_time"][trials.scored]
            if (late := times > self._deadline + _LATE_BY_A_FEW_FRAMES_S).any():
                raise YokedError(
                    f"{late.sum()} response times, of up to {times[late].max():g} s, are past the "
                    f"deadline of {self._deadline:g} s that '{self.name}' assumes. Give times in "
                    "seconds, and set the design's durations to those that people had."
                )

    @property
    def _deadline(self) -> float:
        return float(self.deadline_s or _DEADLINE_WITH_NO_TASK_S)

    def _walks(self, trials: Trials) -> tuple[Floats, Floats, float]:
        """Return each trial's drift rate and starting point, and the boundary."""
        rates = self.drift * np.asarray(trials["evidence"], float)
        return rates, learned_belief(trials, self.alpha, self.w), float(self.boundary)

    def _scores(self, trials: Trials, weights: Floats) -> Floats:
        from yoked.models.observers.diffusion_kernel import score

        if "response_time" not in trials:
            raise YokedError(f"The likelihood of '{self.name}' needs a column 'response_time'.")
        times, weights = np.array(trials["response_time"], float), np.array(weights, float)
        constants = map(float, (self.non_decision_s, self.p_lapse, self._deadline))
        order = trials["evidence"].argsort()
        return score(*self._walks(trials), *constants, trials.choice_index, times, weights, order)
