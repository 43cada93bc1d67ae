"""An observer with response times: evidence diffuses to one of two bounds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yoked.core.declarations import lapse_parameter, parameter, setting
from yoked.core.design import example_session, response_window_s
from yoked.core.observer import Observer, Probabilities
from yoked.core.responses.kind import SMALLEST_PROBABILITY
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.observers import diffusion_setup as setup
from yoked.models.observers import signed
from yoked.models.observers.evidence import ANY_SIZE, REMEDIES, EvidenceScale, reversed_evidence
from yoked.models.observers.history import expectations
from yoked.models.observers.priors import learned_belief, learning_rate, require_two_choices
from yoked.models.observers.signed import ANSWER, EVIDENCE, NONE
from yoked.support.errors import YokedError

Floats = NDArray[np.float64]
_DRIFT = EvidenceScale("drift", power=-1, plausible=(0.8, 2.2), bounds=(0, 20))
_LEARNING = ("alpha", "w")


@dataclass(frozen=True)
class Diffusion(Observer):
    """Gathers noisy evidence until it meets a bound; the upper bound is the second choice.

    The walk has an SD of 1 after a second. Its drift rate is `drift` times the trial's `evidence`,
    with an SD of `drift_sd` across trials. It starts at the share `start` of the way up, moved
    towards the choice that a conservative-prior observer expects. A walk that outlasts
    `deadline_s` (by default the task's, if it has one) gives no response. Such trials are not
    scored, so probabilities and likelihoods are those given a response in time.

    >>> from yoked import simulate
    >>> from yoked.experiments import Flicker
    >>> trials = simulate(Flicker(blocks="HV"), Diffusion(), seed=1)
    >>> bool(trials["response_time"].dropna().between(0, 1.44).all())
    True
    """

    requires = (EVIDENCE, ANSWER)
    fitted_to = "choice+time"
    remedies = REMEDIES
    per_trial = ("drift", "boundary", "non_decision_s", "w", "p_lapse", "start", "drift_sd")
    drift: float = parameter(
        0.35,
        bounds=(-ANY_SIZE, ANY_SIZE),
        plausible=(0.05, 0.6),
        unit="1/s per unit of evidence",
        description="drift rate",
    )
    boundary: float = parameter(
        1.3, bounds=(0.2, 1000), plausible=(0.9, 1.8), description="distance between the bounds"
    )
    non_decision_s: float = parameter(
        0.3, bounds=(0, 1000), plausible=(0.2, 0.45), unit="s", description="non-decision time"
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
    start: float = parameter(
        0.5,
        bounds=(0.02, 0.98),
        plausible=(0.4, 0.6),
        free=False,
        description="starting point, as a share of the way to the upper bound",
    )
    drift_sd: float = parameter(
        0.0,
        bounds=(0, 20),
        plausible=(0.2, 1.5),
        unit="1/s",
        free=False,
        description="SD of the drift rate across trials",
    )
    evidence: str | None = setting(None, "What drives the drift.")
    """A signed column, ``"answer"`` for 1 towards the right answer, or ``"none"`` for 1."""
    lapse_window_s: float | None = setting(None, "The latest time of a guess.")
    """Guesses come at any time up to this. By default it is the deadline, if there is one."""
    _needs_evidence: bool = field(default=True, repr=False)
    """False once the task is known to have none of its own."""
    _found_window_s: float = field(default=0, repr=False)
    """The window that earlier data called for, which slower responses may widen again."""
    _is_learning_settled: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("deadline_s", "lapse_window_s"):
            if (value := getattr(self, name)) is not None and not value >= 0:
                raise YokedError(f"{name} must be a time in seconds, not {value}.")
        if self.lapse_window_s in (0, math.inf):
            raise YokedError(f"lapse_window_s must be a time above 0, not {self.lapse_window_s}.")
        column = self.evidence or (EVIDENCE if self._needs_evidence else NONE)
        learns = self.alpha * self.w and (self._needs_evidence or self._is_learning_settled)
        columns = (column, ANSWER if learns else NONE)
        vars(self)["requires"] = tuple(name for name in dict.fromkeys(columns) if name != NONE)

    def predict(self, trials: Trials) -> Probabilities:
        from yoked.models.observers.diffusion_kernel import reached_in_time

        values = self.kernel_values(trials)
        p_lapse = values[-1][:, None]
        reached = reached_in_time(values, self.deadline)
        either = (1 - p_lapse) * reached + p_lapse / 2 + SMALLEST_PROBABILITY
        return either / either.sum(axis=1, keepdims=True)

    def log_likelihood(self, trials: Trials) -> Floats:
        """Return the log density of each choice and its time; 0 where either is missing."""
        return self._scores(trials, self.kernel_values(trials), np.ones(len(trials)))[0]

    def trial_gradient(
        self, trials: Trials, names: Sequence[str], weights: Floats
    ) -> tuple[float, Floats]:
        values = self.kernel_values(trials)
        totals, d_rate, d_sd, d_start, d_boundary, d_delay, d_lapse = self._scores(
            trials, values, weights
        )
        gradient = {
            "drift": d_rate * self.signed_evidence(trials),
            "drift_sd": d_sd,
            "boundary": d_boundary,
            "non_decision_s": d_delay,
            "p_lapse": d_lapse,
        }
        if not {"start", *_LEARNING}.isdisjoint(names):
            d_log_odds = d_start * values[2] * (1 - values[2])
            gradient["start"] = d_log_odds / (self.start * (1 - self.start))
            gradient |= dict.fromkeys(_LEARNING, np.zeros(len(trials)))
        if ("alpha" in names or "w" in names) and ANSWER in trials:
            step = 1e-7 if self.alpha < 0.5 else -1e-7
            bias, moved = (learned_belief(trials, self.alpha + x, 1) - 0.5 for x in (0, step))
            d_belief = d_log_odds / (0.25 - (self.w * bias) ** 2)
            gradient |= {"alpha": d_belief * self.w * (moved - bias) / step, "w": d_belief * bias}
        return float(totals.sum()), np.array([gradient[name] for name in names])

    def sample(self, trials: Trials, rng: np.random.Generator) -> Responses:
        from yoked.models.observers.diffusion_kernel import walk

        choices, times = walk(self.kernel_values(trials), self.deadline, rng)
        lapsed = rng.random(len(trials)) < self.p_lapse
        guesses = rng.integers(2, size=len(trials)), rng.uniform(0, self.lapse_window, len(trials))
        return Responses(np.where(lapsed, guesses[0], choices), np.where(lapsed, guesses[1], times))

    def latents(self, trials: Trials) -> Mapping[str, Floats]:
        return expectations(trials, learned_belief(trials, self.alpha, self.w))

    def freeing(self, *names: str) -> Self:
        freed = super().freeing(*names)
        return freed._replace(_is_learning_settled=True) if {*names} & {*_LEARNING} else freed

    def for_task(self, task: Task) -> Self:
        """Take the task's deadline, and expect a drift that suits the size of its evidence."""
        example = example_session(task)
        observer = self._replace(
            deadline_s=self.deadline_s or response_window_s(task),
            _needs_evidence=task.has_display and EVIDENCE in example,
        )
        if not task.has_display:
            observer = observer._without_learning()
        usual = EVIDENCE if task.has_display else signed.usual_column(example)
        return observer._with_ranges(self.evidence or usual, task, example)

    def for_data(self, task: Task, trials: Trials) -> Self:
        """Settle what the drift multiplies, and suit the ranges to the evidence and the times."""
        column = self._column(trials)
        predictors = self.parameters()["drift"].predictors
        if not self.evidence and signed.gives_the_sign(self, predictors, column, trials):
            column = NONE
        observer = self._replace(evidence=column)
        if not self._needs_evidence and not (EVIDENCE in trials and ANSWER in trials):
            observer = observer._without_learning()
        times = setup.scored_times(trials)
        is_open = self.lapse_window_s in (None, self._found_window_s)
        if is_open and self.deadline == math.inf and len(times):
            window_s = max(setup.lapse_window_s(times), self._found_window_s)
            observer = observer._replace(lapse_window_s=window_s, _found_window_s=window_s)
        return observer._with_ranges(column, task, trials)

    def diagnose(self, session: Trials) -> str:
        is_positive = self.parameters()["drift"].bounds[0] >= 0
        return reversed_evidence(session) if is_positive else ""

    def check_fits(self, task: Task, trials: Trials) -> None:
        require_two_choices(self, task)
        super().check_fits(task, trials)
        if any(self.parameters()[name].free for name in _LEARNING) and ANSWER not in trials:
            raise YokedError(f"'{self.name}' needs a column 'answer' to fit alpha or w.")
        signed.require_values(self, self._column(trials), trials)
        setup.require_in_time(self, trials, self.deadline, self.lapse_window)

    @property
    def deadline(self) -> float:
        """The deadline in force, in seconds, which may be infinite."""
        return float(self.deadline_s or math.inf)

    @property
    def lapse_window(self) -> float:
        """The seconds over which guesses are spread. Each choice's density is 0.5 over this."""
        usual = self.deadline if self.deadline < math.inf else setup.LAPSE_WINDOW_S
        return min(float(self.lapse_window_s or usual), self.deadline)

    def signed_evidence(self, trials: Trials) -> Floats:
        """Return what multiplies `drift` on each trial."""
        return signed.signed_values(trials, self._column(trials))

    def kernel_values(self, trials: Trials) -> Floats:
        """Return the rows that `diffusion_kernel` reads, with a column a trial."""
        values = np.empty((6, len(trials)))
        values[0], values[1] = self.drift * self.signed_evidence(trials), self.drift_sd
        values[2] = self.start
        if self.alpha and np.any(self.w):
            # The start's own bias and the learned one add as log odds.
            belief = learned_belief(trials, self.alpha, self.w)
            upper = self.start * belief
            values[2] = upper / (upper + (1 - self.start) * (1 - belief))
        values[3], values[4], values[5] = self.boundary, self.non_decision_s, self.p_lapse
        return values

    def _column(self, trials: Trials) -> str:
        return self.evidence or (EVIDENCE if self._needs_evidence else signed.usual_column(trials))

    def _with_ranges(self, column: str, task: Task, trials: Trials) -> Self:
        observer = setup.with_time_ranges(self, trials)
        if column != EVIDENCE or not task.has_display:
            return setup.with_signed_drift(observer, column, trials)
        example = example_session(task)
        return _DRIFT.for_data(_DRIFT.for_design(observer, example), example, trials)

    def _without_learning(self) -> Self:
        """Hold the start still, unless the user has shown that they want it learned."""
        if self._is_learning_settled:
            return self
        settled = self._replace(_is_learning_settled=True)
        for name in _LEARNING:
            declared, value = self.parameters()[name], getattr(self, name)
            is_set = declared.given or value != getattr(Diffusion, name)
            if declared.predictors or (is_set and value):
                return settled
        still: dict[str, Any] = dict.fromkeys(_LEARNING, 0.0)
        return settled.with_values(still).redeclaring(*_LEARNING, free=False, shared=False)

    def _scores(self, trials: Trials, values: Floats, weights: Floats) -> Floats:
        from yoked.models.observers.diffusion_kernel import score

        if "response_time" not in trials:
            raise YokedError(f"The likelihood of '{self.name}' needs a column 'response_time'.")
        times, weights = np.array(trials["response_time"], float), np.array(weights, float)
        order = values[0].argsort() if self.deadline < math.inf else np.arange(len(trials))
        guess = 0.5 / self.lapse_window
        return score(values, self.deadline, guess, trials.choice_index, times, weights, order)
