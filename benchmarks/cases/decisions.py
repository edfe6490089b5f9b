"""Decision rules and calibration, against the bare model and scikit-learn."""

from functools import partial

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

import bayesfast as bf

from .. import data
from ..peers import sklearn_model
from .case import BARE, DENSE, OURS, SKLEARN, Case, Shape, Workload

BATCHES = [(500_000, 4, 2), (100_000, 32, 2), (200_000, 8, 5), (50_000, 32, 10), (10_000, 256, 10)]
TWO_CLASS_BATCHES = [shape for shape in BATCHES if shape[2] == 2]


def deciding(rule: str, rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(max(rows, 5000), columns, classes)
    bare = bf.GaussianNB().fit(X, y)
    loss = np.random.default_rng(0).uniform(1, 5, (classes, classes)) * (1 - np.eye(classes))
    wrapper = {
        "MinimumRisk": partial(bf.MinimumRiskClassifier, loss=loss),
        "NeymanPearson": bf.NeymanPearsonClassifier,
        "Minimax": bf.MinimaxClassifier,
        "Calibrated": bf.CalibratedClassifier,
    }[rule](FrozenEstimator(bare)).fit(X[:5000], y[:5000])
    call = wrapper.predict_proba if rule == "Calibrated" else wrapper.predict
    batch = X[:rows]
    return Workload({OURS: lambda: call(batch), BARE: lambda: bare.predict_proba(batch)})


def calibrated(rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(max(rows, 5000), columns, classes)
    ours = bf.CalibratedClassifier(bf.GaussianNB()).fit(X[:5000], y[:5000])
    theirs = CalibratedClassifierCV(sklearn_model("GaussianNB")).fit(X[:5000], y[:5000])
    batch = X[:rows]
    return Workload({OURS: lambda: ours.predict_proba(batch), SKLEARN: lambda: theirs.predict_proba(batch)})


def calibrated_on_heavy_tails(rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(max(rows, 5000), columns, classes)
    X = X * np.random.default_rng(0).lognormal(size=(len(X), 1))  # so that calibration compresses the scores
    ours = bf.CalibratedClassifier(bf.GaussianNB()).fit(X[:5000], y[:5000])
    batch = X[:rows]
    return Workload({OURS: lambda: ours.predict_proba(batch), BARE: lambda: ours.estimator_.predict_proba(batch)})


def _one_row(shapes: list[Shape]) -> list[Shape]:
    return [(1, columns, classes) for _, columns, classes in shapes]


def _rule_cases(rule: str, shapes: list[Shape]) -> list[Case]:
    """A rule may take 1.3 times as long as the bare model on a batch, and twice as long on one row."""
    prepare = partial(deciding, rule)
    return [
        Case(f"{rule}.batch", DENSE, shapes, prepare, target=1 / 1.3, peers=(BARE,), same_result=False),
        Case(f"{rule}.one_row", DENSE, _one_row(shapes), prepare, target=1 / 2, peers=(BARE,), same_result=False),
    ]


CASES = [
    *_rule_cases("MinimumRisk", BATCHES),
    *_rule_cases("NeymanPearson", TWO_CLASS_BATCHES),
    *_rule_cases("Minimax", BATCHES),
    *_rule_cases("Calibrated", BATCHES),
    Case(
        "Calibrated.heavy_tails",
        DENSE,
        TWO_CLASS_BATCHES,
        calibrated_on_heavy_tails,
        target=1 / 2.5,
        peers=(BARE,),
        same_result=False,
    ),
    Case("Calibrated.predict_proba", DENSE, BATCHES, calibrated, target=20, same_result=False),
    Case("Calibrated.predict_proba_one_row", DENSE, _one_row(BATCHES), calibrated, target=100, same_result=False),
]
