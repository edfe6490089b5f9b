"""What a fitted scorecard learns, and what it does not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import bayesfast as bf
from tests.support import close


def coins(log_odds, seed=1):
    return (np.random.default_rng(seed).random(len(log_odds)) < expit(log_odds)).astype(int)


def loss_on_new_rows(X, y, **options):
    """Fitted on the first three quarters of the rows."""
    cut = 3 * len(y) // 4
    model = bf.ScorecardClassifier(**options).fit(X[:cut], y[:cut])
    return log_loss(y[cut:], model.predict_proba(X[cut:]))


def least_loss(log_odds, y):
    cut = 3 * len(y) // 4
    return log_loss(y[cut:], expit(log_odds[cut:]))


def terms_of(model):
    return list(dict.fromkeys(model.tables()["term"]))[1:]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_curves_and_an_interaction_are_learnt_on_every_instruction_set(random, isa):
    X = random.normal(size=(12_000, 5))
    log_odds = 2 * np.sin(2 * X[:, 0]) + 1.5 * X[:, 1] * X[:, 2]
    y = coins(log_odds)
    assert loss_on_new_rows(X, y) < least_loss(log_odds, y) + 0.04 < loss_on_new_rows(X, y, pairs=0) - 0.05


@pytest.mark.parametrize("n_classes", [3, 9, 20])
def test_many_classes_are_learnt_on_every_instruction_set(random, isa, n_classes):
    X = random.normal(size=(8000, 3))
    truth = softmax(X @ random.normal(size=(3, n_classes)), axis=1)
    y = (truth.cumsum(axis=1) < random.random((len(X), 1))).sum(axis=1)
    assert loss_on_new_rows(X, y) < log_loss(y[6000:], truth[6000:]) + 0.02 * np.sqrt(n_classes)


def test_a_pair_is_found_though_neither_column_says_anything_alone(random):
    X = random.integers(0, 2, (2000, 12))
    model = bf.ScorecardClassifier().fit(X, X[:, 3] ^ X[:, 8])
    assert model.score(X, X[:, 3] ^ X[:, 8]) == 1
    assert model.feature_importances_[[3, 8]].sum() > 0.8


@pytest.mark.parametrize("discriminant", [False, True])
@pytest.mark.parametrize(("n_rows", "n_columns", "share"), [(300, 5, 0.5), (2000, 40, 0.3), (20_000, 8, 0.02)])
def test_noise_gives_the_base_rate(random, n_rows, n_columns, share, discriminant):
    X = random.normal(size=(n_rows, n_columns))
    y = random.random(n_rows) < share
    model = bf.ScorecardClassifier(discriminant=discriminant).fit(X, y)
    close(model.predict_proba(X)[:, 1], np.full(n_rows, y.mean()))


@pytest.mark.parametrize("as_text", [False, True])
def test_an_identifier_helps_if_it_is_informative_and_is_dropped_if_not(random, as_text):
    shops = random.integers(0, 5000, 60_000)
    X = pd.DataFrame({"amount": random.normal(size=len(shops)), "shop": shops.astype(str) if as_text else shops})
    informative = coins(X["amount"] + 1.5 * random.normal(size=5000)[shops])
    assert loss_on_new_rows(X, informative) < loss_on_new_rows(X, informative, ignore=["shop"]) - 0.07
    useless = coins(X["amount"])
    assert loss_on_new_rows(X, useless) < loss_on_new_rows(X, useless, ignore=["shop"]) + 0.001
    assert len(bf.ScorecardClassifier(pairs=0).fit(X, useless).tables()["term"]) < 600


@pytest.mark.parametrize("n_codes", [12, 100])
def test_integer_codes_do_as_well_as_named_categories(random, n_codes):
    codes = random.integers(0, n_codes, (20_000, 1))
    y = coins(2 * random.normal(size=n_codes)[codes[:, 0]])
    assert loss_on_new_rows(codes, y) < loss_on_new_rows(codes, y, categorical=[0]) + 0.01


def test_a_skewed_amount_that_is_mostly_zero_keeps_its_resolution(random):
    amounts = np.where(random.random(20_000) < 0.9, 0, random.lognormal(5, 3, 20_000))
    log_odds = np.where(amounts > 0, np.log1p(amounts) - 5, 1)
    y = coins(log_odds)
    assert loss_on_new_rows(amounts[:, None], y) < least_loss(log_odds, y) + 0.003


@pytest.mark.parametrize("present", [1.5, "yes", pd.Timestamp("2024-03-01")])
def test_a_missing_cell_is_evidence(random, present):
    is_missing = random.random(2000) < 0.3
    X = pd.DataFrame({"answer": pd.Series([present] * 2000).mask(is_missing)})
    probabilities = bf.ScorecardClassifier().fit(X, coins(np.where(is_missing, 2, -2))).predict_proba(X)[:, 1]
    assert np.abs(probabilities - expit(np.where(is_missing, 2, -2))).max() < 0.04


def test_a_datetime_gives_its_weekday_and_hour(random):
    times = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 10**7, 8000), "s"))
    log_odds = (2.0 * (times.dt.day_of_week > 4) + 3.0 * (times.dt.hour < 5) - 2).to_numpy()
    y = coins(log_odds)
    assert loss_on_new_rows(times.to_frame("at"), y) < least_loss(log_odds, y) + 0.01


def test_a_rare_flag_is_found_among_more_rows_than_are_sorted():
    flags = np.zeros((200_000, 1))
    flags[5:35] = 1
    y = coins(20 * flags[:, 0] - 5)
    assert bf.ScorecardClassifier().fit(flags, y).predict_proba([[1]])[0, 1] > 0.5


@pytest.mark.parametrize("options", [{}, {"discriminant": True}, {"pairs": [(0, 1), (0, 2)]}, {"max_bins": 6}])
def test_monotone_holds_for_every_row(random, options):
    X = random.normal(size=(4000, 4))
    y = coins(np.sin(3 * X[:, 0]) + X[:, 0] - X[:, 1] + 2 * X[:, 0] * X[:, 2] + X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3])
    X[random.random(X.shape) < 0.05] = np.nan
    model = bf.ScorecardClassifier(monotone={0: 1, 1: -1}, **options).fit(X, y)
    for column, direction in [(0, 1), (1, -1)]:
        varied = np.repeat(X[:200], 80, axis=0)
        varied[:, column] = np.tile(np.linspace(-4, 4, 80), 200)
        steps = direction * np.diff(model.predict_proba(varied)[:, 1].reshape(200, 80))
        assert steps.min() > -1e-15
        assert steps.sum(axis=1).mean() > 0.3


def test_a_classic_scorecard_has_few_lines_and_merges_like_categories(random):
    towns = random.integers(0, 30, 9000)
    X = pd.DataFrame({"town": [f"town {i}" for i in towns], "age": random.integers(18, 90, 9000)})
    X["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 10**7, 9000), "s")
    y = coins(towns % 3 - 1 + (X["age"] - 50) / 20)
    card = pd.DataFrame(bf.ScorecardClassifier(pairs=0, max_bins=6).fit(X, y).tables())
    assert card["term"].value_counts().max() <= 6
    assert loss_on_new_rows(X, y, pairs=0, max_bins=6) < loss_on_new_rows(X, y) + 0.01


def test_pairs_may_be_counted_or_listed(random):
    X = pd.DataFrame(random.normal(size=(3000, 4)), columns=list("abcd"))
    y = coins(2 * X["a"] * X["c"] + X["b"])
    assert terms_of(bf.ScorecardClassifier(pairs=1).fit(X, y)) == [*"abcd", "a × c"]
    assert terms_of(bf.ScorecardClassifier(pairs=[("d", "b"), ("b", "d")]).fit(X, y)) == [*"abcd", "b × d"]


def test_a_single_table_holds_all_that_its_column_does_alone(random):
    X = random.normal(size=(20_000, 3))
    card = pd.DataFrame(bf.ScorecardClassifier().fit(X, coins(X[:, 0] + 2 * X[:, 1] * X[:, 2])).tables())
    card["sum"] = card["weight"] * card["rows"] / len(X)
    card["square"] = card["weight"] * card["sum"]
    totals = card.groupby("term")[["rows", "sum", "square"]].sum().drop("intercept")
    close(totals["rows"], np.full(len(totals), len(X)))
    assert totals["sum"].abs().max() < 1e-12
    assert totals["square"]["0"] == pytest.approx(1, abs=0.15)
    assert totals["square"][["1", "2", "0 × 1", "0 × 2"]].max() < 0.02 * totals["square"]["1 × 2"]


@pytest.mark.parametrize("n_classes", [2, 5])
def test_threads_and_the_order_of_columns_change_no_bit(random, n_classes):
    X = pd.DataFrame(random.normal(size=(60_000, 8)), columns=list("abcdefgh"))
    y = (X["a"] * X["b"] + X["c"] + random.normal(size=len(X))).round().astype(int) % n_classes
    results = []
    for n_threads, columns in [(1, "abcdefgh"), (2, "abcdefgh"), (5, "hgabfedc")]:
        with bf.threads(n_threads):
            results.append(bf.ScorecardClassifier().fit(X[list(columns)], y).predict_log_proba(X[:500]))
    assert np.array_equal(results[0], results[1])
    close(results[0], results[2], 1e-12)


def test_weights_shift_the_odds_and_their_unit_does_not_matter(random):
    X = random.normal(size=(6000, 2))
    y = coins(X[:, 0])
    weights = np.where(y, 3.0, 1.0) * (random.random(len(y)) < 0.9)

    def fitted(rows, weights):
        return bf.ScorecardClassifier().fit(X[rows], y[rows], weights[rows]).predict_proba(X)[:, 1]

    weighted = fitted(slice(None), weights)
    assert np.abs(weighted - expit(X[:, 0] + np.log(3))).mean() < 0.04
    close(fitted(weights > 0, weights), weighted)
    for unit in (1e-200, 1e-3, 1e6, 1e200):
        close(fitted(slice(None), unit * weights), weighted, 1e-5)


def test_a_frequency_table_gives_its_own_shares(random):
    cells = pd.MultiIndex.from_product([list("abcd"), list("xy"), list("pqr")]).to_frame(index=False)
    shares = expit(2 * ((cells[0] < "c") ^ (cells[1] == "x")) - (cells[2] == "q"))
    counts = np.concatenate([1 - shares, shares]) * 1000 // 1
    model = bf.ScorecardClassifier().fit(pd.concat([cells, cells]), np.repeat([0, 1], len(cells)), counts)
    assert np.abs(model.predict_proba(cells)[:, 1] - shares).max() < 0.02


def test_ten_rows_are_enough_for_a_plain_pattern():
    X = np.arange(10)[:, None]
    assert bf.ScorecardClassifier().fit(X, X[:, 0] > 4).predict([[0], [9]]).tolist() == [False, True]


def test_few_rows_in_few_bins_keep_their_boundary():
    X = np.arange(40)[:, None]
    assert bf.ScorecardClassifier(max_bins=2).fit(X, X[:, 0] >= 20).score(X, X[:, 0] >= 20) == 1


EXTREMES = [0.0, -0.0, 1.0, np.nextafter(1, 2), 5e-324, 1.7e308, -1.7e308, 3.0, np.nan]


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([1, 2, 10, 63, 64, 70, 400]),
    st.sampled_from([1, 2, 3, 11]),
    st.sampled_from([{}, {"discriminant": True}, {"max_bins": 2}, {"pairs": 2}, {"pairs": [("odd", "text")]}]),
    st.booleans(),
)
def test_any_table_gives_a_valid_model(seed, n_rows, n_classes, options, is_weighted):
    random = np.random.default_rng(seed)
    y = random.integers(0, n_classes, n_rows)
    X = {
        "odd": random.choice(EXTREMES, n_rows),
        "constant": np.ones(n_rows),
        "empty": np.full(n_rows, np.nan),
        "text": random.choice(np.array(["a", "b", None]), n_rows),
        "key": np.arange(n_rows).astype(str),
        "telling": y + random.normal(size=n_rows) * random.choice([0, 1]),
    }
    weights = np.append(1, random.choice([0, 1e-30, 1, 7], n_rows - 1)) if is_weighted else None
    model = bf.ScorecardClassifier(**options).fit(X, y, weights)
    probabilities = model.predict_proba(X)
    close(probabilities.sum(axis=1), np.ones(n_rows))
    close(model.feature_importances_.sum(), 1)


@pytest.mark.parametrize(
    ("options", "n_classes", "message"),
    [
        ({"ignore": ["agee"]}, 2, "ignore names 'agee'.*Is 'age' meant"),
        ({"categorical": ["Town"]}, 2, "categorical names 'Town'"),
        ({"pairs": [("age", "x")]}, 2, "pairs names 'x'"),
        ({"pairs": [("age", "town")], "ignore": ["town"]}, 2, "both name 'town'"),
        ({"monotone": {"age": 1}}, 3, "two classes, but y has 3"),
        ({"monotone": {"town": 1}}, 2, "'town', which holds strings"),
        ({"monotone": {"day": 1}}, 2, "'day', which holds dates"),
        ({"monotone": {"age": 1}, "categorical": ["age"]}, 2, "both name 'age'"),
        ({}, 2, "'debt' of X has infinity in row 4"),
    ],
)
def test_a_refused_fit_names_its_cause_and_leaves_the_model(options, n_classes, message):
    X = pd.DataFrame({"age": range(12), "town": ["a", "b"] * 6, "day": pd.date_range("2024", periods=12), "debt": 1.0})
    y = np.arange(12) % n_classes
    model = bf.ScorecardClassifier().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X if options else X.assign(debt=X["debt"].mask(X["age"] == 4, np.inf)), y)
    assert np.array_equal(model.predict_proba(X), before)


@pytest.mark.filterwarnings("ignore:.*regression")
@pytest.mark.parametrize(("n_classes", "message"), [(30_000, "rows × 30,000 classes"), (2000, "'shop' has the most")])
def test_too_many_classes_are_refused(n_classes, message):
    rows = np.arange(60_000)
    with pytest.raises(ValueError, match=message):
        bf.ScorecardClassifier(categorical=["shop"]).fit({"shop": rows // 2}, rows % n_classes)


def test_copies_of_rows_do_not_pass_for_new_rows(random):
    X = random.normal(size=(3000, 6))
    y = coins(X[:, 0] + X[:, 1])
    once, often = (
        log_loss(y[1000:], bf.ScorecardClassifier().fit(X[rows], y[rows]).predict_proba(X[1000:]))
        for rows in (np.arange(1000), np.arange(5000) % 1000)
    )
    assert often < once + 0.02


def test_one_very_heavy_row_does_not_silence_the_others(random):
    X = random.normal(size=(10_000, 3))
    y = coins(2 * X[:, 0])
    model = bf.ScorecardClassifier().fit(X, y, np.where(np.arange(len(y)) == 5, 5000.0, 1))
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, expit(2 * X[:, 0])) + 0.05


def test_a_rare_class_at_the_end_of_a_column_is_found(random):
    X = random.normal(size=(20_000, 10))
    y = (X[:, 0] > 0).astype(int)
    y[::400] = 2
    X[y == 2, 1] += 6
    assert np.mean(bf.ScorecardClassifier().fit(X[:10_000], y[:10_000]).predict(X[10_000::400]) == 2) > 0.75


@pytest.mark.parametrize("common", ["guest", None])
def test_a_key_keeps_the_evidence_of_its_one_common_value(common):
    y = np.arange(10_000) % 70 == 0
    keys = [common if is_common else f"user {row}" for row, is_common in enumerate(y)]
    assert bf.ScorecardClassifier().fit({"key": keys}, y).predict({"key": [common, "new"]}).tolist() == [True, False]


def test_each_of_many_levels_may_have_its_own_slope(random):
    levels = random.integers(50, size=20_000)
    X = pd.DataFrame({"level": pd.Categorical(levels), "x": random.normal(size=len(levels))})
    log_odds = (random.normal(0, 2, 50)[levels] * X["x"]).to_numpy()
    y = coins(log_odds)
    assert loss_on_new_rows(X, y) < least_loss(log_odds, y) + 0.03
