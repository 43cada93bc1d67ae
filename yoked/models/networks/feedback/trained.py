"""A trained feedback network: its answers, and what goes on inside it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, softmax

from yoked.core.encoding import FloatArray
from yoked.core.task import Task
from yoked.core.trials import Responses, Trials
from yoked.models.networks.family import NO_EXPECTATIONS, TrainedNetwork
from yoked.models.networks.feedback.recipe import FeedbackRecipe
from yoked.support.errors import YokedError, require_extra

_TRIALS_AT_ONCE = 50


@dataclass(frozen=True, eq=False, repr=False)
class TrainedFeedbackNetwork(TrainedNetwork):
    """A trained feedback network. Nothing carries over from one trial to the next."""

    curve_note = "Accuracy falls where the task's curriculum makes the trials harder."

    network: FeedbackRecipe

    @property
    def size_note(self) -> str:
        return f"{self.n_weights:,} weights"

    @property
    def behaviour_note(self) -> str:
        return (
            f"{NO_EXPECTATIONS} Their response times are a stand-in that grows with the entropy "
            "of their output. Its scale is arbitrary, so compare the order of the conditions and "
            "not the seconds."
        )

    @property
    def n_weights(self) -> int:
        """How many numbers it learnt."""
        return sum(each.size for name, each in self.weights.items() if not name.endswith("usual"))

    def respond(self, task: Task, trials: Trials, rng: np.random.Generator) -> Responses:
        """Give the likeliest choice. The output's entropy stands in for the time taken."""
        p = self.probabilities(task, trials, rng)
        return Responses(p.argmax(1), self._time_taken(p))

    def evidence(
        self, task: Task, trials: Trials, log_priors: FloatArray | None = None
    ) -> FloatArray:
        """Return the log of its output, as a single step."""
        p = self.probabilities(task, trials, np.random.default_rng(0))
        return np.log(p.clip(1e-30))[:, None]

    def response_times(
        self, evidence: FloatArray, choices: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        return self._time_taken(softmax(evidence[:, -1], axis=1))

    def _time_taken(self, p: FloatArray) -> NDArray[np.float64]:
        return self.network.non_decision_s + self.network.entropy_cost_s * entropy(p)

    def probabilities(
        self,
        task: Task,
        trials: Trials,
        rng: np.random.Generator,
        *,
        lesioned: Collection[int] = (),
        shuffle_cues: bool = False,
    ) -> FloatArray:
        """Return its output, of shape (trials, choices).

        Parameters
        ----------
        task, trials, rng
            What it sees, and the source of the scenes' noise.
        lesioned
            Areas whose gain is held at 1, counted from 0 at the bottom.
        shuffle_cues
            Give each scene the cue of another trial among the 50 that are run with it.
        """
        if lesioned:
            self._require_gains()
            if not set(lesioned) <= set(levels := range(len(self.network.size.n_excitatory))):
                raise YokedError(f"Its areas are 0 to {levels[-1]}, not {sorted(lesioned)}.")

        def output(module: Any, pictures: Any) -> Any:
            if shuffle_cues:
                order = rng.permutation(len(pictures.scenes))
                pictures = pictures._replace(
                    cue_index=pictures.cue_index[np.roll(order, 1)[order.argsort()]]
                )
            if lesioned:
                return module.readout(
                    module.trajectory(*pictures, lesioned)[-1][-1].output
                ).softmax(1)
            return module(*pictures).softmax(1)

        return self._read(output, task, trials, rng)

    def top_states(self, task: Task, trials: Trials, rng: np.random.Generator) -> FloatArray:
        """Return the top area's mean E over space in the scene: (trials, steps, channels)."""
        self._require_gains()

        def states(module: Any, pictures: Any) -> Any:
            import torch

            return torch.stack(
                [s[-1].excitatory.mean((2, 3)) for s in module.trajectory(*pictures)], 1
            )

        return self._read(states, task, trials, rng)

    def gains(self, task: Task, trials: Trials, area: int) -> tuple[FloatArray, FloatArray]:
        """Return an area's gain by channel (trials, channels), and by place (trials, y, x)."""
        self._require_gains()

        def factor(which: int) -> FloatArray:
            def read(module: Any, pictures: Any) -> Any:
                output = module.run(pictures.cues)[-1][area].output
                return module.gains[area].factors(output)[which][pictures.cue_index]

            return self._read(read, task, trials, np.random.default_rng(0))

        return factor(0), factor(1)

    def _require_gains(self) -> None:
        if self.network.variant != "modulated":
            raise YokedError(f"This needs the 'modulated' variant, not '{self.network.variant}'.")

    def _read(
        self, read: Callable[[Any, Any], Any], task: Task, trials: Trials, rng: np.random.Generator
    ) -> FloatArray:
        self._require_own(task)
        require_extra("networks", "torch")
        from yoked.models.networks.feedback import modules

        module, parts = None, []
        with modules.single_threaded():
            for first in range(0, len(trials), _TRIALS_AT_ONCE):
                some = trials.take(slice(first, first + _TRIALS_AT_ONCE))
                pictures = modules.encode(task, some, self.input_noise, rng, self.network.device)
                if module is None:
                    module = modules.build(self.network, task, pictures, self.weights)
                parts.append(read(module.requires_grad_(False), pictures).numpy(force=True))
        return np.concatenate(parts)


def entropy(p: FloatArray) -> NDArray[np.float64]:
    """Return the entropy of each row of probabilities, in nats."""
    return entr(p.astype(float)).sum(axis=1)
