"""Each row keeps its own label and weight, whatever Dask does to the rows and however the labels are held."""

import numpy as np
import pandas as pd
import pytest

import bayesfast as bf
from tests.support import close

dask, da, dd, db, distributed = map(
    pytest.importorskip, ["dask", "dask.array", "dask.dataframe", "dask.bag", "distributed"]
)
pytestmark = pytest.mark.xdist_group("pairing")

N, COLUMNS = 400, ["a", "b"]
_rng = np.random.default_rng(0)
_y = _rng.integers(0, 2, N)
TABLE = pd.DataFrame(
    {
        "a": _rng.normal(4 * _y),
        "b": _rng.normal(size=N),
        "key": _rng.integers(0, 40, N),
        "id": _rng.permutation(N),
        "w": _rng.random(N),
        "y": _y,
    }
)
SHUFFLED = TABLE.sample(frac=1, random_state=0)
KEYS = pd.DataFrame({"key": range(35), "z": 1.0})

SHUFFLES = {
    "shuffle": lambda frame: frame.shuffle("key"),
    "task shuffle": lambda frame: frame.shuffle("key", shuffle_method="tasks"),
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, npartitions=3), on="key", broadcast=False),
    "broadcast merge": lambda frame: frame.merge(dd.from_pandas(KEYS, npartitions=2), on="key", broadcast=True),
    "sort_values": lambda frame: frame.sort_values("key"),
    "set_index": lambda frame: frame.set_index("key"),
}
STEPS = SHUFFLES | {
    "filter": lambda frame: frame[(frame.b > 0) & (frame.index > 150)],
    "repartition": lambda frame: frame.repartition(npartitions=7),
    "reset_index": lambda frame: frame.reset_index(drop=True),
    "merge and filter": lambda frame: SHUFFLES["merge"](frame).query("b > 0").repartition(npartitions=3),
}


@pytest.fixture(scope="module", autouse=True, params=["threads", "cluster"])
def scheduler(request):
    if request.param == "threads":
        with dask.config.set(scheduler="threads"):
            yield
    else:
        options = {"n_workers": 2, "threads_per_worker": 2, "processes": False, "protocol": "tcp"}
        any_free_port = {"dashboard_address": "127.0.0.1:0"}
        with distributed.Client(**options, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=any_free_port):
            yield


@pytest.fixture
def frame():
    return dd.from_pandas(TABLE, npartitions=4)


@pytest.fixture
def from_csv(tmp_path):
    """A frame whose index starts at 0 in each partition."""
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    return lambda blocksize=7000: dd.read_csv(tmp_path / "table.csv", blocksize=blocksize)


def assert_paired(X, y, weights=None, *, table=TABLE):
    expected = bf.GaussianNB().fit(table[COLUMNS], table.y, None if weights is None else table.w)
    close(bf.dask.fit(bf.GaussianNB(), X, y, weights).theta_, expected.theta_)


def assert_refused(X, y, reason):
    with pytest.raises(ValueError, match=f"Cannot tell which value of y .*{reason}"):
        bf.dask.fit(bf.GaussianNB(), X, y)


@pytest.mark.parametrize("step", STEPS)
def test_columns_of_one_frame_stay_together(frame, step):
    frame = STEPS[step](frame)
    assert_paired(frame[COLUMNS], frame.y, frame.w, table=frame.compute())


def test_a_series_of_texts_stays_with_its_labels(frame):
    frame = frame.assign(text=frame.y.map({0: "ham", 1: "spam"}, meta=("y", object))).shuffle("key")
    model = bf.dask.fit(bf.TextClassifier(), frame.text, frame.y)
    close(model.predict_proba(["spam"])[0, 1], 1, 0.01)


def test_an_index_may_be_the_labels(frame):
    frame = frame.set_index("y")
    assert_paired(frame[COLUMNS], frame.index)


@pytest.mark.parametrize("step", ["shuffle", "sort_values", "filter", "repartition"])
def test_series_from_elsewhere_are_aligned_by_index(frame, step):
    moved = STEPS[step](frame)
    assert_paired(moved[COLUMNS], SHUFFLED.y, frame.w.repartition(npartitions=3), table=moved.compute())


