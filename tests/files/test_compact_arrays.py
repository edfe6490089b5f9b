"""Whole numbers and words take little room in a file, and come back exactly."""

import pickle

import numpy as np
import polars as pl
import pytest

import bayesfast as bf
from bayesfast._input.cells import cells_of
from bayesfast._kernels.strings.vocabulary import Vocabulary, from_arrays

WORDS = ["zebra", "", "café", "a" * 40, "\ud800", "a" * 39 + "b", "日本"]


@pytest.mark.parametrize(
    ("last", "dtype", "bytes_each"),
    [
        (255, float, 1),
        (256, float, 2),
        (2**32 - 1, np.int64, 4),
        (7, np.int32, 1),
        *((awkward, float, 8) for awkward in (2**32, 0.5, -1, -0.0, np.inf, np.nan)),
    ],
)
def test_an_array_is_narrowed_only_if_no_bit_is_lost(last, dtype, bytes_each, tmp_path):
    model = bf.MultinomialNB()
    model.own_ = np.asfortranarray(np.append(np.arange(9999) % 100, last).astype(dtype).reshape(50, 200))
    bf.save(model, path := tmp_path / "model.bf")
    loaded = bf.load(path).own_
    assert (loaded.dtype, loaded.shape, loaded.tobytes()) == (model.own_.dtype, (50, 200), model.own_.tobytes())
    assert path.stat().st_size // 10_000 == bytes_each


@pytest.mark.parametrize("words", [WORDS, []])
def test_words_are_still_found_after_sorting_and_storing(words):
    vocabulary = Vocabulary(words)
    order = vocabulary.sort()
    for each in (vocabulary, pickle.loads(pickle.dumps(vocabulary))):
        assert list(each) == sorted(words) == [words[number] for number in order]
        assert each.numbers_of(Vocabulary([*words, "new"])).tolist() == [*order.argsort(), -1]


@pytest.mark.parametrize(
    ("text", "lengths"),
    [(b"abcd", [2, 3]), (b"abcd", [2, 1]), (b"abcd", [-1, 5]), (b"abab", [2, 2]), ("éa".encode(), [1, 2]), (b"", [1])],
)
def test_damaged_words_are_refused(text, lengths):
    with pytest.raises(ValueError, match="word|utf-8"):
        from_arrays(np.frombuffer(text, np.uint8), np.array(lengths, np.int64))


@pytest.mark.parametrize("n_words", [5, 60, 3000])
def test_a_vocabulary_numbers_the_strings_of_a_column_whatever_their_length(n_words):
    words = [f"{'x' * (number % 40)}{number // 40}{chr(0) * (number % 3)}" for number in range(n_words)]
    cells = cells_of(pl.Series(words * 3))
    assert cells.codes.tolist() == [*range(n_words)] * 3
