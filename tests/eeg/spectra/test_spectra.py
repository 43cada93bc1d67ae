"""The aperiodic slope, true peaks, and bands that follow the alpha peak."""

from dataclasses import dataclass
from typing import ClassVar

import mne
import numpy as np
import pandas as pd
import pytest

import yoked as yk
from tests.eeg.spectra.planted import PLAIN, coloured, fit_at_rest
from yoked import YokedError
from yoked.eeg import EegSettings, analyze_files
from yoked.eeg.alignment.rests import rest_spans
from yoked.eeg.group.pooling import SessionResult
from yoked.eeg.group.result import analyze_group
from yoked.eeg.report.methods import describe_analysis
from yoked.eeg.report.section import sections
from yoked.eeg.result import RecordingResult
from yoked.eeg.session import RecordedSession, analyze_session
from yoked.support.settings import validate

pytestmark = pytest.mark.usefixtures("ignoring_notes")


@pytest.mark.parametrize(("exponent", "peak_hz"), [(0.5, 7.6), (1, 10.3), (2, 12.8)])
def test_a_planted_slope_and_peak_are_found(exponent, peak_hz):
    fit = fit_at_rest(coloured(np.random.default_rng(0), exponent, peak_hz, 8))
    assert fit["exponent"] == pytest.approx(exponent, abs=0.1)
    assert fit["offset"] == pytest.approx(1.5, abs=0.1)
    assert fit["individual_alpha_hz"] == pytest.approx(peak_hz, abs=0.3)
    assert fit["alpha_height_db"] == pytest.approx(8, abs=1)


@pytest.mark.parametrize(("peak_hz", "height_db"), [(10, 0), (6, 10), (15, 10)])
def test_a_neighbouring_rhythm_or_none_gives_no_alpha_peak(peak_hz, height_db):
    fit = fit_at_rest(coloured(np.random.default_rng(1), 1.5, peak_hz, height_db))
    assert np.isnan(fit["individual_alpha_hz"])
    assert fit["exponent"] == pytest.approx(1.5, abs=0.1)


def test_neither_mains_nor_a_filter_bends_the_slope():
    def raw(**changes):
        return coloured(np.random.default_rng(2), 1.5, **changes)

    past_the_edge = fit_at_rest(raw(), spectra_hz=(0.5, 60), filter_hz=(3, 30))
    assert (past_the_edge["low_hz"], past_the_edge["high_hz"]) == (3, 30)
    wide = {"spectra_hz": (2, 70), "filter_hz": (0.1, 80)}
    humming = fit_at_rest(raw(mains_uv=50), **wide)
    assert humming["exponent"] == pytest.approx(fit_at_rest(raw(), **wide)["exponent"], abs=0.005)
    notched = fit_at_rest(raw().notch_filter(50), **wide)
    stated = fit_at_rest(raw().filter(2, 25, method="iir"))
    for fit in (past_the_edge, humming, notched, stated):
        assert fit["exponent"] == pytest.approx(1.5, abs=0.12)


@pytest.mark.parametrize(("edge_hz", "method"), [(30, "iir"), (30, "fir"), (20, "fir")])
def test_a_filter_that_the_file_does_not_state_gives_no_slope(edge_hz, method):
    raw = coloured(np.random.default_rng(3), 1)
    hidden = mne.io.RawArray(raw.copy().filter(None, edge_hz, method=method).get_data(), raw.info)
    fit = fit_at_rest(hidden)
    assert np.isnan(fit["exponent"])
    assert "End spectra_hz" in fit["problem"]


def test_closed_eyes_have_their_peak_and_blinks_do_not_steepen_open_ones(eeg_data, tmp_path):
    settings = EegSettings(spectra=True)
    analyze_files(sorted(eeg_data.glob("rest/*.edf")), settings=settings).write(tmp_path)
    opened, closed = pd.read_table(tmp_path / "aperiodic.tsv").itertuples()
    assert closed.individual_alpha_hz == pytest.approx(10.5, abs=0.25)
    assert np.isnan(opened.individual_alpha_hz)
    assert opened.exponent == pytest.approx(closed.exponent, abs=0.3)
    bands = pd.read_table(tmp_path / "conditions.tsv")
    assert bands["alpha_db"].diff()[1] == pytest.approx(9.52, abs=0.1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"measures": {"alpha": {"around_peak_hz": [8, 12]}}}, "counts from the peak"),
        ({"measures": {"alpha": {"around_peak_hz": [-2, 2], "band_hz": [8, 9]}}}, "either"),
        ({"measures": {"theta": {"around_peak_hz": [-6, -4]}}}, "could give 1 to 10 Hz"),
        ({"spectra": True, "spectra_s": [0, 0.5]}, "at least 1 s"),
        ({"spectra": True, "spectra_hz": [20, 35]}, "peak_search_hz must lie inside"),
        ({"overrides": {"p1": {"individual_alpha_hz": 100}}}, "inside peak_search_hz"),
    ],
)
def test_settings_that_cannot_work_are_refused(values, message):
    with pytest.raises(YokedError, match=message):
        validate(EegSettings, values, "eeg").for_files()


