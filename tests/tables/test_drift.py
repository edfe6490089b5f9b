"""`drift` flags broken feeds, and nothing else."""

import functools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bayesfast as bf
from tests.files.models import RECORDS
from tests.files.released import FOLDER
from tests.tables.drift_data import awkward_table

X, Y = awkward_table(3000, 0)
NEW = awkward_table(1000, 1)[0]
BROKEN = NEW.assign(normal=NEW["normal"] + 3, card="web")
BLANKS = {"naive Bayes": bf.NaiveBayes, "scorecard": functools.partial(bf.ScorecardClassifier, pairs=0)}
both_models = pytest.mark.parametrize("kind", BLANKS)


@functools.cache
def fitted(kind):
    return BLANKS[kind]().fit(X, Y)


def assert_tells_broken_from_fresh(model):
    assert bf.drift(model, NEW).flagged == []
    assert bf.drift(model, BROKEN).flagged == ["normal", "card"]


@both_models
@pytest.mark.parametrize("n_training", [12, 300, 10_000])
def test_fresh_rows_flag_nothing(kind, n_training):
    model = BLANKS[kind]().fit(*awkward_table(n_training, 2))
    for seed, n_rows in enumerate([1, 10, 100, 100, 100, 10_000], 3):
        assert bf.drift(model, awkward_table(n_rows, seed)[0]).flagged == []


def test_many_columns_and_many_rows_flag_nothing():
    rng = np.random.default_rng(0)
    wide = bf.NaiveBayes().fit(rng.lognormal(size=(60, 300)), np.arange(60) % 2)
    assert bf.drift(wide, rng.lognormal(size=(100, 300))).flagged == []
    tall = bf.NaiveBayes().fit(rng.normal(size=(200_000, 1)), np.arange(200_000) % 2)
    assert bf.drift(tall, rng.normal(0.1, 1, size=(1_000_000, 1))).flagged == []  # certain, but small


BREAKS = {
    "gone missing": ("normal", lambda cells: cells * np.nan),
    "some missing": ("card", lambda cells: cells.where(cells.index % 20 > 0)),
    "no longer missing": ("holes", lambda cells: cells.fillna(0.5)),
    "zero": ("mostly zero", lambda cells: 0 * cells),
    "zeros shifted": ("mostly zero", lambda cells: cells + 0.05),
    "constant number": ("heavy", lambda cells: 0.1),
    "constant flag": ("flag", lambda cells: 0.0),
    "constant category": ("device", lambda cells: "d1"),
    "constant key": ("key", lambda cells: "k1"),
    "larger unit": ("skewed", lambda cells: cells / 100),
    "smaller unit": ("heavy", lambda cells: cells * 2.54),
    "shift": ("normal", lambda cells: cells + 0.5),
    "shift far from zero": ("latitude", lambda cells: cells + 0.05),
    "shift of whole numbers": ("year", lambda cells: cells + 1),
    "sentinel": ("count", lambda cells: cells.where(cells.index % 20 > 0, -999)),
    "third number": ("flag", lambda cells: cells.where(cells.index % 20 > 0, 0.3)),
    "renamed category": ("region", lambda cells: cells.replace({"r1": "north", "r2": "south"})),
    "renamed identifiers": ("shop", lambda cells: cells + "x"),
    "numbers as strings": ("count", lambda cells: cells.astype(str)),
    "strings as numbers": ("card", lambda cells: cells.str.len()),
    "numbers as dates": ("year", lambda cells: pd.to_datetime(cells)),
    "lists": ("card", lambda cells: cells.str.split()),
}


@both_models
@pytest.mark.parametrize(("name", "broken"), BREAKS.values(), ids=BREAKS)
def test_a_broken_column_is_flagged_alone(kind, name, broken):
    assert bf.drift(fitted(kind), NEW.assign(**{name: broken(NEW[name])})).flagged == [name]


@both_models
def test_swapped_and_absent_columns_are_flagged(kind):
    swapped = NEW.rename(columns={"normal": "count", "count": "normal", "card": "Card"})
    report = bf.drift(fitted(kind), swapped)
    assert report.flagged == ["normal", "count", "card"]
    assert report.columns["card"].findings == ("the column is absent",)
    assert bf.drift(fitted(kind), swapped.to_dict("records")).flagged == report.flagged


@both_models
def test_the_shares_are_those_of_the_cells(kind):
    rows = NEW.index
    changed = NEW.assign(
        card=NEW["card"].where(rows >= 100).mask(rows >= 910, "phone"), count=NEW["count"].where(rows >= 250, 1e6)
    )
    columns = bf.drift(fitted(kind), changed).columns
    assert (columns["card"].missing, columns["card"].unseen) == pytest.approx((0.1, 0.1))
    assert columns["count"].out_of_range == pytest.approx(0.25)
    assert columns["holes"].missing_in_training == pytest.approx(X["holes"].isna().mean())


