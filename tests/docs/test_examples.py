"""Every code block of the manual."""

import pytest

from tests.docs.givens import GIVENS
from tests.docs.manual import PAGES, name_of
from tests.docs.running import run_page

# What the examples must leave behind, besides ending without an error.
OUTCOMES = {
    "README.md": {"side-by-side.png": ""},
    "guides/tutorial.md": {
        "tilt-study/results/report.html": "there is no deviation",
        "tilt-bids/sub-*/ses-1/beh/*_beh.tsv": "tilt_deg",
    },
    "guides/own-observer.md": {"results/fits.tsv": "last-tone"},
}
NEED_TORCH = {"guides/networks.md", "reference/own-network.md", "reference/counting.md"}


@pytest.mark.filterwarnings("ignore::yoked.YokedWarning")
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_examples_work_as_written(page, tmp_path, monkeypatch):
    if name_of(page) in NEED_TORCH:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    for supply in GIVENS.get(name_of(page), ()):
        supply()
    run_page(page)
    for pattern, words in OUTCOMES.get(name_of(page), {}).items():
        assert words.encode() in next(tmp_path.glob(pattern)).read_bytes()
