"""Running one replication, and writing its claims and its report."""

import importlib
import os
import pkgutil
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import get_args

import pandas as pd

from yoked.core.jobs import JobMap, job_map
from yoked.replications import papers
from yoked.replications.claims import Replication, Request, Verdict
from yoked.report.page import Finding, Section, TableBlock, write_page
from yoked.report.wording import counted, ranged_rows
from yoked.study.cache import CachedJobs
from yoked.study.folder import Study
from yoked.study.freshness import updating
from yoked.support.names import look_up
from yoked.support.tsv import write_tsv

_FIRST_COLUMNS = ["claim", "published", "measured", "low", "high", "verdict", "note"]
_QUICK = "This quick run is too small for its verdicts to count."


def replicate(
    name: str,
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    study: str | os.PathLike[str] | None = None,
    seed: int = 0,
    jobs: JobMap | int = 1,
) -> pd.DataFrame:
    """Measure a paper's claims, write ``claims.tsv`` and ``report.html``, and return the claims.

    Parameters
    ----------
    name
        The paper, such as ``expectation``.
    out
        The folder to write to.
    quick
        Run the whole path at a size too small for its verdicts to count.
    study
        A study whose people the claims about people are tested on.
    seed, jobs
        Fixes every draw; a number of local processes, or a job map.
    """
    modules = {m.name.replace("_", "-"): m.name for m in pkgutil.iter_modules(papers.__path__)}
    paper = importlib.import_module(f"{papers.__name__}.{look_up('paper', name, modules)}")
    out, opened = Path(out), None if study is None else Study.open(study)
    # What is worked out from people stays in their study, where a withdrawal reaches it.
    cached = CachedJobs((opened.results if opened else out) / "cache", job_map(jobs))
    with updating(opened) if opened else nullcontext():
        result: Replication = paper.measure(Request(out, quick, opened, seed, cached))
    claims = pd.DataFrame([asdict(claim) for claim in result.claims])
    claims = claims[[*_FIRST_COLUMNS, *claims.columns.drop(_FIRST_COLUMNS)]]
    (out / "report.html").unlink(missing_ok=True)  # never beside another run's claims
    write_tsv(claims, out / "claims.tsv")
    write_page(
        out / "report.html",
        title=result.title,
        provenance=result.provenance,
        simulated=result.simulated,
        figures=out / "figures",
        sections=[_claims_section(claims, quick=quick), *result.sections],
    )
    return claims


def _claims_section(claims: pd.DataFrame, *, quick: bool) -> Section:
    groups = {v: rows for v in get_args(Verdict) if len(rows := claims[claims["verdict"] == v])}
    counts = ", ".join(f"{len(rows)} {verdict}" for verdict, rows in groups.items())
    findings = [Finding(f"Of {len(claims)} claims: {counts}.", _QUICK if quick else "")]
    if not quick:
        failed = claims["claim"][claims["verdict"] == "not reproduced"]
        findings += [Finding(f"Not reproduced: {claim}.") for claim in failed]
    tables = [
        TableBlock(_for_readers(rows), f"{counted(len(rows), 'claim')} {verdict}.")
        for verdict, rows in groups.items()
    ]
    limits = (
        "Brackets hold a 95% interval, unless the last column says otherwise. A claim is "
        "reproduced if its whole interval meets the rule and its control falls short, and not "
        "reproduced if none of the interval meets the rule. Otherwise it is inconclusive. One "
        "that is not comparable has a value that cannot be set against the paper's."
    )
    return Section("Claims", [limits, *tables], findings)


def _for_readers(claims: pd.DataFrame) -> pd.DataFrame:
    measured = ranged_rows(claims[["measured", "low", "high"]])
    values = ranged_rows(claims[["control_measured", "control_low", "control_high"]])
    controls = [
        f"{name}: {value or 'no value'}" if name else ""
        for name, value in zip(claims["control"], values, strict=True)
    ]
    table = claims[["claim", "published"]].assign(
        measured=measured, rule=claims["rule"], control=controls, how=claims["note"]
    )
    return table.loc[:, (table != "").any()].rename(columns=str.capitalize)
