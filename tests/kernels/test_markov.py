"""The Markov kernels against the reference, on every instruction set."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast import reference
from bayesfast._parameters import markov
from bayesfast._statistics import ngrams
from tests.support import agree, close

pytestmark = pytest.mark.usefixtures("isa")

LETTERS = "ACGTDEFHIKLMPQRSVWYZ"
LENGTHS = [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 150, 1023, 1024, 1025, 2049, 3000]


def strings(rng, alphabet, lengths, unknown=0.0):
    chances = np.append(rng.dirichlet(np.ones(len(alphabet))) * (1 - unknown), unknown)
    return ["".join(rng.choice([*alphabet, "N"], length, p=chances)) for length in lengths]


def check(alphabet, order, classes, train, test, weights=None, **options):
    y = np.arange(len(train)) % classes
    model = bf.MarkovClassifier(order, alphabet=alphabet, **options).fit(train, y, weights)
    chains = reference.markov_fit(
        reference.encode(train, alphabet), y, len(alphabet), order, weights=weights, **options
    )
    expected = reference.markov(reference.encode(test, alphabet), chains, model.class_prior_)
    close(model.predict_joint_log_proba(test), expected, 1e-10, 1e-12)
    close(model.predict_proba(encoded := model.encode(test)), reference.softmax(expected))
    close(
        model.predict_proba(np.split(encoded.codes.astype(np.int64), encoded.starts[1:])), reference.softmax(expected)
    )


@pytest.mark.parametrize("smoothing", ["additive", "interpolated"])
@pytest.mark.parametrize("start", ["first", "anywhere"])
@pytest.mark.parametrize(
    ("size", "order"), [(1, 2), (2, 11), (3, 3), (4, 0), (4, 1), (4, 2), (4, 5), (4, 8), (7, 1), (20, 1), (20, 3)]
)
def test_scores_equal_the_reference(size, order, start, smoothing):
    rng, alphabet = np.random.default_rng(order), LETTERS[:size]
    train, test = (strings(rng, alphabet, LENGTHS) + strings(rng, alphabet, LENGTHS, 0.05) for _ in range(2))
    check(alphabet, order, 3, train, test, rng.random(len(train)), alpha=0.5, start=start, smoothing=smoothing)


@pytest.mark.parametrize("classes", [1, 2, 4, 5, 9, 25, 49, 1000])
def test_any_number_of_classes_is_scored(classes):
    rng = np.random.default_rng(classes)
    check("ACGT", 2, classes, strings(rng, "ACGT", [20] * classes * 2), strings(rng, "ACGT", LENGTHS * 2, 0.01))


def test_long_rows_of_a_large_table_are_scored():
    rng = np.random.default_rng(0)
    check("ACGT", 5, 600, strings(rng, "ACGT", [40] * 600), strings(rng, "ACGT", LENGTHS, 0.01))


@pytest.mark.parametrize("step", [0, 1, 2, 4])
@given(st.lists(st.text("ACGTACGTACGTN", max_size=40), min_size=2, max_size=8), st.integers(0, 4), st.booleans())
def test_dense_and_sparse_tables_give_the_same_scores(monkeypatch, step, sequences, order, interpolated):
    monkeypatch.setattr(ngrams, "dense_step", lambda *_: step)
    monkeypatch.setattr(markov, "dense_step", lambda *_: step)
    known = [sequence + "ACGT" * sequence.count("N") for sequence in sequences]
    check(
        "ACGT",
        order,
        2,
        known,
        [each[::-1] for each in known],
        smoothing="interpolated" if interpolated else "additive",
    )


@pytest.mark.parametrize("smoothing", ["additive", "interpolated"])
@pytest.mark.parametrize("alpha", [0, 1e-200, 0.5])
@pytest.mark.parametrize(("dense_share", "step", "classes"), [(0, 0, 3), (0.5, 0, 130), (0.5, 1, 11), (0, 2, 130)])
def test_any_choice_of_dense_rows_gives_the_same_scores(monkeypatch, smoothing, alpha, dense_share, step, classes):
    rng, y = np.random.default_rng(classes), np.arange(classes + 10) % classes
    train = strings(rng, "ACGT", [*[30] * classes, *LENGTHS[-10:]], 0.02)
    test = train[-12:] + strings(rng, "ACGT", LENGTHS if alpha else [], 0.02)
    start = "first" if step else "anywhere"
    model = bf.MarkovClassifier(3, alpha=alpha, alphabet="dna", start=start, smoothing=smoothing, both_strands=True)
    expected = model.fit(train, y).predict_joint_log_proba(test)
    monkeypatch.setattr(markov, "dense_rows", lambda table, _: rng.random(table.n_features) < dense_share)
    monkeypatch.setattr(markov, "dense_step", lambda *_: step)
    close(model.fit(train, y).predict_joint_log_proba(test), expected, 1e-9, 1e-11)
    assert np.isfinite(expected[np.arange(12), y[-12:]]).all()


@pytest.mark.parametrize(
    "dtype", [np.uint8, np.int8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64, ">i4"]
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_matrix_of_any_integers_equals_strings(dtype, order):
    codes = np.random.default_rng(0).integers(0, 4, (70, 50))
    texts, y = ["".join("ACGT"[code] for code in row) for row in codes], np.arange(70) % 2
    X = np.array(codes, dtype, order=order)
    expected = bf.MarkovClassifier(3).fit(texts, y).predict_proba(texts)
    for alphabet in (None, 4, "dna"):
        agree(bf.MarkovClassifier(3, alphabet=alphabet).fit(X, y).predict_proba(X), expected)
