"""The feedback network's equations.

Each step sweeps upwards. With ``*`` for convolution, an area does::

    z_E, z_I = F * below + R * E + enlarge(B * above)
    I += b (relu(z_I) - I)
    E += a (relu(z_E - H * I) - E)
    output = gain x (2 by 2 mean of E)

`below` is this step's output of the area below, and `above` the last step's of the area above. R, B
and H are never negative, which is Dale's law. The leaks a and b are learnt for every channel. The
gain is 1 for the cue. Then the state is cleared, and all that is kept is each area's memory m: its
last output averaged over space, less the running mean over cues (`usual`), and normalised::

    gain[c, y, x] = (1 + tanh(G m)[c]) (1 + tanh(U m)[y] tanh(V m)[x])
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from yoked.models.networks.feedback.recipe import Size

_SUM_SCALE = 0.2
"""Keeps the readout's input, a sum over space, near 1."""
_RUNNING_MEAN_RATE = 0.1


class State(NamedTuple):
    """One area's activity, each of shape (trials, channels, rows, columns)."""

    excitatory: Tensor
    inhibitory: Tensor
    output: Tensor


States = Sequence[State | None]
"""By area. None stands for silence, which costs nothing to convolve."""


def layout(device: torch.device) -> torch.memory_format:
    """Return how to store pictures and kernels. Channels last is faster, where it can be trusted.

    On Apple's MPS, some releases of torch convolve such tensors wrongly, and give no error.
    """
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


