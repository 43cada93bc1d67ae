import pytest

from yoked.replications import replicate
from yoked.replications.papers.moving_bump.measurements import USUAL

pytestmark = pytest.mark.usefixtures("legible_figures")


def test_the_quick_populations_run_measures_every_claim_that_needs_no_imaging(tmp_path):
    claims = replicate("populations", tmp_path, quick=True).set_index("claim")
    measured = claims[claims["verdict"] != "not testable"]
    assert (len(claims), len(measured)) == (17, 16)
    assert measured["measured"].between(measured["low"], measured["high"]).all()
    assert claims.loc["The networks learn the task", "measured"] > 0.9
    assert claims.loc["The networks learn the task", "control_measured"] < 0.5
    assert claims.loc["An output lesion spares the other side", "measured"] >= 0
    assert measured["control_measured"].notna().all()
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 8


def test_the_quick_moving_bump_run_puts_the_decoders_in_order(tmp_path):
    claims = replicate("moving-bump", tmp_path, quick=True).set_index("claim")
    assert claims["measured"].between(claims["low"], claims["high"]).all()
    assert (claims.loc[claims.index.str.contains("beats"), "measured"] < 1).all()
    assert claims.loc["The network beats ML on single steps", "control_measured"] > 0.9
    assert claims.loc["The network is close to ML+v, causal", "verdict"] == "not comparable"
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 2


def test_the_decoders_errors_are_those_of_an_independent_implementation():
    squares = sum(
        USUAL.decoding(n).errors.set_index("decoder")["error_deg"] ** 2 for n in range(20)
    )
    errors = (squares / 20) ** 0.5
    expected = {"population vector": 18.75, "static ring": 14.0, "ML": 4.7, "network": 1.48}
    expected |= {"ML+v, causal": 1.0, "ML+v, whole path": 0.43}
    assert errors[list(expected)].to_dict() == pytest.approx(expected, rel=0.08)
    assert errors["adapting network"] < 0.85 * errors["network"]
