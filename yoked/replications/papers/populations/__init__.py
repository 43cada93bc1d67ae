"""Discrete boundaries between neural populations in recurrent networks (Tanner and colleagues)."""

from yoked.replications.claims import Replication, Request


def measure(request: Request) -> Replication:
    """Train rectified networks on the streams task, dissect them, and test the paper's claims."""
    from yoked.replications.papers.populations import claims, measurements, pages

    results = measurements.run(request)
    results.dissection.save(request.out / "dissection")
    return Replication(
        title="Boundaries between neural populations",
        provenance=f"{len(results.dissection.records)} simulated networks did the two-stream task, "
        "and others did it with more streams. The paper names its analyses and gives no numbers, "
        "so their definitions are ours. Untrained networks are the control.",
        simulated=True,
        claims=claims.claims(results),
        sections=pages.sections(results),
    )
