"""One model for a mixed table with missing cells."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesfast as bf
from bayesfast import NaiveBayes
from tests.support import agree, close, peak_mb

DECLARED = {"amount": "lognormal", "visits": "poisson", "flag": "bernoulli", "shop": "categorical"}


def customers(rows=200, classes=3):
    rng, y = np.random.default_rng(0), np.arange(rows) % classes
    frame = pd.DataFrame(
        {
            "age": rng.normal(40 + y % 5, 3 + y % 3),
            "city": np.array(["Oslo", "Lima", "Zürich", "a rather long name"])[rng.binomial(3, (y % 3 + 1) / 4)],
            "amount": rng.lognormal(y % 4),
            "member": rng.random(rows) < (y % 3 + 1) / 4,
            "visits": rng.poisson(1 + y % 4),
            "flag": rng.integers(0, 2 + y % 2),
            "shop": rng.integers(10, 13 + y % 2),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.15), y


def by_scipy(frame, y):
    scores = np.zeros((len(frame), y.max() + 1))
    for k in range(y.max() + 1):
        own = {name: column[y == k].dropna() for name, column in frame.items()}
        logs = np.log(own["amount"])
        terms = [
            stats.norm.logpdf(frame["age"], own["age"].mean(), own["age"].std(ddof=0)),
            stats.lognorm.logpdf(frame["amount"], logs.std(ddof=0), scale=np.exp(logs.mean())),
            stats.poisson.logpmf(frame["visits"], own["visits"].mean()),
            stats.bernoulli.logpmf(np.sign(frame["flag"]), ((own["flag"] > 0).sum() + 1) / (len(own["flag"]) + 2)),
        ]
        for name in ("city", "member", "shop"):
            shares = {
                value: ((own[name] == value).sum() + 1) / (len(own[name]) + frame[name].nunique())
                for value in frame[name].dropna().unique()
            }
            terms.append(np.log(frame[name].map(shares).astype(float)))
        scores[:, k] = np.nansum(terms, axis=0) + np.log(np.mean(y == k))
    return scores


def records(frame):
    return [{name: value for name, value in row.items() if not pd.isna(value)} for row in frame.to_dict("records")]


def with_nulls(frame):
    return {name: [None if pd.isna(value) else value for value in column] for name, column in frame.items()}


FORMS = {
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "categories": lambda frame: frame.astype(
        {"city": pd.CategoricalDtype(["unused", "Zürich", "Oslo", "a rather long name", "Lima"]), "shop": "category"}
    ),
    "reordered": lambda frame: frame.iloc[:, ::-1],
    "polars": lambda frame: pl.DataFrame(with_nulls(frame)),
    "polars categories": lambda frame: pl.DataFrame(with_nulls(frame)).cast({"city": pl.Categorical}),
    "arrow": lambda frame: pa.concat_tables([(table := pa.table(with_nulls(frame)))[:7], table[7:]]),
    "arrow dictionary": lambda frame: pa.table(
        with_nulls(frame) | {"city": pa.array(with_nulls(frame)["city"]).dictionary_encode()}
    ),
    "dicts": records,
    "dict of lists": with_nulls,
}


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("classes", [1, 2, 3, 5, 17])
def test_scores_equal_scipy_densities_of_the_cells_present(classes):
    frame, y = customers(33 * classes, classes)
    model, expected = NaiveBayes(DECLARED, alpha=1).fit(frame, y), by_scipy(frame, y)
    close(model.predict_joint_log_proba(frame), expected)
    close([model.predict_proba(row)[0] for row in records(frame)], bf.reference.softmax(expected))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_kind_of_table_gives_one_model(form):
    frame, y = customers()
    plain, model = NaiveBayes(DECLARED).fit(frame, y), NaiveBayes(DECLARED).fit(form(frame), y)
    assert (
        model.distributions_
        == plain.distributions_
        == {"age": "gaussian", "city": "categorical", "member": "categorical"} | DECLARED
    )
    agree(model.predict_proba(frame), plain.predict_proba(frame))
    agree(plain.predict_proba(form(frame)), plain.predict_proba(frame))


def test_an_array_of_many_columns_is_gaussian_naive_bayes():
    rng, y = np.random.default_rng(0), np.arange(100) % 3
    X = rng.normal(size=(100, 150))
    close(
        NaiveBayes(alpha=1).fit(X, y).predict_joint_log_proba(X),
        bf.GaussianNB(var_smoothing=0).fit(X, y).predict_joint_log_proba(X),
    )


@pytest.mark.parametrize("distribution", ["gaussian", "lognormal", "kernel"])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_a_column_changes_no_posterior(distribution, unit):
    frame, y = customers()
    frame.loc[y == 0, "amount"] = 2.0
    model, scaled = NaiveBayes({"amount": distribution}), frame.assign(amount=frame["amount"] * unit)
    agree(clone(model).fit(scaled, y).predict_proba(scaled), model.fit(frame, y).predict_proba(frame), 1e-7)


@pytest.mark.parametrize("distribution", [None, "lognormal", "poisson", "kernel", "categorical"])
def test_columns_that_say_nothing_change_nothing(distribution):
    frame, y = customers(classes=2)
    extra = frame.assign(constant=7.0, empty=None, one_class=np.where(y == 0, np.arange(200) % 9 + 1, np.nan))
    model = NaiveBayes(distribution and dict.fromkeys(["constant", "empty", "one_class"], distribution)).fit(extra, y)
    agree(
        model.predict_proba(extra.assign(constant=1e6, empty=3, one_class=4)),
        NaiveBayes().fit(frame, y).predict_proba(frame),
    )


@pytest.mark.usefixtures("isa")
def test_kernel_densities_integrate_to_one_and_find_two_modes():
    rng, y = np.random.default_rng(0), np.arange(20_000) % 2
    x = np.where(y, rng.choice([-3, 3], len(y)) + rng.normal(size=len(y)), rng.normal(size=len(y)))
    grid = np.linspace(-12, 12, 2001)
    densities = 2 * np.exp(NaiveBayes({0: "kernel"}).fit(x[:, None], y).predict_joint_log_proba(grid[:, None]))
    close(np.trapezoid(densities, grid, axis=0), 1, 1e-3)
    close(densities.T, [stats.norm.pdf(grid), (stats.norm.pdf(grid, -3) + stats.norm.pdf(grid, 3)) / 2], 0.025)


def test_case_and_spaces_are_forgiven_only_where_that_is_unambiguous():
    model = NaiveBayes(alpha=1).fit({"a": ["Oslo", "us", "US", "Lima"]}, [0, 0, 1, 1])
    for X in ([{"a": " OSLO "}, {"a": "Us"}, {"a": "Paris"}], pl.DataFrame({"a": [" OSLO ", "Us", "Paris"]})):
        close(model.predict_proba(X), [[2 / 3, 1 / 3], [0.5, 0.5], [0.5, 0.5]])


def test_weights_batches_and_merges_agree():
    (frame, y), weights = customers(), np.arange(200) % 4
    frame.loc[:2, "city"] = None
    expected = NaiveBayes(DECLARED).fit(frame.loc[frame.index.repeat(weights)], y.repeat(weights)).predict_proba(frame)
    streamed = NaiveBayes(DECLARED)
    for rows in np.split(np.arange(200), [1, 3, 50]):
        streamed.partial_fit(frame.iloc[rows].astype(object), y[rows], [0, 1, 2], weights[rows])
    first, second = (
        NaiveBayes(DECLARED).fit(part[rows], y[rows], weights[rows])
        for part, rows in [(frame, y == 1), (frame.iloc[:, ::-1], y != 1)]
    )
    for model in (
        NaiveBayes(DECLARED).fit(frame, y, weights),
        streamed,
        pickle.loads(pickle.dumps(first.merge(second))),
    ):
        agree(model.predict_proba(frame), expected)
    with pytest.raises(ValueError, match=r"kernel densities of \['age'\]"):
        NaiveBayes({"age": "kernel"}).partial_fit(frame, y, [0, 1, 2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.rename(columns={"city": "City"}), "lacks the column 'city'. Is 'City' meant"),
        (lambda frame: frame.assign(age=[*frame["age"][:-1], "old"]), "'age' of X has 'old' in row 199"),
        (lambda frame: frame.assign(visits=[*frame["visits"][:-1], -2]), "'visits' of X has -2.0 in row 199"),
        (lambda frame: frame.assign(amount=[*frame["amount"][:-1], 0]), "'amount' of X has 0.0 in row 199"),
        (lambda frame: frame.assign(age=[*frame["age"][:-1], np.inf]), "'age' of X has infinity in row 199"),
        (lambda frame: frame.assign(age=pd.Timestamp("2020-01-01")), "'age' of X has a value of type datetime"),
        (lambda frame: frame.assign(city=datetime.date(2020, 1, 1)), "'city' of X has datetime.date"),
        (lambda frame: frame.assign(city=[[1]] * 200), r"'city' of X has \[1\] in row 0"),
        (lambda frame: frame.assign(shop="10"), "'shop'.*'10'"),
        (lambda frame: frame.assign(city=5), "'city'"),
        (lambda frame: [{"agee": 3, "city": "Oslo"}] * 200, "Row 0 .* unknown key 'agee'. Is 'age' meant"),
    ],
)
def test_a_bad_column_is_named(change, message):
    frame, y = customers()
    model = NaiveBayes(DECLARED).fit(frame, y)
    before = pickle.dumps(model)
    for call in (lambda: model.predict(change(frame)), lambda: model.partial_fit(change(frame), y)):
        with pytest.raises(ValueError, match=message):
            call()
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"agee": 3}, "unknown key 'agee'"),
        ({"age": "3"}, "'age' of X has '3'"),
        ({"shop": "10"}, "like 10"),
        ({"visits": -1}, "from 0 up"),
    ],
)
def test_a_bad_dict_is_explained(record, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes(DECLARED).fit(*customers()).predict(record)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"Age": "kernel"}, "names 'Age'.*Is 'age' meant"),
        ({"age": "normal"}, "unknown distribution 'normal'"),
        ({"city": "bernoulli"}, "too many"),
    ],
)
def test_bad_distributions_are_explained(declared, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes(declared).fit(*customers())


def test_the_repr_shows_each_distribution():
    assert ["amount", "lognormal"] in [
        line.split() for line in repr(NaiveBayes(DECLARED).fit(*customers())).splitlines()
    ]


@pytest.mark.parametrize("form", [lambda frame: frame, pl.from_pandas])
def test_scoring_a_large_frame_needs_little_memory(form):
    frame, y = customers()
    model, large = NaiveBayes(DECLARED).fit(frame, y), form(pd.concat([frame.convert_dtypes()] * 2500))
    with bf.threads(1):
        assert peak_mb(lambda: model.predict_proba(large)) < 12 + 6
    close(model.predict_proba(large)[-200:], model.predict_proba(frame))


def test_it_works_in_cross_validation_and_under_rules():
    frame, y = customers(600)
    for X in (frame, pl.from_pandas(frame.convert_dtypes()), records(frame)):
        assert cross_val_score(bf.CalibratedClassifier(NaiveBayes(DECLARED)), X, y, cv=2).mean() > 0.6


@parametrize_with_checks([NaiveBayes()])
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


def read(data, name):
    table = pd.read_csv(data / name, na_values="?")
    return table.drop(columns="class"), table["class"]


def test_house_votes(data):
    X, y = read(data, "house_votes_84.csv")
    assert (NaiveBayes().fit(X, y).predict(X) == y).sum() == 393


def test_adult(data):
    (X, y), (new, truth) = read(data, "adult_train.csv.gz"), read(data, "adult_test.csv.gz")
    report = bf.evaluate(NaiveBayes().fit(X, y), new, truth.str.rstrip("."))
    close([report.mean_cost, report.auc[1]], [0.170, 0.8895], 1e-3)
    kernels = NaiveBayes(dict.fromkeys(X.select_dtypes("number"), "kernel")).fit(X, y)
    assert 1 - kernels.score(new, truth.str.rstrip(".")) < 0.1612


def test_german_credit_costs_less_by_minimum_risk(data):
    X, y = read(data, "german_credit.csv")
    model, loss = NaiveBayes().fit(X[:700], y[:700]), [[0, 5], [1, 0]]
    rule = bf.MinimumRiskClassifier(FrozenEstimator(model), loss).fit(X[:700], y[:700])
    close([300 * bf.evaluate(each, X[700:], y[700:], loss).mean_cost for each in (rule, model)], [157, 255])
