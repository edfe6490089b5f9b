"""Decision rules and calibration, against the bare model and scikit-learn."""

from functools import partial

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

import bayesfast as bf

from .. import data
from ..peers import sklearn_model
from .job import BARE, DENSE, OURS, SKLEARN, Calls, Job


def deciding(rule: str, rows: int, columns: int, classes: int) -> Calls:
    X, y = data.gaussian(max(rows, 5000), columns, classes)
    bare = bf.GaussianNB().fit(X, y)
    loss = np.random.default_rng(0).uniform(1, 5, (classes, classes)) * (1 - np.eye(classes))
    wrapper = {
        "MinimumRisk": partial(bf.MinimumRiskClassifier, loss=loss),
        "NeymanPearson": bf.NeymanPearsonClassifier,
        "Minimax": bf.MinimaxClassifier,
        "Calibrated": bf.CalibratedClassifier,
    }[rule](FrozenEstimator(bare)).fit(X[:5000], y[:5000])
    call, batch = wrapper.predict_proba if rule == "Calibrated" else wrapper.predict, X[:rows]
    return {OURS: lambda: call(batch), BARE: lambda: bare.predict_proba(batch)}


def calibrated(rows: int, columns: int, classes: int) -> Calls:
    X, y = data.gaussian(max(rows, 5000), columns, classes)
    ours = bf.CalibratedClassifier(bf.GaussianNB()).fit(X[:5000], y[:5000])
    theirs, batch = CalibratedClassifierCV(sklearn_model("GaussianNB")).fit(X[:5000], y[:5000]), X[:rows]
    return {OURS: lambda: ours.predict_proba(batch), SKLEARN: lambda: theirs.predict_proba(batch)}


def compressed(rows: int, columns: int, classes: int) -> Calls:
    X, y = data.gaussian(max(rows, 5000), columns, classes)
    X = X * np.random.default_rng(0).lognormal(size=(len(X), 1))  # heavy tails, for which calibration compresses
    ours, batch = bf.CalibratedClassifier(bf.GaussianNB()).fit(X[:5000], y[:5000]), X[:rows]
    return {OURS: lambda: ours.predict_proba(batch), BARE: lambda: ours.estimator_.predict_proba(batch)}


def jobs() -> list[Job]:
    batches = [(500_000, 4, 2), (100_000, 32, 2), (200_000, 8, 5), (50_000, 32, 10), (10_000, 256, 10)]
    one_row = [(1, columns, classes) for _, columns, classes in batches]
    jobs = [
        Job(
            f"{rule}{suffix}",
            DENSE,
            [shape for shape in shapes if rule != "NeymanPearson" or shape[2] == 2],
            partial(deciding, rule),
            target,
            (BARE,),
            same_result=False,
        )
        for rule in ("MinimumRisk", "NeymanPearson", "Minimax", "Calibrated")
        for suffix, shapes, target in [(".batch", batches, 1 / 1.3), (".one_row", one_row, 1 / 2)]
    ]
    return [
        *jobs,
        Job("Calibrated.heavy_tails", DENSE, batches[:2], compressed, 1 / 2.5, (BARE,), same_result=False),
        Job("Calibrated.predict_proba", DENSE, batches, calibrated, 20, same_result=False),
        Job("Calibrated.predict_proba_one_row", DENSE, one_row, calibrated, 100, same_result=False),
    ]
