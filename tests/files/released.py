"""What release 0.1.0 wrote, and what its models then answered.

Run with that release installed, this module adds the files that `version_1` lacks and writes `behaviour.json`.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import bayesfast as bf
from tests.files.models import NAMES, NUMBERS, READS, RECORDS, TEXTS, VERSION_1_CASES, Y
from tests.support import LDA, QDA

FOLDER = Path(__file__).with_name("version_1")

SINGLE = pd.DataFrame(NUMBERS, columns=list("abc"), dtype=np.float32)
FLAGS = [record | {"f": int(record["f"])} for record in RECORDS]
LATE_FLAGS = [record | {"g": row % 2} for row, record in enumerate(RECORDS)]
WIDE = np.sin(np.arange(48 * 60).reshape(48, 60) ** 2.0) + Y[:, None] / 8
RARE_WORDS = [f"{text} call{row % 40}" for row, text in enumerate(TEXTS)]
PRIORS, COSTS = [0.5, 0.2, 0.3], [[0, 3], [1, 0]]
MEANS, MATRIX = np.eye(3) + 2, np.eye(3) + 3


def changed(model, X, y, **changes):
    """The fitted model, after each attribute or parameter is assigned a value, or a function of its old one."""
    model.fit(X, y)
    for name, change in changes.items():
        setattr(model, name, change(getattr(model, name)) if callable(change) else change)
    return model


def doubled(values):
    return [2 * each for each in values] if isinstance(values, list) else 2 * values


def on(X, y, **builders):
    return {name: (lambda build=build: build(X, y), X, y) for name, build in builders.items()}


def assigning(model, **changes):
    return lambda X, y: changed(clone(model), X, y, **changes)


def reprioritising(model):
    return lambda X, y: clone(model).fit(X, y).with_priors(PRIORS)


def starting(model, n_rows):
    return lambda X, y: clone(model).partial_fit(X[:n_rows], y[:n_rows], [0, 1, 2])


# name -> (a function that makes the model, X, y). Only the release itself ever calls these functions.
FILES = {
    **{name: (None, X, y) for name, (_, X, y) in VERSION_1_CASES.items()},
    **on(
        NUMBERS,
        Y,
        assigned_normals=assigning(bf.GaussianNB(), theta_=doubled, epsilon_=0.5, class_prior_=PRIORS),
        assigned_counts=assigning(bf.MultinomialNB(), feature_count_=doubled, class_log_prior_=np.log(PRIORS)),
        assigned_presence=assigning(bf.BernoulliNB(), feature_log_prob_=doubled),
        assigned_categories=assigning(bf.CategoricalNB(), feature_log_prob_=doubled),
        assigned_coefficients=assigning(LDA(), coef_=doubled),
        assigned_covariance=assigning(LDA("lsqr"), covariance_=MATRIX, means_=MEANS),
        assigned_axes=assigning(QDA(), scalings_=doubled, means_=MEANS),
        assigned_centroids=assigning(bf.NearestCentroid(), centroids_=MEANS),
        assigned_classes=assigning(bf.GaussianNB(), classes_=[2, 1, 0], note_="kept"),
        later_alpha=assigning(bf.MultinomialNB(), alpha=50.0),
        later_threshold=assigning(bf.BernoulliNB(), binarize=2.0),
        later_regulariser=assigning(QDA(), reg_param=0.5),
        priors_normal=reprioritising(bf.GaussianNB()),
        priors_complement=reprioritising(bf.ComplementNB()),
        priors_linear=reprioritising(LDA()),
        priors_quadratic=reprioritising(QDA()),
        priors_centroids=reprioritising(bf.NearestCentroid(shrink_threshold=0.1)),
        given_normal=lambda X, y: bf.GaussianNB.from_parameters(MEANS, MATRIX, PRIORS),
        given_linear=lambda X, y: LDA.from_parameters(MEANS, MATRIX, PRIORS),
        given_quadratic=lambda X, y: QDA.from_parameters(MEANS, [MATRIX, 2 * MATRIX, np.eye(3)], PRIORS),
        given_centroids=lambda X, y: bf.NearestCentroid.from_parameters(MEANS, 2.0, PRIORS),
        too_few_linear=starting(LDA(), 3),
        too_few_quadratic=starting(QDA(), 6),
        empty_class=starting(bf.MultinomialNB(), 2),
        light_weights=lambda X, y: bf.NearestCentroid().fit(X, y, np.full(48, 0.1)),
        temperature=assigning(bf.CalibratedClassifier(bf.GaussianNB(), method="temperature")),
        assigned_slope=assigning(bf.CalibratedClassifier(bf.GaussianNB()), slope_=0.5),
        assigned_minimax=assigning(bf.MinimaxClassifier(LDA()), priors_=PRIORS),
        unfitted=lambda X, y: bf.MultinomialNB(alpha=3),
    ),
    **on(
        NUMBERS,
        Y == 1,
        rule_in_rule=assigning(bf.MinimumRiskClassifier(bf.NeymanPearsonClassifier(LDA(), 0.3), COSTS)),
        frozen_risk=lambda X, y: bf.MinimumRiskClassifier(FrozenEstimator(QDA().fit(X, y)), COSTS).fit(X, y),
        two_class_linear=assigning(LDA("eigen", 0.2)),
    ),
    **on(SINGLE, Y, single_normal=assigning(bf.GaussianNB()), single_linear=assigning(LDA())),
    **on(SINGLE, NAMES, single_quadratic=assigning(QDA(store_covariance=True))),
    **on(WIDE, Y, wide_linear=lambda X, y: LDA().fit(X[9:21], y[9:21])),
    **on(
        READS,
        Y,
        anywhere=lambda X, y: bf.MarkovClassifier(start="anywhere").fit(X[:7], y[:7]),
        priors_markov=reprioritising(bf.MarkovClassifier(2)),
        later_smoothing=assigning(bf.MarkovClassifier(), alpha=9.0, start="anywhere"),
        given_markov=lambda X, y: bf.MarkovClassifier.from_parameters(
            np.eye(3, 4) / 5 + 0.2, [np.roll(np.eye(4), k, 1) / 5 + 0.2 for k in range(3)], PRIORS, "dna"
        ),
    ),
    **on(
        RARE_WORDS,
        Y,
        rare_words=assigning(bf.TextClassifier(min_df=3)),
        priors_text=reprioritising(bf.TextClassifier(bf.ComplementNB())),
        too_few_words=starting(bf.TextClassifier(min_df=5), 3),
        assigned_text=assigning(
            bf.TextClassifier(), estimator_=lambda inner: setattr(inner, "class_log_prior_", np.log(PRIORS)) or inner
        ),
    ),
    **on(
        FLAGS,
        Y,
        integer_flag=assigning(bf.NaiveBayes()),
        later_table_alpha=assigning(bf.NaiveBayes(), alpha=7.0, class_prior_=PRIORS),
        priors_table=reprioritising(bf.NaiveBayes()),
    ),
    **on(LATE_FLAGS, Y, late_flag=lambda X, y: bf.NaiveBayes().fit(RECORDS, y)),
}


def plain(value):
    """As JSON holds it. Of a long array, its length and some entries."""
    if hasattr(value, "get_params"):
        return type(value).__name__
    if isinstance(value, dict):
        return plain([f"{key}: {item}" for key, item in value.items()])
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list):
        items = [plain(item) for item in value[:: len(value) // 5 + 1]]
        return items if len(items) == len(value) else [len(value), *items]
    return value


def outputs(model, X):
    """Each scoring method's answer, or the name of its error."""
    found = {}
    for method in ("predict", "predict_proba", "predict_joint_log_proba", "decision_function", "mahalanobis", "risk"):
        if hasattr(model, method):
            try:
                found[method] = plain(getattr(model, method)(X[:4]))
            except ValueError as error:
                found[method] = "NotFittedError" if isinstance(error, AttributeError) else "ValueError"
    return found


def behaviour(model, X, y, attribute_names):
    """What a model shows and answers, and its answers after one more batch."""
    found = {
        "attributes": {name: plain(getattr(model, name)) for name in attribute_names},
        "outputs": outputs(model, X),
    }
    if hasattr(model, "partial_fit") and hasattr(model, "classes_"):
        try:
            found["streamed"] = outputs(model.partial_fit(X[:15], y[:15]), X)
        except ValueError:
            found["streamed"] = "ValueError"
    return found


if __name__ == "__main__":
    lines = []
    for name, (build, X, y) in FILES.items():
        if not (path := FOLDER / f"{name}.bf").exists():
            bf.save(build(), path)
        model = bf.load(path)
        names = [
            each
            for each in sorted(object.__dir__(model))
            if each.endswith("_") and each[0] != "_" and hasattr(model, each)
        ]
        lines.append(f"{json.dumps(name)}: {json.dumps(behaviour(model, X, y, names))}")
    (FOLDER / "behaviour.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
