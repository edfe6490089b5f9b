"""Kernels refuse arguments that do not fit each other. `make sanitize` shows that they stay in bounds too."""

from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bayesfast._input.alphabet import Alphabet
from bayesfast._input.documents import folding
from bayesfast._kernels.fit import class_sums, ngram_counts
from bayesfast._kernels.input import batches, dense_tiles, labels, sequence_views
from bayesfast._kernels.roc import ranking, sorting
from bayesfast._kernels.score import linear_diagonal, lookup, markov, mixed, precomputed, quadratic
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._kernels.strings import encoding
from bayesfast._kernels.strings.tokens import Tokenizer
from bayesfast._kernels.strings.trie import Trie, from_edges
from bayesfast._kernels.strings.vocabulary import Vocabulary
from tests.support import close

pytestmark = [pytest.mark.usefixtures("isa"), pytest.mark.filterwarnings("ignore")]

REFUSALS = (ValueError, TypeError, IndexError, batches.BadRow, batches.Malformed, batches.Duplicates)
SMALL = st.integers(0, 5)
SHAPES = array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=4)


def integers(dtype, low=-2, high=6, size=st.integers(0, 12)):  # noqa: B008
    return arrays(dtype, size, elements=st.integers(low, high))


@st.composite
def tables(draw):
    """A dense or CSR batch, often malformed, and its number of rows."""
    rows, columns = draw(st.sampled_from([0, 1, 2, 4, 33, 41])), draw(SMALL)
    if draw(st.booleans()):
        return batches.from_matrix(
            np.full(
                (rows, columns), draw(st.sampled_from([0, 1, -1, 1e300, np.nan])), order=draw(st.sampled_from("CF"))
            )
        ), rows
    indices = draw(integers(draw(st.sampled_from([np.int32, np.int64])), -1, 5))
    indptr = draw(integers(np.int32, -1, 13, st.just(rows + 1)))
    indptr = np.sort(indptr.clip(0, len(indices))) * (np.arange(rows + 1) > 0) if draw(st.booleans()) else indptr
    return batches.from_csr(np.ones(len(indices)), indices, indptr, rows, columns), rows


def check_probabilities(make_scorer, batch, rows, n_classes):
    with suppress(*REFUSALS):
        out = np.full((rows, n_classes), np.nan)
        make_scorer().score(batch, OutputPlan("proba", n_classes), out, 0)
        if rows:
            close(out.sum(axis=1), 1)


@settings(max_examples=200)
@given(tables(), SHAPES, SMALL, integers(np.int32, 0, 9))
def test_scorers_give_probabilities_or_refuse(table, shape, size, starts):
    ones, bias = np.ones(shape), np.zeros(shape[0])
    for make_scorer in [
        lambda: linear_diagonal.TermScorer(
            "product", ones, bias, threshold=0.5, zero_probability_counts=(ones * 0, bias), relative=True
        ),
        lambda: linear_diagonal.TermScorer("product", ones, np.zeros(size), centre=np.ones(size)),
        lambda: linear_diagonal.TermScorer("square", ones, bias, b=-np.ones(size)),
        lambda: quadratic.QuadraticScorer(ones, [np.eye(size)] * shape[0], bias),
        lambda: lookup.CategoryScorer(
            np.ones((shape[0], 3 * shape[1])), np.arange(shape[1] + 1, dtype=np.int32) * 3, bias
        ),
        lambda: lookup.CategoryScorer(ones, starts, bias),
        lambda: mixed.MixedScorer(
            [size, 0, 1], ones, -ones, ones, np.ones((1, shape[0], size)), [[0, size]], None, bias
        ),
        lambda: precomputed.PrecomputedScorer(shape[0]),
    ]:
        check_probabilities(make_scorer, *table, shape[0])


