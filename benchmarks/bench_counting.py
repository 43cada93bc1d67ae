"""Training the feedback network, against its equations written out in eager torch.

Both sides start from the same weights, get the same trials, and use Muon and AdamW. Rendering is
counted on both. Conjunction is yoked's worst case, since a batch has the most distinct cues.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from benchmarks.measure import Failure, Row, each_of, median_seconds, peak_mb_of
from tests.models.networks import counting_direct
from yoked.experiments import Counting
from yoked.models import FeedbackNetwork
from yoked.models.networks.adam import TrainingState
from yoked.models.networks.examples import training_trials
from yoked.models.networks.feedback import modules
from yoked.models.networks.feedback.optimiser import Optimiser

N_UPDATES = 6
NETWORK = FeedbackNetwork()


def rows() -> Iterator[Row | Failure]:
    torch.set_num_threads(1)
    yield from each_of({cue: partial(_rows, cue) for cue in ("shape", "conjunction")})


def _batches(task: Counting) -> Iterator[tuple[modules.Pictures, torch.Tensor]]:
    rng, size = np.random.default_rng(0), NETWORK.size.batch_size
    trials = training_trials(task, task.training_schedule, N_UPDATES * size, rng)
    for first in range(0, N_UPDATES * size, size):
        some = trials.take(slice(first, first + size))
        yield modules.encode(task, some, 1, rng), torch.tensor(some.answer_index)


def _train(task: Counting, module: torch.nn.Module | None = None) -> None:
    module = module or modules.build(NETWORK, task, next(_batches(task))[0])
    optimiser = Optimiser(NETWORK, module, TrainingState({}))
    for batch, answers in _batches(task):
        optimiser.update(batch, answers)


def _direct_logits(weights: dict, batch: modules.Pictures) -> torch.Tensor:
    pictures = batch.cues[batch.cue_index].contiguous(), batch.scenes.contiguous()
    return counting_direct.logits(weights, *pictures, NETWORK.size)


def _train_directly(task: Counting, weights: dict) -> None:
    in_muon = ("forward_weights.weight", "channels.weight", "readout.0.weight")
    matrices = [each for name, each in weights.items() if name.endswith(in_muon)]
    rest = [each for name, each in weights.items() if not name.endswith(in_muon)]
    optimisers = torch.optim.Muon(matrices, lr=1e-3), torch.optim.AdamW(rest, lr=1e-4)
    for batch, answers in _batches(task):
        torch.nn.functional.cross_entropy(_direct_logits(weights, batch), answers).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        for name, each in weights.items():
            if name.endswith(("lateral.weight", "inhibition.weight", "feedback.weight")):
                each.detach().clamp_(min=0)


def _rows(cue: str) -> Iterator[Row]:
    task = Counting(cues=(cue,))
    batch, _ = next(_batches(task))
    module = modules.build(NETWORK, task, batch)
    weights = {
        k: torch.tensor(v, requires_grad=True) for k, v in modules.weights_of(module).items()
    }
    apart = (module(*batch) - _direct_logits(weights, batch)).abs().max().item()
    contenders = {
        "yoked": partial(_train, task, module),
        "direct": partial(_train_directly, task, weights),
        "rendering": lambda: list(_batches(task)),
    }
    median_seconds(contenders, n_rounds=1)  # imports, and lets torch choose its kernels
    seconds = median_seconds(contenders)
    rate = N_UPDATES * NETWORK.size.batch_size / seconds["yoked"]
    share = seconds["rendering"] / seconds["yoked"]
    yield Row(
        f"training to count by {cue}: {rate:.0f} trials a second, {share:.0%} of it rendering",
        "direct eager torch",
        seconds["direct"] / seconds["yoked"],
        2,
        f"logits within {apart:.0e}",
        peak_mb_of(_train, task),
    )