def test_the_stability_index_is_the_textbook_one_less_its_sampling_error():
    model = bf.NaiveBayes().fit({"card": ["a"] * 500 + ["b"] * 500}, np.arange(1000) % 2)
    index = bf.drift(model, {"card": ["a"] * 400 + ["b"] * 100}).columns["card"].stability_index
    assert index == pytest.approx(0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5) - (1 / 1000 + 1 / 500))


@both_models
def test_containers_spellings_and_dtypes_change_nothing(kind):
    expected = str(bf.drift(fitted(kind), NEW))
    retyped = NEW.astype({"region": "category", "count": "Int16", "flag": bool, "boolean": int})
    for same in (
        pl.DataFrame(NEW.to_dict("list")),
        NEW.to_dict("records"),
        NEW.iloc[::-1, ::-1].assign(extra=1),
        retyped.assign(card=NEW["card"].str.upper() + " "),
    ):
        assert str(bf.drift(fitted(kind), same)) == expected


@pytest.mark.parametrize("distribution", ["gaussian", "lognormal", "poisson", "kernel", "bernoulli", "categorical"])
def test_every_distribution_is_watched(distribution):
    old, new = np.random.default_rng(0).poisson(1, (2, 500, 2)) + (distribution == "lognormal")
    model = bf.NaiveBayes({0: distribution, 1: "ignore"}).fit(old, np.arange(500) % 2)
    assert bf.drift(model, new).flagged == []
    assert bf.drift(model, new + 1).flagged == [0]


@both_models
def test_a_column_that_was_empty_or_constant_is_flagged_when_it_comes_alive(kind):
    model = BLANKS[kind]().fit(X[["normal"]].assign(empty=None, constant=0.1), Y)
    assert bf.drift(model, NEW.assign(empty=np.nan, constant=np.float32(0.1))).flagged == []
    assert bf.drift(model, NEW.assign(empty="a", constant=0.1001)).flagged == ["empty", "constant"]


@both_models
@pytest.mark.parametrize("weights", [1 + 20 * Y, X["skewed"] / 1e9], ids=["by class", "by amount"])
def test_weights_that_stress_some_rows_do_not_make_fresh_rows_drift(kind, weights):
    assert_tells_broken_from_fresh(BLANKS[kind]().fit(X, Y, weights).with_priors([0.5, 0.5]))


