"""A sparse table holds what the dense array holds, through every operation."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bayesfast._kernels.score.sparse_table import PackedTable
from bayesfast._statistics.sparse_table import SparseTable
from tests.support import close

TABLES = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.sampled_from([0, 0, 1, 2.5]))
VALID = SparseTable(np.array([0, 2, 2, 3]), np.array([0, 2, 1]), np.array([1.0, 2.0, 3.0]), 3)


def value_times_positions(values, classes, features):
    return values * (classes + features)


@given(TABLES, st.randoms())
def test_each_operation_matches_numpy(dense, random):
    table = SparseTable.of(dense)
    n_classes, n_features = dense.shape
    classes = np.array(random.sample(range(n_classes + 2), n_classes))
    features = np.array(random.sample(range(n_features + 2), n_features))
    order = features.argsort()
    rows, columns = np.nonzero(dense)
    moved = np.zeros((n_classes + 2, n_features + 2))
    moved[np.ix_(classes, features)] = dense
    for result, expected in [
        (table, dense),
        (table.merge(SparseTable.of(dense[::-1])), dense + dense[::-1]),
        (table.selected(order), dense[:, order]),
        (table.widened(n_features + 3), np.pad(dense, ((0, 0), (0, 3)))),
        (table.expanded(classes, n_classes + 2).among_features(features, n_features + 2), moved),
        (
            SparseTable.of_cells(np.tile(rows, 2), np.tile(columns, 2), np.tile(dense[dense > 0], 2), dense.shape),
            2 * dense,
        ),
    ]:
        result.check()
        close(result.dense(), expected)
        close(result.at(*np.indices(result.shape)), expected)
        assert len(result.values) == np.count_nonzero(expected)
    close(table.class_totals(), dense.sum(axis=1))
    close(table.feature_totals(), dense.sum(axis=0))
    assert dense[table.classes, table.features()].tolist() == table.values.tolist()
    with mock.patch("bayesfast._statistics.sparse_table._BLOCK_CELLS", 3):
        terms = dense * np.add(*np.indices(dense.shape))
        close(table.mapped(value_times_positions).dense(), terms)
        close(table.sums_by_class(value_times_positions), terms.sum(axis=1))
        close(table.sums_by_feature(value_times_positions), terms.sum(axis=0))
    assert table.packed().feature_cost > 0


@pytest.mark.parametrize(
    "damage",
    [
        {"starts": np.array([1, 2, 2, 3])},
        {"starts": np.array([0, 2, 2, 4])},
        {"starts": np.array([0, 3, 2, 3])},
        {"starts": np.array([], int)},
        {"classes": np.array([0, 3, 1])},
        {"classes": np.array([-1, 2, 1])},
        {"values": np.ones(2)},
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(damage):
    VALID.check()
    table = replace(VALID, **damage)
    with pytest.raises(ValueError, match="sparse table"):
        table.check()
    with pytest.raises(ValueError, match="sparse table"):
        PackedTable(table.starts, table.classes, table.values, table.n_classes)


def test_a_cell_that_is_stored_twice_is_refused():
    with pytest.raises(ValueError, match="not in order"):
        replace(VALID, classes=np.array([2, 2, 1])).check()
