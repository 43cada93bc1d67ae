"""The definition of the rate network, in torch."""

from collections.abc import Collection, Sequence

import torch

from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import Weights
from yoked.models.networks.autograd import Stack
from yoked.models.networks.rate.dynamics import START_SD


class RateModule(Stack):
    """Rate networks side by side. Every tensor's first axis is the network."""

    def __init__(
        self,
        weights: Sequence[Weights],
        trained: Collection[str],
        signs: FloatArray,
        tau_steps: tuple[float, float],
        noise_sd: float,
    ) -> None:
        super().__init__(weights, trained)
        self.tau_steps, self.noise_sd = tau_steps, noise_sd
        self.register_buffer("signs", torch.tensor(signs))

    def recurrent_weights(self) -> torch.Tensor:
        """Return the signed weights, of shape (networks, to, from)."""
        blank = self.signs.new_zeros(len(self.signs), len(self.signs))
        strengths = [
            blank.index_put(tuple(member.connections), member.strengths) for member in self.members
        ]
        return torch.stack(strengths).relu() * self.signs

    def forward(self, inputs: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """Return the outputs, of shape (networks, trials, steps, outputs).

        `noise` is standard normal, of shape (networks, trials, steps + 1, units). Its first step
        sets the starting state.
        """
        shortest, longest = self.tau_steps
        share = self.stacked("time_logits").sigmoid()[:, None]
        leak = 1 / (shortest + (longest - shortest) * share)
        recurrent = self.recurrent_weights().mT
        drives = inputs.flatten(3) @ self.stacked("input_weights").mT[:, None]
        jitters = self.noise_sd * noise[:, :, 1:]
        state = START_SD * noise[:, :, 0]
        rates = [state.sigmoid()]
        for drive, jitter in zip(drives.unbind(2), jitters.unbind(2), strict=True):
            state = torch.lerp(state, torch.baddbmm(drive, rates[-1], recurrent), leak) + jitter
            rates.append(state.sigmoid())
        outputs = torch.stack(rates[1:], 2) @ self.stacked("output_weights").mT[:, None]
        return outputs + self.stacked("output_bias")[:, None, None]
