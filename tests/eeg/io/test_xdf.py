"""XDF files as amplifiers' programs write them: jittered, in chunks, restarted, and with gaps."""

import struct

import numpy as np
import pytest

from yoked import YokedError, YokedWarning
from yoked.eeg import EegSettings, find_triggers, read_recording
from yoked.eeg.cleaning.epochs import why_unusable
from yoked.eeg.io.annotations import segments
from yoked.eeg.io.time_stamps import fit_sample_times

RATES_HZ = (125, 250, 500, 1000, 2048)
STAMPINGS = ("exact", "each sample", "each chunk", "on arrival")


def chunk(tag, content):
    return struct.pack("<BIH", 4, len(content) + 2, tag) + content


def stream(number, stamps, values, *, name="amp", kind="EEG", rate_hz=250, desc="", offset_s=0):
    """One stream whose clock is `offset_s` behind the recorder's. A list holds markers."""
    if isinstance(values, list):
        layout, n_channels, rate_hz, kind = "string", 1, 0, "Markers"
        rows = [bytes([1, len(text)]) + text.encode() for text in values]
    else:
        layout = "int16" if values.dtype.kind == "i" else "float32"
        values = values.astype(layout).reshape(len(stamps), -1)
        n_channels, rows = values.shape[1], map(np.ndarray.tobytes, values)
    key, stamps = struct.pack("<I", number), np.asarray(stamps) - offset_s
    header = (
        f"<info><name>{name}</name><type>{kind}</type><channel_count>{n_channels}</channel_count>"
        f"<nominal_srate>{rate_hz}</nominal_srate><channel_format>{layout}</channel_format>"
        f"<desc>{desc}</desc></info>"
    )
    samples = b"".join(struct.pack("<Bd", 8, t) + row for t, row in zip(stamps, rows, strict=True))
    return (
        chunk(2, key + header.encode())
        + chunk(3, key + struct.pack("<BI", 4, len(stamps)) + samples)
        + chunk(4, key + struct.pack("<dd", stamps[0], offset_s))
        + chunk(6, key + f"<info><sample_count>{len(stamps)}</sample_count></info>".encode())
    )


def read(folder, *streams, **settings):
    (path := folder / "one.xdf").write_bytes(b"XDF:" + b"".join(streams))
    return read_recording(path, EegSettings(**settings))


def channels(*described):
    listed = ("".join(f"<{k}>{v}</{k}>" for k, v in each.items()) for each in described)
    return f"<channels>{''.join(f'<channel>{each}</channel>' for each in listed)}</channels>"


def draw_stamps(rng, n_gaps, rate_hz, stamping, seconds):
    """Return when each surviving sample was taken, and its stamp.

    Jitter has an SD of up to 5 ms about the usual delay, which no file can reveal. Some deliveries
    stall for up to a second and then catch up, which loses nothing.
    """
    gaps_s = np.exp(rng.uniform(np.log(0.02), np.log(30), n_gaps))
    size = 1 if stamping in STAMPINGS[:2] else round(rng.uniform(0.016, 0.06) * rate_hz)
    n_chunks = round(seconds * rate_hz / size)
    skipped = np.zeros(n_chunks)
    np.add.at(skipped, rng.integers(1, n_chunks, n_gaps), np.ceil(gaps_s * rate_hz))
    counts = np.arange(n_chunks * size) + np.repeat(skipped.cumsum(), size)
    true_s = 5000 + counts / rate_hz * (1 + 1e-6 * rng.uniform(-150, 150))
    if stamping == "exact":
        return true_s, true_s
    is_one_sided = rng.random() < 0.5
    delays = (
        rng.exponential(1, n_chunks) - np.log(2) if is_one_sided else rng.normal(0, 1, n_chunks)
    )
    arrived_s = true_s[size - 1 :: size] + rng.uniform(0.0002, 0.005) * delays
    for first in rng.integers(0.1 * n_chunks, 0.9 * n_chunks, rng.integers(3)):
        arrived_s[first:] = np.maximum(arrived_s[first:], arrived_s[first] + rng.uniform(0.05, 1))
    back_s = np.arange(size)[::-1] / rate_hz if stamping == "each chunk" else np.zeros(size)
    return true_s, (arrived_s[:, None] - back_s).ravel()