@settings(max_examples=200)
@given(tables(), SHAPES, st.integers(-1, 3), st.integers(-1, 1), integers(np.intp, -1, 40), integers(np.int32, 0, 9))
def test_sums_count_every_row_or_refuse(table, shape, code, spare, positions, starts):
    batch, rows = table
    codes = np.full(max(rows + spare, 0), code, np.int32)
    for job in [
        lambda: class_sums.sum_counts(batch, codes, None, shape[0], 0.5),
        *(lambda n=n: class_sums.sum_moments(batch, codes, np.ones(len(codes)), np.ones(shape), n) for n in range(3)),
        lambda: class_sums.sum_categories(batch, codes, None, shape[0], starts),
        lambda: class_sums.sum_categories(batch, codes, None, shape[0], np.arange(shape[1] + 1, dtype=np.int32) * 3),
    ]:
        with suppress(*REFUSALS):
            assert job()[0].sum() == rows
    with suppress(*REFUSALS):
        assert len(dense_tiles.read_rows(batch, positions)) == len(positions)


@given(arrays(float, st.integers(0, 9)), arrays(float, st.integers(0, 9)), integers(np.int32))
def test_ranking_takes_unsorted_scores_nan_and_unequal_lengths(first, second, codes):
    assert sorted(sorting.sort_with_order(first)[1]) == list(range(len(first)))
    assert len(ranking.curve(first, second, None, None)[0]) <= len(first) + len(second) + 1
    for job in [
        lambda: sorting.split(first, codes, 1),
        lambda: ranking.area(first, second, second, first, True),
        lambda: ranking.area(first, second, None, None, False),
        lambda: sorting.sorted_halves(first, codes, 1, second),
        lambda: ranking.plain_roc_area(codes, first, second, 100),
        lambda: ranking.drop_intermediate(first, second, first, False),
        lambda: labels.recode(codes, codes[::-1].copy()),
        lambda: labels.first_rows(codes, first, 3),
        lambda: labels.tally_pairs(codes, codes, first, np.zeros((2, 3))),
    ]:
        with suppress(*REFUSALS):
            job()


@settings(max_examples=200)
@given(
    st.binary(max_size=60),
    integers(np.int64, -1, 61),
    st.sampled_from(["utf8", "characters", "integers", "codes"]),
    st.integers(0, 3),
    st.sampled_from([0, 1, 2, 3, 4]),
)
def test_any_bytes_and_offsets_are_scanned_or_refused(content, offsets, meaning, order, step):
    values, tally, coder = np.frombuffer(content, np.uint8).copy(), np.zeros(2, np.int64), Alphabet.given("dna").coder
    views = np.resize(values % 20 * (np.arange(len(values)) % 4 == 0), (len(offsets), 16)).astype(np.uint8)
    for make_batch, rows in [
        (
            lambda: sequence_views.from_slices(values, np.sort(offsets)[:-1], np.sort(offsets)[1:], meaning, 0, tally),
            len(offsets[1:]),
        ),
        (lambda: sequence_views.from_views(views, (values,), True, 0, tally), len(offsets)),
    ]:
        with suppress(*REFUSALS):
            batch = make_batch()
            assert (
                len(Tokenizer(folding(True, "ascii"), Vocabulary(), 1, 2).count(batch, Vocabulary(), True)[2])
                == rows + 1
            )
            encoding.unknown_values(batch, coder, 99)
            assert len(encoding.encode(batch, coder, True)[1]) == rows
            counter = ngram_counts.NgramCounter(order, coder, 2, step)
            counter.add(batch, np.ones(rows, np.int32), None)
            logs = np.zeros((len(counter.trie), 2))
            check_probabilities(
                partial(markov.MarkovScorer, counter.trie, logs, logs, np.zeros(2), coder, coder, True, True, step),
                batch,
                rows,
                2,
            )
            assert len(Vocabulary().add_rows(batch)) == rows


@given(st.integers(-1, 3), integers(np.int32), integers(np.int32))
def test_a_trie_is_built_whole_or_refused(order, parents, symbols):
    with suppress(*REFUSALS):
        assert len(from_edges(order, parents, np.resize(symbols, len(parents)))) == len(parents)
    with suppress(*REFUSALS):
        trie = Trie(order)
        assert trie.extend(parents % 3, np.resize(symbols, len(parents)))[0].max(initial=0) < len(trie)
        logs = np.zeros((len(trie), 2))
        assert not trie.log_steps(
            symbols, np.sort(parents).astype(np.int64), parents.astype(np.intp) % 3, logs, logs, True, False
        ).any()
