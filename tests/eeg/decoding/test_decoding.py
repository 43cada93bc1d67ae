from itertools import combinations

import mne
import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import oas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from tests.eeg.decoding.planted import BLOCKS, EEG, N_TRIALS, cues, decoded, epochs_of
from yoked import YokedError
from yoked.eeg.decoding.decoders import _solve, decode
from yoked.eeg.decoding.findings import verdict
from yoked.eeg.decoding.recording import DecodingPlan
from yoked.eeg.decoding.settings import DecodingSettings
from yoked.eeg.decoding.targets import Target, target_of
from yoked.eeg.folds import block_folds
from yoked.eeg.single_trials import single_trials


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("n_classes", "shrinkage"), [(2, 0), (3, 0.3)])
def test_discriminants_are_scikit_learns(rng, n_classes, shrinkage):
    classes, blocks = rng.integers(n_classes, size=90), np.arange(90) // 30
    uv = rng.normal(size=(4, 4)) @ rng.normal(size=(90, 4, 2)) + 0.5 * classes[:, None, None] + 50
    expected = np.zeros((2, 2))
    pairs = list(combinations(range(n_classes), 2))
    for block, trained, tested in np.ndindex(3, 2, 2):
        out = blocks == block
        lda = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(uv[~out, :, trained], classes[~out])
        for first, second in pairs:
            rows = out & np.isin(classes, [first, second])
            weights = lda.coef_[0] if n_classes == 2 else lda.coef_[second] - lda.coef_[first]
            auc = roc_auc_score(classes[rows] == second, uv[rows, :, tested] @ weights)
            share = rows.sum() / np.isin(classes, [first, second]).sum()
            expected[trained, tested] += auc * share / len(pairs)
    folds = block_folds(pd.DataFrame({"block": blocks}), 10)
    found = decode(uv, classes, folds, shrinkage=shrinkage, generalisation=True)
    np.testing.assert_allclose(found.generalisation, expected)
    np.testing.assert_allclose(decode(uv, classes, folds, shrinkage=shrinkage).scores, found.scores)


def test_regression_and_automatic_shrinkage_are_scikit_learns(rng):
    uv, blocks = rng.normal(size=(4, 4)) @ rng.normal(size=(60, 4, 1)), np.arange(60) // 30
    values, points = uv[:, 0, 0] + rng.normal(size=60) + 3 * blocks, uv[..., 0]
    expected = [
        np.corrcoef(
            LinearRegression().fit(points[~out], values[~out]).predict(points[out]), values[out]
        )
        for out in (blocks == 0, blocks == 1)
    ]
    found = decode(uv, values, block_folds(pd.DataFrame({"block": blocks}), 5), shrinkage=0)
    assert found.scores[0] == pytest.approx(np.mean(expected, axis=0)[0, 1])
    scatter = 60 * np.cov(points.T, bias=True)
    inverse = _solve(scatter[None], np.eye(4)[None], 60, "auto")[0]
    np.testing.assert_allclose(np.linalg.inv(inverse), 60 * oas(points)[0])


@pytest.mark.parametrize(
    "draw",
    [cues, lambda rng: rng.choice(list("abc"), N_TRIALS), lambda rng: rng.normal(size=N_TRIALS)],
    ids=["two classes", "three classes", "numbers"],
)
def test_a_planted_effect_is_found_where_it_is(rng, draw):
    people = [epochs_of(rng, draw(rng), effect=1, drift=2) for _ in range(8)]
    (column,) = decoded(people, generalisation=True).columns
    times_s = column.course.times_s
    inside = (times_s >= 0.2) & (times_s <= 0.4)
    assert column.course.significant[inside].all()
    assert column.generalisation.significant[np.ix_(inside, inside)].all()
    elsewhere = column.course.scores[:, ~inside].mean()
    assert elsewhere == pytest.approx(column.target.chance, abs=0.02)
    assert "In 8 people, 'cue' could be decoded" in verdict(column, "people")[0]


