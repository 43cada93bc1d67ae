"""The networks and tasks of the study."""

from yoked.experiments import SixStimuli
from yoked.models.networks.rate.family import RateNetwork

# The paper gives the size and the share of excitatory units. The rest follows the model that it
# cites and, for the time constants and the stop rule, later code for this task. The cap is ours.
PAPER_NETWORK = RateNetwork(
    n_units=200,
    dt=0.005,
    expectation="none",
    loss="root",
    batch_size=1,
    late_rate_factor=1.0,
    min_updates=5000,
    max_updates=10_000,
    stop_loss=5.0,
    stop_accuracy=0.85,
    stop_scoring="strict",
    n_check_trials=100,
)
WEAK, STRONG = OFFSETS = (0.6, 0.7)
TWO_FREQUENT = SixStimuli(p_stimuli=(0.4, 0.4, 0.05, 0.05, 0.05, 0.05), offset=STRONG)
"""The control in which the second stimulus is as frequent as the first, but still means no-go."""
