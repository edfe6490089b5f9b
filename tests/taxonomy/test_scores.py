"""The scores are Wang's, and the search finds the winners that scoring every class finds."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast import TaxonomyClassifier, reference
from tests.support import close
from tests.taxonomy.references import as_text, confidence_over_all_classes, evolved, other_strand, reads_from

# name -> (k, the arguments of `evolved`, the length of a read)
SHAPES = {
    "two classes": (8, {"branches": (2,), "rates": (0.05,)}, 120),
    "several groups of blocks": (8, {"branches": (5, 15, 30), "length": 100, "most_copies": 2}, 80),
    "identical and nearly tied classes": (8, {"branches": (2, 70), "rates": (0.02, 0.001), "most_copies": 40}, 100),
    "unrelated classes": (8, {"branches": (1100,), "rates": (1,), "length": 80, "most_copies": 1}, 60),
    "long reads": (8, {"branches": (2, 20), "rates": (0.02, 0.002), "length": 2600, "most_copies": 2}, 2500),
    "k=1": (1, {"length": 5}, 5),
    "k=4": (4, {}, 120),
    "k=11": (11, {}, 120),
    "k=15": (15, {}, 120),
}


def check_against_reference(X, y, reads, weights=None, **options):
    model = TaxonomyClassifier(**options).fit(X, y, weights)
    counts = reference.taxonomy_fit(X, np.unique(y, return_inverse=True)[1], model.k, weights)
    joint = model.predict_joint_log_proba(reads)
    close(joint, reference.taxonomy(reads, counts, model.class_prior_), 1e-8)
    assert model.predict(reads).tolist() == model.classes_[joint.argmax(axis=1)].tolist()
    close(model.classify(reads).confidence, confidence_over_all_classes(model, counts, reads), 0)


@pytest.mark.parametrize("name", SHAPES)
def test_scores_winners_and_votes_are_those_of_the_reference(isa, name):
    k, shape, length = SHAPES[name]
    X, y = evolved(**shape)
    check_against_reference(X, y, reads_from(X, 5, length), k=k, bootstraps=40)


def test_weights_priors_a_seed_and_many_bootstraps_agree_with_the_reference(isa):
    X, y = evolved()
    rng = np.random.default_rng(0)
    weights, priors = rng.lognormal(0, 3, len(X)), np.exp(rng.normal(0, 8, len(set(y))))
    check_against_reference(X, y, reads_from(X, 5), weights, priors=priors, bootstraps=300, random_state=2**32 - 1)


DNA = st.text("ACGTacguN-", max_size=30)


@given(st.lists(st.tuples(DNA, st.sampled_from("abc")), min_size=1), st.lists(DNA, min_size=1), st.integers(1, 4))
def test_any_letters_score_as_in_the_reference(rows, reads, k):
    X, y = zip(*rows, strict=True)
    counts = reference.taxonomy_fit(X, np.unique(y, return_inverse=True)[1], k)
    assume(len(counts.kmers))
    model = TaxonomyClassifier(k).fit(X, y)
    close(model.predict_joint_log_proba(reads), reference.taxonomy(reads, counts, model.class_prior_))


def test_a_worked_example():
    """AA is in 2 of the 3 sequences, however often it recurs in them, and AC is in 1."""
    model = TaxonomyClassifier(2).fit(["AAAAC", "AA", "CC"], ["x", "x", "y"])
    aa, ac = 2.5 / 4, 1.5 / 4
    close(np.exp(model.predict_joint_log_proba(["AAAC"])), [[(2 + aa) / 3 * (1 + ac) / 3 / 2, aa / 2 * ac / 2 / 2]])


def test_probabilities_and_top_classes_follow_from_the_joint_scores():
    X, y = evolved()
    model, reads = TaxonomyClassifier().fit(X, y), reads_from(X)
    expected = reference.log_softmax(model.predict_joint_log_proba(reads))
    close(model.predict_log_proba(reads), expected)
    close(model.predict_proba(reads), np.exp(expected))
    labels, probabilities = model.predict_top(reads, 3)
    assert labels[:, 0].tolist() == model.predict(reads).tolist()
    close(probabilities, np.exp(np.sort(expected)[:, :-4:-1]))


def test_identical_classes_share_the_votes_and_the_first_is_predicted():
    gene = as_text(np.random.default_rng(0).integers(4, size=300))
    model = TaxonomyClassifier(bootstraps=2000).fit([gene] * 4, ["A;d", "A;c", "A;b", "A;a"])
    assert model.predict([gene]).tolist() == ["A;a"]
    result = model.classify([gene])
    close(result.confidence, [[1, 0.25]], 0.03)
    assert result.lineage.tolist() == ["A"]


def test_a_class_stored_on_the_other_strand_is_still_found():
    X, y = evolved()
    X[0], y[0] = other_strand(X[0]), "t9;t9;t9"
    result = TaxonomyClassifier().fit(X, y).classify([X[0], other_strand(X[0])])
    assert result.lineage.tolist() == ["t9;t9;t9"] * 2
    assert result.reversed.tolist() == [False, True]


def test_a_read_that_shares_nothing_with_the_reference_is_unassigned():
    """Every bootstrap would go to the class with the fewest sequences."""
    X, _ = evolved()
    model = TaxonomyClassifier(14).fit(X, ["small"] + ["large"] * (len(X) - 1))
    result = model.classify([as_text(np.random.default_rng(5).integers(4, size=200))])
    assert result.lineage.tolist() == ["Unassigned"]
    close(result.confidence, 0)


def test_explanations_sum_to_the_log_odds_and_name_kmers():
    X, y = evolved()
    model, reads = TaxonomyClassifier().fit(X, y), [*reads_from(X), "", "ACG", X[0][:30] + "N" + X[0][:60]]
    model = model.with_priors(np.arange(len(model.classes_)) + 1)
    explanation, scores = model.explain(reads), model.predict_log_proba(reads)
    target, versus = (np.searchsorted(model.classes_, side) for side in (explanation.target, explanation.versus))
    rows = np.arange(len(reads))
    totals = explanation.baseline + [values.sum() for values in explanation.contributions]
    close(totals, scores[rows, target] - scores[rows, versus])
    assert [len(values) for values in explanation.contributions] == [len(read) for read in reads]
    position, kmer = explanation.top(1, 1)[0][0].split(":")
    assert kmer == reads[1][int(position) :][:8]
    assert model.explain([]).contributions == []


def test_real_16s_genes_are_named_as_well_as_by_the_rdp_classifier(data):
    """That program names 90% of such fragments' genera, and is right about 97.6% of those that it calls."""
    X, y = map(np.array, bf.io.read_reference(data / "16s" / "rdp_trainset19.fasta.xz"), [object, object], strict=True)
    is_held_out = np.arange(len(X)) % 20 == 0
    model = TaxonomyClassifier().fit(X[~is_held_out], y[~is_held_out])
    is_known = is_held_out & np.isin(y, model.classes_)
    reads = [sequence[500:750] for sequence in X[is_known]]
    is_right, is_called = model.predict(reads) == y[is_known], model.classify(reads).confidence[:, -1] >= 0.8
    assert is_right.mean() > 0.88
    assert is_called.mean() > 0.78
    assert is_right[is_called].mean() > 0.96
