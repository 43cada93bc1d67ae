"""Every analysis of one network, as a record of plain numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from yoked.analysis.dissection import equilibria, flow
from yoked.analysis.dissection.lesions import KINDS, OUTPUT, LesionScorer, Units, lesioned
from yoked.analysis.dissection.populations import Populations, sign_sectors
from yoked.analysis.dissection.probe import Probe
from yoked.analysis.dissection.pulses import pulse_courses, pulse_steps, pulse_test
from yoked.analysis.dissection.similarity import correlations, module_test
from yoked.core.dynamics import Dynamics
from yoked.core.encoding import FloatArray
from yoked.core.jobs import Record
from yoked.stats.permutation import Outcome
from yoked.support.errors import YokedError
from yoked.support.seeds import derive_rng, derive_seed

MOST_UNITS = 1000
_MOST_NULLCLINES = 100
_N_STARTS = 48
_N_TRIALS_DRAWN = 40


def recorded_populations(
    dynamics: Dynamics, probe: Probe, seed: int
) -> tuple[FloatArray, Populations]:
    """Run a network on the probe, and return its states and its populations."""
    if not 2 <= (n_units := len(dynamics.recurrent_weights)) <= MOST_UNITS:
        raise YokedError(f"Dissection takes 2 to {MOST_UNITS:,} units, not {n_units:,}.")
    with np.errstate(over="ignore", invalid="ignore"):
        states = probe.states(dynamics, derive_rng(seed, "noise"))
    if not np.abs(states).max() < 1e12:
        raise YokedError("This network's activity explodes, or its weights have gaps.")
    return states, Populations.of(dynamics, probe, states, derive_rng(seed, "modules"))


def examine(dynamics: Dynamics, probe: Probe, *, seed: int, n_controls: int) -> Record:
    """Dissect one network. `Dissection` reads the record."""
    states, populations = recorded_populations(dynamics, probe, seed)
    rng = derive_rng(seed, "tests")
    with np.errstate(over="ignore", invalid="ignore"):  # a lesioned network may explode
        lesions = _lesions_and_pulses(dynamics, probe, populations, seed, n_controls)
        pulse = pulse_test(dynamics, probe, rng)
        geometry, measures, separation = _geometry(dynamics, probe, states, populations, rng)
    similarities = populations.similarities() | {
        "flow distance": geometry["flow_similarity"],
        "nullcline": geometry["nullcline_similarity"],
    }
    tests = {
        name: module_test(each, populations.modules, rng) for name, each in similarities.items()
    }
    if tests["nullcline"].untestable and not tests["selectivity"].untestable:
        tests["nullcline"] = Outcome(untestable="the solver found too few curves")
    tests = {"modules": populations.held_out, **tests, "pulse": pulse, "trajectories": separation}
    return {
        "choices": probe.choices,
        "dt": dynamics.dt,
        "summary": populations.summary(rng) | measures,
        "tests": [{"test": name} | outcome._asdict() for name, outcome in tests.items()],
        "modules": populations.modules,
        "correlation": populations.correlation,
        "selectivity": populations.selectivity,
        "weights": populations.weights,
        "sectors": sign_sectors(populations.weights),
        "drive": populations.drive,
        **lesions,
        **geometry,
    }


def _lesion_targets(
    populations: Populations, n_choices: int
) -> Iterator[tuple[str, int, Units, Units]]:
    """Yield each lesion's kind, choice and units, and the units that its controls come from."""
    for kind in KINDS:
        for choice in range(n_choices):
            units, among = populations.sides == choice, np.ones_like(populations.is_active)
            if kind == OUTPUT:
                units, among = populations.module_for(choice), populations.is_active
            if 0 < units.sum() < among.sum():
                yield kind, choice, units, among


def _lesions_and_pulses(
    dynamics: Dynamics, probe: Probe, populations: Populations, seed: int, n_controls: int
) -> Record:
    scorer = LesionScorer(dynamics, probe, derive_seed(seed, "lesions"))
    rows: list[dict[str, Any]] = list(scorer.intact_rows())
    courses, after = [pulse_courses(dynamics, probe)], [("none", "")]
    for kind, choice, units, among in _lesion_targets(populations, len(probe.choices)):
        rows += scorer.rows(kind, choice, units, among=among, n_controls=n_controls)
        if kind != OUTPUT:
            courses.append(pulse_courses(lesioned(dynamics, kind, units), probe))
            after.append((kind, probe.choices[choice]))
    return {
        "lesions": rows,
        "pulse_lesions": after,
        "pulse_courses": np.stack(courses),
        "pulse_step": pulse_steps(probe).start,
    }


def _geometry(
    dynamics: Dynamics,
    probe: Probe,
    states: FloatArray,
    populations: Populations,
    rng: np.random.Generator,
) -> tuple[Record, dict[str, float], Outcome]:
    plane, held_input = flow.Plane.of(states), probe.held_input
    points, visited = plane.project(states), states[:, probe.during_stimulus]
    grid = flow.grid_around(points)
    distances = flow.flow_distances(dynamics, plane, grid, held_input)
    starts = rng.choice(visited.reshape(-1, states.shape[2]), _N_STARTS)
    fixed = equilibria.fixed_points(dynamics, starts, held_input)
    clamped = np.sort(rng.permutation(np.flatnonzero(populations.is_active))[:_MOST_NULLCLINES])
    curves = equilibria.nullclines(dynamics, states, held_input, clamped)
    drawn = rng.permutation(len(states))[:_N_TRIALS_DRAWN]
    means = [points[probe.answers == choice].mean(axis=0) for choice in range(len(probe.choices))]
    arrays = {
        "loadings": plane.axes.T,
        "trajectories": points[drawn],
        "trajectory_answers": probe.answers[drawn],
        "mean_trajectories": np.stack(means),
        "trajectory_steps": probe.recorded_steps,
        "grid": grid,
        "flow": flow.vector_field(dynamics, plane, grid, held_input),
        "flow_distances": distances,
        "flow_similarity": correlations(distances),
        "fixed_points": fixed.states,
        "fixed_points_in_plane": plane.project(fixed.states),
        "fixed_point_growth": fixed.spectral_radii,
        "nullcline_units": clamped,
        "nullclines_in_plane": plane.project(curves.states),
        "nullcline_similarity": curves.similarity(),
    }
    measures = {
        "p_variance_in_plane": plane.p_variance.sum(),
        "n_fixed_points": len(fixed.states),
        "n_stable": np.sum(fixed.spectral_radii < 1),
        "p_fixed_point_starts_converged": fixed.p_converged,
        "p_nullcline_converged": curves.p_converged,
    }
    ends = points[:, probe.during_stimulus][:, -1]
    return arrays, measures, flow.separation_test(ends, probe.answers, rng)
