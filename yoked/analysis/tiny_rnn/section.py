"""The benchmark's section of the report. Its score is shown beside the other models'."""

from yoked.analysis.tiny_rnn.inputs import Seen
from yoked.analysis.tiny_rnn.methods import describe_inputs
from yoked.report.page import Block, Caution, Section


def section(seen: Seen) -> Section:
    """Say what the benchmark is, and what it saw."""
    blocks: list[Block] = [
        "tiny-rnn is a small recurrent network that was fitted to the choices, and holds no "
        f"theory. {describe_inputs(seen)}",
        "Where it predicts held-out choices better than a theory, either that theory leaves "
        "something out, or the network gains by learning from all participants at once. It is no "
        "ceiling: it has everything to learn from these trials, so a true theory can beat it.",
    ]
    # Where outcomes are all there is to go by, as in a bandit, nothing is amiss.
    if not seen.stimulus and set(seen.outcomes) <= {"choice", "answer", "correctness"}:
        blocks.append(
            Caution(
                "It was given no column that describes the stimulus and varies, so it is no match "
                "for a model that knows what was shown. If the trials have such columns, name them "
                "as columns under [tiny_rnn] in study.toml."
            )
        )
    return Section("Flexible benchmark", blocks)
