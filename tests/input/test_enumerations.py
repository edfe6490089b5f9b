"""A member of an enumeration of strings or integers counts as its value."""

from enum import Enum, IntEnum

import numpy as np
import pandas as pd
import pytest

import bayesfast as bf

Verdict = Enum("Verdict", {"FRAUD": "fraud", "OK": "ok"}, type=str)
Level = IntEnum("Level", {"LOW": 3, "HIGH": 8})

X = [[0.0], [1.0], [8.0], [9.0]]


@pytest.mark.parametrize("container", [list, lambda labels: pd.Series(labels, dtype=object)])
@pytest.mark.parametrize("model", [bf.GaussianNB(), bf.LinearDiscriminantAnalysis(), bf.NaiveBayes()], ids=repr)
def test_labels_keep_their_values(model, container):
    y = container([Verdict.OK, Verdict.OK, Verdict.FRAUD, Verdict.FRAUD])
    assert model.fit(X, y).predict(X).tolist() == ["ok", "ok", "fraud", "fraud"]


@pytest.mark.parametrize("kind", [Verdict, Level])
def test_members_are_saved_as_labels_cells_and_keys(kind, tmp_path):
    first, second = kind
    y = [first, first, second, second]
    rows = [{"cell": member} for member in y]
    model = bf.NaiveBayes({"cell": "categorical"}, priors={first: 0.4, second: 0.6}).fit(rows, y)
    bf.save(model, tmp_path / "model.bf")
    loaded = bf.load(tmp_path / "model.bf")
    assert loaded.predict(rows).tolist() == y
    assert np.array_equal(loaded.predict_proba([{"cell": member.value} for member in y]), model.predict_proba(rows))


def test_members_may_be_an_alphabet():
    model = bf.MarkovClassifier(alphabet=list(Verdict)).fit([["ok", "ok"], ["fraud", "fraud"]], [0, 1])
    assert list(model.alphabet_) == ["fraud", "ok"]


def test_members_may_be_assigned_as_classes():
    model = bf.GaussianNB().fit(X, [0, 0, 1, 1])
    model.classes_ = list(Verdict)
    assert model.predict(X).tolist() == ["fraud", "fraud", "ok", "ok"]
