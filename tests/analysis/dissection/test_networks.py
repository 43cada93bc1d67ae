import numpy as np
import pytest

import yoked as yk
from yoked.analysis.dissection import section as pages
from yoked.analysis.dissection.lesions import OUTPUT, LesionScorer
from yoked.analysis.dissection.networks import draw_probe
from yoked.experiments import SixStimuli, Streams
from yoked.models import RateNetwork, ReluDynamics, ReluNetwork
from yoked.replications.papers.populations import claims
from yoked.replications.papers.populations.measurements import Results
from yoked.report.page import write_page

TASK = Streams()


def built(sides, *, memory=0.9, bias=0.05):
    """Each unit sums its side's evidence (+1 or -1) with the rest of that side; 0 is silent."""
    sides, rng = np.array(sides), np.random.default_rng(0)
    is_same = (sides == sides[:, None]) & (sides != 0)
    gains = sides * rng.uniform(0.5, 1.5, len(sides))
    return ReluDynamics(
        dt=0.1,
        time_constant_s=0.1,
        input_weights=np.outer(gains, [0, 1, -1]),
        recurrent_weights=memory * is_same / is_same.sum(axis=1, keepdims=True).clip(1),
        bias=bias * np.abs(sides),
        output_weights=[(sides == side) / max(np.sum(sides == side), 1) for side in (1, -1)],
        output_bias=[0, 0],
    )


def test_a_built_network_s_populations_and_their_roles_are_found():
    sides = [1] * 12 + [-1] * 9 + [0] * 3
    result = yk.dissect(TASK, built(sides), n_trials=200, n_controls=39)
    assert result.units["module"].fillna(0).tolist() == [1] * 12 + [2] * 9 + [0] * 3
    assert (np.sign(result.units["selectivity_stream-1"].fillna(0)) == sides).all()
    assert result.summary.loc[0, ["ari_selectivity", "ari_sectors", "p_same_side"]].eq(1).all()
    assert (result.tests["p"] < 0.01).all()
    lesions = result.lesions.set_index(["lesion", "group"]).sort_index()
    cut, controls = lesions.loc[OUTPUT, "population"], lesions.loc[OUTPUT, "random"]
    assert (cut["own_accuracy"] < 0.1).all()
    assert (cut[["other_accuracy", "roc_area"]] > 0.95).all(axis=None)
    assert (cut["p"] == 0.025).all()
    assert (controls["own_accuracy"] > 0.85).all()
    assert (result.pulses.query("lesion == 'none'")["lead"] > 0.3).all()
    # Each side rests at bias / (1 - memory).
    assert result.records[1]["fixed_points"][0, :21] == pytest.approx(0.5, abs=0.05)


def test_the_quick_output_lesion_equals_rerunning_a_lesioned_copy():
    dynamics, units = built([1] * 4 + [-1] * 4), np.arange(8) % 3 == 0
    probe = draw_probe(TASK, dynamics, n_trials=40)
    rerun = dynamics.lesioned(output=units).run(probe.inputs[probe.is_scored]).outputs[:, -1:]
    assert np.allclose(LesionScorer(dynamics, probe, 0).outputs(OUTPUT, units), rerun, atol=1e-4)


@pytest.mark.parametrize(
    ("dynamics", "test", "reason", "said"),
    [
        (built([0] * 6), "selectivity", "fewer than three", "Every unit is silent"),
        (built([1] * 6), "selectivity", "only one module", "there is only one module"),
        (built([1, 1, -1, -1] * 2, memory=1.5, bias=1), "nullcline", "solver", "converged at 0%"),
    ],
    ids=["silent", "one module", "no convergence"],
)
def test_a_degenerate_network_gives_reasons_and_no_nan(tmp_path, dynamics, test, reason, said):
    result = yk.dissect(TASK, dynamics, n_trials=60, n_controls=3)
    tests = result.tests.set_index("test")
    assert reason in tests.loc[test, "untestable"]
    assert (tests["p"].isna() == (tests["untestable"] != "")).all()
    sections = pages.sections(result)
    page = write_page(
        tmp_path / "r.html", title="", provenance="", simulated=True, sections=sections
    )
    words = " ".join(part for part in page.read_text("utf-8").split() if "base64" not in part)
    assert said in words
    assert "nan" not in words.replace("provenance", "").lower()
    collapse = result.summary.assign(n_streams=6)
    for claim in claims.claims(Results(result, result, collapse, collapse, None)):
        assert np.isfinite(claim.measured) != (claim.verdict == "not testable")


def test_what_cannot_be_dissected_is_refused():
    with pytest.raises(yk.YokedError, match="explodes"):
        yk.dissect(TASK, built([1, -1], memory=100), n_trials=40)
    other = ReluNetwork().dynamics(ReluNetwork().initial_weights(3, 2, np.random.default_rng(0)))
    with pytest.raises(yk.YokedError, match="3 channels where these trials have 4"):
        yk.dissect(Streams(n_streams=3), other, n_trials=40)
    with pytest.raises(yk.YokedError, match="one pool of units"):
        yk.dissect(TASK, ReluNetwork())


def test_an_excitatory_inhibitory_network_on_a_go_no_go_task():
    task = SixStimuli(offset=1.5, p_stimuli=(0.5, 0.1, 0.1, 0.1, 0.1, 0.1))
    networks = yk.train(task, RateNetwork(n_units=32, dt=0.02), seed=1)
    result = yk.dissect(task, networks, n_trials=120, n_controls=3)
    intact = result.lesions.query("group == 'intact'")
    assert (intact[["own_accuracy", "roc_area"]] > 0.85).all(axis=None)
    assert result.tests.set_index("test").loc["modules", "p"] < 0.01
    assert result.summary.loc[0, "n_channels"] == 6
    assert result.summary.loc[0, "p_nullcline_converged"] > 0.9
