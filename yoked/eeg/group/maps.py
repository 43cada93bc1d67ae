"""Time-frequency and scalp maps across participants, with their cluster tests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay

from yoked.core.task import Contrast
from yoked.eeg.arrays import Array
from yoked.eeg.group.pooling import SessionResult, weighted_mean
from yoked.eeg.group.statistics import is_within_blocks, relative_difference
from yoked.eeg.measures.definitions import HEMISPHERES, SIDES
from yoked.eeg.measures.wavelets import decibels, frequencies
from yoked.eeg.result import RecordingResult
from yoked.eeg.settings import EegSettings
from yoked.stats.clusters import Clusters, cluster_test
from yoked.support.seeds import derive_seed

_FEWEST_FOR_SCALP = 12

_Read = Callable[[RecordingResult], Iterable[tuple[str, Array, float]]]
"""Gets each condition's name, map and number of trials from a recording."""
_Pooled = dict[str, dict[str, tuple[Array, float]]]
"""By condition and participant: power against the pooled baseline, and the number of trials."""


@dataclass(frozen=True)
class MapContrast:
    """One band's maps for each condition, and the test of the planned contrast."""

    band: str
    kind: str
    """``time-frequency`` in the band's region, or ``scalp`` in its window."""
    axes: dict[str, np.ndarray]
    power_db: dict[str, Array]
    """Each condition's mean over participants, against the pooled baseline."""
    difference_db: Array | None = None
    clusters: Clusters | None = None
    n_units: int = 0
    units: str = "participants"
    """What was permuted."""


def map_contrasts(
    sessions: Sequence[SessionResult],
    factor: str,
    planned: Contrast | None,
    settings: EegSettings,
    seed: int,
) -> Iterator[MapContrast]:
    """Yield each band's maps. With one participant, the test permutes blocks.

    A lateralised band compares the two hemispheres, and on the scalp the two sides' trials.
    """
    mapped = [each for each in sessions if each.result.arrays.get("mapped_factor") == factor]
    for band, measure in settings.bands.items():
        usable = [each for each in mapped if f"{band}_db" in each.result.conditions]
        if not measure.is_mapped:
            usable = [each for each in usable if f"{band} scalp" in each.result.arrays]
        if not usable:
            continue
        for kind, axes, read in _kinds_of_map(usable, band, settings):
            pooled, contrast = _pool(usable, read), planned
            if measure.side_column:
                contrast = Contrast(
                    measure.side_column, *(SIDES if kind == "scalp" else HEMISPHERES)
                )
            means = {
                name: decibels([one for one, _ in own.values()]).mean(axis=0)
                for name, own in pooled.items()
            }
            level = pooled.get(contrast.level, {}) if contrast else {}
            versus = pooled.get(contrast.versus, {}) if contrast else {}
            if contrast is None or not (both := [who for who in level if who in versus]):
                yield MapContrast(band, kind, axes, means)
                continue
            difference = np.mean([decibels(level[who][0] / versus[who][0]) for who in both], axis=0)
            units = "participants"
            groups = [np.array([relative_difference(*level[who], *versus[who]) for who in both])]
            if len(both) == 1 and kind != "scalp" and measure.is_mapped:
                own = [each.result for each in usable if each.participant == both[0]]
                units, groups = "blocks", _block_maps(own, band, contrast)
            n_units, clusters = sum(map(len, groups)), None
            if n_units > len(groups) and all(map(len, groups)):
                clusters = cluster_test(
                    groups[0],
                    groups[1] if len(groups) > 1 else None,
                    adjacency=_neighbours(axes["positions"]) if kind == "scalp" else None,
                    n_permutations=settings.n_permutations,
                    seed=derive_seed(seed, band, kind),
                )
            yield MapContrast(band, kind, axes, means, difference, clusters, n_units, units)


