"""Training with torch: many networks at once, on any device."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from yoked.core.encoding import FloatArray
from yoked.models.networks.adam import ADAM_BETAS, ADAM_EPSILON, Batch, TrainingState, Weights


def restore_moments(
    adam: torch.optim.Optimizer, parameter: Tensor, moments: FloatArray, n_updates: int
) -> None:
    """Give Adam or AdamW back what `saved_moments` took from it."""
    mean, square = (torch.empty_like(parameter).copy_(torch.tensor(each)) for each in moments)
    device = parameter.device if adam.defaults["fused"] else "cpu"
    step = torch.tensor(float(n_updates), device=device)
    adam.state[parameter] = {"step": step, "exp_avg": mean, "exp_avg_sq": square}


def saved_moments(adam: torch.optim.Optimizer, parameter: Tensor) -> FloatArray:
    """Return a parameter's moments as a `TrainingState` holds them."""
    state = adam.state[parameter]
    return torch.stack([state["exp_avg"], state["exp_avg_sq"]]).contiguous().numpy(force=True)


class Stack(torch.nn.Module):
    """The weights of several networks. A family adds ``forward(inputs, noise)``."""

    def __init__(self, weights: Sequence[Weights], trained: Collection[str]) -> None:
        super().__init__()
        self.members = torch.nn.ModuleList(torch.nn.Module() for _ in weights)
        for member, arrays in zip(self.members, weights, strict=True):
            for name, array in arrays.items():
                if name in trained:
                    member.register_parameter(name, torch.nn.Parameter(torch.tensor(array)))
                else:
                    member.register_buffer(name, torch.tensor(array))

    def stacked(self, name: str) -> Tensor:
        """Return every network's weights of one name."""
        return torch.stack([getattr(member, name) for member in self.members])


def learn(
    stack: Stack,
    losses: Callable[[Tensor, Tensor, Tensor], Tensor],
    batches: Sequence[Batch],
    *,
    device: torch.device,
    n_units: int,
    max_gradient_norm: float,
    batch_size: int,
    rate: float,
) -> list[tuple[TrainingState, FloatArray]]:
    """Update every network once for each `batch_size` trials. Each has its own trials and noise."""
    stack.to(device)
    adam = torch.optim.Adam(stack.parameters(), rate, ADAM_BETAS, ADAM_EPSILON, foreach=True)
    for member, (state, _, _) in zip(stack.members, batches, strict=True):
        for name, parameter in member.named_parameters():
            restore_moments(adam, parameter, state.moments_of(name), state.n_updates)
    generators = [torch.Generator(device).manual_seed(int(x.rng.integers(2**62))) for x in batches]
    tensors = [
        torch.tensor(
            np.stack([getattr(batch.examples, part) for batch in batches], dtype=np.float32),
            device=device,
        )
        for part in ("inputs", "targets", "mask")
    ]
    outputs = []
    for inputs, targets, mask in zip(*(x.split(batch_size, 1) for x in tensors), strict=True):
        shape = (batch_size, inputs.shape[2] + 1, n_units)
        noise = torch.stack([torch.randn(shape, generator=g, device=device) for g in generators])
        given = stack(inputs, noise)
        adam.zero_grad()
        losses(given, targets, mask).mean(1).sum().backward()
        if max_gradient_norm < np.inf:
            for member in stack.members:
                torch.nn.utils.clip_grad_norm_(member.parameters(), max_gradient_norm)
        adam.step()
        outputs.append(given.detach())
    states = []
    for member, (state, _, _) in zip(stack.members, batches, strict=True):
        trained = {name: each.numpy(force=True) for name, each in member.named_parameters()}
        moments = {name: saved_moments(adam, each) for name, each in member.named_parameters()}
        n_updates = state.n_updates + len(outputs)
        states.append(TrainingState({**state.weights, **trained}, moments, n_updates))
    return list(zip(states, torch.cat(outputs, 1).numpy(force=True), strict=True))
