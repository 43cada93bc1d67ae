"""The benchmark in words: what it saw, and how it was fitted."""

from yoked.analysis.tiny_rnn.inputs import Seen
from yoked.analysis.tiny_rnn.settings import TinyRnnSettings
from yoked.report.wording import counted, in_words


def describe_inputs(seen: Seen) -> str:
    """Say what the network was told."""
    earlier = in_words([*(["stimulus"] if seen.stimulus else []), *seen.outcomes])
    history = f"Of the session's earlier trials, it saw the {earlier}."
    if not seen.stimulus:
        return f"It saw nothing of the trial whose choice it predicted. {history}"
    return (
        f"Of the trial whose choice it predicted, it saw only the {in_words(seen.stimulus)}. "
        f"{history}"
    )


def describe_network(settings: TinyRnnSettings, n_folds: int) -> str:
    """Say how the network is fitted and scored."""
    units = counted(settings.n_gated_units, "gated recurrent unit")
    text = (
        "As a flexible benchmark (tiny-rnn, after Ji-An, Benna and Mattar, 2025), a network of "
        f"{units}, with a direct path from its inputs to the choices, was fitted to all "
        "participants' choices by penalised likelihood, with offsets for each participant. It "
        f"was scored on the same {n_folds} folds as the other models, and stopped early by "
        "trials set aside within the training folds."
    )
    if settings.n_averaged > 1:
        text += f" Each prediction was the mean of {settings.n_averaged} such networks."
    return text
