"""Probabilistic information processing in humans and recurrent neural networks."""

from typing import cast

from yoked.experiments import Flicker
from yoked.replications.claims import Replication, Request


def measure(request: Request) -> Replication:
    """Train the paper's networks and their controls, and test its claims."""
    from yoked.replications.papers.expectation import (
        flicker,
        flicker_networks,
        measurements,
        network_claims,
        pages,
    )

    people = flicker.study_people(request)  # first, so that a wrong study is refused at once
    task = Flicker() if people is None else cast("Flicker", people.task)
    results, network_trials = measurements.run(request), flicker_networks.run(request, task)
    reference = flicker.reference_trials(request, people)
    n_networks = sum(len(group.networks) for group in results.trained.values())
    humans = (
        "No person's data is here: --study with a flicker study tests the claims about people."
        if people is None
        else f"The people are those of the study '{people.study.settings.name}'."
    )
    return Replication(
        title="Expectation in people and recurrent networks",
        provenance=f"{n_networks} simulated networks did the paper's six-stimulus task, and others "
        f"did the people's flicker task. {humans}",
        simulated=people is None,
        claims=[
            *network_claims.claims(results),
            *flicker.human_claims(people, request.seed),
            *flicker.network_claims(network_trials, request.seed),
        ],
        sections=pages.sections(results, people, reference, network_trials),
    )
