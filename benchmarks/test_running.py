from benchmarks.measure import Failure, show
from benchmarks.running import results_of

BENCHMARK = """
import os
from benchmarks.measure import Row, each_of

def lacks_its_peer():
    import no_such_peer

def rows():
    yield from each_of({"first": lacks_its_peer, "second": lambda: [Row("sums", "abacus", 3, 4)]})
    os._exit(9)
"""


def test_a_missing_peer_and_a_crash_lose_no_other_row(tmp_path, monkeypatch, capsys):
    (tmp_path / "bench_made_up.py").write_text(BENCHMARK)
    monkeypatch.syspath_prepend(tmp_path)
    missing, row, crash = results = list(results_of("bench_made_up"))
    assert missing == Failure("first", "ModuleNotFoundError: No module named 'no_such_peer'")
    assert (row.ratio, row.peak_has_peers) == (3, True)
    assert 5 < row.peak_mb < 100_000
    assert crash == Failure("bench_made_up", "its process ended with status 9")
    show(results)
    printed = capsys.readouterr().out
    assert printed.count("FAILED") == 2
    assert "4 (missed)" in printed
