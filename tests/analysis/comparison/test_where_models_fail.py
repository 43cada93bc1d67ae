from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import yoked as yk
from yoked.analysis.comparison.findings import findings
from yoked.analysis.comparison.section import section
from yoked.experiments import Orientation
from yoked.models import ConservativePrior

SAMPLES = ("x1", "x2", "x3")


@dataclass(frozen=True)
class Average(yk.Task):
    n_trials: int = 600
    choices, keys = ("low", "high"), ("f", "j")
    stimulus_columns = sample_columns = SAMPLES
    contrast = yk.Contrast("difficulty", "easy", "hard")

    def schedule(self, rng, *, session, cell):
        table = pd.DataFrame(rng.uniform(-1, 1, (self.n_trials, 3)), columns=SAMPLES)
        total = table.sum(axis=1)
        return table.assign(
            answer=np.where(total > 0, "high", "low"),
            difficulty=np.where(total.abs() > 0.7, "easy", "hard"),
        )

    def timeline(self, trial):
        return [yk.Event("respond", 2, opens_response=True, ends_on_response=True)]


@dataclass(frozen=True)
class Linear(yk.Observer):
    """Its probability is linear in everything, so the true weights are its parameters."""

    first: float = 0.12
    others: float = 0.12
    after_answer: float = 0.0
    requires = (*SAMPLES, "answer")

    def predict(self, trials):
        p = 0.5 + self.first * trials["x1"] + self.others * (trials["x2"] + trials["x3"])
        p[2:] += self.after_answer * (trials.answer_index[:-2] - 0.5)
        return np.column_stack([1 - p, p])


@dataclass(frozen=True)
class Sticky(Linear):
    requires = (*SAMPLES, "answer", "choice")

    def predict(self, trials):
        p = super().predict(trials)[:, 1]
        p[1:] += 0.2 * (trials.choice_index[:-1] - 0.5)
        return np.column_stack([1 - p, p])


@dataclass(frozen=True)
class Timed:
    name: str
    error_s: float

    def respond(self, task, trials, rng):
        choices = Linear().respond(task, trials, rng).choice_index
        is_wrong = choices != trials.answer_index
        return yk.Responses(choices, rng.gamma(8, 0.05, len(trials)) + self.error_s * is_wrong)


TASK = Average()


def compared(truth, models, *, n_participants=12, seed=1, **options):
    people = yk.simulate(TASK, truth, n_participants=n_participants, seed=seed)
    return yk.compare(TASK, people, yk.replay(TASK, models, people, **options))


def means(comparison, source, query):
    return comparison.table.query(f"source == '{source}' and {query}")["mean"].to_numpy()


def sentences(comparison):
    return [finding.text for finding in findings(comparison, "people")]


def test_planted_pulls_of_answers_and_choices_are_recovered_and_told_apart():
    truth = Sticky(first=0.1, others=0.1, after_answer=0.15)
    result = compared(truth, [truth, Linear(0.1, 0.1, 0.15)], n_repeats=2)
    planted = np.array([0, 0.15, 0, 0, 0, 0.2, 0, 0, 0, 0])
    history = "measure == 'history'"
    assert means(result, "simulated", history) == pytest.approx(planted, abs=0.035)
    assert means(result, "sticky", history) == pytest.approx(planted, abs=0.03)
    assert means(result, "linear", history) == pytest.approx(planted * (planted < 0.2), abs=0.001)
    assert sentences(result)[1].endswith("in the pull of earlier trials (linear).")


def test_weights_are_those_of_statsmodels():
    people = yk.simulate(TASK, Sticky(first=0.1, others=0.1), seed=2)
    own = yk.compare(TASK, people, yk.replay(TASK, Linear(), people)).participants
    own = own.query("source == 'simulated'")
    lagged = {
        f"{name}_{lag}": ((people[name] == "high") - 0.5).shift(lag).fillna(0)
        for name in ("answer", "choice")
        for lag in range(1, 6)
    }
    table = people.assign(y=1.0 * (people["choice"] == "high"), **lagged)
    history = smf.ols(f"y ~ answer + x1 + x2 + x3 + {' + '.join(lagged)}", table).fit().params
    assert own.query("measure == 'history'")["value"].tolist() == pytest.approx(
        history[list(lagged)].tolist()
    )
    kernel = smf.ols("y ~ x1 + x2 + x3", table).fit().params[list(SAMPLES)]
    sd = people[list(SAMPLES)].to_numpy().std(ddof=1)
    assert own.query("condition == 'position'")["value"].tolist() == pytest.approx(
        list(sd * kernel)
    )


def test_a_planted_primacy_shows_in_the_kernel():
    truth = Linear(first=0.3, others=0.05).named("primacy")
    result = compared(truth, [truth, Linear()])
    planted = np.array([0.3, 0.05, 0.05]) / np.sqrt(3)
    assert means(result, "simulated", "condition == 'position'") == pytest.approx(planted, abs=0.02)
    assert means(result, "primacy", "condition == 'position'") == pytest.approx(planted, abs=0.002)
    by_value = result.table.query("source == 'linear' and condition == 'value'")
    assert by_value["mean"].to_numpy() == pytest.approx(0.12 * by_value["x"], abs=0.003)
    assert sentences(result)[1].endswith("in the weights of samples (linear).")


