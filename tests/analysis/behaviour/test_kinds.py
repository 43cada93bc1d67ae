"""Reports, ratings and outcomes: planted truths, and no effect, in people and in their twins."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.stats import circmean, ttest_rel

import yoked as yk
from yoked.analysis.behaviour import methods
from yoked.analysis.behaviour.findings import findings
from yoked.analysis.behaviour.section import section
from yoked.analysis.comparison import findings as comparison_findings
from yoked.analysis.comparison import section as comparison_section
from yoked.experiments import Bandit, ColorWheel, Confidence, ContrastDetection, Oddball
from yoked.report.page import FigureBlock, TableBlock

N_PEOPLE, N_TRIALS = 6, 240
N = N_PEOPLE * N_TRIALS


@dataclass(frozen=True)
class CuedWheel(ColorWheel):
    contrast = yk.Contrast("cue", "valid", "invalid")


@dataclass(frozen=True)
class Liking(ColorWheel):
    responses: ClassVar = {"liking": yk.Continuous(0, 10), "again": yk.Choice(("no", "yes"))}


def people(**columns):
    who = np.repeat([f"p{k}" for k in range(N_PEOPLE)], N_TRIALS)
    trial = np.tile(np.arange(1, N_TRIALS + 1), N_PEOPLE)
    return pd.DataFrame({"participant": who, "trial": trial, **columns})


def wheel(sd_small, sd_large, seed=0, shift=0):
    """The targets are near 0, so that many reports wrap round the circle."""
    is_large, target = np.arange(N) % 2 == 1, np.resize([5.0, 5.0, 355.0, 355.0], N)
    noise = np.random.default_rng(seed).normal(shift, np.where(is_large, sd_large, sd_small))
    cue, size = np.where(is_large, "invalid", "valid"), np.where(is_large, 6, 2)
    return people(set_size=size, cue=cue, target_deg=target, report_deg=(target + noise) % 360)


def rated(*, is_informed, seed=0):
    """An observer with a d' of 1.5, who rates its own evidence, or some other."""
    rng, sign = np.random.default_rng(seed), np.resize([-1, 1], N)
    evidence = rng.normal(0.75 * sign)
    felt = np.abs(evidence if is_informed else rng.permutation(evidence))
    answer, choice = (np.where(x > 0, "vertical", "horizontal") for x in (sign, evidence))
    confidence = 1 + np.digitize(felt, [0.4, 0.8, 1.2, 1.6])
    return people(soa_s=0.05, answer=answer, choice=choice, confidence=confidence)


def played(p_reward, seed=0):
    rng = np.random.default_rng(seed)
    return people(choice=rng.choice(list("abc"), N), reward=1.0 * (rng.random(N) < p_reward))


def said(task, trials):
    behaviour = yk.analyze_behaviour(task, trials)
    return behaviour, " ".join(map(str, findings(task, behaviour, trials, simulated=False)))


def compared(task, trials, **twins):
    table = pd.concat(each.assign(source=name) for name, each in twins.items())
    comparison = yk.compare(task, trials, table)
    return comparison, " ".join(map(str, comparison_findings.findings(comparison, "people")))


def all_words(*sections):
    words = [str(finding) for each in sections for finding in each.findings]
    for block in (block for each in sections for block in each.blocks):
        if isinstance(block, TableBlock):
            words.append(block.table.to_string())
        words.append(block.caption if isinstance(block, FigureBlock | TableBlock) else str(block))
    return " ".join(words).lower()


def test_errors_go_the_shorter_way_round_and_grow_with_the_planted_condition():
    behaviour, text = said(ColorWheel(), wheel(10, 30))
    means = behaviour.conditions.groupby("level")["abs_error_report_deg"].mean()
    assert means.tolist() == pytest.approx(np.sqrt(2 / np.pi) * np.array([10, 30]), rel=0.07)
    assert f"varied with set size: from {means[2]:.1f} degrees at 2 to {means[6]:.1f}" in text
    shares = behaviour.distributions.groupby(["participant", "condition", "level"])["share"]
    assert np.allclose(shares.sum(), 1)


def test_errors_that_do_not_grow_are_not_said_to():
    assert "did not clearly vary with set size" in said(ColorWheel(), wheel(20, 20))[1]


def test_the_bias_of_an_angle_is_its_circular_mean():
    trials = wheel(80, 80, shift=40)
    errors = (trials["report_deg"] - trials["target_deg"])[:N_TRIALS]
    bias = yk.analyze_behaviour(ColorWheel(), trials).participants["bias_report_deg"]
    assert bias[0] == pytest.approx(circmean(errors, 180, -180))


def test_with_no_choice_the_planned_test_is_of_the_error():
    trials = wheel(10, 30)
    behaviour, text = said(CuedWheel(), trials)
    distance = (trials["report_deg"] - trials["target_deg"]).abs()
    means = np.minimum(distance, 360 - distance).groupby([trials["cue"], trials["participant"]])
    expected = ttest_rel(means.mean()["valid"], means.mean()["invalid"])
    assert behaviour.contrasts["t"].item() == pytest.approx(expected.statistic)
    assert "In the planned test, mean absolute error was" in text
    assert "degrees lower on valid than on invalid" in text
    assert "of mean absolute error on valid" in methods.tests_done(CuedWheel(), behaviour)
    assert "did not clearly differ between valid" in said(CuedWheel(), wheel(20, 20))[1]
    comparison, _ = compared(CuedWheel(), trials, flat=wheel(20, 20, 1))
    effect = comparison.overview()["effect"]
    assert effect["human"] == pytest.approx(behaviour.contrasts["difference"].item())
    assert abs(effect["flat"]) < 2


