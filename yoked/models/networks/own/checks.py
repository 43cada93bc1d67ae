"""What a user's module must do before it is trained. The first fault is raised."""

import numpy as np
import torch
from torch import nn

from yoked.core.encoding import Encoding, FloatArray
from yoked.models.networks.own import modules
from yoked.models.networks.own.recipe import OwnRecipe
from yoked.support.errors import YokedError

N_TRIALS = 5
_JITTER_SD = 0.05


def check_module(network: OwnRecipe, examples: Encoding) -> None:
    """Try a module on `N_TRIALS` encoded trials."""
    inputs = examples.inputs
    blueprint = modules.Blueprint.suiting(examples, seed=0)
    module = modules.restore(network, modules.initial_weights(network, blueprint))
    if not modules.trainable(module):
        raise YokedError(
            f"The network '{network.name}' has no trainable weights. Give it a layer that is not "
            "frozen, such as a linear readout. Layers in a list must be in a torch.nn.ModuleList."
        )
    with modules.seeded(0), torch.no_grad():
        for each in modules.trainable(module).values():  # weights that start at 0 hide a fault
            each += _JITTER_SD * torch.randn_like(each) * (each == 0)

    def answer(inputs: FloatArray) -> FloatArray:
        with modules.seeded(0), torch.no_grad():
            outputs = modules.forward(
                network, module, modules.as_tensor(network, inputs), blueprint
            )
        return outputs.float().numpy(force=True).copy()

    outputs = answer(inputs)

    def heeds(changed: np.ndarray, watched: np.ndarray) -> bool:
        """Say whether changing some (trials, steps) moves the outputs of others."""
        other = inputs.copy()
        other[changed] += np.random.default_rng(0).uniform(0.5, 1.5, other[changed].shape)
        return not np.allclose(answer(other)[watched], outputs[watched], rtol=1e-5, atol=1e-7)

    trial, step = np.indices(inputs.shape[:2])
    n_steps, is_middle = inputs.shape[1], trial == len(inputs) // 2
    if heeds(trial < 0, trial >= 0):
        raise YokedError(
            f"The network '{network.name}' answers the same trials differently a second time. "
            "Start each forward afresh, and draw any noise with torch's own random functions."
        )
    if heeds(~is_middle, is_middle):
        raise YokedError(
            f"The network '{network.name}' reads other trials of the batch, which come first in "
            "(trials, steps, inputs). Give recurrent and attention layers batch_first=True, and "
            "take no mean over trials."
        )
    if any(heeds(step >= cut, step < cut) for cut in {1, n_steps // 2, n_steps - 1}):
        raise YokedError(
            f"The network '{network.name}' reads future steps, so it could answer before it has "
            "seen the stimulus. Use no bidirectional layer and no mean over all steps, and give "
            "attention a causal mask."
        )
    answer(inputs[:1])  # a session can leave one trial over
    _check_gradient(network, module, inputs, blueprint)


def _check_gradient(
    network: OwnRecipe, module: nn.Module, inputs: FloatArray, blueprint: modules.Blueprint
) -> None:
    modules.start_training(module)
    with modules.seeded(0), modules.guarded(network, "when its gradient was taken"):
        outputs = modules.forward(network, module, modules.as_tensor(network, inputs), blueprint)
        if outputs.requires_grad:
            (outputs * torch.randn_like(outputs)).sum().backward()
    gradients = [each.grad for each in modules.trainable(module).values() if each.grad is not None]
    if not any(each.any() for each in gradients):
        raise YokedError(
            f"No gradient reaches the weights of '{network.name}', so it cannot learn. Look for "
            "detach, no_grad, argmax or NumPy between its weights and its outputs."
        )
    if not all(each.isfinite().all() for each in gradients):
        raise YokedError(
            f"The gradient of '{network.name}' is NaN or infinite. Look for a root or a norm of 0."
        )
