"""What the decoding shows, in sentences."""

from yoked.eeg.courses import ALPHA, Course
from yoked.eeg.decoding.result import DecodedColumn
from yoked.report.wording import first_of, p_value


def verdict(each: DecodedColumn, who: str) -> tuple[str, str]:
    """Return the finding about a column, and the caution that goes with it."""
    course, name, n = each.course, f"'{each.target.column}'", len(each.participants)
    peak = f"{each.target.score} {course.peak[0]:.3f} at {course.peak[1]:.3f} s"
    if course.clusters is None or course.clusters.smallest_p >= ALPHA:
        return (
            f"Decoding of {name} peaked at {peak}, where chance is {course.chance:g}.",
            f"This is no test, which takes 6 participants and not {n}. The "
            "highest of many scores lies above chance even with no effect.",
        )
    above, below = (clusters_in_words(course, sign) for sign in (1, -1))
    if above:
        text = f"In {n} {who}, {name} could be decoded from the EEG: {above}; peak {peak}."
        cautions = [
            "A cluster's limits do not tell when the information appears. A decoder uses all that "
            "goes with the column, such as eye movements or the response."
        ]
        if (course.significant & (course.clusters.t > 0) & (course.times_s < -0.05)).any():
            cautions.append("It is decoded before time 0 too: look for a cue or an earlier trial.")
    else:
        text = f"In {n} {who}, {name} was not decoded above chance."
        cautions = ["That does not show that the EEG holds nothing about it."]
    if below:
        cautions.append(f"Scores were below chance {below}, which is chance or a confound.")
    return text, " ".join(cautions)


def clusters_in_words(course: Course, sign: int) -> str:
    """List the significant clusters on one side of chance, or return an empty string."""
    table = course.cluster_table()
    found = table[(table["p"] < ALPHA) & (sign * table["mass"] > 0)]
    spans = [
        f"from {start:.2f} to {end:.2f} s ({p_value(p)})"
        for start, end, p in found[["start_s", "end_s", "p"]].to_numpy()
    ]
    return first_of(spans, 3)
