"""Learning in pieces, priors, copies, files, Dask and the wrappers."""

import pickle
from dataclasses import replace

import dask.bag
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score

import bayesfast as bf
from bayesfast import TaxonomyClassifier
from tests.support import agree, close
from tests.taxonomy.references import evolved, reads_from, same_classification

X, Y = evolved()
READS = reads_from(X, 20)
MODEL = TaxonomyClassifier().fit(X, Y)


def same_model(model, expected=MODEL):
    assert model.classes_.tolist() == expected.classes_.tolist()
    agree(model.predict_joint_log_proba(READS), expected.predict_joint_log_proba(READS), 0)
    same_classification(model.classify(READS), expected.classify(READS))


def test_partial_fit_equals_fit():
    model = TaxonomyClassifier().partial_fit(["NNN"], Y[:1], classes=sorted(set(Y)), sample_weight=[0])
    with pytest.raises(ValueError, match="weight 0"):
        model.classify(READS)
    model.partial_fit(X[:10], Y[:10])
    assert set(model.predict(READS)) <= set(Y[:10])
    same_model(model.partial_fit(X[10::2], Y[10::2]).partial_fit(X[11::2], Y[11::2]))
    with pytest.raises(ValueError, match="counted with k=8"):
        model.set_params(k=7).partial_fit(X, Y)


def test_merging_models_with_different_classes_equals_fit():
    same_model(TaxonomyClassifier().fit(X[31:], Y[31:]).merge(TaxonomyClassifier().fit(X[:31], Y[:31])))


def test_dask_equals_fit():
    with dask.config.set(scheduler="synchronous"):
        model = bf.dask.fit(TaxonomyClassifier(), dask.bag.from_sequence(X, npartitions=5), Y)
        labels = bf.dask.predict(model, dask.bag.from_sequence(READS, npartitions=2)).compute()
    same_model(model)
    agree(labels, MODEL.predict(READS))


def test_a_weight_repeats_a_sequence():
    weights = np.where(np.arange(len(X)) % 5 == 0, 3, 1)
    repeated = TaxonomyClassifier().fit([*np.repeat(X, weights)], np.repeat(Y, weights))
    same_model(TaxonomyClassifier().fit([*X, READS[4]], [*Y, Y[0]], [*weights, 0]), repeated)


@pytest.mark.parametrize("weight", [1e-300, 1e300])
def test_extreme_weights_still_give_the_likeliest_class(weight):
    model = TaxonomyClassifier().fit(X, Y, np.full(len(X), weight))
    best = model.predict_joint_log_proba(READS).argmax(axis=1)
    assert model.predict(READS).tolist() == model.classes_[best].tolist()


def test_other_priors_reweigh_the_posterior_and_last():
    priors = np.exp(np.random.default_rng(0).normal(0, 10, len(MODEL.classes_)))
    model = MODEL.with_priors(priors)
    expected = bf.reference.log_softmax(MODEL.predict_log_proba(READS) + np.log(priors))
    close(model.predict_log_proba(READS), expected)
    agree(model.predict(READS), model.classes_[expected.argmax(axis=1)])
    close(model.partial_fit(X, Y).class_prior_, priors / priors.sum())


def test_a_class_without_a_prior_never_wins():
    model = MODEL.with_priors(MODEL.classes_ == Y[-1])
    assert set(model.predict([*READS, ""])) == {Y[-1]}
    assert set(model.set_params(min_confidence=0).classify(READS).lineage) == {Y[-1]}


def test_files_pickles_and_clones_give_the_same_model(tmp_path):
    bf.save(TaxonomyClassifier().fit(X[:30], Y[:30]), tmp_path / "model.bf")
    same_model(bf.load(tmp_path / "model.bf").merge(TaxonomyClassifier().fit(X[30:], Y[30:])))
    same_model(pickle.loads(pickle.dumps(MODEL)))
    same_model(clone(MODEL).fit(X, Y))
    with pytest.raises(NotFittedError):
        clone(MODEL).classify(READS)


@pytest.mark.parametrize(
    "damage",
    [
        lambda counts: replace(counts, k=16),
        lambda counts: replace(counts, k=7),
        lambda counts: replace(counts, kmers=counts.kmers[::-1]),
        lambda counts: replace(counts, kmers=counts.kmers[1:]),
        lambda counts: replace(counts, counts=counts.counts.with_values(-counts.counts.values)),
    ],
)
def test_counts_that_do_not_fit_together_are_refused(damage, tmp_path):
    """`save` runs the loader on what it is about to write."""
    model = TaxonomyClassifier().fit(X, Y)
    model._state = replace(model._state, statistics=damage(model._state.statistics))
    with pytest.raises(ValueError, match=r"would not load.*k-mers"):
        bf.save(model, tmp_path / "model.bf")


def test_the_wrappers_take_it():
    X, y = evolved((2, 2), (0.1, 0.03), most_copies=40, seed=3)
    assert cross_val_score(TaxonomyClassifier(), X, y, cv=2).min() > 0.9
    assert bf.CalibratedClassifier(TaxonomyClassifier(), cv=2).fit(X, y).score(X, y) > 0.9
    model = TaxonomyClassifier().fit(X, y)
    rule = bf.MinimumRiskClassifier(FrozenEstimator(model), 1 - np.eye(4)).fit(X, y)
    agree(rule.predict(X), model.predict(X))
    assert y[0] in str(bf.evaluate(model, X, y))
