"""A scorecard with a discriminant: its scores, explanations, importances, listing and files."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast import reference
from bayesfast._kernels.score import discriminant as kernel
from bayesfast._kernels.score import precomputed
from bayesfast._parameters.scorecard.discriminant import Discriminant, Scaling
from bayesfast._scoring import scorers
from tests.scorecard.random_models import (
    COLUMNS,
    intervals,
    mixed_features,
    mixed_records,
    model_of,
    random_parameters,
    reference_scores,
)
from tests.support import agree, close

RECORDS = mixed_records(600)
NUMERIC = ["shop", "amount", "constant", "age"]  # "constant" is in no table


def random_discriminant(columns, n_classes):
    """Every other column is skewed, and has the sentinels -1 and 7."""
    random = np.random.default_rng(0)
    width = len(columns)
    is_skewed = np.arange(width) % 2 == 0
    scaling = Scaling(
        np.where(is_skewed[:, None], [-1.0, 7], [-np.inf, np.inf]),
        2.0 ** random.integers(-4, 2, width),
        random.normal(size=width),
        random.uniform(0.2, 1, width),
        random.uniform(2, 9, (width, 2)) * [-1, 1],
        is_skewed,
        random.normal(size=width),
    )
    whitenings = np.triu(random.normal(size=(n_classes + 1, width, width))) / np.sqrt(width)
    means = random.normal(size=(n_classes, width))
    bias = random.normal(size=n_classes)
    return Discriminant(
        list(columns), scaling, means, whitenings[0], whitenings[1:], 5.0, 0.3, 0.6, bias, np.ones(width)
    )


def mixed_parameters(n_classes=3, **changes):
    tables = random_parameters(mixed_features(), COLUMNS, n_classes, ignored=["note"])
    return replace(tables, discriminant=replace(random_discriminant(NUMERIC, n_classes), **changes))


def array_model(width, n_classes):
    tables = random_parameters([intervals(0, [0.0])], range(width), n_classes)
    return model_of(replace(tables, discriminant=random_discriminant(range(width)[::-1], n_classes)))


def expected(model, rows):
    return reference.log_softmax(reference_scores(model, rows))


@pytest.mark.parametrize("n_classes", [1, 2, 3, 4, 9, 70])
def test_scores_equal_the_reference(isa, n_classes):
    model = model_of(mixed_parameters(n_classes))
    close(model.predict_log_proba(RECORDS), expected(model, RECORDS), 1e-11)


@pytest.mark.parametrize("width", [1, 7, 17, 128])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_row_of_any_width_has_the_same_bits_in_any_batch(isa, width, n_classes):
    model = array_model(width, n_classes)
    X = np.random.default_rng(0).integers(-20, 20, (1100, width))
    want = model.predict_log_proba(X)
    close(want[:50], expected(model, X[:50]), 1e-10)
    for n_rows in (1, 3, 4, 9, 17, 33):
        some = slice(5, 5 + n_rows)
        close(model.predict_log_proba(np.asfortranarray(X[some], np.float32)), want[some], 0)
    with bf.threads(3):
        agree(model.predict_log_proba(np.tile(X, (5, 1))), np.tile(want, (5, 1)), 0)


def test_one_dict_has_the_same_bits_as_its_row_in_a_frame(isa):
    model = model_of(mixed_parameters())
    one_by_one = [model.predict_proba(record)[0] for record in RECORDS[:60]]
    agree(one_by_one, model.predict_proba(pd.DataFrame(RECORDS[:60])), 0)


@given(st.lists(st.floats(allow_infinity=False), min_size=4, max_size=4))
def test_any_finite_or_missing_cells_are_scored(isa, row):
    model = array_model(4, 3)
    X = np.array([row])
    close(model.predict_log_proba(X), expected(model, X), 1e-11)


@pytest.mark.parametrize("row", [0, 555])
def test_infinity_is_refused_in_a_column_that_no_table_reads(isa, row):
    with pytest.raises(ValueError, match=f"Column 'constant' of X has infinity in row {row}"):
        model_of(mixed_parameters()).predict([*RECORDS[:row], RECORDS[row] | {"constant": -np.inf}])


@pytest.mark.parametrize(("n_classes", "target", "versus"), [(2, 1, 0), (2, 0, 1), (5, 3, 1), (5, None, None)])
def test_explanations_sum_to_the_log_odds(isa, n_classes, target, versus):
    model = model_of(mixed_parameters(n_classes))
    scores = expected(model, RECORDS)
    want = np.diff(np.sort(scores)[:, -2:])[:, 0] if target is None else scores[:, target] - scores[:, versus]
    explanation = model.explain(pd.DataFrame(RECORDS)[COLUMNS[::-1]], target, versus)
    close(explanation.baseline + explanation.contributions.sum(axis=1), want, 1e-11)


def test_with_light_tails_columns_get_what_qda_gives_them():
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = np.clip(random.normal(size=(200, 3)) @ random.normal(size=(3, 3)) * (1 + y[:, None]) + y[:, None], -50, 50)
    qda = bf.QuadraticDiscriminantAnalysis(store_covariance=True).fit(X, y)
    ones = np.ones(3)
    unchanged = Scaling(np.full((3, 2), np.inf), ones, 0 * ones, ones, np.outer(ones, [-50, 50]), ones < 0, ones)
    whitenings = np.linalg.inv(np.linalg.cholesky(qda.covariance_)).swapaxes(1, 2)
    discriminant = Discriminant([0, 1, 2], unchanged, qda.means_, np.eye(3), whitenings, 1e12, 0, 1, np.zeros(2), ones)
    model = model_of(replace(random_parameters([], range(3), terms=[]), discriminant=discriminant))
    close(model.explain(X, 1, 0).contributions, qda.explain(X, 1, 0).contributions, 1e-8)


def test_a_column_that_is_alike_in_all_classes_contributes_nothing():
    discriminant = random_discriminant(range(4), 2)
    discriminant.means[:, 0] = 1
    for whitening in (discriminant.pooled_whitening, *discriminant.class_whitenings):
        whitening[0] = [1, 0, 0, 0]
    model = model_of(replace(random_parameters([], range(4), terms=[]), discriminant=discriminant))
    contributions = model.explain(np.random.default_rng(0).normal(0, 9, (50, 4))).contributions
    close(contributions[:, 0], 0)
    assert contributions[:, 1:].all()


def test_importances_include_the_discriminant():
    parameters = mixed_parameters()
    tables = replace(parameters, discriminant=None)
    spreads = model_of(tables).feature_importances_ * sum(table.spread for table in tables.tables())
    spreads += np.isin(COLUMNS, NUMERIC)
    close(model_of(parameters).feature_importances_, spreads / spreads.sum())


@pytest.mark.parametrize(("n_classes", "n_lines"), [(2, 1), (3, 3)])
def test_the_listing_names_the_discriminant_and_gives_it_no_weight(n_classes, n_lines):
    parameters = mixed_parameters(n_classes)
    lines = pd.DataFrame(model_of(parameters).tables())
    pd.testing.assert_frame_equal(
        lines[:-n_lines], pd.DataFrame(model_of(replace(parameters, discriminant=None)).tables())
    )
    assert set(lines["term"][-n_lines:]) == {"discriminant"}
    assert set(lines["bin"][-n_lines:]) == {"a function of shop, amount, constant, age"}
    assert lines["weight"][-n_lines:].isna().all()


def test_files_and_pickles_keep_the_discriminant(tmp_path):
    model = model_of(mixed_parameters())
    bf.save(model, tmp_path / "model.bf")
    for copy in (bf.load(tmp_path / "model.bf"), pickle.loads(pickle.dumps(model))):
        agree(copy.predict_proba(RECORDS), model.predict_proba(RECORDS), 0)


@pytest.mark.parametrize("name", ["note", "unknown"])
def test_a_discriminant_of_an_ignored_or_unknown_column_is_refused(name):
    with pytest.raises(ValueError, match="unknown or ignored"):
        mixed_parameters(columns=[name, *NUMERIC[1:]]).check()


def test_a_discriminant_that_overflows_refuses_rows(isa):
    model = model_of(mixed_parameters(means=np.full((3, 4), 1e300)))
    with pytest.raises(ValueError, match="Row 0 of X .* overflow"):
        model.predict(RECORDS)


@pytest.mark.parametrize(
    "misfit",
    [
        {"columns": [0, 3]},
        {"columns": [-1, 0]},
        {"columns": [0]},
        {"scaling": random_discriminant(range(3), 3).scaling},
        {"n_quadratic": 3},
        {"n_linear": 4},
        {"bias": np.zeros(4)},
    ],
)
def test_the_kernel_refuses_parts_that_do_not_suit_each_other(isa, misfit):
    def make(columns=(0, 2), scaling=None, n_quadratic=4, n_linear=3, bias=(0, 0, 0)):
        quadratic = scorers.quadratic(np.zeros((n_quadratic, 2)), [np.eye(2)] * n_quadratic, np.zeros(n_quadratic))
        linear = scorers.linear(np.zeros((n_linear, 2)), np.zeros(n_linear))
        scaling = scaling or random_discriminant(range(2), 3).scaling
        tables = precomputed.PrecomputedScorer(3)
        return kernel.DiscriminantScorer(tables, columns, scaling, quadratic, linear, [-1, -1], 5, bias)

    assert make().n_classes == 3
    with pytest.raises(ValueError, match=r"suit each other|not in the input|broadcast"):
        make(**misfit)
