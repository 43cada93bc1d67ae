"""``yoked decode``: the double ring beside the other decoders, on anyone's population activity."""

import re

import numpy as np

from yoked.analysis.ring.likelihood import cramer_rao, fit_hill, likeliest_positions
from yoked.analysis.ring.result import (
    ADAPTING,
    CAUSAL,
    DECODERS,
    ML,
    NETWORK,
    POPULATION_VECTOR,
    STATIC,
    WHOLE_PATH,
    Decoding,
)
from yoked.models.double_ring import ADAPTING_RING, DoubleRing
from yoked.stimuli.hill import Array, Hill, evenly_spaced, population_vector, speeds_by_step
from yoked.support.errors import YokedError
from yoked.support.names import listed
from yoked.support.readers.arrays import Source, is_file, read_array

MOST_STEPS = 200_000
"""In all trials together."""
_FEWEST_UNITS, _MOST_UNITS = 8, 5000
_FEWEST_FOR_A_TREND = 20
_USUAL_RING = DoubleRing()


def decode(
    activity: Source,
    speed_deg: Source,
    *,
    positions_deg: Source | None = None,
    preferred_deg: Source | None = None,
    hill: Hill | None = None,
    ring: DoubleRing = _USUAL_RING,
    adapting_ring: DoubleRing = ADAPTING_RING,
) -> Decoding:
    """Decode the position of a stimulus that moves round a circle at a known speed.

    Parameters
    ----------
    activity
        An array or file of shape (steps, units) or (trials, steps, units), in any unit.
    speed_deg
        Degrees moved since the step before: one number, one a step, or one a trial and step.
    positions_deg
        The true positions, (steps) or (trials, steps). With them the result has errors.
    preferred_deg
        Each unit's preferred position. By default the units tile the circle, in order, from 0.
    hill
        The width, height, baseline and noise of the activity. By default they are estimated.
    ring, adapting_ring
        The two networks. The static ring is `ring` with no speed input.

    Examples
    --------
    >>> activity, positions = Hill().moving(1.0, seed=1)
    >>> errors = decode(activity, 1.0, positions_deg=positions).errors.set_index("decoder")
    >>> bool(errors.loc["network", "error_deg"] < errors.loc["ML", "error_deg"] / 2)
    True
    """
    values = _read_activity(activity)
    n_trials, n_steps, n_units = values.shape
    speeds = speeds_by_step(_read_series(speed_deg), n_trials, n_steps)
    for each in (ring, adapting_ring):
        each.bias_for(speeds)  # refuses a speed that is too high, before the slow work
    preferred = evenly_spaced(n_units)
    if preferred_deg is not None:
        preferred = _read_angles(preferred_deg, "The preferred positions", (n_units,)) % 360
        if np.ptp(preferred) <= 2 * np.pi or np.ptp((preferred + 180) % 360) <= 2 * np.pi:
            raise YokedError("The preferred positions look like radians. Give them in degrees.")
    positions = None
    if positions_deg is not None:
        positions = _read_angles(positions_deg, "The true positions", (n_trials, n_steps))
    hill = hill or fit_hill(values, preferred)
    scaled = (values - hill.baseline) / hill.height
    likeliest = likeliest_positions(scaled, speeds, preferred, hill.width_deg)
    by_likelihood = (ML, CAUSAL, WHOLE_PATH)
    estimates = dict(zip(by_likelihood, likeliest, strict=True)) | {
        POPULATION_VECTOR: population_vector(scaled, preferred),
        STATIC: ring.decode(scaled, 0, preferred_deg=preferred),
        NETWORK: ring.decode(scaled, speeds, preferred_deg=preferred),
        ADAPTING: adapting_ring.decode(scaled, speeds, preferred_deg=preferred),
    }
    order = np.argsort(preferred)
    return Decoding(
        estimates={name: estimates[name] for name in DECODERS},
        positions=positions,
        bounds=dict(zip(by_likelihood, cramer_rao(hill, preferred, n_steps), strict=True)),
        hill=hill,
        activity=values[0][:, order],
        preferred_deg=preferred[order],
        rates=ring.run(scaled[:1], speeds[:1], preferred_deg=preferred)[0],
    )


def _read_activity(source: Source) -> Array:
    values, _, units = read_array(source, rows_are_steps=True)
    name = str(source) if is_file(source) else "The activity"
    values = values[None] if values.ndim == 2 else values
    if values.ndim != 3 or not values.size or not _FEWEST_UNITS <= values.shape[2] <= _MOST_UNITS:
        raise YokedError(
            f"{name} has shape {values.shape}. It must be (steps, units) or (trials, steps, "
            f"units), with {_FEWEST_UNITS} to {_MOST_UNITS:,} units."
        )
    if len(values) * values.shape[1] > MOST_STEPS:
        raise YokedError(f"{name} is past the limit of {MOST_STEPS:,} steps in all. Split it.")
    if len(gaps := np.argwhere(~np.isfinite(values))):
        trial, step, unit = 1 + gaps[0]
        raise YokedError(
            f"{name} has no number at trial {trial}, step {step}, unit {unit} ({len(gaps):,} gaps "
            "in all). Fill the gaps, or leave those units out."
        )
    _refuse_non_units(name, values[0], units)
    _refuse_alphabetical_order(name, units)
    return values


def _refuse_non_units(name: str, trial: Array, units: tuple[str, ...]) -> None:
    """Refuse a column of times or labels, which would shift every unit's preferred position."""
    unnumbered = [unit for unit in units if not re.search(r"\d", unit)]
    if 0 < len(unnumbered) < len(units) / 2:
        raise YokedError(
            f"{name} has {listed(unnumbered)} among its numbered units. Remove every column that "
            "is no unit, and put a number in the name of every one that is."
        )
    for kind, series in (("column", trial), ("row", trial.T)):
        if len(series) < _FEWEST_FOR_A_TREND:
            continue
        steps = np.diff(series, axis=0)
        is_steady = (steps != 0).mean(axis=0) > 0.5  # a rounded clock may repeat a time
        rises, falls = is_steady & (steps >= 0).all(axis=0), is_steady & (steps <= 0).all(axis=0)
        # With no noise, the units ahead of the stimulus rise too, but then those behind it fall.
        if rises.any() != falls.any():
            place = int(np.argmax(rises | falls))
            which = f"{kind.capitalize()} {place + 1}" if place else f"The first {kind}"
            raise YokedError(
                f"{which} of {name} only ever {'rises' if rises.any() else 'falls'}, as times or "
                "positions do. Remove it."
            )


def _refuse_alphabetical_order(name: str, units: tuple[str, ...]) -> None:
    by_length = sorted(units, key=len)
    is_one_series = len({unit.rstrip("0123456789") for unit in units}) == 1
    if is_one_series and list(units) == sorted(units) and list(units) != by_length:
        raise YokedError(
            f"The units of {name} are in alphabetical order ({listed(units, most=4)}), and not "
            "in that of their numbers. Put them in order round the circle or, if this order is "
            "meant, delete the header."
        )


def _read_series(source: Source) -> Array:
    values = read_array(source, may_be_numbered=False).values
    return values.squeeze() if is_file(source) else values


def _read_angles(source: Source, name: str, shape: tuple[int, ...]) -> Array:
    values = _read_series(source)
    if values.squeeze().shape != tuple(n for n in shape if n > 1):
        raise YokedError(f"{name} have shape {values.shape}, where the activity needs {shape}.")
    if not np.isfinite(values).all():
        raise YokedError(f"{name} have gaps or infinite values.")
    return values.reshape(shape)
