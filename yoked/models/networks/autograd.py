"""Training any family with torch, many networks at once, on a GPU where there is one."""

from collections.abc import Sequence

import numpy as np
import torch

from yoked.core.encoding import FloatArray
from yoked.models.networks.family import ADAM_BETAS, ADAM_EPSILON, Learner, Lesson, Network, Weights


def best_device() -> torch.device:
    """Return the GPU if there is one."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


class Stack(torch.nn.Module):
    """The weights of several networks. A family adds ``forward(inputs, noise)``."""

    def __init__(self, network: Network, weights: Sequence[Weights]) -> None:
        super().__init__()
        self.members = torch.nn.ModuleList(torch.nn.Module() for _ in weights)
        for member, arrays in zip(self.members, weights, strict=True):
            for name, array in arrays.items():
                if name in network.trained:
                    member.register_parameter(name, torch.nn.Parameter(torch.tensor(array)))
                else:
                    member.register_buffer(name, torch.tensor(array))

    def stacked(self, name: str) -> torch.Tensor:
        """Return every network's weights of one name."""
        return torch.stack([getattr(member, name) for member in self.members])


def learn(
    network: Network, lessons: Sequence[Lesson], *, batch_size: int, rate: float
) -> list[tuple[Learner, FloatArray]]:
    """Make one update a batch, in every network. Each learns from its own trials and noise."""
    device, learners = best_device(), [lesson.learner for lesson in lessons]
    stack = network.torch_module([learner.weights for learner in learners]).to(device)
    adam = _resume_adam(stack, learners, rate)
    generators = [torch.Generator(device).manual_seed(int(x.rng.integers(2**62))) for x in lessons]
    batches = [
        torch.tensor(
            np.stack([getattr(lesson.examples, part) for lesson in lessons]), device=device
        )
        for part in ("inputs", "targets", "mask")
    ]
    outputs = []
    for inputs, targets, mask in zip(*(x.split(batch_size, 1) for x in batches), strict=True):
        shape = (batch_size, inputs.shape[2] + 1, network.n_units)
        noise = torch.stack([torch.randn(shape, generator=g, device=device) for g in generators])
        given = stack(inputs, noise)
        adam.zero_grad()
        network.losses(given, targets, mask).mean(1).sum().backward()
        if network.max_slope_norm < np.inf:
            for member in stack.members:
                torch.nn.utils.clip_grad_norm_(member.parameters(), network.max_slope_norm)
        adam.step()
        outputs.append(given.detach())
    return [
        (_after(learner, member, adam, len(outputs)), given)
        for learner, member, given in zip(
            learners, stack.members, torch.cat(outputs, 1).numpy(force=True), strict=True
        )
    ]


def _resume_adam(stack: Stack, learners: Sequence[Learner], rate: float) -> torch.optim.Adam:
    adam = torch.optim.Adam(stack.parameters(), rate, ADAM_BETAS, ADAM_EPSILON, foreach=True)
    for member, learner in zip(stack.members, learners, strict=True):
        for name, parameter in member.named_parameters():
            mean, square = torch.tensor(learner.moments_of(name), device=parameter.device)
            step = torch.tensor(float(learner.n_updates))
            adam.state[parameter] = {"step": step, "exp_avg": mean, "exp_avg_sq": square}
    return adam


def _after(
    learner: Learner, member: torch.nn.Module, adam: torch.optim.Adam, n_updates: int
) -> Learner:
    weights, moments = dict(learner.weights), {}
    for name, parameter in member.named_parameters():
        state = adam.state[parameter]
        weights[name] = parameter.numpy(force=True)
        moments[name] = torch.stack([state["exp_avg"], state["exp_avg_sq"]]).numpy(force=True)
    return Learner(weights, moments, learner.n_updates + n_updates)
