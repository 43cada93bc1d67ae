"""A feedback model of context-guided sensory processing (Govindarajan, Iyer and Fiete)."""

from yoked.replications.claims import Replication, Request


def measure(request: Request) -> Replication:
    """Train the feedback network and its baselines to count, and score them on new scenes."""
    from yoked.replications.papers.cued_counting import claims, measurements, pages

    results = measurements.run(request)
    return Replication(
        title="Cued counting with low-rank modulation",
        provenance="Simulated networks counted objects in rendered scenes. The scenes and the "
        "network's size and training are ours, so its accuracies and the paper's are not of the "
        "same pictures. Every verdict rests on one seed: intervals are over test scenes, for "
        "one trained network of each kind.",
        simulated=True,
        claims=claims.claims(results),
        sections=pages.sections(results),
    )
