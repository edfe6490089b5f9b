"""What the Markov classifier means."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import bayesfast as bf
from bayesfast import MarkovClassifier
from tests import datasets
from tests.support import agree, close, peak_mb

TRAIN, LABELS = ["ACGTTGCAAC", "AAAACCAT", "GGGTGCGC", "TGC", "", "GGCATG"], [0, 0, 1, 1, 0, 1]
OPTIONS = [
    {"start": start, "smoothing": smoothing}
    for start in ("first", "anywhere")
    for smoothing in ("additive", "interpolated")
]
every_option = pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options.values()))


def reverse_complement(read):
    return read[::-1].translate(str.maketrans("ACGT", "TGCA"))


def test_a_first_order_score_is_the_stated_formula():
    model = MarkovClassifier(alpha=0.5).fit(["aab", "ab", "bb"], [0, 0, 1])
    close(
        np.exp(model.predict_joint_log_proba(["aba"])),
        [[2 / 3 * (2.5 / 3) * (2.5 / 4) * (0.5 / 1), 1 / 3 * (0.5 / 2) * (0.5 / 1) * (0.5 / 2)]],
    )


@every_option
@pytest.mark.parametrize("order", [0, 1, 3, 20])
@pytest.mark.parametrize(("alpha", "both_strands"), [(0.3, False), (1, True), (1e-300, False)])
def test_the_strings_of_one_length_have_probability_one(options, order, alpha, both_strands):
    model = MarkovClassifier(order, alpha=alpha, both_strands=both_strands, **options).fit(TRAIN, LABELS)
    every = ["".join(letters) for letters in itertools.product("ACGT", repeat=5)]
    close(np.exp(logsumexp(model.predict_joint_log_proba(every), axis=0)), model.class_prior_, 1e-12)


def test_known_parameters_give_the_scores_of_hmmlearn():
    rng = np.random.default_rng(0)
    initial, transitions, reads = (
        rng.dirichlet(np.ones(4), 2),
        rng.dirichlet(np.ones(4), (2, 4)),
        rng.integers(0, 4, (5, 150)),
    )
    model = MarkovClassifier.from_parameters(initial, transitions, [0.3, 0.7], "dna")
    for k in range(2):
        hidden = CategoricalHMM(4, n_features=4)
        hidden.startprob_, hidden.transmat_, hidden.emissionprob_ = initial[k], transitions[k], np.eye(4)
        close(
            model.predict_joint_log_proba(reads)[:, k],
            [hidden.score(read[:, None]) + np.log([0.3, 0.7][k]) for read in reads],
        )
    with pytest.raises(ValueError, match=r"transitions\[0, 0\].*sum to 1"):
        MarkovClassifier.from_parameters(initial, transitions.transpose(0, 2, 1), [0.3, 0.7], "dna")


def test_without_smoothing_an_unseen_step_rules_a_class_out():
    model = MarkovClassifier(alpha=0).fit(["abab", "aab"], [0, 1])
    close(model.predict_proba(["aa", "a" * 5000, "a"]), [[0, 1], [0, 1], [0.5, 0.5]])
    with pytest.raises(ValueError, match="Row 1 of X is impossible"):
        model.predict(["a", "b"])


@every_option
def test_the_context_restarts_after_an_unknown_symbol(options):
    model = MarkovClassifier(2, alphabet="dna", **options).fit(TRAIN, LABELS)
    fragments, log_prior = clone(model).set_params(start="anywhere").fit(TRAIN, LABELS), np.log(model.class_prior_)
    close(
        model.predict_joint_log_proba(["ACGTNGGCA"]),
        model.predict_joint_log_proba(["ACGT"]) + fragments.predict_joint_log_proba(["GGCA"]) - log_prior,
    )
    close(model.predict_proba(["", "N", "ACGT"])[:2], [model.class_prior_] * 2)


def test_mostly_unknown_symbols_warn_and_name_the_commonest():
    model = MarkovClassifier().fit(TRAIN, LABELS)
    for X in (["acggg"], [list("acggg")], np.array(["acggg"] * 1000)):
        with pytest.warns(UserWarning, match="most often 'g'"):
            close(model.predict_proba(X), [model.class_prior_] * len(X))


@pytest.mark.usefixtures("isa")
@given(st.text("ACGTACGTACGTN", max_size=70), st.integers(0, 6), st.sampled_from([1, 40]))
def test_both_strands_average_the_likelihoods(read, order, repeats):
    read = ("ACGT" * read.count("N") + read) * repeats
    one, both = (
        MarkovClassifier(order, alphabet="dna", both_strands=choice).fit(TRAIN, LABELS) for choice in (False, True)
    )
    expected = logsumexp(one.predict_joint_log_proba([read, reverse_complement(read)]), axis=0) - np.log(2)
    close(both.predict_joint_log_proba([read, reverse_complement(read).lower().replace("t", "u")]), [expected] * 2)
    close(both.predict_joint_log_proba(both.encode([read])), [expected])


def test_score_samples_is_the_log_likelihood_per_known_symbol():
    model = MarkovClassifier(alphabet="dna").fit(TRAIN, LABELS)
    reads = ["ACGTNNGT", "GG", ""]
    close(model.score_samples(reads), logsumexp(model.predict_joint_log_proba(reads), axis=1) / [6, 2, 1])


@every_option
@given(
    st.lists(st.tuples(st.text("abcdé😀", max_size=9), st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=8),
    st.integers(0, 3),
)
def test_weights_batches_and_merges_agree_while_alphabets_grow(options, rows, order):
    X, y, weights = map(list, zip(("ab", 0, 1), *rows, ("b", 1, 1), ("", 2, 1), strict=True))
    blank = MarkovClassifier(order, **options)
    expected = clone(blank).fit(
        [x for x, weight in zip(X, weights, strict=True) for _ in range(weight)], np.repeat(y, weights)
    )
    streamed = clone(blank)
    for row in reversed(range(len(X))):
        streamed.partial_fit([X[row]], [y[row]], classes=[0, 1, 2], sample_weight=[weights[row]])
    merged = clone(blank).fit(X[:1], y[:1]).merge(clone(blank).fit(X[1:], y[1:], weights[1:]))
    queries = [*X, "ab" * 50]
    for model in (clone(blank).fit(X, y, weights), streamed, pickle.loads(pickle.dumps(merged))):
        assert model.alphabet_.tolist() == expected.alphabet_.tolist()
        agree(model.predict_joint_log_proba(queries), expected.predict_joint_log_proba(queries))


def test_a_symbol_that_occurs_once_is_learnt():
    X = ["ab" * 1000] * 5000
    X[4321] += "z"
    assert MarkovClassifier().fit(X, np.arange(5000) % 2).alphabet_.tolist() == ["a", "b", "z"]


def test_new_priors_multiply_the_posterior():
    model = MarkovClassifier().fit(TRAIN, LABELS)
    close(
        model.with_priors([1, 9]).predict_joint_log_proba(TRAIN) - model.predict_joint_log_proba(TRAIN),
        np.log([[0.2, 1.8]] * len(TRAIN)),
    )


def test_a_hundred_million_symbols_lose_no_precision():
    model = MarkovClassifier.from_parameters([[0.5, 0.5]], [[[0.3, 0.7], [0.9, 0.1]]], [1], "ab")
    expected = math.log(0.5) + 50_000_000 * math.log(0.7) + 49_999_999 * math.log(0.9)
    close(model.predict_joint_log_proba(["ab" * 50_000_000]), expected, 0, 5e-15)


def test_millions_of_reads_need_no_memory_beyond_the_output():
    model, reads = MarkovClassifier(2).fit(TRAIN, LABELS), ["ACGTAC", "GGT"] * 1_000_000
    assert peak_mb(lambda: model.predict_proba(reads)) < 32 + 4
    agree(model.predict_proba(reads)[-2:], model.predict_proba(reads[:2]), 0)


def test_a_large_vocabulary_takes_memory_only_for_what_was_seen():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    X = [[f"/page/{page}" for page in row] for row in rng.integers(0, 100_000, (2000, 50))]
    model = MarkovClassifier(3, alphabet=[f"/page/{page}" for page in range(100_000)])
    assert peak_mb(lambda: model.fit(X, y)) < 150
    assert model.score(X, y) == 1


def test_cross_validation_finds_the_order():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    codes = rng.integers(0, 2, (200, 30))
    for t in range(2, 30):  # only the two symbols before tell the classes apart
        codes[:, t] = codes[:, t - 1] ^ codes[:, t - 2] ^ y ^ (rng.random(200) < 0.3)
    for X in (codes, MarkovClassifier().fit(codes, y).encode(codes)):
        assert GridSearchCV(MarkovClassifier(), {"order": [0, 1, 2, 8]}).fit(X, y).best_params_ == {"order": 2}


def test_interpolation_beats_additive_smoothing_on_reads_from_either_strand(data):
    genomes = datasets.genomes(data)
    train = [genome[: len(genome) * 4 // 5] for genome in genomes.values()]
    tests = [datasets.pieces(genome[len(genome) * 4 // 5 :]) for genome in genomes.values()]
    tests = [reads[::2] + [reverse_complement(read) for read in reads[1::2]] for reads in tests]
    accuracy = {}
    for smoothing in ("additive", "interpolated"):
        model = bf.MarkovClassifier(8, alphabet="dna", start="anywhere", smoothing=smoothing, both_strands=True).fit(
            train, list(genomes)
        )
        accuracy[smoothing] = np.mean(
            [model.score(reads, [name] * len(reads)) for name, reads in zip(genomes, tests, strict=True)]
        )
    assert accuracy["interpolated"] > max(0.75, accuracy["additive"] + 0.15)


def test_splice_junctions_careers_and_clickstreams_are_classified(data):
    splice = pd.read_csv(data / "splice.csv.gz").drop_duplicates("sequence").sample(frac=1, random_state=0)
    assert cross_val_score(MarkovClassifier(3, alphabet="dna"), splice["sequence"], splice["class"]).mean() > 0.55
    mvad = pd.read_csv(data / "mvad.csv.gz")
    assert cross_val_score(MarkovClassifier(), mvad.iloc[:, 14:].to_numpy().tolist(), mvad["gcse5eq"]).mean() > 0.7
    clicks = [list(map(int, line.split())) for line in (data / "msnbc323.txt").read_text().splitlines()]
    model = MarkovClassifier().fit(clicks, np.zeros(len(clicks)))
    assert model.alphabet_.tolist() == list(range(1, 18))
    assert (
        model.score_samples(clicks).mean()
        > model.score_samples([np.random.default_rng(0).permutation(row) for row in clicks]).mean()
    )


@pytest.mark.parametrize(
    ("options", "first_prior"),
    [
        ({}, 0.9),
        ({"priors": "uniform"}, 0.5),
        ({"start": "anywhere"}, 0.5),
        ({"start": "anywhere", "priors": "empirical"}, 0.9),
    ],
)
def test_references_in_many_pieces_are_no_likelier_but_a_sample_keeps_its_shares(options, first_prior):
    pieces, names = ["ACGT"] * 9 + ["ACGT" * 9], ["draft"] * 9 + ["whole"]
    streamed = (
        bf.MarkovClassifier(**options).partial_fit(pieces[:4], names[:4], names).partial_fit(pieces[4:], names[4:])
    )
    for model in (bf.MarkovClassifier(**options).fit(pieces, names), streamed):
        close(model.predict_proba([""])[0], [first_prior, 1 - first_prior])
