from types import SimpleNamespace

import pandas as pd
import pytest

from yoked.replications import replicate
from yoked.replications.papers.cued_counting import figures
from yoked.stats.intervals import Interval

pytestmark = pytest.mark.usefixtures("legible_figures")


def test_the_quick_run_measures_every_claim_but_the_language_models(tmp_path):
    pytest.importorskip("torch")
    claims = replicate("cued-counting", tmp_path, quick=True).set_index("claim")
    measured = claims.drop("GPT-4 does poorly")
    assert len(measured) == 18
    assert measured[["measured", "low", "high", "control_measured"]].notna().all(axis=None)
    assert claims.loc["GPT-4 does poorly", "verdict"] == "not testable"
    assert claims.loc["The network counts by shape", "verdict"] == "not comparable"
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 6
    table = pd.read_csv(next(tmp_path.glob("figures/*accuracy*.tsv")), sep="\t")
    assert len(table.groupby(["test", "model"])) == 25


def test_the_error_bars_span_the_intervals():
    results = SimpleNamespace(accuracy=lambda test, model: Interval(50, 47, 54, 100))
    [axes] = figures.accuracy(results).figure.axes
    spans = [tuple(line[:, 1]) for each in axes.collections for line in each.get_segments()]
    assert spans == [(47, 54)] * 25
