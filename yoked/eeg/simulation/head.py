"""A spherical head under a 64-channel cap, for simulated recordings. Nothing is downloaded."""

from dataclasses import dataclass
from functools import cache

import mne
import numpy as np

from yoked.eeg.arrays import Array


@dataclass(frozen=True)
class Head:
    """Electrodes, and what each sees of a dipole anywhere in the brain."""

    channels: list[str]
    directions: Array
    """Shape (channels, 3): unit vectors from the centre; x to the right, y forwards, z up."""
    sources_m: Array
    """Shape (sources, 3), from the centre."""
    lead_field: Array
    """Shape (channels, sources, 3)."""

    def under(self, channel: str) -> Array:
        """Return the pattern of a radial dipole beneath an electrode, where it is 1."""
        place = self.channels.index(channel)
        direction = self.directions[place]
        source = np.linalg.norm(self.sources_m - 0.055 * direction, axis=1).argmin()
        pattern = self.lead_field[:, source] @ direction
        return pattern / pattern[place]

    def random_patterns(self, n_dipoles: int, rng: np.random.Generator) -> Array:
        """Return (channels, dipoles) for dipoles of random place and direction."""
        sources = rng.choice(len(self.sources_m), n_dipoles, replace=False)
        patterns = (self.lead_field[:, sources] * rng.normal(size=(n_dipoles, 3))).sum(axis=-1)
        return patterns / np.linalg.norm(patterns, axis=0)

    def near(self, direction: Array, *, falloff_rad: float) -> Array:
        """Return the pattern of a source outside the skull, with a peak of 1."""
        cosines = self.directions @ direction / np.linalg.norm(direction)
        pattern = np.exp(-np.arccos(cosines.clip(-1, 1)) / falloff_rad)
        return pattern / pattern.max()


@cache
def standard_head() -> Head:
    """Return MNE's layered sphere with a 15 mm grid of sources."""
    montage = mne.channels.make_standard_montage("biosemi64")
    info = mne.create_info(montage.ch_names, 100, "eeg").set_montage(montage)
    with mne.use_log_level("error"):
        sphere = mne.make_sphere_model("auto", "auto", info)
        grid = mne.setup_volume_source_space(sphere=sphere, pos=15.0, mindist=5, exclude=10)
    places = np.array([channel["loc"][:3] for channel in info["chs"]]) - sphere["r0"]
    sources = grid[0]["rr"][grid[0]["vertno"]] - sphere["r0"]
    # A dipole in layers equals three in a uniform sphere (Berg and Scherg, 1994). MNE's forward
    # solution gives the same, as a test holds, but takes 8 s to compile in each new worker.
    dipoles = zip(sphere["mu"], sphere["lambda"], strict=True)
    fields = [size * _in_uniform_sphere(places, scale * sources) for scale, size in dipoles]
    lead_field = np.sum(fields, axis=0)
    directions = places / np.linalg.norm(places, axis=1, keepdims=True)
    return Head(montage.ch_names, directions, sources, lead_field)


def _in_uniform_sphere(places: Array, sources: Array) -> Array:
    """Return the surface potentials of unit dipoles along each axis, at a conductivity of 1."""
    outward = places[:, None]
    away = outward - sources
    radius, distance = (np.linalg.norm(each, axis=-1, keepdims=True) for each in (outward, away))
    along = (outward * away).sum(axis=-1, keepdims=True)
    of_surface = (outward / radius + away / distance) / (radius * distance + along)
    return (2 * away / distance**3 + of_surface) / (4 * np.pi)
