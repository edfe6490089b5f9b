"""The model in the manual's "Adding a model" has every shared method right."""

import pickle
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import poisson

import bayesfast as bf
from tests.support import agree, close, counts

X, Y = counts()
X, Y = X[Y + np.arange(60) % 4 > 0], Y[Y + np.arange(60) % 4 > 0]  # so that the classes differ in size
PRIORS = np.bincount(Y) / len(Y)
RATES = np.array([(X[k == Y].sum(axis=0) + 0.5) / ((k == Y).sum() + 1) for k in range(3)])
BY_CELL = poisson.logpmf(X[:, None], RATES)  # (rows, classes, columns)
LIKELIHOODS = BY_CELL.sum(axis=2)


@pytest.fixture(scope="module")
def manual():
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")
    module = sys.modules["manual"] = types.ModuleType("manual")  # where pickle finds the classes
    exec(re.search(r"## Adding a model.*?```python\n(.*?)```", page, re.DOTALL)[1], vars(module))
    yield module
    del sys.modules["manual"]


def test_its_scores_are_those_of_poisson_distributions(manual):
    model, joint = manual.PoissonNB().fit(X, Y), LIKELIHOODS + np.log(PRIORS)
    close(model.predict_joint_log_proba(X), joint)
    close(model.predict_joint_log_proba(X[:1]), joint[:1])
    close(model.predict_proba(X), softmax(joint, axis=1))
    close(model.predict_log_proba(X), np.log(softmax(joint, axis=1)))
    agree(model.predict(X), joint.argmax(axis=1))
    close(model.score(X, Y), np.mean(joint.argmax(axis=1) == Y))


def test_it_takes_other_priors_in_every_way(manual):
    priors, assigned = [0.7, 0.2, 0.1], manual.PoissonNB().fit(X, Y)
    assigned.class_prior_ = priors
    for model in (
        assigned,
        manual.PoissonNB(priors=priors).fit(X, Y),
        manual.PoissonNB().fit(X, Y).with_priors(priors),
        manual.PoissonNB().fit(X[:20], Y[:20]).with_priors(priors).partial_fit(X[20:], Y[20:]),
    ):
        close(model.predict_joint_log_proba(X), LIKELIHOODS + np.log(priors))


def test_weights_merges_decay_pickles_and_dask_give_the_model_of_one_fit(manual):
    import dask.array

    halves = [manual.PoissonNB().fit(X[rows], Y[rows]) for rows in (Y == 0, Y > 0)]
    for model in (
        halves[0].merge(halves[1]),
        manual.PoissonNB().fit(X, Y).decay(0.5).partial_fit(X, Y, sample_weight=np.full(len(Y), 0.5)),
        pickle.loads(pickle.dumps(manual.PoissonNB().fit(np.r_[X, X], np.r_[Y, Y], np.full(2 * len(Y), 0.5)))),
        bf.dask.fit(manual.PoissonNB(), dask.array.from_array(X, chunks=(7, 3)), Y, compute=False).compute(
            scheduler="sync"
        ),
    ):
        close(model.predict_joint_log_proba(X), LIKELIHOODS + np.log(PRIORS))


def test_it_explains_itself_and_works_under_a_rule(manual):
    explanation = manual.PoissonNB().fit(X, Y).explain(X, target=2, versus=0)
    close(explanation.contributions, BY_CELL[:, 2] - BY_CELL[:, 0])
    close(explanation.baseline, np.log(PRIORS[2] / PRIORS[0]))
    loss = np.arange(9).reshape(3, 3) % 4
    rule = bf.MinimumRiskClassifier(manual.PoissonNB(), loss).fit(X, Y)
    close(rule.risk(X), softmax(LIKELIHOODS + np.log(PRIORS), axis=1) @ loss.T)


@pytest.mark.parametrize("method", ["_collect", "_estimate", "posterior_scoring", "joint_scoring", "contributions"])
def test_a_forgotten_method_fails_at_once(manual, method):
    complete = manual.PoissonNB if method.startswith("_") else manual.PoissonParameters
    members = {name: member for name, member in vars(complete).items() if name != method and "abstract" not in name}
    with pytest.raises(TypeError, match=f"abstract method '?{method}"):
        type(complete)("Incomplete", complete.__bases__, members)()
