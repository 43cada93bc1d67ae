"""The benchmark's network stated with torch's own GRU, to hold the kernel to."""

import torch


def log_probabilities(weights, inputs):
    """Run all networks as one wide GRU: (networks, sessions, choices, trials).

    `weights` are tensors, and `inputs` (sessions, trials, inputs + people) has whole sessions.
    """
    n_networks, n_gated, n_units = weights.recurrent.shape
    incoming = torch.cat([weights.inputs, weights.offsets], dim=2)
    by_gate = incoming[:, :n_gated].unflatten(1, (3, n_units)).transpose(0, 1)
    blocks = [torch.block_diag(*gate) for gate in weights.recurrent.split(n_units, dim=1)]
    gru = torch.nn.GRU(
        inputs.shape[2], n_networks * n_units, bias=False, batch_first=True, dtype=inputs.dtype
    )
    own = {"weight_ih_l0": by_gate.flatten(0, 2), "weight_hh_l0": torch.cat(blocks)}
    states = torch.func.functional_call(gru, own, inputs)[0].unflatten(2, (n_networks, n_units))
    rest = torch.einsum("nri,sti->nsrt", incoming[:, n_gated:], inputs)
    direct, state_gain, direct_gain = rest[:, :, :-2], rest[:, :, -2:-1], rest[:, :, -1:]
    read = torch.einsum("ncu,stnu->nsct", weights.readout, states)
    return (state_gain.exp() * read + direct_gain.exp() * direct).log_softmax(dim=2)
