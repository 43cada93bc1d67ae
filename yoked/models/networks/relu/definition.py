"""The definition of the rectified network, in torch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from yoked.models.networks.autograd import Stack
from yoked.models.networks.family import Weights

if TYPE_CHECKING:
    from yoked.models.networks.relu.family import ReluNetwork


class ReluModule(Stack):
    """Rectified networks side by side. Every tensor's first axis is the network."""

    def __init__(self, network: "ReluNetwork", weights: Sequence[Weights]) -> None:
        super().__init__(network, weights)
        self.leak = network.dt / network.time_constant_s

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
