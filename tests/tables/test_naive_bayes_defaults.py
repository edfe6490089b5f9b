"""What `NaiveBayes` makes of flags, rare values, small classes and outliers when it is given no options."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesfast as bf
from bayesfast import NaiveBayes
from tests.support import agree, close


def second_class(model, X):
    return model.predict_proba(X)[:, 1]


def assert_explained(model, X):
    explanation = model.explain(X, target=model.classes_[1], versus=model.classes_[0])
    log_odds = np.diff(model.predict_log_proba(X)[:, :2])[:, 0]
    close(explanation.baseline + explanation.contributions.sum(axis=1), log_odds, 1e-8, 1e-9)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("alpha", ["auto", 1.0, 0.0])
@pytest.mark.parametrize(("off", "on"), [(0, 1), (1, 2), (7.5, -0.25), (1e-300, 2e-300), (-1e300, 1e300)])
def test_two_numbers_are_two_categories(off, on, alpha):
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    flags, holes = rng.random(90) < 0.4 * y, rng.random(90) < 0.1
    numbers, strings = {"a": np.where(holes, np.nan, np.where(flags, on, off))}, {"a": np.where(holes, None, flags)}
    model = NaiveBayes(alpha=alpha).fit(numbers, y)
    assert model.distributions_ == {"a": "categorical"}
    close(
        model.predict_joint_log_proba(numbers), NaiveBayes(alpha=alpha).fit(strings, y).predict_joint_log_proba(strings)
    )


@pytest.mark.parametrize("form", [list, pd.DataFrame, pl.DataFrame])
def test_a_third_number_counts_as_the_nearer_one(form):
    model = NaiveBayes(alpha=1).fit({"a": [2, 2, 10, 10]}, [0, 0, 1, 1])
    rows = form([{"a": value} for value in (-50.0, 5.9, 6.1, 1e9, None)])
    close(second_class(model, rows), [0.25, 0.25, 0.75, 0.75, 0.5])
    assert_explained(model, rows)
    for bad in ("2", np.inf):
        with pytest.raises(ValueError, match="Column 'a'"):
            model.predict(form([{"a": bad}]))


CELLS = st.sampled_from([None, None, False, True, 0, 1, 1, 1e9 + 0.5])
ROWS = st.tuples(st.dictionaries(st.sampled_from("ab"), CELLS), st.integers(0, 2), st.sampled_from([0, 1, 1, 2.5]))


@given(st.lists(ROWS, max_size=12), st.integers(0, 12))
def test_any_batches_give_the_model_of_one_fit(rows, cut):
    """Each batch alone may see a column as absent, constant, boolean, two-valued or Gaussian."""
    rows = [({"c": "x"}, 0, 1), *rows, ({"a": 1.0, "b": 0, "c": "y"}, 1, 1)]
    (X, y, weights), cut = map(list, zip(*rows, strict=True)), 1 + min(cut, len(rows) - 2)
    X = [{"c": None} | record for record in X]
    whole = NaiveBayes().fit(X, y, weights)
    first, second = (NaiveBayes().fit(X[part], y[part], weights[part]) for part in (slice(cut), slice(cut, None)))
    complete = [{"a": None, "b": None} | record for record in X[cut:]]
    streamed = (
        NaiveBayes().partial_fit(X[:cut], y[:cut], y, weights[:cut]).partial_fit(complete, y[cut:], y, weights[cut:])
    )
    for model in (first.merge(second), streamed):
        agree(model.predict_proba(X), whole.predict_proba(X), 1e-7)


def test_a_third_value_in_a_later_batch_makes_the_column_gaussian():
    X, y = np.array([[0, 1, 1, 0, 1, 2, 5, 0]]).T, np.arange(8) % 2
    model = NaiveBayes().fit(X[:5], y[:5])
    assert model.distributions_ == {0: "categorical"}
    assert model.partial_fit(X[5:], y[5:]).distributions_ == {0: "gaussian"}
    agree(model.predict_proba(X), NaiveBayes({0: "gaussian"}).fit(X, y).predict_proba(X))


def test_frames_with_other_columns_do_not_merge():
    first, second = (NaiveBayes().fit({name: [1, 2, 3] for name in names}, [0, 1, 1]) for names in ("ab", "a"))
    with pytest.raises(ValueError, match=r"Only one .* \['b'\]"):
        first.merge(second)


def shops(rng, n_rows, fraud_rates):
    codes = rng.zipf(1.4, n_rows) % len(fraud_rates)
    return {"shop": codes.astype(str)}, rng.random(n_rows) < fraud_rates[codes]


@pytest.mark.parametrize("spread", [0, 1.5])
def test_a_shop_that_never_had_fraud_is_at_most_as_risky_as_any(spread):
    rng = np.random.default_rng(0)
    X, y = shops(rng, 40_000, 0.01 * rng.lognormal(-(spread**2) / 2, spread, 3000))
    model, clean = NaiveBayes().fit(X, y), np.setdiff1d(X["shop"], X["shop"][y])
    assert second_class(model, {"shop": clean}).max() < y.mean()
    close(np.exp(model.predict_joint_log_proba({"shop": np.unique(X["shop"])})).sum(axis=0), model.class_prior_)


@pytest.mark.parametrize(("concentration", "slack"), [(1e9, 0.001), (2, 0.02)], ids=["useless", "informative"])
def test_an_identifier_does_nearly_as_well_as_its_true_rates(concentration, slack):
    rng = np.random.default_rng(0)
    rates = rng.beta(0.1 * concentration, 0.9 * concentration, 3000)
    model, (new, truth) = NaiveBayes().fit(*shops(rng, 20_000, rates)), shops(rng, 20_000, rates)
    least_loss = -stats.bernoulli.logpmf(truth, rates[new["shop"].astype(int)]).mean()
    assert bf.evaluate(model, new, truth).log_loss < least_loss + slack


@pytest.mark.parametrize("distribution", [None, "poisson", "kernel"])
def test_a_small_class_is_not_ruled_out_by_what_it_happens_to_lack(distribution):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [3000, 5])
    cells = (
        np.where(y, 0, rng.poisson(0.05, len(y)))
        if distribution
        else np.where(y, "a", rng.choice(list("aaab"), len(y)))
    )
    model = NaiveBayes(distribution and {"x": distribution}).fit({"x": cells}, y)
    assert bf.decision.log_likelihood_ratio(model, {"x": 1 if distribution else "b"}) > -np.log(6)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("size", [3, 30, 3000])
@pytest.mark.parametrize("distribution", ["gaussian", "lognormal"])
def test_a_class_with_no_spread_does_not_overrule_the_other_columns(distribution, size):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [3000, size])
    flat = np.exp(np.where(y, 0, rng.normal(size=len(y))) / 100)
    model = NaiveBayes({"flat": distribution}).fit({"clear": rng.normal(8 * y), "flat": flat}, y)
    new = {"clear": [0.0] * 30 + [8.0] * 40, "flat": [1.0] * 30 + [None, *np.linspace(0.97, 1.03, 39)]}
    assert model.predict(new).tolist() == [0] * 30 + [1] * 40
    assert_explained(model, new)


def test_a_large_class_with_no_spread_is_still_evidence():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    X = np.where(y, 0, rng.normal(size=len(y)))[:, None]
    assert NaiveBayes().fit(X, y).score(X, y) > 0.94


@pytest.mark.parametrize(("centre", "deviation"), [(1e6, 1), (0, 1e6)])
def test_a_far_or_wide_class_does_not_blur_the_others(centre, deviation):
    rng, y = np.random.default_rng(0), np.arange(3000) % 3
    X = rng.normal(np.array([0, 4, centre])[y], np.array([1, 1, deviation])[y])[:, None]
    close(NaiveBayes().fit(X, y).predict_proba([[1.0]]), [[0.98, 0.02, 0]], 0.05)


def test_ample_normal_data_gets_the_textbook_answer():
    rng, y = np.random.default_rng(0), np.arange(20_000) % 2
    X = rng.normal(y[:, None], 1 + y[:, None] / 2, (len(y), 3))
    agree(NaiveBayes().fit(X, y).predict_proba(X), bf.GaussianNB().fit(X, y).predict_proba(X), 2e-3)


def test_an_ignored_column_is_never_read_and_need_not_be_there():
    y, useful = np.arange(6) % 2, pd.DataFrame({"x": [1.0, 5, 2, 7, 1, 6], "z": list("ababbb")})
    frame = useful.assign(day=datetime.date(2020, 1, 1), leak=y)
    model, expected = NaiveBayes({"day": "ignore", "leak": "ignore"}).fit(frame, y), NaiveBayes().fit(useful, y)
    for rows in (frame, useful, frame.to_dict("records"), useful.assign(other=1).to_dict("records") * 20):
        agree(model.predict_proba(rows)[:6], expected.predict_proba(useful))
    assert model.distributions_["leak"] == "ignore"
    assert not model.explain(frame).contributions[:, 2:].any()
    agree(model.partial_fit(useful, y).predict_proba(frame), expected.partial_fit(useful, y).predict_proba(useful))


def test_a_misspelt_column_of_dicts_is_refused_once_all_rows_are_in():
    with pytest.raises(ValueError, match="names 'ID'.*Is 'id' meant"):
        NaiveBayes({"ID": "ignore"}).fit([{"id": 1}, {"id": 2}], [0, 1])


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_no_rows_have_an_empty_explanation(form):
    frame = form({"x": [1.0, 2, 5], "z": list("aab")})
    assert NaiveBayes().fit(frame, [0, 0, 1]).explain(frame[:0]).contributions.shape == (0, 2)


def test_a_dict_of_columns_that_say_nothing_is_still_many_rows():
    X = {"constant": [1.0, 1.0, 1.0]}
    close(NaiveBayes().fit(X, [0, 0, 1]).predict_proba(X), [[2 / 3, 1 / 3]] * 3)
    assert len(NaiveBayes().fit(X, [0, 0, 1]).predict(X)) == 3


def test_a_bin_is_known_by_either_spelling():
    model = NaiveBayes(alpha=1).fit({"a": pd.cut([1, 2, 11, 12], [0, 10, 20])}, [0, 0, 1, 1])
    close(second_class(model, {"a": ["(10, 20]", "(10.0, 20.0]"]}), 0.75)


def kernel_model(x, y, weights=None):
    return NaiveBayes({"x": "kernel"}).fit({"x": x}, y, weights)


@pytest.mark.parametrize("share", [0.0005, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("sentinel", [-999, 999_999_999, 1e200])
def test_outliers_and_sentinels_leave_a_kernel_column_its_evidence(sentinel, share):
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    train, test = rng.normal(50 + 20 * y, 5, (2, len(y)))
    train[: int(share * len(y))] = sentinel
    assert kernel_model(train, y).score({"x": test}, y) > 0.965


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("last_label", [0, 1])
def test_beyond_its_range_a_kernel_column_keeps_the_evidence_of_its_last_rows(last_label):
    rng, y = np.random.default_rng(0), np.arange(5000) % 5 // 4
    amounts = rng.lognormal(3 + 2 * y)
    y[amounts.argmax()] = last_label
    model, top, bottom = kernel_model(amounts, y), amounts.max(), amounts.min()
    high, low = (second_class(model, {"x": edge}) for edge in ([top, 2 * top, 1e300], [bottom, 0, -1e300]))
    assert high.min() == high.max() > 0.6
    assert low.min() == low.max() < 0.05
    assert_explained(model, {"x": [np.nan, -1, 1e9, *amounts[:70]]})


def test_a_small_class_between_two_clusters_is_found():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [30_000, 30])
    model = kernel_model(rng.normal(np.where(y, 0, rng.choice([-20, 20], len(y)))), y)
    assert model.predict({"x": [-20, 0, 20]}).tolist() == [0, 1, 0]


@pytest.mark.parametrize("n_values", [5, 1000])
def test_kernel_weights_repeat_rows(n_values):
    rng, y, weights = np.random.default_rng(0), np.arange(900) % 3, np.arange(900) % 4
    x = rng.integers(n_values, size=900) + y
    expected = kernel_model(x.repeat(weights), y.repeat(weights)).predict_joint_log_proba({"x": x})
    close(kernel_model(x, y, weights).predict_joint_log_proba({"x": x}), expected)


@given(st.lists(st.floats(-1e150, 1e150) | st.sampled_from([0.0, 1.0, np.nextafter(1, 2), np.nan]), min_size=2))
def test_any_numbers_give_a_kernel_column_probabilities(cells):
    X = {"x": np.array(cells)}
    model = kernel_model(X["x"], np.arange(len(cells)) % 2)
    close(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.predict_joint_log_proba(X)).all()