def _kinds_of_map(
    sessions: list[SessionResult], band: str, settings: EegSettings
) -> Iterator[tuple[str, dict[str, np.ndarray], _Read]]:
    """Yield each kind's name, its axes, and the function that gets its maps from a recording."""
    first = sessions[0].result
    is_mapped = settings.bands[band].is_mapped
    times_s = first.arrays["map_times_s" if is_mapped else f"{band} times_s"]
    grid = {"frequencies_hz": frequencies(settings.frequencies_hz), "times_s": times_s}

    def read(
        result: RecordingResult, kind: str, channels: list[str] | None = None
    ) -> Iterable[tuple[str, Array, float]]:
        arrays, prefix = result.arrays, "map_" if is_mapped else f"{band} {kind} "
        if not is_mapped:
            maps = arrays[f"{band} {kind}"]
        elif kind == "scalp":
            maps = _scalp_maps(result, band, settings)
        else:
            maps = _region_maps(result, band)
        if channels:
            maps = maps[:, [result.quality["channels"].index(name) for name in channels]]
        names, counts = arrays[f"{prefix}conditions"].tolist(), arrays[f"{prefix}n_trials"]
        return zip(names, maps, counts, strict=True)

    yield "time-frequency", grid, partial(read, kind="time-frequency")
    names = np.array(first.quality["channels"])
    shared = np.all([np.isin(names, each.result.quality["channels"]) for each in sessions], axis=0)
    positions = first.arrays["positions"][shared]
    if shared.sum() >= _FEWEST_FOR_SCALP and np.isfinite(positions).all():
        axes = {"channels": names[shared], "positions": positions}
        yield "scalp", axes, partial(read, kind="scalp", channels=names[shared].tolist())


def _pool(sessions: list[SessionResult], read: _Read) -> _Pooled:
    cells: dict[str, dict[str, list[tuple[Array, float]]]] = {}
    for participant, _, result in sessions:
        for name, one, n_trials in read(result):
            cells.setdefault(name, {}).setdefault(participant, []).append((one, n_trials))
    return {
        name: {who: weighted_mean(parts) for who, parts in own.items()}
        for name, own in cells.items()
    }


def _region_rows(result: RecordingResult, band: str) -> np.ndarray:
    return np.isin(result.quality["channels"], result.quality[f"{band}_channels"])


def _region_maps(result: RecordingResult, band: str) -> Array:
    rows = _region_rows(result, band)
    baseline = result.arrays["map_baseline"][rows].mean(axis=0)
    return result.arrays["map_power"][:, rows].mean(axis=1) / baseline[:, None]


def _scalp_maps(result: RecordingResult, band: str, settings: EegSettings) -> Array:
    measure = settings.bands[band]
    if measure.around_peak_hz:
        measure = settings.with_alpha_peak(result.quality["individual_alpha_hz"]).bands[band]
    (low, high), (start, end) = measure.band_hz, measure.window_s
    hz, times = result.arrays["map_frequencies_hz"], result.arrays["map_times_s"]
    in_band, in_window = (hz >= low) & (hz <= high), (times >= start) & (times <= end)
    power = result.arrays["map_power"][:, :, in_band][..., in_window].mean(axis=(2, 3))
    return power / result.arrays["map_baseline"][:, in_band].mean(axis=1)


def _block_maps(results: list[RecordingResult], band: str, contrast: Contrast) -> list[Array]:
    """Return one person's differences within blocks, or else each condition's blocks."""
    sides: dict[str, dict[tuple[int, int], tuple[Array, float]]] = {
        contrast.level: {},
        contrast.versus: {},
    }
    for number, result in enumerate(results):
        if (maps := result.arrays.get(f"{band}_block_maps")) is None:
            continue
        baseline = result.arrays["map_baseline"][_region_rows(result, band)].mean(axis=0)
        for (condition, block, n), power in zip(result.arrays["block_cells"], maps, strict=True):
            if (name := str(result.arrays["map_conditions"][condition])) in sides:
                sides[name][number, block] = (power / baseline[:, None], n)
    level, versus = sides.values()
    blocks = sorted(level | versus)
    if is_within_blocks(*(np.array([b in side for b in blocks], bool) for side in (level, versus))):
        return [
            np.array([relative_difference(*level[b], *versus[b]) for b in level if b in versus])
        ]
    return [
        decibels([own[b][0] for b in own if b not in other])
        for own, other in ((level, versus), (versus, level))
    ]


def _neighbours(positions: Array) -> sparse.sparray:
    """Join electrodes that share a side of a Delaunay triangle, unless it spans the head."""
    starts, ends = Delaunay(positions).vertex_neighbor_vertices
    rows = np.repeat(np.arange(len(positions)), np.diff(starts))
    lengths = np.linalg.norm(positions[rows] - positions[ends], axis=1)
    near = lengths < 2 * np.median(lengths)
    return sparse.coo_array(
        (np.ones(near.sum()), (rows[near], ends[near])), shape=(len(positions),) * 2
    )