def marker_errors(seed):
    """Return the error in samples of each marker whose trial is kept, and the number sent."""
    rng = np.random.default_rng(seed)
    rate_hz, stamping = RATES_HZ[seed % 5], STAMPINGS[seed % 4]
    true_s, stamps = draw_stamps(rng, rng.integers(1, 6), rate_hz, stamping, 90)
    sent = rng.integers(len(true_s), size=200)
    times = fit_sample_times(stamps, [])
    placed = np.rint(times.samples_at(true_s[sent]))
    limits = np.ravel(times.segments)
    is_kept = np.abs(placed[:, None] - limits).min(axis=1) > 0.25 * rate_hz
    return (placed - sent)[is_kept], len(sent)


def test_under_dropouts_a_marker_is_within_two_samples_or_left_out():
    errors, n_sent = zip(*map(marker_errors, range(100)), strict=True)
    assert max(np.abs(each).max(initial=0) for each in errors) <= 2
    assert np.mean(np.divide([len(each) for each in errors], n_sent) > 0.85) > 0.85


@pytest.mark.parametrize("stamping", STAMPINGS)
def test_jitter_and_stalls_alone_make_no_gap(stamping):
    for seed in range(15):
        rng, rate_hz = np.random.default_rng(seed), RATES_HZ[seed % 5]
        _, stamps = draw_stamps(rng, 0, rate_hz, stamping, 90)
        times = fit_sample_times(stamps, [])
        assert times.segments == [(0, len(stamps))]
        assert times.is_sure.all()
        assert times.rate_hz == pytest.approx(rate_hz, rel=2e-4)


