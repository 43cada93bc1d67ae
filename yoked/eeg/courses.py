"""A score over time for each participant, such as a decoder's: its test, and its figure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from yoked.eeg.arrays import Array, Mask
from yoked.stats.clusters import Clusters, cluster_test
from yoked.stats.intervals import mean_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ALPHA = 0.05


@dataclass(frozen=True)
class Course:
    """Participants' scores over time, or over pairs of times, and their test against `chance`."""

    times_s: Array
    scores: Array
    """Shape (participants, times) or (participants, training times, test times)."""
    chance: float
    clusters: Clusters | None
    """None with one participant."""

    @classmethod
    def tested(
        cls, times_s: Array, scores: Array, chance: float, *, n_permutations: int, seed: int
    ) -> "Course":
        """Test scores for clusters, by flipping the sign of each participant's gain on chance."""
        clusters = None
        if len(scores) > 1:
            clusters = cluster_test(scores - chance, n_permutations=n_permutations, seed=seed)
        return cls(times_s, scores, chance, clusters)

    @property
    def peak(self) -> tuple[float, float]:
        """The highest mean score over time, and its time."""
        mean = self.scores.mean(axis=0)
        return float(mean.max()), float(self.times_s[mean.argmax()])

    @property
    def significant(self) -> Mask:
        """Marks the points of clusters with p < 0.05."""
        if self.clusters is None:
            return np.zeros(self.scores.shape[1:], bool)
        return self.clusters.significant

    def table(self) -> pd.DataFrame:
        """Return a row a point: the mean, its 95% interval, and whether a cluster holds it."""
        names = ["time_s"] if self.scores.ndim == 2 else ["training_s", "time_s"]
        points = pd.MultiIndex.from_product([self.times_s.tolist()] * len(names), names=names)
        mean, low, high, n = (each.ravel() for each in mean_interval(self.scores))
        columns = {"mean": mean, "low": low, "high": high, "n_participants": n}
        return points.to_frame(index=False).assign(**columns, in_cluster=self.significant.ravel())

    def cluster_table(self) -> pd.DataFrame:
        """Return a row a cluster, largest first. Its limits are times of testing."""
        rows = []
        if (clusters := self.clusters) is not None:
            times_s = np.broadcast_to(self.times_s, clusters.labels.shape)
            for label, (mass, p) in enumerate(zip(clusters.masses, clusters.p, strict=True)):
                own = times_s[clusters.labels == label]
                rows.append((own.min(), own.max(), mass, p))
        return pd.DataFrame(rows, columns=["start_s", "end_s", "mass", "p"], dtype=float)


def draw_courses(axes: "Axes", courses: Mapping[str, Course], colors: Mapping[str, str]) -> None:
    """Draw each course's mean and 95% interval, with a bar below along its significant clusters."""
    from yoked.report.drawing import draw_reference

    for row, (name, course) in enumerate(courses.items()):
        times_s, color = course.times_s, colors[name]
        mean, low, high, _ = mean_interval(course.scores)
        axes.plot(times_s, mean, color=color, linewidth=1.3, label=name)
        axes.fill_between(times_s, low, high, color=color, alpha=0.15, linewidth=0)
        heights = np.where(course.significant, 0.025 * (row + 1), np.nan)
        bar: dict[str, Any] = {
            "linewidth": 2.5,
            "marker": "s",
            "markersize": 2.5,
            "markeredgewidth": 0,
        }
        axes.plot(times_s, heights, color=color, transform=axes.get_xaxis_transform(), **bar)
    first = next(iter(courses.values()))
    draw_reference(axes, x=0, y=first.chance)
    axes.margins(y=0.08 + 0.03 * len(courses))
    axes.set(xlim=first.times_s[[0, -1]], xlabel="Time (s)")
