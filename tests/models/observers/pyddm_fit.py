"""The diffusion observer's fit as PyDDM does it, for a test and a benchmark."""

import logging


def diffusion_with_pyddm(trials, deadline_s, method="simplex"):
    """Fit drift, boundary and non-decision time, from a start halfway between the bounds."""
    import pyddm

    pyddm.set_log_level(logging.ERROR)
    trials = trials[(trials["phase"] == "main") & trials["choice"].notna()]
    # With no bias, the two signs of evidence are one condition, which halves PyDDM's work.
    table = trials[["response_time"]].assign(
        correct=(trials["choice"] == trials["answer"]).astype(int),
        strength=trials["evidence"].abs(),
    )
    sample = pyddm.Sample.from_pandas_dataframe(table, "response_time", "correct")
    ranges = {"v": (0, 2, 0.4), "half": (0.2, 2, 0.7), "delay": (0, 0.6, 0.3)}
    model = pyddm.gddm(
        drift=lambda v, strength: v * strength,
        bound="half",
        nondecision="delay",
        mixture_coef=0.02,
        parameters={name: each[:2] for name, each in ranges.items()},
        conditions=["strength"],
        T_dur=deadline_s,
    )
    starts = [pyddm.Fitted(start, minval=low, maxval=high) for low, high, start in ranges.values()]
    model.set_model_parameters(starts)
    options = {"seed": 0} if method == "differential_evolution" else None
    model.fit(sample, fitparams=options, fitting_method=method, verbose=False)
    v, half, delay = map(float, model.get_model_parameters())
    return {"drift": v, "boundary": 2 * half, "non_decision_s": delay}
