"""Sheth, Collina, Kording, Cohen and Geffen: relevance, uncertainty and expectations."""

from yoked.experiments import Tones
from yoked.replications.claims import Replication, Request
from yoked.replications.papers.relevance import claims, figures, listeners
from yoked.replications.papers.relevance.measurements import measure_listeners
from yoked.report.wording import counted


def measure(request: Request) -> Replication:
    """Run the paper's analysis on a study's listeners, or else on simulated ones."""
    if request.study is None:
        task = Tones(n_unbiased_trials=300, n_biased_trials=300) if request.quick else Tones()
        group = listeners.simulated(task, *((6, 6) if request.quick else (56, 48)), request.seed)
    else:
        group = listeners.of_study(request.study, n_most=8 if request.quick else None)
    measures = measure_listeners(group, seed=request.seed, jobs=request.jobs)
    control = listeners.with_shuffled_choices(group, request.seed)
    shuffled = measure_listeners(control, seed=request.seed, jobs=request.jobs)
    origin = f"The study '{request.study.settings.name}' supplies" if request.study else "These are"
    kind = "simulated listener" if group.simulated else "listener"
    provenance = f"{origin} {counted(measures.sessions['participant'].nunique(), kind)}."
    if group.simulated:
        provenance += (
            " They show what follows from the model and whether the analysis works. Claims about "
            "how people behave are marked not testable, whatever the numbers say."
        )
    return Replication(
        title="Relevance, uncertainty and expectations affect categorization",
        provenance=provenance,
        simulated=group.simulated,
        claims=list(claims.every_claim(group, measures, shuffled, request.seed)),
        sections=list(figures.sections(measures)),
    )
