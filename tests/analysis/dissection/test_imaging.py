import numpy as np
import pandas as pd
import pytest

import yoked as yk
from tests.analysis.dissection.brains import unrelated_brain
from yoked.analysis.dissection import imaging

MODULES = np.arange(24) % 3
IS_SAME = MODULES[:, None] == MODULES
NAMES = [f"area {n}" for n in range(24)]


def planted(seed=0):
    """Regions of one module are correlated, and receive from the same senders (the rows)."""
    rng = np.random.default_rng(seed)
    functional = np.corrcoef(rng.normal(size=(3, 80))[MODULES] + rng.normal(size=(24, 80)))
    structural = rng.random((24, 3))[:, MODULES] ** 3 + 0.1 * rng.random((24, 24))
    return functional, structural, rng.uniform(size=(24, 3))


def test_the_mouse_cortex_has_four_modules(real_data, tmp_path, yoked_command):
    folder = real_data / "mouse-connectivity"
    files = ["--functional", folder / "fc.csv", "--regions", folder / "regions.txt"]
    done = yoked_command("dissect", *files, "--out", tmp_path)
    assert "Modules of [14, 12, 10, 10] regions, Q = 0.234" in done.stdout
    assert "R_VISp" in (tmp_path / "report.html").read_text("utf-8")


def test_shared_inputs_are_found_and_shared_outputs_are_not_mistaken_for_them():
    functional, structural, centres = planted()
    check = yk.check_imaging(functional, structural, centres=centres, senders="rows")
    assert (check.regions["module"] == 1 + MODULES).all()
    assert len(check.tests) == 4
    assert (check.tests["p"] < 0.005).all()
    inputs = np.where(np.eye(24), 0, structural)
    cosines = inputs.T @ inputs / np.outer(*[np.linalg.norm(inputs, axis=0)] * 2)
    pairs = np.triu_indices(24, 1)
    difference = cosines[pairs][IS_SAME[pairs]].mean() - cosines[pairs][~IS_SAME[pairs]].mean()
    correlation = np.corrcoef(cosines[pairs], functional[pairs])[0, 1]
    assert check.tests["observed"][:2].tolist() == pytest.approx([difference, correlation])
    assert check.tests["observed"][2:].tolist() == pytest.approx([difference, correlation], rel=0.1)
    assert (yk.check_imaging(functional, structural, senders="columns").tests["p"] > 0.05).all()
    assert len(check.plot().axes) == 6


def test_distance_alone_fools_the_plain_test_far_more_often_than_the_controlled_one(monkeypatch):
    monkeypatch.setattr(imaging, "N_SHUFFLES", 199)
    monkeypatch.setattr(imaging, "_N_STARTS", 2)
    alarms = 0
    for seed in range(60):
        functional, structural, centres = unrelated_brain(np.random.default_rng(seed))
        tests = yk.check_imaging(functional, structural, centres=centres, seed=seed).tests
        alarms += (tests.set_index("control")["p"] < 0.05) / 60
    assert (alarms["none"] > 0.8).all()
    assert (alarms["distance"] < 0.15).all()


def test_labelled_files_are_put_in_one_order(tmp_path):
    functional, structural, centres = planted()
    order = np.random.default_rng(1).permutation(24)
    pd.DataFrame(functional, NAMES, NAMES).to_csv(tmp_path / "f.csv")
    pd.DataFrame(structural, NAMES, NAMES).iloc[order, order[::-1]].to_excel(tmp_path / "s.xlsx")
    pd.DataFrame(centres, NAMES, list("xyz")).iloc[::-1].to_csv(tmp_path / "c.tsv", sep="\t")
    files = [tmp_path / name for name in ("f.csv", "s.xlsx", "c.tsv")]
    check = yk.check_imaging(*files[:2], centres=files[2], senders="rows")
    plain = yk.check_imaging(functional, structural, centres=centres, senders="rows")
    assert check.regions["region"].tolist() == NAMES
    assert check.tests["observed"].tolist() == pytest.approx(plain.tests["observed"].tolist())


def test_one_module_and_regions_without_inputs_give_reasons():
    _, structural, centres = planted()
    structural[:, 5] = 0
    check = yk.check_imaging(np.ones((24, 24)), structural, centres=centres, senders="rows")
    assert check.sizes == [24]
    assert (check.tests["untestable"] != "").all()
    assert check.regions["has_inputs"].sum() == 23


def with_gap(matrix):
    return np.where(np.arange(24 * 24).reshape(24, 24) == 26, np.nan, matrix)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f, s: (f[:, :20], None), r"not square.*\(24, 20\)"),
        (lambda f, s: (with_gap(f), None), "no finite number at row 2, column 3"),
        (lambda f, s: (np.triu(f), None), "not symmetric"),
        (lambda f, s: (np.eye(24), None), "zero everywhere"),
        (lambda f, s: (f, s), "is directed.*--senders"),
        (lambda f, s: (f, np.triu(s)), "only one triangle"),
        (lambda f, s: (f, (s + s.T)[:9, :9]), "9 regions, and the functional matrix 24"),
    ],
)
def test_bad_matrices_are_refused(change, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.check_imaging(*change(*planted()[:2]))