@pytest.mark.usefixtures("ignoring_notes")
@pytest.mark.parametrize("seed", range(8))
def test_a_file_with_dropouts_keeps_each_trigger_on_its_own_sample(tmp_path, seed):
    rng, rate_hz = np.random.default_rng(seed), (250, 500)[seed // 4]
    true_s, stamps = draw_stamps(rng, 2, rate_hz, STAMPINGS[seed % 4], 60)
    sent_s = np.arange(true_s[0] + 1, true_s[-1], 0.73)
    raw = read(
        tmp_path,
        stream(1, stamps, true_s - true_s[0], rate_hz=rate_hz, offset_s=300),
        stream(2, sent_s, [str(number) for number in range(len(sent_s))], offset_s=-20),
    )
    found = find_triggers(raw).table
    samples = found["sample"].to_numpy()
    found = found[np.equal(why_unusable(raw, samples - rate_hz / 4, samples + rate_hz / 4), "")]
    taken_s = true_s[0] + 1e6 * raw.get_data()[0, found["sample"]]
    np.testing.assert_allclose(taken_s, sent_s[found["code"].astype(int)], atol=2 / rate_hz)
    assert len(found) > 0.85 * 60 / 0.73


@pytest.mark.parametrize(("rate_hz", "gap_s"), [(500, 0.3), (250, 1.5), (1000, 0.02)])
def test_a_short_gap_is_a_break_and_is_announced(tmp_path, rate_hz, gap_s):
    stamps = np.arange(10_000) / rate_hz + np.repeat([0, gap_s], 5000)
    markers = stream(2, [*stamps[[4900, 5100]], stamps[5000] - gap_s / 2], ["21"] * 3)
    with pytest.warns(YokedWarning) as heard:
        raw = read(tmp_path, stream(1, stamps, stamps, rate_hz=rate_hz), markers)
    assert f"gaps: 1, of {gap_s:.2f} s" in str(heard[0].message)
    assert str(heard[1].message).endswith("place them: 1.")
    assert segments(raw) == [(0, 5000), (5000, 10_000)]
    assert find_triggers(raw).table["sample"].tolist() == [4900, 5100]
    assert raw.info["sfreq"] == rate_hz


def test_a_packet_lost_every_second_is_no_slow_clock():
    counts = np.arange(30_000)
    times = fit_sample_times(counts[counts % 500 >= 12] / 500, [])
    assert (len(times.segments), round(times.rate_hz, 3)) == (60, 500)


@pytest.mark.parametrize("every", [60, 125, 200])
def test_losses_too_frequent_to_mark_misplace_no_marker(every):
    counts = np.arange(30_000)
    stamps = counts[counts % every >= 10] / 500
    placed = fit_sample_times(stamps, []).samples_at(stamps)
    assert np.nanmax(np.abs(np.rint(placed) - np.arange(len(stamps)))) <= 2


def test_a_time_that_a_clock_showed_twice_places_no_marker():
    stamps = np.arange(20_000) / 250 - np.repeat([0, 10], 10_000)
    placed = fit_sample_times(stamps, []).samples_at(np.array([20.0, 35.0, 50.0]))
    np.testing.assert_allclose(placed, [5000, np.nan, 15_000])


@pytest.mark.usefixtures("ignoring_notes")
def test_a_restarted_stream_is_joined_and_a_namesake_is_not_taken_for_it(tmp_path):
    first, second = np.arange(1000) / 250, 10 + np.arange(500) / 250
    streams = [
        stream(1, second, second),
        stream(2, first, first),
        stream(3, first, np.ones((1000, 3)), kind="Motion"),
        stream(4, [1.0, 11.0], ["21", "22"]),
    ]
    for chosen in (None, "amp"):
        raw = read(tmp_path, *streams, xdf_stream=chosen)
        assert segments(raw) == [(0, 1000), (1000, 1500)]
        np.testing.assert_allclose(raw.get_data()[0] * 1e6, [*first, *second], atol=1e-5)
        assert find_triggers(raw).table["sample"].tolist() == [250, 1250]


def test_two_amplifiers_of_one_name_need_a_choice(tmp_path):
    stamps = np.arange(1000) / 250
    streams = stream(1, stamps, stamps), stream(2, stamps, -stamps)
    with pytest.raises(YokedError, match=r"2 streams of type EEG.*amp#1, amp#2"):
        read(tmp_path, *streams)
    assert read(tmp_path, *streams, xdf_stream="amp#2").get_data()[0, 250] == pytest.approx(-1e-6)


def test_units_types_and_a_declared_delay_are_used(tmp_path):
    desc = channels(
        {"label": "Cz", "unit": "millivolt"},
        {"label": "Pz", "unit": "nV", "type": "EEG"},
        {"label": "Fz", "unit": "microvolts", "scaling_factor": 0.1},
        {"label": "left", "unit": "µV", "type": "HEOG"},
        {"label": "lines", "unit": "code", "type": "EEG"},
    )
    desc += "<synchronization><offset_mean>0.04</offset_mean></synchronization>"
    stamps = np.arange(1000) / 250
    values = np.outer(stamps.astype(int), [1, 1, 1, 1, 0])
    raw = read(tmp_path, stream(1, stamps, values, desc=desc), stream(2, [1.0], ["21"]))
    np.testing.assert_allclose(raw.get_data()[:, 250], [1e-3, 1e-9, 1e-7, 1e-6, 0])
    assert raw.get_channel_types() == ["eeg", "eeg", "eeg", "eog", "stim"]
    assert find_triggers(raw).table["sample"].tolist() == [260]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"desc": channels({"unit": "counts"}, {"unit": "counts"})}, "no unit of voltage"),
        ({"desc": channels({"label": "Cz"})}, "describes 1 channels but holds 2"),
        ({"rate_hz": 0}, "time stamps show 250.000 Hz"),
    ],
)
def test_a_header_that_does_not_fit_is_named(tmp_path, options, said):
    stamps = np.arange(1000) / 250
    with pytest.warns(YokedWarning, match=said):
        read(tmp_path, stream(1, stamps, np.column_stack([stamps, stamps]), **options))
