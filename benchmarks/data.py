"""Seeded synthetic data for the benchmarks."""

import numpy as np
import scipy.sparse

from bayesfast._typing import Array, Data


def _classes(rng: np.random.Generator, rows: int, classes: int) -> Array:
    return rng.permutation(rows) % classes


def as_strings(y: Array) -> Array:
    return np.array([f"class {k}" for k in range(y.max() + 1)])[y]


def gaussian(rows: int, columns: int, classes: int) -> tuple[Array, Array]:
    """Overlapping classes with their own means and scales."""
    rng = np.random.default_rng(0)
    y = _classes(rng, rows, classes)
    X = rng.standard_normal((rows, columns))
    X *= rng.uniform(0.8, 1.25, (classes, columns))[y]
    X += rng.normal(0, 2 / np.sqrt(columns), (classes, columns))[y]
    return X, y


def categories(rows: int, columns: int, classes: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    y = _classes(rng, rows, classes)
    return rng.integers(0, 8, (rows, columns)) + (y[:, None] % 3), y


def documents(rows: int, vocabulary: int, words: int, classes: int) -> tuple[Data, Array]:
    """int64 word counts in CSR, as `CountVectorizer` gives, with Zipf's law over a shuffled vocabulary."""
    rng = np.random.default_rng(0)
    indptr = np.concatenate([[0], rng.poisson(words, rows).cumsum()]).astype(np.int32)
    ranks = (vocabulary ** rng.random(indptr[-1])).astype(np.int32) - 1
    indices = rng.permutation(vocabulary).astype(np.int32)[ranks]
    X = scipy.sparse.csr_matrix((np.ones(len(indices), np.int64), indices, indptr), shape=(rows, vocabulary))
    X.sum_duplicates()
    return X, _classes(rng, rows, classes)


def reads(rows: int, length: int, classes: int) -> tuple[Array, list[str], Array]:
    """DNA reads as codes and as strings."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 4, (rows, length), dtype=np.uint8)
    strings = np.frombuffer(b"ACGT", np.uint8)[codes].view(f"S{length}").ravel().astype(str).tolist()
    return codes, strings, _classes(rng, rows, classes)


def tokens(rows: int, length: int, vocabulary: int, classes: int) -> tuple[list[list[str]], Array]:
    """Lists of words that follow Zipf's law."""
    rng = np.random.default_rng(0)
    words = np.array([f"word{rank}" for rank in range(vocabulary)], dtype=object)
    return words[(vocabulary ** rng.random((rows, length))).astype(np.intp) - 1].tolist(), _classes(rng, rows, classes)


def scored(rows: int) -> tuple[Array, Array]:
    """0/1 labels, 30% of them positive, and scores that tell them apart fairly well."""
    rng = np.random.default_rng(0)
    y = (rng.random(rows) < 0.3).astype(np.int64)
    return y, rng.standard_normal(rows) + y


def messages(rows: int, words: int, classes: int) -> tuple[list[str], Array]:
    """Sentences of made-up words that follow Zipf's law, with some capitals, punctuation and accents."""
    rng = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlucmfwypvbgk" * 20 + "ETAS" * 5 + ".,!?" * 4 + "é"))
    vocabulary = np.array(["".join(rng.choice(letters, length)) for length in rng.integers(1, 10, 20_000)], object)
    ranks = (len(vocabulary) ** rng.random(rows * words)).astype(np.intp) - 1
    return [" ".join(row) for row in vocabulary[ranks].reshape(rows, words)], _classes(rng, rows, classes)


def sentences(rows: int, words: int, classes: int) -> tuple[list[str], Array]:
    """A made-up language for each class. Most use Latin letters, and the others Cyrillic or Devanagari ones."""
    rng = np.random.default_rng(0)
    y = _classes(rng, rows, classes)
    first_letters = np.array([ord("a")] * 6 + [0x430, 0x915])[np.arange(classes) % 8, None]
    alphabets = first_letters + np.argsort(np.arange(26) + rng.normal(0, 3, (classes, 26)))
    points = np.take_along_axis(alphabets, (27 ** rng.random((classes, 500 * 10))).astype(np.intp) - 1, axis=1)
    is_used = np.arange(10) < rng.integers(2, 11, (classes, 500, 1))
    vocabularies = (points.reshape(classes, 500, 10) * is_used).astype(np.uint32).view("U10")[..., 0]
    ranks = (500 ** rng.random((rows, words))).astype(np.intp) - 1
    return [" ".join(row) for row in vocabularies[y[:, None], ranks].tolist()], y


def census(rows: int, numeric: int, textual: int, classes: int) -> tuple[dict[str, Array], Array]:
    """Columns of whole numbers and of strings, like the Adult data."""
    rng = np.random.default_rng(0)
    y, names = _classes(rng, rows, classes), np.array([f"category-{'x' * (k % 9)}{k}" for k in range(16)])
    columns = {f"number {j}": rng.integers(0, 60, rows) + y for j in range(numeric)}
    return columns | {f"text {j}": names[rng.integers(0, 14, rows) + y % 2] for j in range(textual)}, y


def interacting(rows: int, numeric: int, textual: int, classes: int) -> tuple[dict[str, Array], Array]:
    """Skewed amounts, normal numbers and strings. The log-odds depend on each column, and on each with the next."""
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((rows, numeric + textual))
    effects = np.hstack([np.tanh(causes), causes[:, 1:] * causes[:, :-1] / 2])
    log_odds = effects @ rng.normal(0, 3 / np.sqrt(causes.shape[1]), (effects.shape[1], classes))
    y = (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=1)
    names = np.array([f"level {k}" for k in rng.permutation(12)])
    columns = {f"number {j}": np.exp(causes[:, j]) if j % 2 else causes[:, j] for j in range(numeric)}
    levels = np.digitize(causes[:, numeric:], np.linspace(-2, 2, len(names) - 1))
    return columns | {f"text {j}": names[levels[:, j]] for j in range(textual)}, y
