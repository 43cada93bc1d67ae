"""A user's own network, as they name it. Nothing here needs torch until it is trained."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from yoked.core.task import Task
from yoked.models.networks.family import TrainedNetwork
from yoked.models.networks.own.recipe import OwnRecipe
from yoked.support.errors import require_extra

if TYPE_CHECKING:
    from yoked.models.networks.own.trainer import OwnTrainer


@dataclass(frozen=True, kw_only=True)
class OwnNetwork(OwnRecipe):
    """A `torch.nn.Module` of your own, with the settings of its training.

    The class is made as ``module(n_inputs=..., n_outputs=...)``. Its ``forward`` takes (trials,
    steps, inputs) and returns (trials, steps, outputs). ``train(task, MyModule)`` is short for
    ``train(task, OwnNetwork(MyModule))``.
    """

    def check(self, task: Task) -> None:
        """Raise a `YokedError` for the first fault that some trials show. Training does so too."""
        self.trainer_type()(task, self.suited_to(task), seed=0).check()

    def trainer_type(self) -> type["OwnTrainer"]:
        require_extra("networks", "torch")
        from yoked.models.networks.own.trainer import OwnTrainer

        return OwnTrainer

    def trained_type(self) -> type[TrainedNetwork]:
        from yoked.models.networks.own.trained import TrainedOwnNetwork

        return TrainedOwnNetwork
