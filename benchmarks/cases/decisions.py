"""Decision rules and calibration, against the bare model and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

import bayesfast as bf

from .. import data
from ..peers import sklearn_model
from .case import BARE, DENSE, OURS, SKLEARN, Case, Shape, Workload
from .tables import TABLES

BATCHES = [(500_000, 4, 2), (100_000, 32, 2), (200_000, 8, 5), (50_000, 32, 10), (10_000, 256, 10)]
TWO_CLASS_BATCHES = [shape for shape in BATCHES if shape[2] == 2]
FIXED = "fixed costs"
UNLIMITED = "no capacity"
UNGROUPED = "no groups"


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


def named_costs(rows: int, numeric: int, textual: int, classes: int) -> Workload:
    columns, y = data.census(max(rows, 5000), numeric, textual, classes)
    X = pd.DataFrame(columns)
    named, fixed = (
        bf.MinimumRiskClassifier(bf.NaiveBayes(), [[0, cost], [30, 0]], calibrate=False).fit(X[:5000], y[:5000])
        for cost in ("number 0", 30)
    )
    given = X[:rows] if rows > 1 else X[:1].to_dict("records")[0]
    return Workload({OURS: partial(named.predict, given), FIXED: partial(fixed.predict, given)})


def within_capacity(rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(rows, columns, classes)
    loss = np.vstack([1 - np.eye(classes), np.full(classes, 0.01)])  # the last action is a cheap review
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), loss, actions=range(classes + 1), calibrate=False).fit(X, y)
    return Workload({OURS: lambda: rule.predict(X, capacity={classes: 50}), UNLIMITED: lambda: rule.predict(X)})


def grouped_fit(wrapper: type, rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(rows, columns, classes)
    groups = np.random.default_rng(0).integers(rows // 3, size=rows)
    fit = partial(wrapper(bf.GaussianNB()).fit, X, y)
    return Workload({OURS: partial(fit, groups=groups), UNGROUPED: fit})


def marker_fit(rows: int) -> Workload:
    y, marker = data.scored(rows)
    rule = bf.NeymanPearsonClassifier(None, min_tpr=0.9, loss=[[0, 20], [1, 0]])
    return Workload({OURS: lambda: rule.fit(marker, y)})


def new_priors(rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(rows, columns, classes)
    model = bf.CalibratedClassifier(bf.GaussianNB()).fit(X[:5000], y[:5000])
    return Workload({OURS: lambda: model.with_priors(bf.decision.estimate_priors(model, X))})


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
    Case("MinimumRisk.named_costs_one_dict", TABLES, [(1, 6, 8, 2)], named_costs, 1 / 1.2, (FIXED,), same_result=False),
    Case("MinimumRisk.named_costs", TABLES, [(100_000, 6, 8, 2)], named_costs, 1 / 1.2, (FIXED,), same_result=False),
    Case("MinimumRisk.capacity", DENSE, BATCHES[1:4], within_capacity, peers=(UNLIMITED,), same_result=False),
    *(
        Case(
            f"{name}.grouped_fit",
            DENSE,
            [(50_000, 32, 2)],
            partial(grouped_fit, wrapper),
            peers=(UNGROUPED,),
            same_result=False,
        )
        for name, wrapper in [("NeymanPearson", bf.NeymanPearsonClassifier), ("Calibrated", bf.CalibratedClassifier)]
    ),
    Case("NeymanPearson.marker_fit", "{:,} scores", [(500_000,)], marker_fit, peers=()),
    Case("Calibrated.new_priors", DENSE, [(100_000, 32, 2)], new_priors, peers=()),
]
