"""Kernels refuse arguments that do not fit each other. `make sanitize` shows that they stay in bounds too.

A generated case may be refused. So that refusing everything does not pass, each test also has a valid example, for
which no refusal is allowed.
"""

from functools import partial

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bayesfast._input.alphabet import Alphabet
from bayesfast._input.tokenisation import Tokenisation
from bayesfast._kernels.fit import class_sums, ngram_counts, ngram_survey, sparse_sums
from bayesfast._kernels.input import batches, dense_tiles, labels, sequence_views
from bayesfast._kernels.roc import block_ranks, ranking, sorting
from bayesfast._kernels.score import (
    linear_diagonal,
    lookup,
    markov,
    mixed,
    precomputed,
    quadratic,
    scorecard,
    sparse_linear,
)
from bayesfast._kernels.score.markov_terms import StepReader
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._kernels.strings import encoding
from bayesfast._kernels.strings.trie import Trie, from_edges
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._kernels.strings.word_counter import WordCounter
from bayesfast._statistics.sparse_table import SparseTable
from tests.support import close

pytestmark = [pytest.mark.usefixtures("isa"), pytest.mark.filterwarnings("ignore")]

REFUSALS = (ValueError, TypeError, IndexError, batches.BadRow, batches.Malformed, batches.Duplicates)
MAY_REFUSE = st.just(REFUSALS)
SMALL = st.integers(0, 5)
SHAPES = array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=4)
VALID_BATCH = (batches.from_matrix(np.ones((33, 3))), 33)
VALID_STARTS = np.array([0, 3, 6, 9], np.int32)


def attempt(refusals, job, *arguments):
    """The job's result, or None if it raises one of `refusals`."""
    try:
        return job(*arguments)
    except refusals:
        return None


def integers(dtype, low=-2, high=6, size=st.integers(0, 12)):  # noqa: B008
    return arrays(dtype, size, elements=st.integers(low, high))


@st.composite
def numeric_batches(draw):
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


def packed(table):
    return SparseTable.of(table).packed()


@given(numeric_batches(), integers(np.intp, -1, 40), integers(np.intp, -1, 6), st.sampled_from([None, 0.5]), MAY_REFUSE)
@example(VALID_BATCH, np.arange(33), np.array([30, 0, 3]), None, ())
def test_sparse_sums_are_well_formed_or_refused(batch_and_rows, order, sizes, threshold, refusals):
    result = attempt(refusals, sparse_sums.sum_sparse_counts, batch_and_rows[0], order, sizes, None, threshold)
    if result is not None:
        values, columns, n_cells = result
        assert len(values) == len(columns) == n_cells.sum()
        assert (values != 0).all()


def check_probabilities(make_scorer, batch, rows, n_classes, refusals):
    def probabilities():
        out = np.full((rows, n_classes), np.nan)
        make_scorer().score(batch, OutputPlan("proba", n_classes), out, 0)
        return out

    proba = attempt(refusals, probabilities)
    if proba is not None and rows:
        close(proba.sum(axis=1), 1)


@settings(max_examples=200)
@given(numeric_batches(), SHAPES, SMALL, integers(np.int32, 0, 9), MAY_REFUSE)
@example(VALID_BATCH, (3, 3), 3, VALID_STARTS, ())
def test_scorers_give_probabilities_or_refuse(batch_and_rows, shape, size, starts, refusals):
    ones = np.ones(shape)
    bias = np.zeros(shape[0])
    curve = (np.arange(size, dtype=float), ones, ones, 0.0, 0.0)

    def mixed_scorer(counts, terms, curves):
        return mixed.MixedScorer(counts, terms, -terms, terms, 0 * terms, 0 * terms, curves, None, bias)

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
        lambda: lookup.CategoryScorer(np.ones((shape[0], 3 * size)), starts, bias),
        lambda: mixed_scorer([size, 0, 0], ones, []),
        lambda: mixed_scorer([size - 2, 0, 1], ones[:, 1:], [curve]),
        lambda: precomputed.PrecomputedScorer(shape[0]),
        lambda: sparse_linear.SparseLinearScorer(packed(ones), [(bias, np.ones(size))], bias, threshold=0.5),
        lambda: sparse_linear.SparseLinearScorer(
            packed(np.eye(*shape)),
            [(1.0, None)],
            bias,
            log_sums=(np.arange(1.0, size + 1), np.ones(shape[1])),
            allowed=(packed(np.ones((shape[0], size))), np.ones(size)),
        ),
    ]:
        check_probabilities(make_scorer, *batch_and_rows, shape[0], refusals)


