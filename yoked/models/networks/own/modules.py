"""Making a user's module, running it, and storing the weights that it learns.

Frozen weights are not stored. The module is made again from its seed, and a hash shows that they
are still those that it was trained with.
"""

import hashlib
import math
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from yoked.core.encoding import Encoding, FloatArray
from yoked.core.guards import describe_error
from yoked.models.networks.adam import Weights
from yoked.models.networks.devices import torch_device
from yoked.models.networks.feedback.modules import single_threaded
from yoked.models.networks.own.recipe import BLUEPRINT, FROZEN_HASH, OwnRecipe
from yoked.support.errors import YokedError

_VALUES_AT_ONCE = 2**19


class Blueprint(NamedTuple):
    """All that a module is made from, besides its class."""

    seed: int
    n_outputs: int
    n_steps: int
    step_shape: tuple[int, ...]
    """Of one step's inputs."""

    @classmethod
    def of(cls, weights: Weights) -> "Blueprint":
        seed, n_outputs, n_steps, *shape = weights[BLUEPRINT].tolist()
        return cls(seed, n_outputs, n_steps, tuple(shape))

    @classmethod
    def suiting(cls, examples: Encoding, seed: int) -> "Blueprint":
        _, n_steps, *shape = examples.inputs.shape
        return cls(seed, examples.targets.shape[2], n_steps, tuple(shape))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Run on one thread, with the global generators seeded, and put them back afterwards."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    with single_threaded(), torch.random.fork_rng([]):
        torch.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


@contextmanager
def guarded(network: OwnRecipe, doing: str) -> Iterator[None]:
    """Turn whatever the user's code raises into one message."""
    try:
        yield
    except (YokedError, MemoryError):
        raise
    except Exception as error:
        problem = f"The network '{network.name}' failed {doing}, with {describe_error(error)}."
        if (device := torch_device(network.device)).type != "cpu":
            problem += f" It ran on '{device}'. If that is the cause, set device to 'cpu'."
        raise YokedError(problem) from error


def make(network: OwnRecipe, blueprint: Blueprint) -> nn.Module:
    """Return a new module, ready to answer. The same blueprint gives the same weights."""
    if not issubclass(network.module, nn.Module):
        raise YokedError(
            f"{network.module.__name__} cannot be trained. Give a network such as RateNetwork(), "
            "with its brackets, or a subclass of torch.nn.Module."
        )
    sizes = {"n_inputs": math.prod(blueprint.step_shape), "n_outputs": blueprint.n_outputs}
    call = ", ".join(f"{name}={size}" for name, size in sizes.items())
    device = torch_device(network.device)
    with seeded(blueprint.seed):
        with guarded(network, f"when made as {network.module.__name__}({call})"):
            module = network.module(**sizes)
            module.to(device).eval()
        if any(map(nn.parameter.is_lazy, module.parameters())):  # they take their sizes from a run
            inputs = torch.rand(5, blueprint.n_steps, *blueprint.step_shape, device=device)
            forward(network, module, inputs, blueprint)
    return module


def as_tensor(network: OwnRecipe, array: np.ndarray) -> Tensor:
    """Return a copy for the module, which may change it in place."""
    return torch.tensor(array, dtype=torch.float32, device=torch_device(network.device))


def forward(network: OwnRecipe, module: nn.Module, inputs: Tensor, blueprint: Blueprint) -> Tensor:
    """Return the module's outputs, if they are finite and have the right shape."""
    with guarded(network, f"on inputs of shape {tuple(inputs.shape)}"):
        outputs = module(inputs)
    wanted = (*inputs.shape[:2], blueprint.n_outputs)
    if not isinstance(outputs, Tensor) or outputs.shape != wanted:
        is_tensor = isinstance(outputs, Tensor)
        given = f"shape {tuple(outputs.shape)}" if is_tensor else f"a {type(outputs).__name__}"
        raise YokedError(
            f"The network '{network.name}' returned {given}. Its forward must return one tensor "
            f"of shape (trials, steps, outputs), here {wanted}."
        )
    if not outputs.isfinite().all():
        raise YokedError(
            f"The network '{network.name}' gave outputs that are NaN or infinite. Look for a "
            "division, root or logarithm that meets zero or less, or lower learning_rate."
        )
    return outputs


def trainable(module: nn.Module) -> dict[str, Tensor]:
    """Return the parameters that learn, by name."""
    return {name: each for name, each in module.named_parameters() if each.requires_grad}


def start_training(module: nn.Module) -> None:
    """Switch to training mode, except in frozen parts, whose batch norms would still learn."""
    module.train()
    for part in _frozen_parts(module):
        part.eval()


