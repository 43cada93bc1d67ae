"""The feedback network, as users name it. Nothing here needs torch until it is trained."""

from dataclasses import dataclass
from typing import Self

from yoked.core.task import Task
from yoked.models.networks.family import TrainedNetwork, Trainer
from yoked.models.networks.feedback.recipe import FeedbackRecipe
from yoked.support.errors import YokedError, require_extra


@dataclass(frozen=True, kw_only=True)
class FeedbackNetwork(FeedbackRecipe):
    """Convolutional excitatory and inhibitory areas, whose gains are set by a remembered cue.

    It does any task that encodes a trial as two square pictures, the cue and then the scene. The
    equations are in `yoked.models.networks.feedback.areas`.

    >>> FeedbackNetwork(preset="paper", n_updates=500).size.n_excitatory
    (16, 32, 64, 64)
    """

    def suited_to(self, task: Task) -> Self:
        if task.responses:
            raise YokedError(
                f"A '{self.name}' only chooses, so it cannot give {', '.join(task.responses)}. "
                "Train a 'rate-network', or a network of your own."
            )
        return self

    def trainer_type(self) -> type[Trainer[FeedbackRecipe]]:
        require_extra("networks", "torch")
        from yoked.models.networks.feedback.trainer import FeedbackTrainer

        return FeedbackTrainer

    def trained_type(self) -> type[TrainedNetwork]:
        from yoked.models.networks.feedback.trained import TrainedFeedbackNetwork

        return TrainedFeedbackNetwork