class Projection(nn.Module):
    """A convolution of either sign. Its kernels are the rows of a matrix, as Muon needs."""

    def __init__(self, n_in: int, n_out: int, kernel: int) -> None:
        super().__init__()
        self.kernel = kernel
        self.weight = nn.Parameter(nn.init.kaiming_normal_(torch.empty(n_out, kernel**2 * n_in)))
        self.bias = nn.Parameter(torch.zeros(n_out))

    def forward(self, below: Tensor) -> Tensor:
        kernels = self.weight.unflatten(1, (self.kernel, self.kernel, -1)).permute(0, 3, 1, 2)
        kernels = kernels.contiguous(memory_format=layout(kernels.device))
        return functional.conv2d(below, kernels, self.bias, padding=self.kernel // 2)


class Signed(nn.Conv2d):
    """A convolution whose weights training keeps at or above zero."""

    def __init__(self, n_in: int, n_out: int, kernel: int, scale: float) -> None:
        super().__init__(n_in, n_out, kernel, padding=kernel // 2, bias=False)
        self.weight.data.abs_().mul_(scale)


class Gain(nn.Module):
    """Turns an area's response to the cue into a gain for each channel, row and column."""

    def __init__(self, n_channels: int, side: int) -> None:
        super().__init__()
        self.channels = nn.Linear(n_channels, n_channels)
        self.rows, self.columns = nn.Linear(n_channels, side), nn.Linear(n_channels, side)
        for layer in (self.rows, self.columns):
            layer.weight.data.mul_(0.1)
        self.register_buffer("usual", torch.zeros(n_channels))

    def factors(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """Return the gain of each channel (cues, channels), and of each place (cues, y, x)."""
        # Subtract the mean over cues: otherwise all gains are alike, and shape is never learnt.
        means, usual = output.mean((2, 3)), self.usual
        if self.training and len(means) > 2:
            usual = means.mean(0)
            self.usual.lerp_(usual.detach(), _RUNNING_MEAN_RATE)
        memory = functional.layer_norm(means - usual, usual.shape, eps=1e-6)
        places = self.rows(memory).tanh()[:, :, None] * self.columns(memory).tanh()[:, None]
        return 1 + self.channels(memory).tanh(), 1 + places

    def forward(self, output: Tensor) -> Tensor:
        """Return the gain, of shape (cues, y, x, channels)."""
        channels, places = self.factors(output)
        return channels[:, None, None] * places[..., None]


class Area(nn.Module):
    """Excitatory and inhibitory units at every place of one level of the hierarchy."""

    def __init__(self, size: Size, level: int) -> None:
        super().__init__()
        n_below, n_own, n_above = (3, *size.n_excitatory, 0)[level : level + 3]
        kernel, self.counts = size.kernels[level], [n_own, n_own // 4]
        n_both = sum(self.counts)
        self.forward_weights = Projection(n_below, n_both, kernel)
        self.lateral = Signed(n_own, n_both, kernel, 0.1)
        self.inhibition = Signed(self.counts[1], n_own, kernel, 0.2)
        self.feedback = Signed(n_above, n_both, 1, 0.1) if n_above else None
        self.leak_logits = nn.Parameter(torch.ones(n_both))

    def forward(
        self, drive: Tensor, own: State | None, above: State | None
    ) -> tuple[Tensor, Tensor]:
        """Return E and I one step on, given ``F * below``."""
        if own:
            drive = drive + self.lateral(own.excitatory)
        if above and self.feedback:
            from_above = self.feedback(above.output)
            drive = drive + functional.interpolate(from_above, drive.shape[2:], mode="bilinear")
        to_e, to_i = drive.split(self.counts, 1)
        a, b = self.leak_logits.sigmoid()[:, None, None].split(self.counts)
        inhibitory = _approach(own and own.inhibitory, to_i.relu(), b)
        excited = (to_e - self.inhibition(inhibitory)).relu()
        return _approach(own and own.excitatory, excited, a), inhibitory


def _approach(now: Tensor | None, target: Tensor, leak: Tensor) -> Tensor:
    return leak * target if now is None else torch.addcmul(leak * target, 1 - leak, now)


class Readout(nn.Sequential):
    """From the top area's output, summed over space, to a logit for each choice."""

    def __init__(self, size: Size, n_choices: int) -> None:
        hidden = nn.Linear(size.n_excitatory[-1], size.n_readout)
        super().__init__(hidden, nn.ReLU(), nn.Linear(size.n_readout, n_choices))

    def forward(self, output: Tensor) -> Tensor:
        return super().forward(_SUM_SCALE * output.sum((2, 3)))


class Hierarchy(nn.Module):
    """The whole network. Without `modulated`, its state carries over from cue to scene instead."""

    def __init__(self, size: Size, size_px: int, n_choices: int, *, modulated: bool) -> None:
        super().__init__()
        self.n_steps = size.n_steps
        self.areas = nn.ModuleList(Area(size, level) for level in range(len(size.n_excitatory)))
        self.gains = nn.ModuleList(
            Gain(n, size_px >> level) for level, n in enumerate(size.n_excitatory, 1) if modulated
        )
        self.readout = Readout(size, n_choices)

    def forward(self, cues: Tensor, cue_index: Tensor, scenes: Tensor) -> Tensor:
        """Return logits. Each distinct cue is run once, and `cue_index` gives each scene's."""
        return self.readout(self.trajectory(cues, cue_index, scenes)[-1][-1].output)

    def trajectory(
        self, cues: Tensor, cue_index: Tensor, scenes: Tensor, lesioned: Collection[int] = ()
    ) -> list[list[State]]:
        """Return every area's state after each step of the scene. A lesioned area's gain is 1."""
        after_cue = self.run(cues)[-1]
        if not self.gains:
            return self.run(scenes, [State(*(x[cue_index] for x in state)) for state in after_cue])
        gains = {
            level: gain(state.output)[cue_index].permute(0, 3, 1, 2)
            for level, (gain, state) in enumerate(zip(self.gains, after_cue, strict=True))
            if level not in lesioned
        }
        return self.run(scenes, gains=gains)

    def run(
        self, pictures: Tensor, states: States = (), gains: dict[int, Tensor] | None = None
    ) -> list[list[State]]:
        """Run for `n_steps` on still pictures, from silence or from some states."""
        steady, trajectory = self.areas[0].forward_weights(pictures), []
        for _ in range(self.n_steps):
            before: States = [*(states or [None] * len(self.areas)), None]
            after: list[State] = []
            for level, area in enumerate(self.areas):
                drive = area.forward_weights(after[-1].output) if after else steady
                excitatory, inhibitory = area(drive, *before[level : level + 2])
                output = functional.avg_pool2d(excitatory, 2)
                if gains and level in gains:
                    output = output * gains[level]
                after.append(State(excitatory, inhibitory, output))
            trajectory.append(states := after)
        return trajectory