def weights_of(module: nn.Module) -> Weights:
    """Return what training can change, as arrays."""
    return {name: each.numpy(force=True).copy() for name, each in _changing(module).items()}


def initial_weights(network: OwnRecipe, blueprint: Blueprint) -> Weights:
    """Return an untrained module's weights, with what is needed to make it again."""
    module = make(network, blueprint)
    numbers = np.array([*blueprint[:-1], *blueprint.step_shape])
    with guarded(network, "when its weights were stored"):
        return {**weights_of(module), BLUEPRINT: numbers, FROZEN_HASH: frozen_hash(module)}


def frozen_hash(module: nn.Module) -> np.ndarray:
    """Hash the weights that are not stored."""
    changing, digest = _changing(module), hashlib.sha256()
    for name, each in (*module.named_parameters(), *module.named_buffers()):
        if name not in changing:
            digest.update(each.detach().to_dense().reshape(-1).cpu().view(torch.uint8).numpy())
    return np.frombuffer(digest.digest(), np.uint8).copy()


def restore(network: OwnRecipe, weights: Weights) -> nn.Module:
    """Return a new module that has these weights."""
    module = _remade(network, Blueprint.of(weights), weights[FROZEN_HASH].tobytes())
    return loaded(module, weights)


def run(network: OwnRecipe, weights: Weights, inputs: FloatArray, seed: int) -> FloatArray:
    """Return a trained module's outputs, a few trials at a time."""
    blueprint = Blueprint.of(weights)
    if inputs.shape[2:] != blueprint.step_shape:
        raise YokedError(
            f"The network '{network.name}' was trained on steps of shape {blueprint.step_shape}, "
            f"and this design gives {inputs.shape[2:]}."
        )
    module = loaded(_kept(network, blueprint, weights[FROZEN_HASH].tobytes()), weights)
    at_once = max(_VALUES_AT_ONCE // inputs[0].size, 1)
    with seeded(seed), torch.no_grad():
        parts = as_tensor(network, inputs).split(at_once)
        outputs = torch.cat([forward(network, module, part, blueprint) for part in parts])
    return outputs.float().numpy(force=True)


def last_hidden(network: OwnRecipe, weights: Weights, inputs: FloatArray) -> FloatArray:
    """Return what a module's last layer with weights is given: (trials, steps, units)."""
    blueprint = Blueprint.of(weights)
    module = loaded(_kept(network, blueprint, weights[FROZEN_HASH].tobytes()), weights)
    latest: list[object] = [None]

    def keep(_: nn.Module, arguments: tuple[object, ...]) -> None:
        latest[0] = arguments[0] if arguments else None

    layers = [each for each in module.modules() if list(each.parameters(recurse=False))]
    found = []
    with ExitStack() as hooks, seeded(0), torch.no_grad():
        for layer in layers:
            if layer is not module:
                hooks.enter_context(layer.register_forward_pre_hook(keep))
        for part in as_tensor(network, inputs).split(max(_VALUES_AT_ONCE // inputs[0].size, 1)):
            forward(network, module, part, blueprint)
            hidden = latest[0]
            if not isinstance(hidden, Tensor) or hidden.shape[:2] != part.shape[:2]:
                raise YokedError(
                    "Its activity is what its last layer is given, which must be one tensor of "
                    "shape (trials, steps, units), as for a final nn.Linear over all steps."
                )
            found.append(hidden.reshape(*part.shape[:2], -1))
    return torch.cat(found).float().numpy(force=True)


def _remade(network: OwnRecipe, blueprint: Blueprint, expected_hash: bytes) -> nn.Module:
    module = make(network, blueprint)
    if frozen_hash(module).tobytes() != expected_hash:
        raise YokedError(
            f"The frozen weights of '{network.name}' are not the same each time that it is made. "
            "Draw them with torch's own random functions, or load them from a file that does not "
            "change, and train it again."
        )
    return module


_kept = lru_cache(maxsize=4)(_remade)
"""A pretrained part can take seconds to load, and a twin is run many times."""


@torch.no_grad()
def loaded(module: nn.Module, weights: Weights) -> nn.Module:
    """Give a module these weights, and return it."""
    for name, each in _changing(module).items():
        each.copy_(torch.tensor(weights[name]))
    return module


def _frozen_parts(module: nn.Module) -> list[nn.Module]:
    return [part for part in module.modules() if list(part.parameters()) and not trainable(part)]


def _changing(module: nn.Module) -> dict[str, Tensor]:
    """Return the trainable parameters, and the buffers of all parts that are not frozen."""
    frozen = {id(each) for part in _frozen_parts(module) for each in part.buffers()}
    buffers = {name: each for name, each in module.named_buffers() if id(each) not in frozen}
    return trainable(module) | buffers
