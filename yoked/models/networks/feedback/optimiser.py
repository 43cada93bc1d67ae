"""One update of a feedback network's weights, by Muon and AdamW."""

import torch
from torch import Tensor, nn

from yoked.models.networks.adam import TrainingState
from yoked.models.networks.autograd import restore_moments, saved_moments
from yoked.models.networks.feedback import modules
from yoked.models.networks.feedback.areas import Gain, Projection, Readout, Signed
from yoked.models.networks.feedback.recipe import FeedbackRecipe

_SIGNED_RATE_SHARE = 0.1
"""Weights of one sign add up, so at the full rate the lateral excitation runs away."""
_MUON_MOMENTUM, _MUON_DECAY, _ADAM_DECAY, _MAX_GRADIENT_NORM = 0.85, 0.05, 0.01, 1.0
_ADAPTING_SHARE = 0.5
"""For this share of training, gains use each batch's mean over cues, and then the running one."""
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Optimiser:
    """A module with its optimisers: Muon for the unsigned matrices, and AdamW for the rest."""

    def __init__(self, network: FeedbackRecipe, module: nn.Module, state: TrainingState) -> None:
        self.network, self.module, self.n_updates = network, module, state.n_updates
        parts = list(module.modules())
        self._signed = [part.weight for part in parts if isinstance(part, Signed)]
        matrices = [part.weight for part in parts if isinstance(part, Projection)]
        matrices += [part.channels.weight for part in parts if isinstance(part, Gain)]
        matrices += [part[0].weight for part in parts if isinstance(part, Readout)]
        self._momenta = {each: torch.zeros_like(each) for each in matrices}
        placed = {*matrices, *self._signed}
        rest = [each for each in module.parameters() if each not in placed]
        groups = [{"params": rest}, {"params": self._signed}]
        self._adam = torch.optim.AdamW(groups, weight_decay=_ADAM_DECAY, fused=True)
        for name, moments in state.moments.items():
            if (parameter := module.get_parameter(name)) in self._momenta:
                self._momenta[parameter].copy_(torch.tensor(moments[0]))
            else:
                restore_moments(self._adam, parameter, moments, state.n_updates)

    def update(self, pictures: modules.Pictures, answers: Tensor) -> tuple[float, float]:
        """Learn from one batch. Return its loss and accuracy before the update."""
        self.module.train(self.n_updates < _ADAPTING_SHARE * self.network.last_update)
        logits = self.module(*pictures)
        loss = nn.functional.cross_entropy(logits, answers)
        self.module.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.module.parameters(), _MAX_GRADIENT_NORM)
        share = self.network.rate_share(self.n_updates)
        for group, own_share in zip(self._adam.param_groups, (1, _SIGNED_RATE_SHARE), strict=True):
            group["lr"] = self.network.learning_rate * share * own_share
        self._adam.step()
        for matrix, momentum in self._momenta.items():
            muon_step(matrix, momentum, self.network.muon_rate * share)
        for weights in self._signed:
            weights.detach().clamp_(min=0)
        self.n_updates += 1
        return loss.item(), (logits.argmax(1) == answers).float().mean().item()

    def state(self) -> TrainingState:
        """Return all that is needed to go on from here. Muon has one moment, and AdamW two."""
        moments = {}
        for name, each in self.module.named_parameters():
            if each in self._momenta:
                moments[name] = self._momenta[each][None].numpy(force=True).copy()
            elif each in self._adam.state:
                moments[name] = saved_moments(self._adam, each)
        return TrainingState(modules.weights_of(self.module), moments, self.n_updates)


@torch.no_grad()
def muon_step(matrix: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the gradient with its singular values made about equal (Jordan et al., 2024).

    This is `torch.optim.Muon` in 32 bits. That one works in 16, which most CPUs must emulate.
    """
    momentum.lerp_(matrix.grad, 1 - _MUON_MOMENTUM)
    step, (a, b, c) = matrix.grad.lerp(momentum, _MUON_MOMENTUM), _NEWTON_SCHULZ
    step /= step.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = step @ step.T
        step = torch.addmm(step, torch.addmm(gram, gram, gram, beta=b, alpha=c), step, beta=a)
    tallness = max(1, matrix.shape[0] / matrix.shape[1])
    matrix.mul_(1 - rate * _MUON_DECAY).sub_(step, alpha=rate * tallness**0.5)
