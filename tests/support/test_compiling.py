import runpy

import pytest

from yoked.support.compiling import kernel
from yoked.support.errors import YokedWarning


def doubling(folder):
    (folder / "doubling.py").write_text("def doubled(x):\n    return 2 * x\n")
    return runpy.run_path(folder / "doubling.py", run_name="runpy")["doubled"]


def test_a_kernel_is_compiled_once_and_then_read_from_disk(tmp_path):
    function = doubling(tmp_path)
    first, second = kernel()(function), kernel()(function)
    assert first(2) == second(2) == 4
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path, monkeypatch):
    # A file in a folder's place stops even root, which permissions would not.
    (tmp_path / "__pycache__").touch()
    monkeypatch.setattr("numba.core.caching.AppDirs.user_cache_dir", str(tmp_path / "__pycache__"))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    with pytest.warns(YokedWarning, match="NUMBA_CACHE_DIR"):
        doubled = kernel()(doubling(tmp_path))
    assert doubled(2) == 4