def test_ratings_that_follow_the_evidence_have_a_gap_and_a_meta_d_prime():
    behaviour, text = said(Confidence(), rated(is_informed=True))
    assert behaviour.participants["meta_d_prime"].mean() == pytest.approx(1.5, abs=0.25)
    assert "on wrong ones, a clear difference (+" in text


def test_ratings_that_ignore_the_evidence_have_neither():
    behaviour, text = said(Confidence(), rated(is_informed=False))
    assert behaviour.participants["meta_d_prime"].mean() == pytest.approx(0, abs=0.25)
    assert "on wrong ones, no clear difference" in text


def test_somebody_who_never_errs_is_counted_out_of_the_gap():
    trials = rated(is_informed=True)
    trials["choice"] = trials["choice"].mask(trials["participant"] == "p0", trials["answer"])
    assert "worked out for 5 of 6 participants" in said(Confidence(), trials)[1]


def test_twins_are_measured_on_their_own_ratings_and_one_with_none_is_named():
    trials, twin = rated(is_informed=True), rated(is_informed=True, seed=1)
    blind, mute = rated(is_informed=False, seed=2), twin.assign(confidence=np.nan)
    comparison, text = compared(Confidence(), trials, true=twin, blind=blind, mute=mute)
    gaps = comparison.overview()["gap_confidence"]
    own = yk.analyze_behaviour(Confidence(), twin).participants["gap_confidence"].mean()
    assert gaps["true"] == pytest.approx(own)
    assert np.isnan(gaps["mute"])
    assert f"blind ({gaps['blind']:z.2f}) clearly differed; true ({own:.2f}) did not" in text
    assert "Left out, with no 'confidence' to measure: mute." in text
    _, text = compared(Confidence(), trials, true=twin, sure=twin.assign(confidence=5))
    assert "the distribution of confidence on wrong answers (sure)" in text


def test_twins_that_miss_the_errors_by_condition_are_named_and_true_ones_are_not():
    _, text = compared(ColorWheel(), wheel(10, 30), true=wheel(10, 30, 1), flat=wheel(20, 20, 2))
    assert "the mean absolute error by condition (flat)" in text
    _, text = compared(ColorWheel(), wheel(10, 30), true=wheel(10, 30, 1))
    assert "clearly differed" not in text


def test_what_was_earned_is_reported_and_compared():
    trials = played(0.7)
    earned = f"mean reward per trial was {trials['reward'].mean():.2f}"
    assert earned in said(Bandit(), trials)[1]
    comparison, text = compared(Bandit(), trials, true=played(0.7, 1), poor=played(0.4, 2))
    poor, true = comparison.overview()["mean_reward"][["poor", "true"]]
    assert f"poor ({poor:.2f}) clearly differed; true ({true:.2f}) did not" in text


@pytest.mark.parametrize(
    ("task", "draw"),
    [
        (CuedWheel(), lambda seed: wheel(10, 30, seed)),
        (Bandit(), lambda seed: played(0.5, seed)),
        (
            Liking(),
            lambda seed: wheel(9, 9, seed).eval("liking = report_deg / 36").assign(again="no"),
        ),
    ],
)
def test_with_no_right_answer_nothing_speaks_of_accuracy(task, draw):
    trials = task.prepare(draw(0))
    behaviour, comparison = yk.analyze_behaviour(task, trials), compared(task, trials, m=draw(1))[0]
    beside = comparison_section.section(comparison, [], who="people")
    words = all_words(section(task, behaviour, trials, simulated=False), beside)
    words += methods.tests_done(task, behaviour) + comparison_section.methods(comparison, 1)
    words += " ".join([*behaviour.participants, *comparison.table["measure"]])
    assert "accura" not in words
    assert "right answer" not in words
    assert any(isinstance(block, FigureBlock) and block.opens for block in beside.blocks)


@pytest.mark.parametrize(
    ("task", "trials", "sentence"),
    [
        (Confidence(), rated(is_informed=True).drop(columns="confidence"), "was not analysed"),
        (ColorWheel(), wheel(9, 9).drop(columns="target_deg"), "were not measured"),
    ],
)
def test_what_the_trials_lack_is_named(task, trials, sentence):
    behaviour = yk.analyze_behaviour(task, trials)
    assert sentence in methods.omissions(task, behaviour, task.prepare(trials))[0]


@pytest.mark.parametrize(("presses", "rate"), [(True, "100.0%"), (False, "0.0%")])
def test_a_go_no_go_task_has_its_hit_rate(presses, rate):
    answer = np.resize(["go", *["no-go"] * 4], N)
    _, text = said(Oddball(), people(answer=answer, choice=answer if presses else "no-go"))
    assert f"The hit rate was {rate}" in text
    assert "false-alarm rate 0.0%" in text
    assert "Never pressing would give an accuracy of 80.0%" in text


def test_where_most_trials_ask_for_a_press_always_pressing_is_the_floor():
    answer = np.resize(["no-go", *["go"] * 4], N)
    _, text = said(Oddball(), people(answer=answer, choice="go"))
    assert "Always pressing would give an accuracy of 80.0%" in text


def test_along_an_axis_of_strength_it_is_accuracy_that_is_compared():
    contrast, answer = np.resize([0.01, 0.01, 0.1, 0.1], N), np.resize(["first", "second"], N)
    trials = people(
        contrast=contrast, answer=answer, choice=np.where(contrast > 0.05, answer, "first")
    )
    table = compared(ContrastDetection(), trials, copy=trials)[0].table.query("source == 'human'")
    assert table.query("condition == 'contrast'")["mean"].tolist() == [0.5, 1]
    assert "psychometric" not in set(table["measure"])
