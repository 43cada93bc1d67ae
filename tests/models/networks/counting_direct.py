"""The feedback network as its equations read, in plain eager torch.

Every trial runs its own cue, every state starts as zeros, and every step does every convolution.
It takes yoked's weights, so the tests also hold yoked's network to it.
"""

import torch
from torch.nn import functional as f


def logits(weights, cues, scenes, size):
    """Return the readout for one cue and one scene a trial."""
    gains = [gain(weights, level, output) for level, output in enumerate(run(weights, cues, size))]
    top = run(weights, scenes, size, gains)[-1]
    hidden = linear(weights, "readout.0", 0.2 * top.sum((2, 3))).relu()
    return linear(weights, "readout.2", hidden)


def linear(weights, name, inputs):
    return f.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])


def gain(weights, level, output):
    centred = output.mean((2, 3)) - weights[f"gains.{level}.usual"]
    memory = f.layer_norm(centred, output.shape[1:2], eps=1e-6)
    channels, rows, columns = (
        linear(weights, f"gains.{level}.{name}", memory) for name in ("channels", "rows", "columns")
    )
    places = 1 + torch.einsum("ny,nx->nyx", rows.tanh(), columns.tanh())
    return torch.einsum("nc,nyx->ncyx", 1 + channels.tanh(), places)


def run(weights, pictures, size, gains=None):
    """Return each area's last output."""
    sides = [pictures.shape[2] >> k for k in range(len(size.n_excitatory))]
    shapes = list(zip(size.n_excitatory, sides, strict=True))
    e = [pictures.new_zeros(len(pictures), n, side, side) for n, side in shapes]
    i = [pictures.new_zeros(len(pictures), n // 4, side, side) for n, side in shapes]
    outputs = [f.avg_pool2d(each, 2) for each in e]
    for _ in range(size.n_steps):
        below = pictures
        for k, (n, side) in enumerate(shapes):
            own = {name.removeprefix(f"areas.{k}."): each for name, each in weights.items()}
            width, padding = size.kernels[k], size.kernels[k] // 2
            kernels = own["forward_weights.weight"].reshape(n + n // 4, width, width, -1)
            kernels = kernels.permute(0, 3, 1, 2).contiguous()
            z = f.conv2d(below, kernels, own["forward_weights.bias"], padding=padding)
            z = z + f.conv2d(e[k], own["lateral.weight"], padding=padding)
            if k + 1 < len(shapes):
                from_above = f.conv2d(outputs[k + 1], own["feedback.weight"])
                z = z + f.interpolate(from_above, side, mode="bilinear")
            leaks = own["leak_logits"].sigmoid()[:, None, None]
            a, b = leaks[:n], leaks[n:]
            i[k] = (1 - b) * i[k] + b * z[:, n:].relu()
            inhibition = f.conv2d(i[k], own["inhibition.weight"], padding=padding)
            e[k] = (1 - a) * e[k] + a * (z[:, :n] - inhibition).relu()
            below = outputs[k] = f.avg_pool2d(e[k], 2) * (1 if gains is None else gains[k])
    return outputs