@dataclass(frozen=True)
class Rested(yk.Task):
    choices, keys = ("a", "b"), ("f", "j")
    eeg_contrast = yk.Contrast("kind", "rare", "common")
    triggers: ClassVar = {"target": 20, "rest": 30}
    eeg_measures: ClassVar = {"alpha": {"around_peak_hz": (-1, 1), "channels": "Pz"}}

    def timeline(self, trial):
        return [yk.Event("target", 1.0, trigger=20, opens_response=True, locks_eeg=True)]

    def schedule(self, rng, *, session, cell):
        n = np.arange(40)
        return pd.DataFrame({"kind": np.where(n % 2, "common", "rare"), "block": 1 + n // 10})

    def rest_before(self, block):
        return [yk.Event("eyes closed", 60, trigger=30)] if block == 1 else []


def test_a_rest_that_was_shown_again_counts_once_and_a_lost_one_is_named():
    triggers = pd.DataFrame({"code": ["30", "note", "30", "20"], "time_s": [5.0, 20, 100, 170]})
    assert rest_spans(Rested(), pd.DataFrame(), triggers) == {"eyes closed": [(100, 160)]}
    with pytest.warns(yk.YokedWarning, match="'eyes closed' was found 0 times"):
        assert rest_spans(Rested(), pd.DataFrame(), triggers[3:]) == {}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Exponents of 2 at rest and 1 in trials. On rare ones, a huge potential, and more alpha."""
    task, folder, sessions, tables = Rested(), tmp_path_factory.mktemp("rested"), [], []
    given = {"overrides": {"given": {"individual_alpha_hz": 9}}}
    settings = EegSettings(**PLAIN | given, reject_uv=1000)
    for seed, (who, peak_hz) in enumerate({"slow": 8, "fast": 12, "none": 0, "given": 0}.items()):
        rng, height_db = np.random.default_rng(seed), 12 if peak_hz else 0
        parts = [
            coloured(rng, exponent, peak_hz, height_db, seconds=seconds, rate_hz=128)
            for exponent, seconds in ((2, 62), (1, 135))
        ]
        data, onsets_s = np.hstack([p.get_data() for p in parts]), 65 + 3.25 * np.arange(40)
        onsets_s += rng.integers(0, 4, 40) / 16
        for first in np.rint(128 * onsets_s[::2]).astype(int):
            data[0, first : first + 192] *= 1 + np.hanning(192) * bool(peak_hz) / 2
            data[0, first + 64 : first + 96] += 60e-6 * np.hanning(32)
        raw = mne.io.RawArray(data, parts[0].info, verbose="error")
        raw.set_annotations(mne.Annotations([1, *onsets_s], 0, ["30", *["20"] * 40]))
        raw.save(path := folder / f"{who}_raw.fif", verbose="error")
        table = task.schedule(rng, session=1, cell=0).assign(
            participant=who, session=1, trial=np.arange(1, 41), choice="a", onset_s=onsets_s
        )
        tables.append(table := task.prepare(table))
        own = settings.for_session(who, 1)
        record = analyze_session(
            RecordedSession(who, task, task.as_trials(table), [path], own, {}, [])
        )
        sessions.append(SessionResult(who, 1, RecordingResult.from_record(record)))
    keys = [each.key for each in sessions]
    trials = pd.concat(tables, ignore_index=True)
    return analyze_group(task, trials, sessions, all_sessions=keys, settings=settings, seed=0)


def test_rests_and_trials_have_their_own_slopes_whatever_the_evoked_potential(study):
    exponents = study.spectra.fits.groupby("condition")["exponent"].mean()
    assert exponents["eyes closed"] == pytest.approx(2, abs=0.1)
    np.testing.assert_allclose(exponents[["rare", "common"]], 1, atol=0.1)
    values = pd.concat(study.spectra.person_values(study.contrast), axis=1)
    assert values.loc["fast", "individual_alpha_hz, eyes closed"] == pytest.approx(12, abs=0.3)
    assert {"exponent", "exponent, rare minus common"} <= set(values)


def test_bands_follow_each_peak_and_whoever_has_none_is_named(study):
    quality = study.quality.set_index("participant")
    np.testing.assert_allclose(quality["individual_alpha_hz"], [8, 12, np.nan, 9], atol=0.3)
    assert quality["alpha_peak_from"].dropna().tolist() == [*["eyes closed"] * 2, "the settings"]
    pooled = study.conditions.groupby("participant")["alpha_pooled_db"].mean()
    assert np.isnan(pooled["none"])
    # A band that stayed at 10 Hz would hold about 10 dB.
    assert min(pooled["slow"] - 10 * np.log10(12 / 8), pooled["fast"]) > 11
    assert study.tests.set_index("measure").loc["alpha_db", "n_participants"] == 3

    settings = EegSettings(**PLAIN).for_task(Rested())
    found = sections(Rested(), study, settings, who="people", simulated=True, pages="pages")
    said = " ".join(str(each) for section in found for each in section.findings)
    assert "1 of 4 recordings, so alpha could not be measured in none." in said
    assert "In 'eyes closed', no true alpha peak was found for none, given." in said
    assert "the slope did not clearly differ" in said
    methods = describe_analysis(settings, study)
    assert "from -1 to +1 Hz around each recording's alpha peak" in methods
    assert "No alpha peak was found in 1 recording." in methods
