"""What differs between Windows, macOS and Linux, on stand-ins."""

from pathlib import Path

import pytest

from tests.lab.test_sessions import ADMITTED, RIG, verdicts
from yoked.lab.devices.outputs import choose_output, usable_outputs
from yoked.lab.journal import JournalFailure, JournalWriter, read_journal
from yoked.study.sessions.running import run
from yoked.support import files
from yoked.support.errors import YokedError

SPEAKERS, PHONES = "Speakers (Realtek High Definition Audio)", "Headphones (USB Audio CODEC)"
DEVICES = {
    "win32": [
        ("Microsoft Sound Mapper - Output", "MME", 2),
        (SPEAKERS[:31], "MME", 2),
        (PHONES, "MME", 2),
        (PHONES, "Windows DirectSound", 2),
        ("Microphone (USB Audio CODEC)", "Windows WASAPI", 0),
        (SPEAKERS, "Windows WASAPI", 2),
        (PHONES, "Windows WASAPI", 2),
        (PHONES, "Windows WDM-KS", 2),
    ],
    "darwin": [
        ("USB Audio CODEC", "Core Audio", 0),
        ("MacBook Pro Speakers", "Core Audio", 2),
        ("USB Audio CODEC", "Core Audio", 2),
    ],
    "linux": [
        ("HDA Intel PCH: ALC887 Analog (hw:0,0)", "ALSA", 2),
        ("HDA Intel PCH: HDMI 0 (hw:0,3)", "ALSA", 8),
        ("USB Audio CODEC: - (hw:1,0)", "ALSA", 2),
        ("sysdefault", "ALSA", 128),
        ("pulse", "ALSA", 32),
        ("default", "ALSA", 32),
    ],
}


def chosen(platform, wanted):
    fields = ("DeviceIndex", "DeviceName", "HostAudioAPIName", "NrOutputChannels")
    rows = [(float(number), *each) for number, each in enumerate(DEVICES[platform])]
    devices = [dict(zip(fields, row, strict=True)) for row in rows]
    output = choose_output(usable_outputs(devices, platform), wanted)
    return output and output.number


@pytest.mark.parametrize(
    ("platform", "wanted", "number"),
    [
        ("win32", "usb audio", 6),
        ("win32", SPEAKERS[:31], 5),
        ("win32", f"{PHONES} (Windows WASAPI)", 6),
        ("win32", "", None),
        ("darwin", "USB", 2),
        ("darwin", "", None),
        ("linux", "", 5),
        ("linux", "default", 5),
        ("linux", "USB", 2),
    ],
)
def test_each_system_opens_the_right_sound_device(platform, wanted, number):
    assert chosen(platform, wanted) == number


@pytest.mark.parametrize(
    ("platform", "wanted", "message"),
    [("win32", "Sound Mapper", "Choose from.*WASAPI"), ("linux", "Intel", "Analog.* or .*HDMI")],
)
def test_an_unfit_or_ambiguous_sound_device_is_refused(platform, wanted, message):
    with pytest.raises(YokedError, match=message):
        chosen(platform, wanted)


def test_what_a_system_cannot_tell_is_unknown_on_the_sheet(make_study, booth):
    booth.n_underruns, booth.hides_vsync = lambda: None, True
    study = make_study("tones", rig=RIG, session={"headphone_check": False})
    outcome = run(study, n_trials=1, consented=True)
    assert verdicts(outcome)["Sound gaps"] == verdicts(outcome)["Timing"] == "unknown"
    assert "UNKNOWN Sound gaps  Windows" in (outcome.folder.path / "sheet-run-1.txt").read_text(
        "utf-8"
    )


def test_a_brief_lock_is_waited_out_and_a_lasting_one_is_named(make_study, booth, monkeypatch):
    def locked_twice(action):
        refusals = []

        def locked(path, *arguments, **options):
            if "journal" in f"{path}{arguments}":
                refusals.append(path)
                if len(refusals) % 3:
                    raise PermissionError(13, "Permission denied")
            return action(path, *arguments, **options)

        return locked

    study = make_study(rig=RIG)
    with monkeypatch.context() as patch:
        patch.setattr(files, "LOCK_WAIT_S", 60)
        patch.setattr(Path, "open", locked_twice(Path.open))
        patch.setattr(Path, "replace", locked_twice(Path.replace))
        outcome = run(study, n_trials=2, **ADMITTED)
        patch.setattr(files, "LOCK_WAIT_S", 0)
        with pytest.raises(JournalFailure, match="Close any program that holds it"):
            JournalWriter(outcome.folder.journal, 1).append("pause")
    assert len(read_journal(outcome.folder.journal).rows) == 2
