"""The feedback network's settings and its two sizes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from yoked.core.declarations import setting
from yoked.models.networks.devices import device_rules, device_setting
from yoked.models.networks.family import UPDATES_A_ROUND, Family


class Size(NamedTuple):
    """All in which the presets differ."""

    n_excitatory: tuple[int, ...]
    """Channels in each area, from the bottom. It has a quarter as many inhibitory ones."""
    kernels: tuple[int, ...]
    n_steps: int
    n_readout: int
    batch_size: int
    n_updates: int

    @property
    def reduction(self) -> int:
        """How many pixels across one position of the top area's output stands for."""
        return 2 ** len(self.n_excitatory)


PRESETS = {
    "small": Size((16, 32, 32), (3, 3, 3), 2, 64, 64, 3000),
    "paper": Size((16, 32, 64, 64), (5, 5, 3, 3), 5, 256, 256, 2000),
}


@dataclass(frozen=True, kw_only=True)
class FeedbackRecipe(Family):
    """The settings of a `FeedbackNetwork`."""

    preset: Literal["small", "paper"] = setting(
        "small", "Size: 'small' suits two CPU cores. 'paper' needs a GPU, and 128 px pictures."
    )
    variant: Literal["modulated", "unmodulated", "feedforward"] = setting(
        "modulated",
        "Variant: 'unmodulated' has no gains, and carries its state over from the cue. "
        "'feedforward' is a plain convolutional network with as many weights.",
    )
    n_updates: int | None = setting(
        None, "Updates in training: a multiple of 100, or the preset's."
    )
    n_steps: int | None = setting(None, "Steps for the cue, and again for the scene; likewise.")
    batch_size: int | None = setting(None, "Trials in each update; likewise.")
    learning_rate: float = setting(0.002, "Peak learning rate of AdamW.")
    muon_rate: float = setting(0.035, "Peak learning rate of Muon: for the unsigned matrices.")
    non_decision_s: float = setting(0.8, "The response time of an answer that is certain.")
    entropy_cost_s: float = setting(1.0, "Time added for each nat of the output's entropy.")
    device: str = device_setting()

    def _rules(self) -> dict[str, bool]:
        size = self.size if self.preset in PRESETS else PRESETS["small"]
        return {
            "preset must be 'small' or 'paper'": self.preset in PRESETS,
            "variant must be 'modulated', 'unmodulated' or 'feedforward'": (
                self.variant in ("modulated", "unmodulated", "feedforward")
            ),
            f"n_updates must be 0 or more, and a multiple of {UPDATES_A_ROUND}": (
                size.n_updates >= 0 and not size.n_updates % UPDATES_A_ROUND
            ),
            "n_steps must be from 1 to 20": 1 <= size.n_steps <= 20,
            "batch_size must be from 1 to 1024": 1 <= size.batch_size <= 1024,
            "rates must be above 0 and at most 1": all(
                0 < rate <= 1 for rate in (self.learning_rate, self.muon_rate)
            ),
            "times cannot be negative": min(self.non_decision_s, self.entropy_cost_s) >= 0,
            **device_rules(self.device),
        }

    @property
    def size(self) -> Size:
        """The preset, with whatever is set in its place."""
        given = {name: getattr(self, name) for name in ("n_updates", "n_steps", "batch_size")}
        return PRESETS[self.preset]._replace(**{k: v for k, v in given.items() if v is not None})

    @property
    def last_update(self) -> int:
        return self.size.n_updates

    def rate_share(self, n_updates: int) -> float:
        """Return the share of the peak rates: up over 5% of training, down over its last half."""
        total = self.last_update
        return min((n_updates + 1) / (0.05 * total), 1, 2 * (1 - n_updates / total))