@st.composite
def scorecard_features(draw):
    """(column, knots, single bins, pair bins), which often do not suit each other."""
    n_slots = draw(SMALL)
    knots = draw(st.none() | arrays(float, max(n_slots - 2, 0)).map(np.sort) | arrays(float, SMALL))
    bins = integers(np.int32, -1, 2, st.just(n_slots)) | integers(np.int32)
    return draw(st.integers(-1, 2)), knots, draw(bins), draw(bins)


@settings(max_examples=100)
@given(
    numeric_batches(),
    st.lists(scorecard_features(), max_size=2),
    st.lists(st.tuples(st.integers(-1, 2), st.integers(-2, 2)), max_size=2),
    st.just(range(10)),
    MAY_REFUSE,
)
@example(VALID_BATCH, [(2, np.ones(1), *np.array([[0, 1, -1]] * 2, np.int32))], [(0, -1), (0, 0)], [6], ())
def test_scorecards_give_probabilities_or_refuse(batch_and_rows, features, terms, sizes, refusals):
    terms = np.array(terms, np.int32).reshape(-1, 2)
    for n_cells in sizes:
        make_scorer = partial(scorecard.ScorecardScorer, 3, features, terms, np.ones((n_cells, 3)), np.zeros(3))
        check_probabilities(make_scorer, *batch_and_rows, 3, refusals)


@settings(max_examples=200)
@given(
    numeric_batches(),
    SHAPES,
    st.integers(-1, 3),
    st.integers(-1, 1),
    integers(np.intp, -1, 40),
    integers(np.int32, 0, 9),
    MAY_REFUSE,
)
@example(VALID_BATCH, (2, 3), 1, 0, np.array([0, 32], np.intp), VALID_STARTS, ())
def test_sums_count_every_row_or_refuse(batch_and_rows, shape, code, spare, positions, starts, refusals):
    batch, rows = batch_and_rows
    codes = np.full(max(rows + spare, 0), code, np.int32)
    for job in [
        lambda: class_sums.sum_counts(batch, codes, None, shape[0], 0.5),
        *(lambda n=n: class_sums.sum_moments(batch, codes, np.ones(len(codes)), np.ones(shape), n) for n in range(3)),
        lambda: class_sums.sum_categories(batch, codes, None, shape[0], starts),
        lambda: class_sums.sum_categories(batch, codes, None, shape[0], np.arange(shape[1] + 1, dtype=np.int32) * 3),
    ]:
        sums = attempt(refusals, job)
        assert sums is None or sums[0].sum() == rows
    copied = attempt(refusals, dense_tiles.read_rows, batch, positions)
    assert copied is None or len(copied) == len(positions)


@given(arrays(float, st.integers(0, 9)), arrays(float, st.integers(0, 9)), integers(np.int32), MAY_REFUSE)
@example(np.array([1.0, 2.0, 3.0]), np.array([0.5, 1.0, 4.0]), np.array([0, 1, 1], np.int32), ())
def test_ranking_takes_unsorted_scores_nan_and_unequal_lengths(first, second, codes, refusals):
    assert sorted(sorting.sort_with_order(first)[1]) == list(range(len(first)))
    assert len(ranking.curve(first, second, None, None)[0]) <= len(first) + len(second) + 1
    by_class = attempt(refusals, sorting.split, first, codes, 1)
    assert by_class is None or sum(map(len, by_class)) == len(first)
    for job in [
        lambda: ranking.area(first, second, second, first, True),
        lambda: ranking.area(first, second, None, None, False),
        lambda: sorting.sorted_halves(first, codes, 1, second),
        lambda: ranking.plain_roc_area(codes, first, second, 100),
        lambda: ranking.drop_intermediate(first.copy(), second.copy(), first.copy(), False),
        lambda: block_ranks.add_ranks(
            np.tile(second, (len(codes), 1)), first, codes.astype(np.int64), *np.zeros((2, len(first)), np.int64)
        ),
        lambda: labels.recode(codes.copy(), codes[::-1].copy()),
        lambda: labels.first_rows(codes, first, 3),
        lambda: labels.tally_pairs(codes, codes, first, np.zeros((2, 3))),
    ]:
        attempt(refusals, job)


