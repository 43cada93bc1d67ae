"""Maximum likelihood decoding of moving stimuli with a line attractor (Wilson and Finkel)."""

from yoked.replications.claims import Replication, Request


def measure(request: Request) -> Replication:
    """Decode simulated moving hills, and sweep their speed, their noise and the input gain."""
    from yoked.replications.papers.moving_bump import claims, measurements, pages

    results = measurements.run(request)
    return Replication(
        title="Decoding a moving stimulus with a double ring",
        provenance=f"{results.n_repeats} repeats of 20 simulated trials of 100 steps. The paper "
        "gives a design and no numbers, so every equation and value here is ours.",
        simulated=True,
        claims=list(claims.claims(results)),
        sections=pages.sections(results),
    )