def test_rows_dropped_from_x_alone_take_their_labels_along(frame):
    kept = frame[frame.b > 0]
    assert_paired(kept[COLUMNS], frame.y, table=TABLE[TABLE.b > 0])
    assert_paired(kept[COLUMNS].reset_index(drop=True), kept.y, table=TABLE[TABLE.b > 0])
    assert_refused(kept[COLUMNS].reset_index(drop=True), frame.y, "fewer rows")
    assert_refused(frame[COLUMNS], kept.y, "lacks X's rows")


def test_one_shuffle_serves_columns_that_are_cut_differently(frame):
    merged = SHUFFLES["merge"](frame)
    assert_paired(merged[COLUMNS].repartition(npartitions=2), merged.y, table=merged.compute())


@pytest.mark.parametrize("form", ["frame", "values", "read apart"])
def test_columns_of_parquet_files(frame, tmp_path, form):
    frame.repartition(npartitions=12).to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path)
    X, y = stored[COLUMNS], stored.y
    if form == "values":
        X, y = X.values, y.values
    elif form == "read apart":
        X, y = dd.read_parquet(tmp_path, columns=COLUMNS), dd.read_parquet(tmp_path, columns=["y"]).y
    assert_paired(X, y, stored.w)


def test_parquet_files_may_be_repartitioned_and_sorted(frame, tmp_path):
    frame.repartition(npartitions=12).to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path).repartition(npartitions=5).set_index("id")
    assert_paired(stored[COLUMNS], stored.y)


def test_indexes_that_only_count_rows_are_paired_by_position(from_csv):
    assert_paired(from_csv()[COLUMNS], from_csv(4000).y, TABLE.w.values)
    assert_paired(from_csv()[COLUMNS], from_csv().y.compute())


def test_a_repeating_index_is_paired_when_both_sides_have_it_in_one_order():
    table = TABLE.set_index("key").sort_index()
    X = dd.from_pandas(table[COLUMNS], npartitions=4)
    assert_paired(X, table.y, dd.from_pandas(table.w, npartitions=4))
    assert_refused(X, table.y[::-1], "index of y repeats")


def test_a_label_for_each_key_goes_to_all_its_rows(frame):
    by_key = pd.Series(np.arange(40) % 2, pd.Index(range(40), name="key"))
    assert_paired(frame.set_index("key")[COLUMNS], by_key, table=TABLE.assign(y=TABLE.key % 2))


def test_an_index_that_no_longer_names_the_rows_is_refused(frame, from_csv):
    assert_refused(SHUFFLES["merge"](frame)[COLUMNS], TABLE.y, "index repeats")
    assert_refused(SHUFFLES["merge"](frame)[COLUMNS], frame.y, "index repeats")
    assert_refused(frame.merge(KEYS, how="outer")[COLUMNS], TABLE.y, "index repeats")
    assert_refused(from_csv().shuffle("key")[COLUMNS], TABLE.y, "index repeats")
    assert_refused(from_csv()[COLUMNS], TABLE.y, "index repeats.*pass y.values")
    assert_refused(frame.set_index("id")[COLUMNS], TABLE.y, "indexed by 'id'")
    assert_refused(frame.repartition(npartitions=1).sort_values("a", ignore_index=True)[COLUMNS], TABLE.y, "reordered")


FORMS = {
    "list": lambda column: column.tolist(),
    "array": lambda column: column.to_numpy(),
    "Dask array": lambda column: da.from_array(column.to_numpy(), chunks=((0, 150, 0, 1, 249, 0),)),
    "Dask series": lambda column: dd.from_pandas(column, npartitions=3),
    "bag": lambda column: db.from_sequence(column.tolist(), npartitions=7),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["frame", "values", "lengths", "array", "bag"])
def test_any_rows_pair_with_any_labels(frame, kind, form):
    X = {
        "frame": frame[COLUMNS],
        "values": frame[COLUMNS].values,
        "lengths": frame[COLUMNS].to_dask_array(lengths=True),
        "array": da.from_array(TABLE[COLUMNS].to_numpy(), chunks=((0, 90, 0, 310, 0), 1)),
        "bag": db.from_sequence(TABLE[COLUMNS].to_numpy().tolist(), npartitions=3),
    }[kind]
    assert_paired(X, FORMS[form](TABLE.y), FORMS[form](TABLE.w))