def test_planted_slow_errors_show_in_the_distributions_of_times():
    result = compared(Timed("slow", 0.1), [Timed("slow", 0.1), Timed("even", 0), Linear()])
    quantiles = stats.gamma(8, scale=0.05).ppf([0.1, 0.3, 0.5, 0.7, 0.9])
    assert means(result, "simulated", "level == 'right'") == pytest.approx(quantiles, abs=0.015)
    assert means(result, "slow", "level == 'wrong'") == pytest.approx(quantiles + 0.1, abs=0.015)
    assert not len(means(result, "linear", "measure == 'response_time'"))
    assert sentences(result)[1].endswith("in response times (even).")
    names = [getattr(block, "name", "") for block in section(result, [], who="people").blocks]
    assert {"comparison-response-times", "comparison-history", "comparison-kernel"} < set(names)


def test_error_consistency_is_cohen_s_kappa():
    people = yk.simulate(TASK, Linear(0.16, 0.16), seed=3)
    twins = yk.replay(TASK, Timed("drawn", 0), people)
    kappa = cohen_kappa_score(*(each["choice"] == each["answer"] for each in (people, twins)))
    overview = yk.compare(TASK, people, twins).overview()
    assert overview.loc["drawn", "error_consistency"] == pytest.approx(kappa)
    copy = yk.compare(TASK, people, people.assign(source="copy")).overview()
    assert copy.loc["copy", "error_consistency"] == pytest.approx(1)


@dataclass(frozen=True)
class Lucky(yk.Observer):
    requires = SAMPLES

    def predict(self, trials):
        p = np.where(trials["x1"] + trials["x2"] + trials["x3"] > 0, 0.7, 0.3)
        return np.column_stack([1 - p, p])


def test_the_true_model_reaches_its_own_error_consistency_and_a_lucky_one_has_none():
    truth = Linear(first=0.48, others=0)
    overview = compared(truth, [truth, Lucky()]).overview()
    reached, own = overview.loc["linear", ["error_consistency", "self_consistency"]]
    assert reached == pytest.approx(own, abs=0.02)
    assert own > 0.2
    assert overview.loc["lucky", "error_consistency"] == pytest.approx(0, abs=1e-6)


def test_a_twin_s_effect_is_exact_whatever_the_seed():
    people = yk.simulate(TASK, Linear(), seed=1)
    p_right = Linear().predict(people)[np.arange(600), 1 * (people["answer"] == "high")]
    exact = pd.Series(p_right).groupby(people["difficulty"]).mean()
    for seed in (1, 2):
        overview = yk.compare(TASK, people, yk.replay(TASK, Linear(), people, seed=seed)).overview()
        assert overview.loc["linear", "effect"] == pytest.approx(exact["easy"] - exact["hard"])


def test_a_model_that_offers_probabilities_is_measured_by_them():
    class Network:
        name = "network"

        def respond(self, task, trials, rng):
            return yk.Responses(np.zeros(len(trials), int), np.full(len(trials), np.nan))

        def probabilities(self, task, trials):
            assert (trials["choice"] == "").all()
            return Lucky().predict(trials)

    result = compared(Linear(), Network(), n_participants=1)
    assert result.overview().loc["network", "accuracy"] == pytest.approx(0.7)
    assert not result.drawn

    Network.probabilities = lambda self, task, trials, rng: Lucky().predict(trials)
    assert compared(Linear(), Network(), n_participants=1).drawn == ("network",)


def test_one_participant_gets_numbers_and_no_verdict():
    (only,) = findings(compared(Linear(), [Linear(), Lucky()], n_participants=1), "people")
    assert "differ" not in only.text
    assert "at least two participants" in only.caution


def test_the_headline_says_when_some_people_have_no_twin():
    people = yk.simulate(TASK, Linear(), n_participants=3, seed=1)
    twins = yk.replay(TASK, Linear(), people.query("participant != 'sim001'"))
    headline = findings(yk.compare(TASK, people, twins), "people")[0]
    assert headline.caution.endswith("Not everybody has a twin of linear.")


def test_people_who_differ_in_opposite_ways_give_no_claim_of_a_match():
    opposite = [Linear(0.1, 0.1, 0.2), Linear(0.1, 0.1, -0.2)]
    last = findings(compared(opposite, Linear(0.1, 0.1)), "people")[-1]
    assert last.text.startswith("No model was found to differ, on average,")
    assert "does not show that they match" in last.caution


def test_the_headline_always_names_a_model_that_lacks_the_effect_and_seldom_the_true_one():
    models = [Linear(), Lucky()]
    said = [sentences(compared(Linear(), models, seed=seed))[0] for seed in range(5)]
    missed = [text[: text.index("clearly differed")] for text in said]
    assert all("lucky (+0.0)" in names for names in missed)
    assert sum("linear" in names for names in missed) <= 1


def test_the_true_model_is_not_said_to_fail_on_weights_or_times():
    other = sentences(compared(Timed("true", 0.1), Timed("true", 0.1), n_repeats=2))[1]
    assert other == (
        "No model was found to differ, on average, from the people in the pull of earlier trials, "
        "in the weights of samples or in response times."
    )


def test_many_short_sessions_do_not_make_the_true_model_fail_on_earlier_trials():
    task, truth = Orientation(n_trials=60, run_lengths=(10, 15)), ConservativePrior()
    people = yk.simulate(task, truth, n_participants=150, seed=1)
    result = yk.compare(task, people, yk.replay(task, truth, people))
    biased = result.table.query("measure == 'history' and level == 'choice'")["difference"]
    assert biased.mean() > 0.02
    assert sentences(result)[1].startswith("No model was found to differ")


def test_a_person_who_never_errs_has_no_weights_that_the_trials_cannot_tell():
    people = yk.simulate(TASK, Linear(), seed=1)
    people["choice"] = people["answer"]
    own = yk.compare(TASK, people, yk.replay(TASK, Linear(), people)).participants
    assert own.query("measure == 'history'").empty
