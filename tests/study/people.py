"""Made-up people for tests of the study folder, and ways to look at what it holds."""

import numpy as np

import yoked as yk
from yoked.models import ConservativePrior
from yoked.study.store import add_trials


def answers(study, participant, seed=0):
    trials = yk.simulate(study.task, ConservativePrior(), n_participants=1, seed=seed)
    times = np.random.default_rng(seed).uniform(0.3, 1, len(trials)).round(6)
    return trials.assign(source="human", participant=participant, response_time=times)


def imported(study, *participants, seed=100):
    for number, participant in enumerate(participants):
        add_trials(study, answers(study, participant, seed + number))


def people(study):
    return set(yk.load_trials(study).get("participant", ()))


def contents(root):
    paths = (path for path in root.rglob("*") if path.is_file())
    return {
        p.relative_to(root): p.read_bytes() for p in paths if "lock" not in str(p.relative_to(root))
    }


def holding(root, text):
    paths = [path for path in root.rglob("*") if path.is_file()]
    return [p for p in paths if text in str(p.relative_to(root)) or text.encode() in p.read_bytes()]