@both_models
def test_weights_that_count_rows_stand_for_those_rows(kind):
    table = pd.DataFrame({"card": ["chip", "web"] * 20, "items": np.arange(40) // 2})
    counts = np.tile([50, 1], 20) * (1 + 100 // (1 + table["items"]))
    model = BLANKS[kind]().fit(table, table["items"] > 10, counts)
    assert bf.drift(model, table.loc[table.index.repeat(counts)]).flagged == []
    assert bf.drift(model, table.loc[[3] * 100]).flagged == ["card", "items"]


def test_rows_of_weight_zero_are_not_training_rows():
    weights = np.arange(4000) < 3000
    for blank in BLANKS.values():
        assert_tells_broken_from_fresh(blank().fit(pd.concat([X, BROKEN]), np.append(Y, Y[:1000]), weights))


def test_streamed_merged_and_distributed_models_know_all_their_rows():
    order = np.argsort(X["normal"].to_numpy())
    streamed = bf.NaiveBayes()
    for rows in np.split(order, [1, 2, 3, 10, 1500]):
        streamed.partial_fit(X.iloc[rows], Y[rows], classes=[False, True])
    first, second = (bf.NaiveBayes().fit(X.iloc[rows], Y[rows]) for rows in np.split(order, 2))
    assert_tells_broken_from_fresh(streamed)
    assert_tells_broken_from_fresh(first.merge(second))
    frame = pytest.importorskip("dask.dataframe").from_pandas(X.assign(y=Y), npartitions=3)
    assert_tells_broken_from_fresh(bf.dask.fit(bf.NaiveBayes(), frame[list(X)], frame["y"]))


def test_decay_moves_what_counts_as_usual():
    assert_tells_broken_from_fresh(fitted("naive Bayes").decay(1e-200))
    model = fitted("naive Bayes").decay(0.001).partial_fit(BROKEN, Y[:1000])
    later = awkward_table(1000, 2)[0]
    assert bf.drift(model, later).flagged == ["normal", "card"]
    assert bf.drift(model, later.assign(normal=later["normal"] + 3, card="web")).flagged == []


@both_models
def test_a_saved_model_gives_the_same_report(kind, tmp_path):
    bf.save(fitted(kind), tmp_path / "model.bf")
    for twin in (bf.load(tmp_path / "model.bf"), pickle.loads(pickle.dumps(fitted(kind)))):
        assert str(bf.drift(twin, BROKEN)) == str(bf.drift(fitted(kind), BROKEN))


@pytest.mark.parametrize("name", ["table", "kernel"])
def test_a_file_of_version_1_is_compared_by_its_moments_and_categories(name):
    model = bf.load(FOLDER / f"{name}.bf")
    broken = [row | {"a": 100 * row["a"], "b": row["b"] / 100, "c": 0, "e": "new", "f": None} for row in RECORDS]
    assert bf.drift(model, RECORDS * 20).flagged == []
    assert bf.drift(model, broken).flagged == ["a", "b", "c", "e", "f"]
    if hasattr(model, "decay"):
        streamed = model.decay(0.5).partial_fit(RECORDS, np.resize(model.classes_, 48))
        assert bf.drift(streamed, RECORDS * 20).flagged == []
        assert bf.drift(streamed, broken).flagged == ["a", "b", "c", "e", "f"]


@both_models
def test_on_adult_the_test_rows_have_not_drifted_until_a_feed_breaks(kind, data):
    train, test = (pd.read_csv(data / f"adult_{part}.csv.gz") for part in ("train", "test"))
    model = BLANKS[kind]().fit(train.drop(columns="class"), train["class"])
    assert bf.drift(model, test).flagged == bf.drift(model, test[:100]).flagged == []
    broken = test.assign(age=test["age"] * 12, **{"capital-loss": 0}).replace({"Mexico": "MX"})
    assert bf.drift(model, broken).flagged == ["age", "capital-loss", "native-country"]


def test_a_scorecard_keeps_no_rare_category_of_a_column_without_a_table():
    assert X["key"][0].encode() not in pickle.dumps(fitted("scorecard"))


def test_wrappers_pipelines_and_searches_are_looked_through():
    frozen = FrozenEstimator(fitted("scorecard"))
    doubling = FunctionTransformer(lambda rows: rows.assign(count=2 * rows["count"]))
    for wrapper in (
        bf.MinimumRiskClassifier(bf.CalibratedClassifier(frozen), [[0, 5], [1, 0]]),
        bf.NeymanPearsonClassifier(make_pipeline(doubling, bf.NaiveBayes())),
        bf.MinimaxClassifier(frozen),
        GridSearchCV(bf.NaiveBayes(), {"alpha": [1]}, cv=2),
    ):
        assert_tells_broken_from_fresh(wrapper.fit(X, Y))


def test_times_are_compared_by_hour_and_weekday():
    model = bf.ScorecardClassifier(pairs=0).fit(awkward_table(3000, 0, with_dates=True)[0][["time"]], Y)
    times = awkward_table(1000, 1, with_dates=True)[0]["time"]
    clock = times - times.dt.normalize()

    def is_flagged(cells):
        return bf.drift(model, {"time": cells}).flagged == ["time"]

    assert not is_flagged(times + pd.Timedelta(weeks=100))
    assert not is_flagged(times.dt.to_pydatetime().tolist())
    assert not is_flagged(pd.Timestamp("2030-01-01") + clock)  # one day's batch
    assert is_flagged(times[times.dt.day_of_week > 4])
    assert is_flagged(times + pd.Timedelta(hours=5))
    assert is_flagged(times.dt.normalize())
    assert is_flagged(times.astype(str))


def test_the_report_prints_as_text_and_keeps_users_text_out_of_its_html():
    model = bf.NaiveBayes().fit({"<b>card": ["chip", "web"] * 50, "amount": range(100)}, np.arange(100) % 2)
    report = bf.drift(model, {"<b>card": ["chip", "<i>"] * 50, "amount": range(100)})
    assert str(report).split("\n")[0] == "Columns changed since training: 1 of 2. New rows: 100."
    assert "<b>card: 50.0% of values are unseen, most often '<i>'" in str(report)
    page = report._repr_html_()
    assert "<th>&lt;b&gt;card</th>" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(TypeError, match=r"NaiveBayes or ScorecardClassifier.*got GaussianNB"):
        bf.drift(bf.GaussianNB().fit(X[["normal"]], Y), NEW)
    for unfitted in (bf.NaiveBayes(), bf.CalibratedClassifier(bf.ScorecardClassifier())):
        with pytest.raises(NotFittedError):
            bf.drift(unfitted, NEW)
    with pytest.raises(ValueError, match="0 sample"):
        bf.drift(fitted("naive Bayes"), NEW[:0])
