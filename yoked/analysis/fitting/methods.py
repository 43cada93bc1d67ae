"""The methods text on fitted observers."""

from collections.abc import Sequence

from yoked.analysis.fitting.fits import Fits
from yoked.analysis.fitting.settings import FitSettings
from yoked.core.labels import summary_of
from yoked.core.observer import Observer
from yoked.report.wording import counted, in_words, span


def describe_fits(fits: Fits, settings: FitSettings, n_repeats: int) -> str:
    """Describe only the fits that were made, and say where sessions could not be fitted."""
    counts, n_sessions = fits.table["model"].value_counts(), len(fits.sessions)
    fitted = [observer for name, observer in fits.observers.items() if name in counts]
    if fits.table.filter(["held_out_log_likelihood"]).isna().all(axis=None):
        settings = settings.model_copy(update={"n_folds": 0})
    text = describe_observers(fitted, settings, n_repeats)
    for name, n in counts[counts < n_sessions].items():
        text += f" Only {n} of {n_sessions} sessions had responses to which to fit '{name}'."
    return text


def describe_observers(observers: Sequence[Observer], settings: FitSettings, n_repeats: int) -> str:
    """Describe each observer's parameters, how they are fitted, and how often they then answer."""
    if not observers:
        return ""
    compared = ""
    if len({observer.fitted_to for observer in observers}) < len(observers):
        folds = f" and by {settings.n_folds}-fold held-out likelihood" if settings.n_folds else ""
        compared = f" Observers fitted to the same data were compared by BIC{folds}."
    return (
        f"{' '.join(map(_describe, observers))} Each was fitted to each session by maximum "
        f"likelihood from at least {counted(settings.n_starts, 'start')}.{compared} Each "
        f"fitted observer then answered its participant's trials {counted(n_repeats, 'time')}."
    )


def _describe(observer: Observer) -> str:
    free, fixed = [], []
    for name, each in observer.parameters().items():
        if each.free:
            bounds = f"{span(each.bounds)} {each.unit}".strip()
            shared = ", one value for all sessions" if each.shared else ""
            free.append(f"{name} ({bounds}{shared})")
        else:
            fixed.append(f"{name} = {getattr(observer, name):g}")
    for name, value in observer.options().items():
        if value and isinstance(value, str | int | float):
            fixed.append(f"{name} = {str(value).lower() if value is True else value}")
    held = f"; fixed: {in_words(fixed)}" if fixed else ""
    return f"'{observer.name}': {summary_of(observer)} Free: {in_words(free) or 'none'}{held}."
