"""One update of a feedback network's weights, by Muon and AdamW."""

import torch
from torch import Tensor, nn

from yoked.models.networks.family import Learner
from yoked.models.networks.feedback import running
from yoked.models.networks.feedback.areas import Gain, Projection, Readout, Signed
from yoked.models.networks.feedback.family import FeedbackNetwork

_SIGNED_RATE_SHARE = 0.1
"""Weights of one sign add up, so at the full rate the lateral excitation runs away."""
_MUON_MOMENTUM, _MUON_DECAY, _ADAM_DECAY, _LONGEST_SLOPE = 0.85, 0.05, 0.01, 1.0
_ADAPTING_SHARE = 0.5
"""For this share of training, the usual cue is each batch's mean. Then it stays as it is."""
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Teacher:
    """A module with its optimisers: Muon for the unsigned matrices, and AdamW for the rest."""

    def __init__(self, network: FeedbackNetwork, module: nn.Module, learner: Learner) -> None:
        self.network, self.module, self.n_updates = network, module, learner.n_updates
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
        self._remember(learner)

    def update(self, batch: running.Batch, answers: Tensor) -> tuple[float, float]:
        """Learn from one batch. Return its loss and accuracy before the update."""
        self.module.train(self.n_updates < _ADAPTING_SHARE * self.network.last_update)
        logits = self.module(*batch)
        loss = nn.functional.cross_entropy(logits, answers)
        self.module.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.module.parameters(), _LONGEST_SLOPE, foreach=True)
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

    def learner(self) -> Learner:
        """Return all that is needed to go on from here."""
        kept = {each: [momentum] for each, momentum in self._momenta.items()}
        kept |= {each: [s["exp_avg"], s["exp_avg_sq"]] for each, s in self._adam.state.items()}
        moments = {
            name: torch.stack(kept[each]).contiguous().numpy(force=True)
            for name, each in self.module.named_parameters()
            if each in kept
        }
        return Learner(running.weights_of(self.module), moments, self.n_updates)

    def _remember(self, learner: Learner) -> None:
        parameters = dict(self.module.named_parameters())
        for name, arrays in learner.moments.items():
            each = parameters[name]
            first, *second = (torch.empty_like(each).copy_(torch.tensor(x)) for x in arrays)
            if second:
                step = torch.tensor(float(learner.n_updates), device=each.device)
                self._adam.state[each] = {"step": step, "exp_avg": first, "exp_avg_sq": second[0]}
            else:
                self._momenta[each] = first


@torch.no_grad()
def muon_step(matrix: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the slope with its singular values made about equal (Jordan et al., 2024).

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
