"""A brief pulse in one input, during an otherwise neutral trial without noise."""

import numpy as np

from yoked.analysis.dissection.probe import Probe
from yoked.core.dynamics import Dynamics
from yoked.core.encoding import FloatArray
from yoked.stats.permutation import Outcome, against, shuffles

PULSE_SIZE = 2.5


def pulse_steps(probe: Probe) -> slice:
    """The pulse begins a fifth of the way into the stimulus, and lasts a twentieth of it."""
    n_steps = probe.stimulus.stop - probe.stimulus.start
    start = probe.stimulus.start + n_steps // 5
    return slice(start, start + max(n_steps // 20, 1))


def pulsed_inputs(probe: Probe) -> FloatArray:
    """Return a trial for each choice, pulsed in its most informative channel, and a neutral one."""
    inputs = np.tile(probe.neutral, (len(probe.choices) + 1, 1, 1))
    for trial, axis in zip(inputs, probe.input_axes, strict=False):
        # Some choices are signalled by no channel rising, only by one falling.
        sign = 1 if axis.max() >= -axis.min() / 2 else -1
        trial[pulse_steps(probe), (sign * axis).argmax()] += sign * PULSE_SIZE
    return inputs


def pulse_courses(dynamics: Dynamics, probe: Probe) -> FloatArray:
    """Return each choice's lead in the `pulsed_inputs`; shape (trials, steps, choices)."""
    return probe.leads(dynamics.run(pulsed_inputs(probe)).outputs)


def pulse_test(dynamics: Dynamics, probe: Probe, rng: np.random.Generator) -> Outcome:
    """Test whether pulses are held: their mean effect on their own choice's final lead.

    In each shuffle, the change that a pulse made to each unit is given to another unit.
    """
    inputs, end = pulsed_inputs(probe), pulse_steps(probe).stop
    *pulsed, unpulsed = dynamics.run(inputs[:, :end]).state
    orders = np.vstack([np.arange(len(unpulsed)), shuffles(len(unpulsed), rng)])
    rest = np.tile(inputs[-1, end:], (len(orders) + 1, 1, 1))
    effects = np.zeros(len(orders))
    for choice, state in enumerate(pulsed):
        states = np.vstack([unpulsed + (state - unpulsed)[orders], unpulsed])
        if rest.shape[1]:
            states = dynamics.run(rest, state=states).state
        leads = probe.leads(dynamics.readout(states))[:, choice]
        effects += (leads[:-1] - leads[-1]) / len(pulsed)
    if not np.isfinite(effects).all():
        return Outcome(untestable="activity explodes after a pulse")
    return against(effects[0], effects[1:])
