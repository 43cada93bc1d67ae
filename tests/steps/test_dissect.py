import numpy as np

import yoked as yk
from yoked.analysis.dissection.imaging_files import read_connectome
from yoked.steps.dissect import dissect_study


def test_a_study_s_pages_appear_once_asked_for_and_follow_its_settings(tmp_path, monkeypatch):
    monkeypatch.setattr("yoked.report.page.EDITABLE_FORMATS", ())
    relu = {"n_units": 16, "min_updates": 300}
    networks = {"model": "relu-network", "n_networks": 1, "relu": relu}
    study = yk.init(tmp_path, task="streams", seed=1, networks=networks, fit={"n_folds": 0})
    yk.add_virtual_participants(study, "psychometric", n_participants=1, n_trials=60)
    assert "Network populations" not in yk.analyze(study).read_text("utf-8")
    blocks = np.kron(np.eye(2), np.ones((3, 3)))
    report = dissect_study(study, connectome=read_connectome(blocks, None, None, None, None))
    assert report == study.results / "report.html"
    assert "Network populations" in report.read_text("utf-8")
    assert (
        len((study.results / "dissection" / "units.tsv").read_text("utf-8").splitlines()) == 1 + 16
    )

    settings = tmp_path / "study.toml"
    settings.write_text(
        settings.read_text("utf-8").replace("n_networks = 1", "n_networks = 0"), "utf-8"
    )
    page = yk.analyze(yk.Study.open(tmp_path)).read_text("utf-8")
    assert "Network populations" not in page
    assert "2 modules (3, 3 regions)" in page
    assert not (study.results / "dissection" / "units.tsv").exists()


def test_other_matrices_replace_a_study_s_own_page_and_tables(tmp_path, monkeypatch):
    monkeypatch.setattr("yoked.report.page.EDITABLE_FORMATS", ())
    study = yk.init(tmp_path, task="streams", seed=1, networks={"n_networks": 0})
    for size in (3, 4):
        blocks = np.kron(np.eye(2), np.ones((size, size)))
        report = dissect_study(study, connectome=read_connectome(blocks, None, None, None, None))
        assert f"2 modules ({size}, {size} regions)" in report.read_text("utf-8")
        assert (
            len((report.parent / "imaging_regions.tsv").read_text("utf-8").splitlines())
            == 1 + 2 * size
        )
        assert not (study.results / "out-of-date").exists()
