"""The Gaussian report, on data whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from bayesfast.diagnostics import gaussian_report

MIXING = np.triu(np.ones((4, 4)))


def normal(rows, columns=4, seed=0):
    y = np.arange(rows) % 2
    return np.random.default_rng(seed).normal(size=(rows, columns)), y


@pytest.mark.parametrize("rows", [100, 1000, 300_000])
def test_normal_data_raises_no_alarm_at_any_size(rows):
    for seed in range(10 if rows < 10_000 else 1):
        X, y = normal(rows, seed=seed)
        report = gaussian_report(X @ MIXING + 5 * y[:, None], y)
        assert report.suggestion == "LDA"
        assert list(report.classes) == [0, 1]
        for found in report.classes.values():
            assert not any([found.multimodal, found.heavy_tailed, found.has_outliers, found.discrete])


def test_each_structure_gets_its_model():
    X, y = normal(4000)
    wider = np.where(y[:, None], 2 * X, X)
    assert [gaussian_report(each, y).suggestion for each in (X, wider, X @ MIXING, wider @ MIXING)] == [
        "naive Bayes",
        "naive Bayes",
        "LDA",
        "QDA",
    ]
    report = gaussian_report(*normal(60, 40))
    assert (report.suggestion, report.classes[0].is_stable) == ("shrinkage", False)


def test_faults_are_found_in_their_own_class_and_column_whatever_the_units():
    X, y = normal(4000)
    rng = np.random.default_rng(1)
    X[y == 0, 0] += rng.choice([-2, 2], 2000)
    X[y == 1, 1] = rng.standard_t(3, 2000)
    X[:, 2] = rng.binomial(40, 0.5, 4000)
    report = gaussian_report(pd.DataFrame(X * [1e-9, 1e9, 1, 1], columns=["split", "wild", "whole", "plain"]), y)
    assert [
        (list(found.multimodal), list(found.heavy_tailed), found.has_outliers) for found in report.classes.values()
    ] == [(["split"], [], False), ([], ["wild"], True)]
    assert "Several modes: 'split' (valley" in str(report)


def test_one_gross_outlier_is_found():
    X, y = normal(1000)
    X[0] = 30
    assert [found.has_outliers for found in gaussian_report(X, y).classes.values()] == [True, False]


def test_constant_columns_and_tiny_classes_are_described():
    X, y = normal(200)
    X[:, 3], X[:, 2], y[:3] = 7, X[:, 2] > 0, [2, 3, 3]
    report = gaussian_report(X, y)
    assert (report.classes[0].constant, report.classes[0].discrete, report.classes[0].is_stable) == (
        ["x3"],
        ["x2"],
        True,
    )
    assert str(report).count("Too few rows") == 2
    for each in (report, gaussian_report(np.ones((20, 2)), y[:20]), gaussian_report(*load_digits(return_X_y=True))):
        assert "nan" not in str(each).replace("nant", "")
