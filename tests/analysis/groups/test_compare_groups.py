"""Groups and covariates on plain DataFrames, and the sentences that report them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import yoked as yk
from yoked.analysis.groups import section
from yoked.analysis.groups.effects import group_effects
from yoked.analysis.groups.people import People
from yoked.analysis.groups.values import eeg_values

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "participant": range(20),
        "group": ["control"] * 8 + ["patient"] * 12,
        "age": RNG.uniform(20, 60, 20).round(1),
        "noise": RNG.normal(size=20),
        "raised": RNG.normal(size=20) + 3 * (np.arange(20) >= 8),
    }
)


def changed(column, **cells):
    table = TABLE.astype({column: object})
    for row, value in cells.items():
        table.loc[int(row[1:]), column] = value
    return table


def test_typed_columns_give_the_result_of_clean_ones():
    typed = changed("group", r0="Control ", r9=" PATIENT")
    typed["age"] = [f" {age}".replace(".", ",") for age in TABLE["age"]]
    people = typed.astype({"participant": "str"}).iloc[::-1]
    options = {"group": "group", "covariates": "age"}
    clean = yk.compare_groups(TABLE, "raised", **options).table
    found = yk.compare_groups(
        TABLE[["participant", "raised"]], "raised", participants=people, **options
    )
    pd.testing.assert_frame_equal(found.table, clean)
    assert clean["test"].tolist() == ["contrast", "correlation", "regression", "regression"]
    welch = stats.ttest_ind(TABLE["raised"][:8], TABLE["raised"][8:], equal_var=False)
    assert (clean["effect"][0], clean["t"][0]) == ("control minus patient", pytest.approx(welch[0]))


def test_codes_are_groups_and_levels_set_the_sign():
    coded = TABLE.assign(group=[1.0] * 8 + [2.0] * 11 + [np.nan])
    with pytest.warns(yk.YokedWarning, match="not known: 19"):
        row = yk.compare_groups(coded, "raised", group="group", levels=[2, 1]).table.iloc[0]
    assert (row["effect"], row["n"], row["estimate"] > 2) == ("2 minus 1", 19, True)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"group": "grup"}, "Unknown column 'grup'. Did you mean 'group'"),
        (TABLE, {"levels": ["control", "patient", "sibling"]}, "Unknown level 'sibling'"),
        (TABLE, {"levels": ["control", "patients"]}, "'patient' for 8.*Did you mean 'patients'"),
        (changed("group", r3="contrl"), {}, "3 alone, and a group of one.*'control'"),
        (TABLE.assign(group="all"), {}, "'all' for everybody"),
        (changed("age", r2="2o"), {"covariates": "age"}, "participant 2 has '2o'"),
        (TABLE.assign(age=[0] * 8 + [5] * 12), {"covariates": "age"}, "'age' follows from"),
        (pd.concat([TABLE, TABLE]), {}, "several rows"),
        (TABLE.to_dict(), {}, "cannot be a dict. Give a DataFrame"),
    ],
)
def test_what_cannot_be_tested_is_refused_with_its_cause(table, options, message):
    with pytest.raises(yk.YokedError, match=message):
        yk.compare_groups(table, "noise", **{"group": "group"} | options)


def test_conditions_give_a_mixed_anova_whatever_the_order_of_rows():
    long = TABLE.melt(["participant", "group"], ["noise", "raised"], var_name="cue")
    result = yk.compare_groups(
        long.sample(frac=1, random_state=1), "value", group="group", within="cue"
    )
    gain = TABLE["raised"] - TABLE["noise"]
    p = result.table.set_index("effect")["p"]
    assert p["group x cue"] == pytest.approx(
        stats.ttest_ind(gain[:8], gain[8:], equal_var=False)[1]
    )
    assert p["group"] == pytest.approx(p["control minus patient"])
    assert len(result.plot().axes) == 2


def test_only_what_survives_correction_is_claimed():
    table = TABLE.set_index("participant")
    people = People.of(table[["group"]], "group", ())
    noise = pd.DataFrame(np.random.default_rng(3).normal(size=(20, 60)), table.index)
    result = group_effects(
        [noise, table[["raised", "noise"]]], people, ["Raised", "noise"], ["group"]
    )
    assert result.table["p"][2:].min() < 0.05
    raised, unchanged = (each.text for each in section._planned(result))
    assert raised.startswith("Planned: raised differed by group: control minus patient was -")
    assert "after correction for 2 tests" in raised
    assert unchanged.startswith("Planned: noise did not clearly differ")
    (explored,) = section._exploratory(result, False)
    assert explored.text.startswith("No effect of group was clear in 60 exploratory tests")


def test_covariates_adjust_the_planned_test_and_do_not_dilute_it():
    table = TABLE.set_index("participant")
    people = People.of(table[["group", "age"]], "group", ())
    tests = group_effects([table[["raised"]]], people, ["raised"], ["group"]).table
    (row,) = tests[tests["planned"]].itertuples()
    assert (row.test, row.effect, row.p_holm) == ("regression", "control minus patient", row.p)


def test_eeg_measures_are_offered_as_means_differences_and_cells():
    rows = [(who, "cue", cue, 9, db) for who in "ab" for cue, db in (("on", 3.0), ("off", 1.0))]
    table = pd.DataFrame(rows, columns=["participant", "factor", "condition", "n_trials", "mu_db"])
    means, differences, cells = eeg_values(table, yk.Contrast("cue", "on", "off"))
    assert means.to_dict("list") == {"mu_db": [2, 2]}
    assert differences.to_dict("list") == {"mu_db, on minus off": [2, 2]}
    assert cells.index.names == ["participant", "cue"]
    table.loc[4] = ("a", "trials", "all", 18, 2.5)
    assert next(eeg_values(table, None))["mu_db"].tolist() == [2.5, 2]
