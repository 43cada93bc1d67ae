"""From settings, weights and trials to a torch module and its inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from yoked.core.jobs import Record
from yoked.core.task import Task
from yoked.core.trials import Trials
from yoked.models.networks.adam import Weights
from yoked.models.networks.devices import torch_device
from yoked.models.networks.feedback.areas import Hierarchy, layout
from yoked.models.networks.feedback.frames import render
from yoked.models.networks.feedback.plain import PlainNetwork
from yoked.models.networks.feedback.recipe import FeedbackRecipe
from yoked.support.errors import YokedError

_BACKGROUND, _DARK_LIGHT, _SHARPENING = 0.58, 0.1, 3.0


class Pictures(NamedTuple):
    """A module's arguments. Pictures are (trials, 3, rows, columns)."""

    cues: Tensor
    cue_index: Tensor
    scenes: Tensor


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold torch to one thread, so that sums round alike for any number of workers."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_threads)


def encode(
    task: Task, trials: Trials, noise: float, rng: np.random.Generator, device: str = "cpu"
) -> Pictures:
    """Return the trials' pictures, with each distinct cue once."""
    return as_pictures(render((task, trials, noise, rng)), device)


def as_pictures(frames: Record, device: str) -> Pictures:
    """Return what `render` gave, as the network sees it."""
    cues, cue_index, scenes = (
        torch.as_tensor(frames[name], device=torch_device(device)) for name in Pictures._fields
    )
    return Pictures(retina(cues), cue_index, retina(scenes))


def retina(pictures: Tensor) -> Tensor:
    """Return log intensity against mid-grey, with local contrast in brightness strengthened.

    On a log scale, an object's shading is the same pattern whatever its colour.
    """
    stored = layout(pictures.device)
    light = pictures.clamp(min=0).permute(0, 3, 1, 2).contiguous(memory_format=stored)
    levels = ((light + _DARK_LIGHT) / (_BACKGROUND + _DARK_LIGHT)).log()
    brightness = levels.mean(1, keepdim=True)
    surround = nn.functional.avg_pool2d(brightness, 3, 1, 1, count_include_pad=False)
    sharpened = levels + _SHARPENING * (brightness - surround)
    return sharpened.contiguous(memory_format=stored)


def build(
    network: FeedbackRecipe,
    task: Task,
    pictures: Pictures,
    weights: Weights | None = None,
    seed: int = 0,
) -> nn.Module:
    """Return the module for such pictures, on their device, with these weights or else new ones."""
    size, size_px, n_choices = network.size, pictures.scenes.shape[-1], len(task.choices)
    if size_px % size.reduction:
        raise YokedError(
            f"The '{network.preset}' network needs pictures whose side is a multiple of "
            f"{size.reduction} px, not {size_px}. Change the task's network_px."
        )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        module = Hierarchy(size, size_px, n_choices, modulated=network.variant != "unmodulated")
        if network.variant == "feedforward":
            module = PlainNetwork.as_large_as(module, size, n_choices)
    if weights is not None:
        if any(weights[name].shape != each.shape for name, each in module.state_dict().items()):
            raise YokedError(f"This network was not trained on pictures of {size_px} px.")
        module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    device = pictures.scenes.device
    return module.to(device, memory_format=layout(device)).eval()


def weights_of(module: nn.Module) -> Weights:
    """Return a module's weights as arrays."""
    return {name: each.numpy(force=True).copy() for name, each in module.state_dict().items()}
