"""The tasks that come with yoked, one a file."""

from yoked.experiments.bandit import Bandit
from yoked.experiments.color_wheel import ColorWheel
from yoked.experiments.confidence import Confidence
from yoked.experiments.contrast import ContrastDetection
from yoked.experiments.counting import Counting
from yoked.experiments.flicker import Flicker
from yoked.experiments.oddball import Oddball
from yoked.experiments.orientation import Orientation
from yoked.experiments.six_stimuli import SixStimuli
from yoked.experiments.streams import Streams
from yoked.experiments.tones import Tones

__all__ = [
    "Bandit",
    "ColorWheel",
    "Confidence",
    "ContrastDetection",
    "Counting",
    "Flicker",
    "Oddball",
    "Orientation",
    "SixStimuli",
    "Streams",
    "Tones",
]
