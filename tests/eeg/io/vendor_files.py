"""One known recording, written in vendors' formats from the layouts of their files.

Each writer takes a folder, writes `MICROVOLTS` there with `EVENTS` where the format has events,
and returns the path to open.
"""

import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.io import savemat

from yoked.eeg.io.vendors import utf8_paths

NAMES = ["Fz", "Cz", "Pz", "P3", "P4", "O1"]
RATE_HZ, N_SAMPLES, CUT = 250, 3000, 1503
COUNTS = np.random.default_rng(0).integers(-200, 200, (len(NAMES), N_SAMPLES))
MICROVOLTS = COUNTS / 10
EVENTS = {500: 21, 2250: 22}


def fields(values, width):
    return b"".join(str(value).encode().ljust(width, b"\0") for value in values)


def trigger_line():
    line = np.zeros(N_SAMPLES, int)
    for sample, code in EVENTS.items():
        line[sample : sample + 3] = code
    return line


def gdf(folder, event_rate_hz=RATE_HZ):
    n, events = len(NAMES), sorted([*EVENTS.items(), (CUT, 0x7FFE)])
    header = b"GDF 1.25" + fields(["X X", "X"], 80) + b"2027010112000000"
    header += struct.pack("<q44xqIII", 256 * (n + 1), N_SAMPLES // RATE_HZ, 1, 1, n)
    header += fields(NAMES, 16) + bytes(80 * n) + fields(["uV"] * n, 8)
    header += np.repeat([-100.0, 100.0], n).tobytes() + np.repeat([-1000, 1000], n).tobytes()
    header += bytes(80 * n) + np.repeat([RATE_HZ, 3], n).astype("<i4").tobytes() + bytes(32 * n)
    records = COUNTS.reshape(n, -1, RATE_HZ).transpose(1, 0, 2).astype("<i2").tobytes()
    samples, codes = np.transpose(events)
    table = b"\x01" + event_rate_hz.to_bytes(3, "little") + struct.pack("<I", len(events))
    table += (samples + 1).astype("<u4").tobytes() + codes.astype("<u2").tobytes()
    (path := folder / "p1.gdf").write_bytes(header + records + table)
    return path


def gdf_2(folder):
    n, events = len(NAMES), sorted([*EVENTS.items(), (CUT, 0x7FFE)])
    header = fields(["GDF 2.20X X"], 184)
    header += struct.pack("<H50xqIIH2x", n + 1, N_SAMPLES // RATE_HZ, 1, 1, n)
    header += fields(NAMES, 16) + bytes(86 * n) + struct.pack("<H", 4275) * n  # microvolts
    header += np.repeat([-100.0, 100.0, -1000.0, 1000.0], n).tobytes() + bytes(80 * n)
    header += np.repeat([RATE_HZ, 3], n).astype("<i4").tobytes() + bytes(32 * n)
    records = COUNTS.reshape(n, -1, RATE_HZ).transpose(1, 0, 2).astype("<i2").tobytes()
    samples, codes = np.transpose(events)
    table = b"\x01" + len(events).to_bytes(3, "little") + struct.pack("<f", RATE_HZ)
    table += (samples + 1).astype("<u4").tobytes() + codes.astype("<u2").tobytes()
    (path := folder / "p1.gdf").write_bytes(header + records + table)
    return path


def neuroscan(folder):
    n = len(NAMES)
    header, first = bytearray(900), 900 + 75 * n
    header[:11] = b"Version 3.0"
    struct.pack_into("<H", header, 370, n)
    struct.pack_into("<H", header, 376, RATE_HZ)
    struct.pack_into("<i", header, 864, N_SAMPLES)
    struct.pack_into("<i", header, 886, first + 2 * COUNTS.size)
    for place, name in enumerate(NAMES):
        channel = bytearray(name.encode().ljust(75, b"\0"))
        struct.pack_into("<ff", channel, 19, 10 * place, 7 * (place % 3))
        struct.pack_into("<f", channel, 59, 20.48)
        struct.pack_into("<f", channel, 71, 1.0)
        header += channel
    # MNE takes an event's offset for the end of its sample.
    events = [(code, 0, sample + 1) for sample, code in EVENTS.items()] + [(0, 0xE0, CUT)]
    table = b"".join(struct.pack("<HBBl", c, 0, flag, first + 2 * n * at) for c, flag, at in events)
    samples = COUNTS.T.astype("<i2").tobytes()
    (path := folder / "p1.cnt").write_bytes(
        header + samples + struct.pack("<Bll", 1, len(table), 0) + table
    )
    return path


def egi(folder, version=2):
    """Whole numbers with 16 bits over 6,554 µV, and events that last three samples."""
    header = struct.pack(
        ">i6hi5h", version, 2027, 1, 1, 12, 0, 0, 0, RATE_HZ, len(NAMES), 1, 16, 6554
    )
    header += struct.pack(">ih", N_SAMPLES, 2) + b"DI21DI22"
    rows = np.vstack([COUNTS, trigger_line() == 21, trigger_line() == 22])
    (path := folder / "p1.raw").write_bytes(header + rows.T.astype(">i2").tobytes())
    return path


def mff(folder):
    mffpy = pytest.importorskip("mffpy", reason="MFF needs mffpy")
    from mffpy.bin_writer import BinWriter

    start = datetime(2027, 1, 1, 12, tzinfo=UTC)
    data = np.vstack([MICROVOLTS, np.zeros((33 - len(NAMES), N_SAMPLES))]).astype("f4")
    signal = BinWriter(sampling_rate=RATE_HZ, data_type="EEG")
    signal.add_block(data[:, :CUT])
    signal.add_block(data[:, CUT:], offset_us=0)
    writer = mffpy.Writer(str(path := folder / "p1.mff"))
    writer.addxml("fileInfo", recordTime=start)
    writer.add_coordinates_and_sensor_layout("HydroCel GSN 32 1.0")
    events = [
        {"beginTime": start + timedelta(seconds=at / RATE_HZ), "duration": 1, "code": f"DI{code}"}
        for at, code in EVENTS.items()
    ]
    writer.addxml("eventTrack", "Events_DIN.xml", name="DIN", trackType="EVNT", events=events)
    writer.addbin(signal)
    writer.write()
    return path


def ant(folder, is_described=True):
    pytest.importorskip("antio", reason="ANT Neuro needs antio")
    from antio.libeep import pyeep

    channels = pyeep.create_channel_info()
    for name in NAMES:
        pyeep.add_channel(channels, name, "CPz", "uV")
    with utf8_paths():
        handle = pyeep.write_cnt(str(path := folder / "p1.cnt"), RATE_HZ, channels, 0)
    pyeep.add_samples(handle, MICROVOLTS.T.ravel().tolist(), len(NAMES))
    pyeep.close(handle)
    if is_described:
        text = b"[StartDate]\n4.6e+04\n[StartFraction]\n0.0\n"
        text += b"[SubjectDateOfBirth]\n0 0 0 1 0 90 0 0 0\n"
        text += b"\n" * (len(text) % 2)
        body = path.read_bytes()[8:] + b"info" + struct.pack("<I", len(text)) + text
        path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    rows = [f"{at / RATE_HZ:.6f} 0 {code}\n" for at, code in EVENTS.items()]
    path.with_suffix(".trg").write_text(f"{1 / RATE_HZ} {2 * len(NAMES) + 4}\n" + "".join(rows))
    return path


def curry(folder):
    pytest.importorskip("curryreader", reason="Curry needs curryreader")

    def listing(name, rows):
        lines = [f"{name} START", f"{name} END", f"{name} START_LIST", *rows, f"{name} END_LIST"]
        return "\n" + "\n".join(lines) + "\n"

    start = ["Year", "Month", "Day", "Hour", "Min", "Sec", "Millisec"]
    values = {f"Start{name}": 1 for name in start} | {
        "FileVersion": 804,
        "NumSamples": N_SAMPLES,
        "NumChannels": len(NAMES),
        "NumTrials": 1,
        "SampleFreqHz": RATE_HZ,
        "SampleTimeUsec": 10**6 // RATE_HZ,
        "DataByteOrder": "INTEL",
        "DataSampOrder": "SAMP",
        "AmplifierInfo": "none",
    }
    header = "".join(f"{name} = {value}\n" for name, value in values.items())
    header += f"DEVICE_PARAMETERS START\nDataUnit = uV\nNumChanThisGroup = {len(NAMES)}\n"
    header += "DEVICE_PARAMETERS END\n" + listing("LABELS", NAMES)
    header += listing("SENSORS", [f"{10 * i} 20 80" for i in range(len(NAMES))])
    header += listing("IMPEDANCE_VALUES", ["5 " * len(NAMES)])
    header += listing("EPOCH_INFORMATION", [])
    (folder / "p1.cdt.dpa").write_text(header)
    rows = [f"{at} 0 {code} -1 {at} {at} 0 0 0 0 0" for at, code in EVENTS.items()]
    (folder / "p1.cdt.cef").write_text(
        listing("NUMBER_LIST", rows) + listing("REMARK_LIST", ["", ""])
    )
    (path := folder / "p1.cdt").write_bytes(MICROVOLTS.T.astype("<f4").tobytes())
    return path


def bci2000(folder):
    n = len(NAMES)
    text = (
        "BCI2000V= 1.1 HeaderLen= {:6} SourceCh= 6 StatevectorLen= 1 DataFormat= int16\r\n"
        "[ State Vector Definition ]\r\nStimulusCode 8 0 0 0\r\n[ Parameter Definition ]\r\n"
        f"Source int SamplingRate= {RATE_HZ}Hz 256 1 % // rate\r\n"
        f"Source list ChannelNames= {n} {' '.join(NAMES)} % % % // names\r\n"
        f"Source floatlist SourceChOffset= {n} {'40 ' * n}0 % % // offsets\r\n"
        f"Source floatlist SourceChGain= {n} 0.0001mV 0.1muV {'0.1 ' * (n - 2)}1 % %\r\n\r\n"
    )
    frames = np.zeros(N_SAMPLES, [("signal", "<i2", n), ("state", "u1")])
    frames["signal"], frames["state"] = COUNTS.T + 40, trigger_line()
    header = text.format(len(text.format(0))).encode()
    (path := folder / "p1.dat").write_bytes(header + frames.tobytes())
    return path


def nihon_kohden(folder):
    """Two blocks, and a log whose events are timed to the second."""
    version, control = b"EEG-1100A V01.00", 0x400
    content = bytearray(0x17FE)
    content[:16] = content[0x81:0x91] = version
    struct.pack_into("<BI", content, 0x91, 1, control)
    content[control + 17] = 2
    digits = np.rint(MICROVOLTS / (6399.902 / 65535)).astype(int) + 0x8000
    for number, block in enumerate(np.split(digits, [1500], axis=1)):
        struct.pack_into("<I", content, control + 18 + 20 * number, len(content))
        header = bytearray(0x27)
        header[0], header[0x26] = 1, len(NAMES)
        struct.pack_into("<HI", header, 0x1A, RATE_HZ, 10 * block.shape[1] // RATE_HZ)
        header += b"".join(bytes([place]) + bytes(9) for place in (16, 17, 18, 6, 7, 8))
        content += header + np.vstack([block, 0 * block[:1]]).T.astype("<u2").tobytes()
    (path := folder / "p1.EEG").write_bytes(content)
    log = bytearray(0x414)
    log[:16] = log[0x401:0x411] = version
    struct.pack_into("<BI", log, 0x91, 1, 0x400)
    log[0x412] = len(EVENTS)
    for sample, code in EVENTS.items():
        log += (fields([code], 20) + f"0000{sample // RATE_HZ:02}".encode()).ljust(45, b"\0")
    path.with_suffix(".LOG").write_bytes(log)
    path.with_suffix(".21E").write_text("[ELECTRODE]\n0016=FZ\n")
    return path


def persyst(folder, times="0=100.0\n1000=104.0"):
    channels = "\n".join(f"{name}-Ref={number}" for number, name in enumerate(NAMES, 1))
    comments = "\n".join(f"{at / RATE_HZ},0,0,100,{code}" for at, code in EVENTS.items())
    (path := folder / "p1.lay").write_text(
        f"[FileInfo]\nFile=p1.dat\nFileType=Interleaved\nSamplingRate={RATE_HZ}\nHeaderLength=0\n"
        f"Calibration=0.1\nWaveformCount={len(NAMES)}\nDataType=0\n[ChannelMap]\n{channels}\n"
        "[Patient]\nSex=m\nHand=r\nBirthDate=01/01/90\nTestDate=01/01/2027\nTestTime=12:00:00\n"
        f"[SampleTimes]\n{times}\n[Comments]\n{comments}\n"
    )
    (folder / "p1.dat").write_bytes(COUNTS.T.astype("<i2").tobytes())
    return path


def nicolet(folder):
    (folder / "p1.head").write_text(
        f"start_ts=2027-01-01 12:00:00.000\nnum_samples={N_SAMPLES}\nsample_freq={RATE_HZ}\n"
        f"conversion_factor=0.1\nnum_channels={len(NAMES)}\nelec_names=[{','.join(NAMES)}]\n"
    )
    (path := folder / "p1.data").write_bytes(COUNTS.T.astype("<i2").tobytes())
    return path


def nedf(folder):
    pytest.importorskip("defusedxml", reason="NEDF needs defusedxml")
    montage = "".join(f"<Channel>{name}</Channel>" for name in NAMES)
    header = (
        "<nedf><NEDFversion>1.4</NEDFversion><NumberOfChannelsOfAccelerometer>3"
        "</NumberOfChannelsOfAccelerometer><EEGSettings>"
        f"<TotalNumberOfChannels>{len(NAMES)}</TotalNumberOfChannels>"
        f"<EEGSamplingRate>{RATE_HZ}</EEGSamplingRate><EEGMontage>{montage}</EEGMontage>"
        f"<NumberOfRecordsOfEEG>{N_SAMPLES}</NumberOfRecordsOfEEG></EEGSettings></nedf>"
    )
    digits = np.rint(MICROVOLTS.T * 1e-6 / (0.4 / 8388607)).astype(">i4")
    sample = [("eeg", "u1", (len(NAMES), 3)), ("trigger", ">i4")]
    records = np.zeros(N_SAMPLES // 5, [("motion", ">u2", 3), ("samples", sample, 5)])
    records["samples"]["eeg"] = digits.copy().view("u1").reshape(-1, 5, len(NAMES), 4)[..., 1:]
    records["samples"]["trigger"] = trigger_line().reshape(-1, 5)
    (path := folder / "p1.nedf").write_bytes(fields([header], 10240) + records.tobytes())
    return path


def fieldtrip(folder, n_trials=1):
    def cell(items):
        cells = np.empty(len(items), object)
        cells[:] = [None] * len(items)
        for place, item in enumerate(items):
            cells[place] = item
        return cells

    data = {
        "label": cell(NAMES),
        "trial": cell([MICROVOLTS * 1e-6] * n_trials),
        "time": cell([np.arange(N_SAMPLES) / RATE_HZ] * n_trials),
        "fsample": float(RATE_HZ),
    }
    savemat(path := folder / "p1.mat", {"continuous": data}, do_compression=True)
    return path


def eeglab(folder, events, data=MICROVOLTS, name="p1"):
    """`events` are pairs of a type and a latency, which counts from 1."""
    rows = [(kind, float(latency), 0.0) for kind, latency in events]
    content = {
        "data": data.astype("f4"),
        "nbchan": float(len(data)),
        "pnts": float(data.shape[1]),
        "trials": 1.0,
        "srate": float(RATE_HZ),
        "chanlocs": np.array([(name,) for name in NAMES], [("labels", "O")]),
        "event": np.array(rows, [("type", "O"), ("latency", "O"), ("duration", "O")]),
    }
    savemat(path := folder / f"{name}.set", content, appendmat=False)
    return path