@pytest.mark.parametrize("step", SHUFFLES)
def test_position_is_refused_after_a_shuffle(frame, step):
    moved = SHUFFLES[step](frame)
    assert_refused(moved[COLUMNS], TABLE.y.to_numpy(), "no set order")
    assert_refused(moved[COLUMNS].values, moved.y.values, "same shuffle")
    assert_refused(moved[COLUMNS], moved.y.values, "same shuffle")


def test_position_holds_after_one_shared_or_persisted_shuffle(frame):
    array = frame.shuffle("key")[[*COLUMNS, "y"]].values
    assert_paired(array[:, :2], array[:, 2])
    held = frame.shuffle("key").persist()
    assert_paired(held[COLUMNS].values, held.y.values, held.w.compute().tolist())


def test_the_sorting_that_from_pandas_does_is_not_overlooked():
    X = dd.from_pandas(SHUFFLED[COLUMNS], npartitions=4)
    assert_paired(X, SHUFFLED.y)
    assert_refused(X.values, SHUFFLED.y, "not sorted")
    with pytest.warns(UserWarning, match="sort=False"):
        assert_paired(X, TABLE.y.to_numpy())
    assert_paired(dd.from_pandas(SHUFFLED[COLUMNS], npartitions=4, sort=False), SHUFFLED.y.to_numpy())


def test_position_holds_after_a_sort_without_ties(frame):
    by_id = TABLE.sort_values("id")
    assert_paired(frame.sort_values("id")[COLUMNS], by_id.y.tolist())
    assert_paired(frame.set_index("id")[COLUMNS], by_id.y.tolist())


def test_a_random_step_of_a_bag_runs_once_for_rows_and_labels():
    records = db.from_sequence(TABLE.to_dict("records"), npartitions=4)
    records = records.map_partitions(lambda part: (part[i] for i in np.random.default_rng().permutation(len(part))))
    assert_paired(records.map(lambda record: [record["a"], record["b"]]), records.pluck("y"))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("hole", [None, np.nan])
def test_a_missing_label_or_weight_is_refused(frame, form, hole):
    labels = TABLE.y.map({0: "no", 1: "yes"}).astype(object)
    labels[333] = hole
    with pytest.raises(ValueError, match="missing label"):
        bf.dask.fit(bf.GaussianNB(), frame[COLUMNS], FORMS[form](labels))
    with pytest.raises(ValueError, match="sample_weight has nan"):
        bf.dask.fit(bf.GaussianNB(), frame[COLUMNS], frame.y, FORMS[form](TABLE.w.mask(TABLE.index == 333)))


@pytest.mark.parametrize("chunks", [None, 100, 70])
def test_a_masked_label_or_weight_is_refused(frame, chunks):
    def masked(column):
        values = np.ma.array(column, mask=TABLE.index == 333)
        return da.from_array(values, chunks, asarray=False) if chunks else values

    with pytest.raises(ValueError, match="missing label"):
        bf.dask.fit(bf.GaussianNB(), frame[COLUMNS], masked(TABLE.y))
    with pytest.raises(ValueError, match="sample_weight"):
        bf.dask.fit(bf.GaussianNB(), frame[COLUMNS], frame.y, masked(TABLE.w))


@pytest.mark.parametrize("step", ["filter", "repartition", "reset_index", "parquet", "persisted shuffle", "sort"])
def test_predictions_line_up_with_the_rows(frame, step, tmp_path):
    if step == "parquet":
        frame.repartition(npartitions=12).to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    elif step == "persisted shuffle":
        frame = SHUFFLES["merge"](frame).persist()
    else:
        frame = frame.sort_values("id") if step == "sort" else STEPS[step](frame)
    model = bf.GaussianNB().fit(TABLE[COLUMNS], TABLE.y)
    rows, predicted = frame[COLUMNS].compute(), bf.dask.predict(model, frame[COLUMNS])
    close(bf.dask.predict_proba(model, frame[COLUMNS]).compute(), model.predict_proba(rows))
    assert predicted.compute().tolist() == model.predict(rows).tolist()
    assert predicted.npartitions == frame.npartitions


def test_predicting_rows_of_no_set_order_warns(frame):
    with pytest.warns(UserWarning, match="persist"):
        bf.dask.predict(bf.GaussianNB().fit(TABLE[COLUMNS], TABLE.y), frame.shuffle("key")[COLUMNS])