def check_sequence_kernels(batch, rows, order, step, refusals):
    coder = Alphabet.given("dna").coder
    for analyzer, strip_accents in [("word", "ascii"), ("auto", None), ("char", None), ("char_wb", "unicode")]:
        word_counter = WordCounter(Vocabulary(), True, False)
        attempt(refusals, Tokenisation(analyzer, True, (1, 5), (), strip_accents).kernel.count, batch, word_counter)
        assert len(word_counter.take()[2]) in (1, rows + 1)
    attempt(refusals, encoding.unknown_values, batch, coder, 99)
    encoded = attempt(refusals, encoding.encode, batch, coder, True)
    assert encoded is None or len(encoded[1]) == rows
    words = attempt(refusals, Vocabulary().add_rows, batch)
    assert words is None or len(words) == rows

    survey = ngram_survey.NgramSurvey(order, coder, lambda *sizes: None)
    attempt(refusals, survey.add, batch, np.ones(rows, np.int32), None)
    counter = attempt(refusals, ngram_counts.NgramCounter, order, coder, 2, step, lambda *arrays: 0)
    if counter is not None:
        attempt(refusals, counter.add, batch, np.ones(rows, np.int32), None)
        counter.finish()
        terms = SparseTable.of(-np.ones((2, 2 * len(counter.trie))))
        dense = np.arange(terms.n_features) % 3 == 0 if rows % 2 else None
        make_scorer = partial(
            markov.MarkovScorer, counter.trie, terms, dense, np.zeros(2), coder, coder, True, True, step
        )
        check_probabilities(make_scorer, batch, rows, 2, refusals)


@settings(max_examples=200)
@given(
    st.binary(max_size=60),
    integers(np.int64, -1, 61),
    st.sampled_from(["utf8", "characters", "integers", "codes"]),
    st.integers(0, 3),
    st.sampled_from([0, 1, 2, 3, 4]),
    MAY_REFUSE,
)
@example(b"ACGTACGTACGTACGT", np.array([0, 5, 16]), "utf8", 2, 1, ())
def test_any_bytes_and_offsets_are_scanned_or_refused(content, offsets, meaning, order, step, refusals):
    values = np.frombuffer(content, np.uint8).copy()
    symbol_counts = np.zeros(2, np.int64)
    starts, stops = np.sort(offsets)[:-1], np.sort(offsets)[1:]
    views = np.resize(values % 20 * (np.arange(len(values)) % 4 == 0), (len(offsets), 16)).astype(np.uint8)
    for make_batch, rows in [
        (lambda: sequence_views.from_slices(values, starts, stops, meaning, 0, symbol_counts), len(starts)),
        (lambda: sequence_views.from_views(views, (values,), True, 0, symbol_counts), len(views)),
    ]:
        if (batch := attempt(refusals, make_batch)) is not None:
            check_sequence_kernels(batch, rows, order, step, refusals)


@given(st.integers(-1, 3), integers(np.int32), integers(np.int32), MAY_REFUSE)
@example(2, np.zeros(4, np.int32), np.array([0, 0, 1, 2], np.int32), ())
def test_a_trie_is_built_whole_or_refused(order, parents, symbols, refusals):
    one_for_each_parent = np.resize(symbols, len(parents))
    whole = attempt(refusals, from_edges, order, parents, one_for_each_parent)
    assert whole is None or len(whole) == len(parents)

    if (trie := attempt(refusals, Trie, order)) is None:
        return
    added = attempt(refusals, trie.extend, parents % 3, one_for_each_parent)
    assert added is None or added[0].max(initial=0) < len(trie)
    reader = StepReader(trie, SparseTable.of(np.zeros((2, 2 * len(trie)))), 2, 1, False)
    ends = np.sort(parents).astype(np.int64)
    steps = attempt(refusals, reader.log_steps, symbols, ends, parents.astype(np.intp) % 3, True)
    assert steps is None or steps.tolist() == [0] * len(symbols)