def test_drift_is_not_decoded_where_blocks_differ_in_their_share_of_a_class(rng):
    p_right = np.where(BLOCKS < 4, 0.2, 0.8)
    (column,) = decoded([epochs_of(rng, cues(rng, p_right), drift=5) for _ in range(8)]).columns
    assert column.course.scores.mean() == pytest.approx(0.5, abs=0.02)
    assert "was not decoded above chance" in verdict(column, "people")[0]


@pytest.mark.parametrize(
    ("values", "blocks", "reason"),
    [
        (np.where(BLOCKS % 2, "a", "b"), BLOCKS, "confounded with blocks"),
        (BLOCKS / 2, BLOCKS, "confounded with blocks"),
        (np.where(BLOCKS < 4, "a", "b"), 1, "confounded with stretches"),
        (np.where(BLOCKS % 2, "a", "b"), 1, "changes slowly"),
        (np.arange(N_TRIALS) / 2, BLOCKS, "changes slowly"),
        (np.arange(N_TRIALS) % 20 + np.arange(N_TRIALS) % 2 * 15.0, BLOCKS, "order of trials"),
        (np.where(np.arange(N_TRIALS) % 40, "a", "b"), BLOCKS, "'b' has 4 kept trials"),
    ],
)
def test_what_cannot_be_decoded_is_refused_by_name(rng, values, blocks, reason):
    result = decoded([epochs_of(rng, values, drift=5, blocks=blocks)])
    assert not result.columns
    assert result.omissions[0].startswith("The column 'cue' was not decoded.")
    assert reason in result.omissions[0]
    assert reason in result.sessions["problem"][0]


def test_a_rare_class_leaves_out_one_session_until_the_classes_are_chosen(rng):
    usual, lacking = rng.choice(list("abc"), N_TRIALS), rng.choice(list("ab"), N_TRIALS)
    people = [epochs_of(rng, each) for each in (usual, lacking, usual)]
    result = decoded(people)
    assert result.columns[0].participants == ["p0", "p2"]
    assert "1 of 3 sessions (p1/1)" in result.omissions[0]
    assert "set classes.cue" in result.omissions[0]
    assert "no test" in verdict(result.columns[0], "people")[1]
    chosen = decoded(people, classes=["A", "b"])
    assert not chosen.omissions
    assert chosen.sessions["n_without_value"][0] == (usual == "c").sum()


def test_columns_and_windows_are_checked():
    trials = pd.DataFrame({"code": [1, 2, 3, 3], "same": "a", "flag": [True, False] * 2})
    assert target_of(trials, "code") == Target("code")
    assert target_of(trials, "flag").classes == ("False", "True")
    classes = DecodingSettings(columns="code", classes={"code": [1, 3.0]}).classes["code"]
    found = target_of(trials, "code", classes).values(trials.astype({"code": float}))
    np.testing.assert_array_equal(found, [0, np.nan, 1, 1])
    for column, given, message in [
        ("cod", (), "'code'"),
        ("same", (), "fewer"),
        ("code", "17", "7"),
    ]:
        with pytest.raises(YokedError, match=message):
            target_of(trials, column, given)
    with pytest.raises(YokedError, match="the epoch only from -1 to 2 s"):
        DecodingPlan.of([], DecodingSettings(window_s=(0, 3)), EEG)


@pytest.mark.parametrize("sampled_hz", [125, 128, 250])
def test_single_trials_have_the_same_times_at_any_sampling_rate(sampled_hz):
    times_s = np.arange(-sampled_hz // 2, sampled_hz) / sampled_hz
    info = mne.create_info(["Cz", "EOG"], sampled_hz, ["eeg", "eog"])
    epochs = mne.EpochsArray(np.tile(1e-6 * (5 + times_s), (3, 2, 1)), info, tmin=times_s[0])
    found = single_trials(epochs, window_s=(0, 0.5), rate_hz=32, baseline_s=(-0.2, 0))
    assert found.channels == ["Cz"]
    np.testing.assert_allclose(found.times_s, np.arange(17) / 32)
    np.testing.assert_allclose(found.uv[2, 0], found.times_s + 0.1, atol=1e-3)
