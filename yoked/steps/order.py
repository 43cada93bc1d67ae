"""The one list of steps. The report and the methods follow its order."""

from yoked.steps.behaviour import Behaviour
from yoked.steps.circuit import Circuit
from yoked.steps.compare import Compare
from yoked.steps.decoding import Decoding
from yoked.steps.designs import Designs
from yoked.steps.dissect import Dissect
from yoked.steps.eeg import Eeg
from yoked.steps.eeg_models import EegModels
from yoked.steps.epochs import Epochs
from yoked.steps.exclusions import Exclusions
from yoked.steps.field_potential import FieldPotential
from yoked.steps.fit import Fit
from yoked.steps.group_power import GroupPower
from yoked.steps.groups import Groups
from yoked.steps.hierarchical import Hierarchical
from yoked.steps.methods import Methods
from yoked.steps.not_done import NotDone
from yoked.steps.overview import Overview
from yoked.steps.own_networks import OwnNetworks
from yoked.steps.own_twins import OwnTwins
from yoked.steps.plan import Plan
from yoked.steps.power import EegPower, Power
from yoked.steps.preview import Preview
from yoked.steps.recover import Recover
from yoked.steps.replicate import Replicate
from yoked.steps.report import Report
from yoked.steps.scores import Scores
from yoked.steps.sessions import Sessions
from yoked.steps.step import Step
from yoked.steps.tiny_rnn import TinyRnn
from yoked.steps.train import Train
from yoked.steps.twins import Twins

STEPS: tuple[type[Step], ...] = (
    Overview,
    Designs,
    Plan,
    NotDone,
    Sessions,
    Exclusions,
    Compare,
    Behaviour,
    Fit,
    Scores,
    TinyRnn,
    Hierarchical,
    Train,
    OwnNetworks,
    Eeg,
    Groups,
    Decoding,
    EegModels,
    Twins,
    OwnTwins,
    Circuit,
    FieldPotential,
    Dissect,
    Methods,
    Report,
    # These run only by their own commands.
    Recover,
    Power,
    EegPower,
    GroupPower,
    Epochs,
    Preview,
    Replicate,
)
