"""The definition of the rectified network, in torch."""

from collections.abc import Collection, Sequence

import torch

from yoked.models.networks.adam import Weights
from yoked.models.networks.autograd import Stack


class ReluModule(Stack):
    """Rectified networks side by side. Every tensor's first axis is the network."""

    def __init__(self, weights: Sequence[Weights], trained: Collection[str], leak: float) -> None:
        super().__init__(weights, trained)
        self.leak = leak

    def forward(self, inputs: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """Return the logits, of shape (networks, trials, steps, outputs). `noise` is not used."""
        drives = inputs.flatten(3) @ self.stacked("input_weights").mT[:, None]
        drives = drives + self.stacked("bias")[:, None, None]
        recurrent = self.stacked("recurrent_weights").mT
        states = [torch.zeros_like(drives[:, :, 0])]
        for drive in drives.unbind(2):
            target = torch.baddbmm(drive, states[-1], recurrent).relu()
            states.append(torch.lerp(states[-1], target, self.leak))
        logits = torch.stack(states[1:], 2) @ self.stacked("output_weights").mT[:, None]
        return logits + self.stacked("output_bias")[:, None, None]
