"""What is known of a recording from elsewhere, and is kept in a small file beside it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from yoked.core.errors import YokedError

EVENTS_ENDING, DETAILS_ENDING = ".yoked-events.tsv", ".yoked.json"
"""Each is added to the whole name of the recording."""


@dataclass(frozen=True)
class RecordingDetails:
    """Facts that a recording's own file lacks. Channels go by the names that the file gives."""

    channel_types: dict[str, str] = field(default_factory=dict)
    """MNE's types, such as "eog" and "misc"."""
    bad_channels: tuple[str, ...] = ()
    mains_hz: float | None = None

    @classmethod
    def beside(cls, recording: Path) -> "RecordingDetails":
        """Return the details that were stored with a recording, if any were."""
        if not (path := details_file(recording)).is_file():
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            return cls(stored["channel_types"], tuple(stored["bad_channels"]), stored["mains_hz"])
        except (ValueError, KeyError, TypeError) as error:
            raise YokedError(f"{path} is damaged. Restore it from a backup.") from error

    def write_beside(self, recording: Path) -> None:
        """Store the details, unless there are none."""
        if self != RecordingDetails():
            details_file(recording).write_text(json.dumps(asdict(self), indent=2) + "\n")


def details_file(recording: Path) -> Path:
    """Return where a recording's details are stored."""
    return recording.with_name(recording.name + DETAILS_ENDING)


def events_file(recording: Path) -> Path:
    """Return where the events that were imported with a recording are stored."""
    return recording.with_name(recording.name + EVENTS_ENDING)
