"""The baseline with no recurrence, no signs and no gains."""

import torch
from torch import Tensor, nn

from yoked.models.networks.feedback.areas import Projection, Readout, layout
from yoked.models.networks.feedback.recipe import Size


class PlainNetwork(nn.Module):
    """Two rectified convolutions an area, which see the cue and the scene as six channels."""

    def __init__(self, size: Size, n_choices: int, widening: float) -> None:
        super().__init__()
        layers, n_below = [], 6
        widths = [round(widening * n) for n in size.n_excitatory]
        for width, kernel in zip(widths, size.kernels, strict=True):
            first, second = Projection(n_below, width, kernel), Projection(width, width, kernel)
            layers += [first, nn.ReLU(), second, nn.ReLU(), nn.AvgPool2d(2)]
            n_below = width
        self.layers = nn.Sequential(*layers)
        self.readout = Readout(size._replace(n_excitatory=tuple(widths)), n_choices)

    @classmethod
    def as_large_as(cls, other: nn.Module, size: Size, n_choices: int) -> "PlainNetwork":
        """Return the one whose number of weights is nearest to another network's."""
        candidates = (cls(size, n_choices, 1 + step / 32) for step in range(16))
        return min(candidates, key=lambda each: abs(n_weights(each) - n_weights(other)))

    def forward(self, cues: Tensor, cue_index: Tensor, scenes: Tensor) -> Tensor:
        both = torch.cat([cues[cue_index], scenes], 1).contiguous(memory_format=layout(cues.device))
        return self.readout(self.layers(both))


def n_weights(module: nn.Module) -> int:
    """Return how many numbers a network learns."""
    return sum(each.numel() for each in module.parameters())
