import mne
import numpy as np

from yoked.eeg.simulation.head import standard_head


def test_the_simulated_head_has_the_lead_field_that_mne_gives():
    head = standard_head()
    info = mne.create_info(head.channels, 100, "eeg").set_montage("biosemi64")
    with mne.use_log_level("error"):
        sphere = mne.make_sphere_model("auto", "auto", info)
        grid = mne.setup_volume_source_space(sphere=sphere, pos=15.0, mindist=5, exclude=10)
        forward = mne.make_forward_solution(info, None, grid, sphere, meg=False)
    np.testing.assert_allclose(head.sources_m, forward["source_rr"] - sphere["r0"], atol=1e-12)
    np.testing.assert_allclose(head.lead_field.reshape(64, -1), forward["sol"]["data"], atol=1e-8)
