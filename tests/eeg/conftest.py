import warnings

import mne
import numpy as np
import pytest

from tests.eeg.comparison import write_recording
from yoked import YokedWarning
from yoked.eeg import filter_recording, fit_cleaning, read_recording, without_drift


@pytest.fixture(autouse=True)
def quiet_mne():
    with mne.use_log_level("error"):
        yield


@pytest.fixture
def ignoring_notes():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", YokedWarning)
        yield


@pytest.fixture(scope="session")
def eeg_data(real_data):
    return real_data / "eeg"


@pytest.fixture(scope="session")
def simulated_file(tmp_path_factory):
    """Forty flicker trials at 256 Hz, with every artefact."""
    return write_recording(tmp_path_factory.mktemp("eeg") / "simulated.vhdr", 40, 256)


@pytest.fixture(scope="session")
def simulated_steps(simulated_file):
    """That recording filtered, its copy without drift, and its cleaning."""
    filtered = filter_recording(read_recording(simulated_file))
    steady = without_drift(filtered)
    return filtered, steady, fit_cleaning(steady)


@pytest.fixture
def noise():
    """Makes a recording of white noise, 10 µV in size."""

    def make(names=("Fz", "Cz", "Pz", "Oz"), *, seconds=20, rate_hz=256, kinds="eeg", seed=0):
        data = np.random.default_rng(seed).normal(0, 1e-5, (len(names), round(seconds * rate_hz)))
        return mne.io.RawArray(data, mne.create_info(list(names), rate_hz, kinds))

    return make
